//! Reads settings in layers: defaults, the user's file, the project's, the environment, then `-c`.

use std::fmt::Display;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use snaga_shared::key_actions::ACTIONS;
use snaga_shared::key_names::parse_binding;

use super::file::{Assignment, parse_assignments, read_text, warn_of_letter_case};
use super::hook_files::HookFiles;
use super::trust::{NewValue, NotSet, Writer};
use super::trusted_files::CONFIG_FILE;
use super::{
    Environment, Logins, Profile, ProjectFile, ProjectTrust, Settings, Warning, host_lists, resolution,
    rule_lists,
};
use crate::rules::RuleOrigin;
use crate::text;

const KEYS_BY_VARIABLE: [(&str, &str); 3] =
    [("SNAGA_MODEL", "model"), ("SNAGA_BASE_URL", "provider.url"), ("SNAGA_API", "provider.api")];

pub(super) const UNTIL_TRUSTED: &str = "ignored until you run `snaga trust`";

const SAFEGUARDS_KEPT: &str = "its earlier limits, checks and rules hold until you run `snaga trust`";

/// The warning about an untrusted file names this many keys, and counts the rest.
const MOST_KEYS_NAMED: usize = 5;

pub struct Sources<'a> {
    pub config_folder: &'a Path,
    pub data_folder: &'a Path,
    pub project_root: &'a Path,
    /// This is the root of the main checkout, where `project_root` is a worktree's.
    pub main_root: &'a Path,
    pub trust: &'a ProjectTrust,
    pub environment: &'a Environment,
    /// Each is written `KEY=VALUE`.
    pub overrides: &'a [String],
}

impl Sources<'_> {
    /// Reads the files anew, so it may block.
    pub fn load(&self) -> Result<Settings> {
        let project_text = &read_text(&self.project_root.join(CONFIG_FILE))?;
        if self.trust.covers(CONFIG_FILE, project_text) {
            return self.load_with(project_text, Writer::User);
        }
        // A later layer may set the limit, so it is known only once all of them have been read.
        let settings = self.load_with(project_text, Writer::UntrustedProject { is_cost_limited: false })?;
        match settings.cost_limit {
            Some(_) => self.load_with(project_text, Writer::UntrustedProject { is_cost_limited: true }),
            None => Ok(settings),
        }
    }

    fn load_with(&self, project_text: &str, project: Writer) -> Result<Settings> {
        let mut settings = Settings { trust: self.trust.clone(), ..Settings::default() };
        let own_file = self.config_folder.join("config.toml");
        let own_text = read_text(&own_file)?;
        for (file, text) in
            [(&own_file, own_text.as_str()), (&self.project_root.join(CONFIG_FILE), project_text)]
        {
            settings.warnings.extend(text.is_empty().then(|| warn_of_letter_case(file)).flatten());
        }
        settings.apply_text(&own_text, &own_file, Writer::User)?;
        settings.rules.ascribe_to(RuleOrigin::OwnFile);
        settings.hosts.ascribe_to(RuleOrigin::OwnFile);
        let own_servers = settings.servers.clone();
        settings.apply_project_file(project_text, &self.project_root.join(CONFIG_FILE), project)?;
        settings.rules.ascribe_to(RuleOrigin::ProjectFile);
        settings.hosts.ascribe_to(RuleOrigin::ProjectFile);
        settings.anchor_servers(&own_servers, self.project_root);
        // The other overrides adjust the servers that are taken over, and this one decides whether they are.
        for text in self.overrides.iter().filter(|text| key_of(text) == "mcp.adopt") {
            settings.apply_override(text)?;
        }
        settings.take_over_servers(self);
        let Self { config_folder, project_root, main_root, environment, .. } = *self;
        HookFiles { config_folder, root: project_root, main_root, environment }.apply(&mut settings)?;
        for (variable, key) in KEYS_BY_VARIABLE {
            if let Some(value) = self.environment.get(variable) {
                settings.set_for_user(key, value.into(), variable)?;
            }
        }
        for text in self.overrides {
            settings.apply_override(text)?;
        }
        match Logins::read(&Logins::file_in(self.data_folder)) {
            Ok(logins) => settings.logins = logins,
            Err(cause) => settings.warnings.push(format!("{cause:#}")),
        }
        settings.resolve_endpoints(self.environment);
        Ok(settings)
    }
}

/// Returns the key of a `KEY=VALUE` override.
pub fn key_of(text: &str) -> &str {
    text.split('=').next().unwrap_or(text).trim()
}

/// Tells whether an override was meant for one folder, and must not follow its session to another.
pub fn is_about_the_folder(text: &str) -> bool {
    matches!(key_of(text), "paths.read" | "paths.write" | "workdocs")
}

impl Settings {
    /// Checks a `KEY=VALUE`, and returns the value as a file would have it.
    pub fn check(text: &str) -> Result<toml::Value> {
        let mut settings = Self::default();
        let value = settings.apply_override(text)?;
        settings.check_binding(key_of(text))?;
        Ok(value)
    }

    /// Fails if `key` is under `keys`, and is wrong. In a file that must not stop a session, so loading allows it.
    pub fn check_binding(&self, key: &str) -> Result<()> {
        let Some(name) = key.strip_prefix("keys.") else { return Ok(()) };
        let list = self.keys.get(name).map_or("", String::as_str);
        let hint = || match ACTIONS.iter().all(|spec| spec.name != name) {
            true => text::did_you_mean(name, ACTIONS.iter().map(|spec| spec.name)),
            false => String::new(),
        };
        parse_binding(name, list).map_err(|problem| anyhow!("`{key}`: {problem}{}", hint()))?;
        Ok(())
    }

    /// Applies the text of the file at `path`, and returns the keys that `writer` may not set.
    fn apply_text(&mut self, text: &str, path: &Path, writer: Writer) -> Result<Vec<IgnoredKey>> {
        let mut ignored = Vec::new();
        for Assignment { key, value, line } in parse_assignments(text, path)? {
            match self.set(&key, NewValue { value, writer }) {
                Ok(()) => {}
                Err(NotSet::NeedsTrust) => ignored.push(IgnoredKey { key, line }),
                Err(cause) => return Err(explain(cause, &key, format!("{}:{line}", path.display()))),
            }
        }
        Ok(ignored)
    }

    fn apply_project_file(&mut self, text: &str, path: &Path, writer: Writer) -> Result<()> {
        let has_lost_trust = writer != Writer::User && !text.is_empty();
        let earlier = self.trust.earlier_version(CONFIG_FILE).filter(|_| has_lost_trust).cloned();
        if let Some(earlier) = &earlier {
            // A wrong value was reported while the file still had it, and must not outlast its mending.
            let _ = self.apply_text(&earlier.safeguards, path, Writer::User);
        }
        let ignored = self.apply_text(text, path, writer)?;
        let is_kept = earlier.as_ref().is_some_and(|earlier| earlier.has_safeguard_that_is_not_in(text));
        let kept = || is_kept.then(|| format!("{}: {SAFEGUARDS_KEPT}", path.display()));
        if let Some(text) = warn_of_ignored(path, &ignored).or_else(kept) {
            self.ask_for_trust(ProjectFile::Config, text, earlier.is_some());
        }
        Ok(())
    }

    pub(super) fn ask_for_trust(&mut self, file: ProjectFile, mut text: String, was_trusted: bool) {
        if was_trusted {
            text += " again, since the file has changed";
        }
        self.warnings.push(Warning { text, file: Some(file), needs_trust: true });
    }

    /// A shell strips quotes, so a value counts as text unless it is the TOML that the key wants.
    fn apply_override(&mut self, text: &str) -> Result<toml::Value> {
        let origin = format!("the override {}", text::preview(text, 200));
        let (key, written) = text.split_once('=').with_context(|| format!("{origin}: expected KEY=VALUE"))?;
        let written = written.trim();
        let mut set =
            |value: toml::Value| self.set_for_user(key.trim(), value.clone(), &origin).map(|()| value);
        match written.parse() {
            Ok(typed) => set(typed).or_else(|error| set(written.into()).map_err(|_| error)),
            Err(_) => set(written.into()),
        }
    }

    fn set_for_user(&mut self, key: &str, value: toml::Value, origin: &str) -> Result<()> {
        self.set(key, NewValue { value, writer: Writer::User }).map_err(|cause| explain(cause, key, origin))
    }

    fn resolve_endpoints(&mut self, environment: &Environment) {
        self.main = resolution::resolve(self.model.as_deref(), self, environment)
            .map_err(|cause| format!("{cause:#}"));
        if let Some(name) = &self.side_model {
            match resolution::resolve(Some(name), self, environment) {
                Ok(side) => self.side = Some(side),
                Err(cause) => self.warnings.push(format!("`side_model` is not used: {cause:#}")),
            }
        }
        if let Some(name) = &self.fallback_model {
            match resolution::resolve(Some(name), self, environment) {
                Ok(fallback) => self.fallback = Some(fallback).filter(|it| self.main.as_ref() != Ok(it)),
                Err(cause) => self.warnings.push(format!("`fallback_model` is not used: {cause:#}")),
            }
        }
    }
}

struct IgnoredKey {
    key: String,
    line: usize,
}

/// A file gets one short warning, however many of its keys are ignored.
fn warn_of_ignored(path: &Path, ignored: &[IgnoredKey]) -> Option<String> {
    let line = ignored.first()?.line;
    let named = ignored.iter().take(MOST_KEYS_NAMED).map(|it| format!("`{}`", text::preview(&it.key, 60)));
    let mut keys = named.collect::<Vec<_>>().join(", ");
    if ignored.len() > MOST_KEYS_NAMED {
        keys += &format!(" and {} more", text::grouped(ignored.len() - MOST_KEYS_NAMED));
    }
    let verb = if ignored.len() == 1 { "is" } else { "are" };
    Some(format!("{}:{line}: {keys} {verb} {UNTIL_TRUSTED}", path.display()))
}

/// `origin` is where a person would go to mend the setting.
fn explain(cause: NotSet, key: &str, origin: impl Display) -> anyhow::Error {
    match cause {
        NotSet::UnknownKey => anyhow!("{origin}: unknown setting `{key}`{}", suggest_key(key)),
        NotSet::NeedsTrust => anyhow!("{origin}: `{key}` is {UNTIL_TRUSTED}"),
        NotSet::WrongValue(error) => {
            let message = error.message().replace("i64", "a whole number").replace("f64", "a number");
            anyhow!("{origin}: wrong value for `{key}`: {message}")
        }
    }
}

fn suggest_key(unknown: &str) -> String {
    if let Some(misplaced) = Settings::KEYS.iter().find(|known| unknown.ends_with(&format!(".{known}"))) {
        return format!("; `{misplaced}` goes above the first [table]");
    }
    let table = match unknown.strip_prefix("models.").and_then(Profile::split_key) {
        Some((name, _)) => format!("models.{name}"),
        None => "provider".to_owned(),
    };
    let of_profile: Vec<_> = Profile::KEYS.iter().map(|key| format!("{table}.{key}")).collect();
    text::did_you_mean(
        unknown,
        Settings::KEYS
            .iter()
            .copied()
            .chain(rule_lists::KEYS)
            .chain(host_lists::KEYS)
            .chain(of_profile.iter().map(String::as_str)),
    )
}
