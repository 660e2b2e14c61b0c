//! The rules of one session, which add up from all the places that have some.

use std::cell::LazyCell;
use std::sync::Arc;

use super::rule::{Rule, Target};
use super::script::Script;
use super::word::Likelihood;

/// Of two rules that match, the one with the later stance decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Stance {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum RuleOrigin {
    #[strum(to_string = "your config.toml")]
    OwnFile,
    #[strum(to_string = "the project's .snaga/config.toml")]
    ProjectFile,
    #[strum(to_string = "your settings of Claude Code")]
    OwnClaudeFile,
    #[strum(to_string = "the project's .claude/settings.json")]
    ProjectClaudeFile,
    #[strum(to_string = "the project's .claude/settings.local.json")]
    LocalClaudeFile,
    #[strum(to_string = "saved for every project")]
    SavedEverywhere,
    #[strum(to_string = "saved for this project")]
    SavedForProject,
    #[strum(to_string = "set for this session")]
    Session,
    #[strum(to_string = "an approval in this session")]
    Approval,
    #[strum(to_string = "the lead's session")]
    Lead,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub stance: Stance,
    pub rule: Arc<Rule>,
    pub origin: RuleOrigin,
}

#[derive(Clone, Debug, Default)]
pub struct RuleSet(Vec<Entry>);

impl RuleSet {
    pub fn iter(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, stance: Stance, rule: Rule, origin: RuleOrigin) {
        let is_there =
            |it: &Entry| it.stance == stance && it.origin == origin && it.rule.as_str() == rule.as_str();
        if !self.0.iter().any(is_there) {
            self.0.push(Entry { stance, rule: Arc::new(rule), origin });
        }
    }

    /// Says whether a rule may ask about a command in the sandbox, or deny it. It may take a moment.
    pub fn may_restrict(&self, command: &str) -> bool {
        let script = LazyCell::new(|| Script::parse(command));
        self.iter().filter(|entry| entry.stance != Stance::Allow).any(|entry| {
            matches!(&entry.rule.target, Target::Shell(pattern) if pattern.is_found_in(&script) != Likelihood::No)
        })
    }

    /// The settings add each rule as the session's. This corrects that for those of a file that has just been read.
    pub fn ascribe_to(&mut self, file: RuleOrigin) {
        for entry in self.0.iter_mut().filter(|entry| entry.origin == RuleOrigin::Session) {
            entry.origin = file;
        }
    }

    /// A sub-agent has all its lead's rules. Of its own it keeps those that restrict, and what a person has
    /// allowed in answer to it.
    pub fn keep_within(&mut self, lead: &Self) {
        let is_leads = |own: &Entry| {
            lead.iter().any(|it| it.stance == own.stance && it.rule.as_str() == own.rule.as_str())
        };
        self.0.retain(|own| {
            (own.stance != Stance::Allow || own.origin == RuleOrigin::Approval) && !is_leads(own)
        });
        self.0.extend(lead.iter().map(|entry| Entry { origin: RuleOrigin::Lead, ..entry.clone() }));
    }
}
