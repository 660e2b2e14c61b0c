//! Turns the fields with which a skill or a role asks for a model, an effort or permissions into settings.
//!
//! The agent can write these files, and so can a stranger. One that is not trusted may only ask for less.

use anyhow::Result;

use super::front_matter::FrontMatter;
use super::places::{Places, Source};
use super::tool_names::ToolEntry;
use crate::rules::Stance;
use crate::settings::rules_for_tool;
use crate::text;

const MOST_RULES: usize = 200;

pub struct Wishes<'a> {
    /// Each is written `KEY=VALUE`.
    pub settings: Vec<String>,
    front: &'a mut FrontMatter,
    source: &'a Source,
    places: &'a Places,
}

impl<'a> Wishes<'a> {
    pub fn new(front: &'a mut FrontMatter, source: &'a Source, places: &'a Places) -> Self {
        Self { settings: Vec::new(), front, source, places }
    }

    pub fn take_model_and_effort(&mut self) -> Result<()> {
        let Places { settings, environment, .. } = self.places;
        if let Some(name) = self.front.text("model")? {
            let model = settings.model_for_a_file(&name, self.is_trusted(), environment);
            self.grant("model", &name, model);
        }
        if let Some(level) = self.front.text("effort")? {
            let effort = settings.effort_for_a_file(&level, self.is_trusted());
            self.grant("effort", &level, effort);
        }
        Ok(())
    }

    pub fn take_allowed_tools(&mut self) -> Result<()> {
        let mut entries = self.front.list("allowed-tools")?.unwrap_or_default();
        entries.retain(|entry| !ToolEntry::parse(entry).runs_unasked());
        if entries.is_empty() || self.is_trusted() {
            self.add_rules(Stance::Allow, "allowed-tools", &entries);
        } else {
            self.front.ignore("the field `allowed-tools`".into(), "the file is not trusted (`snaga trust`)");
        }
        Ok(())
    }

    pub fn take_disallowed_tools(&mut self) -> Result<()> {
        let entries = self.front.list("disallowed-tools")?.unwrap_or_default();
        self.deny("disallowed-tools", &entries);
        Ok(())
    }

    pub fn deny(&mut self, field: &str, entries: &[String]) {
        self.add_rules(Stance::Deny, field, entries);
    }

    fn is_trusted(&self) -> bool {
        self.places.trusts(self.source)
    }

    fn grant(&mut self, key: &str, written: &str, value: Result<Option<String>>) {
        match value {
            Ok(value) => {
                self.settings.extend(value.map(|value| format!("{key}={}", toml::Value::from(value))))
            }
            Err(why) => {
                self.front.ignore(format!("`{key}: {}`", text::preview(written, 80)), format!("{why:#}"))
            }
        }
    }

    fn add_rules(&mut self, stance: Stance, field: &str, entries: &[String]) {
        let mut rules = Vec::new();
        for entry in entries.iter().take(MOST_RULES) {
            match rules_for_tool(entry, stance) {
                Ok(translated) => rules.extend(translated.iter().map(ToString::to_string)),
                Err(why) => self.front.ignore(format!("`{}` in `{field}`", text::preview(entry, 80)), why),
            }
        }
        if entries.len() > MOST_RULES {
            self.front.ignore(format!("the rest of `{field}`"), format!("it has over {MOST_RULES} entries"));
        }
        if !rules.is_empty() {
            self.settings.push(format!("rules.{stance}={}", toml::Value::from(rules)));
        }
    }
}
