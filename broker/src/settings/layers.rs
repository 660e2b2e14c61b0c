//! Reads settings in layers: defaults, the user's file, the project's, the environment, then `-c`.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::{Endpoint, Environment, Profile, Settings};
use crate::{files, text};

const FILE_LIMIT: u64 = 1 << 20;

const VARIABLES: [(&str, &str); 3] =
    [("SNAGA_MODEL", "model"), ("SNAGA_BASE_URL", "provider.url"), ("SNAGA_API", "provider.api")];

pub struct Sources<'a> {
    pub config_folder: &'a Path,
    pub project_root: &'a Path,
    pub project_trusted: bool,
    pub environment: &'a Environment,
    /// Each written `KEY=VALUE`.
    pub overrides: &'a [String],
}

struct Assignment {
    key: String,
    value: toml::Value,
    /// Where a person would go to change it.
    origin: String,
}

impl Sources<'_> {
    pub fn load(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        for assignment in read_file(&self.config_folder.join("config.toml"))? {
            settings.assign(&assignment)?;
        }
        for assignment in read_file(&self.project_root.join(".snaga/config.toml"))? {
            let mut changed = settings.clone();
            changed.assign(&assignment)?;
            if self.project_trusted || !needs_trust(&assignment.key, &settings, &changed) {
                settings = changed;
            } else {
                let Assignment { key, origin, .. } = assignment;
                settings.warnings.push(format!("{origin}: `{key}` is ignored until you run `snaga trust`"));
            }
        }
        let mcp_file = self.project_root.join(".mcp.json");
        match super::mcp::read_project_file(&mcp_file) {
            Ok(servers) if self.project_trusted || servers.is_empty() => settings.servers.extend(servers),
            Ok(_) => settings
                .warnings
                .push(format!("{} is ignored until you run `snaga trust`", mcp_file.display())),
            // Other programs read it too, so a fault in it does not stop the session.
            Err(cause) => settings.warnings.push(format!("{} is ignored: {cause:#}", mcp_file.display())),
        }
        for (variable, key) in VARIABLES {
            if let Some(value) = self.environment.get(variable) {
                settings.assign(&Assignment {
                    key: key.into(),
                    value: value.into(),
                    origin: variable.into(),
                })?;
            }
        }
        for text in self.overrides {
            settings.assign_override(text)?;
        }
        let resolve =
            |name| Endpoint::resolve(name, &settings, self.environment).map_err(|error| format!("{error:#}"));
        let main = resolve(settings.model.as_deref());
        match settings.side_model.as_deref().map(|name| resolve(Some(name))).transpose() {
            Ok(side) => settings.side = side,
            Err(cause) => settings.warnings.push(format!("`side_model` is not used: {cause}")),
        }
        Ok(Settings { main, is_trusted: self.project_trusted, ..settings })
    }
}

/// The key of a `KEY=VALUE` override.
pub fn key_of(text: &str) -> &str {
    text.split('=').next().unwrap_or(text).trim()
}

/// Whether an override was meant for one folder, and must not follow its session to another.
pub fn is_about_the_folder(text: &str) -> bool {
    matches!(key_of(text), "paths.read" | "paths.write" | "workdocs")
}

/// A cloned repository must not be able to redirect a key, lift a limit or have its own commands run.
fn needs_trust(key: &str, before: &Settings, after: &Settings) -> bool {
    let reach = |Profile { api, url, key_env, key_command, ca_file, headers, .. }: Profile| {
        (api, url, key_env, key_command, ca_file, headers)
    };
    reach(before.provider.clone()) != reach(after.provider.clone())
        || key.starts_with("models.")
        || key == "notify.command"
        || key.starts_with("limits.")
        || key.starts_with("paths.")
        || key.starts_with("mcp.")
        || (before.checkpoints && !after.checkpoints)
        || (after.fast && !before.fast)
        || after.mode > before.mode
        || after.network > before.network
        || after.permission > before.permission
        || after.execution > before.execution
}

impl Settings {
    fn assign(&mut self, Assignment { key, value, origin }: &Assignment) -> Result<()> {
        if let Some(outcome) = self.set(key, value.clone()) {
            return outcome.map_err(|error| {
                anyhow!(
                    "{origin}: wrong value for `{key}`: {}",
                    error.message().replace("i64", "a whole number").replace("f64", "a number")
                )
            });
        }

        let table = key
            .strip_prefix("models.")
            .and_then(Profile::split_key)
            .map(|(name, _)| format!("models.{name}"));
        let table = table.as_deref().unwrap_or("provider");
        let of_profile: Vec<_> = Profile::KEYS.iter().map(|key| format!("{table}.{key}")).collect();
        let known = Self::KEYS.iter().copied();
        let known = known.chain(of_profile.iter().map(String::as_str));
        let misplaced = Self::KEYS.iter().find(|known| key.ends_with(&format!(".{known}")));
        let hint = misplaced.map(|known| format!("; `{known}` goes above the first [table]"));
        bail!("{origin}: unknown setting `{key}`{}", hint.unwrap_or_else(|| text::did_you_mean(key, known)))
    }

    /// A shell strips quotes, so a value counts as text unless it is the TOML that the key wants.
    fn assign_override(&mut self, text: &str) -> Result<toml::Value> {
        let origin = format!("the override {}", text::preview(text, 200));
        let (key, value) = text.split_once('=').with_context(|| format!("{origin}: expected KEY=VALUE"))?;
        let mut assign = |value| {
            let assignment = Assignment { key: key.trim().into(), value, origin: origin.clone() };
            self.assign(&assignment).map(|()| assignment.value)
        };
        match value.trim().parse() {
            Ok(typed) => assign(typed).or_else(|error| assign(value.trim().into()).map_err(|_| error)),
            Err(_) => assign(value.trim().into()),
        }
    }

    /// The value of a valid `KEY=VALUE`, as a file would have it.
    pub fn check(text: &str) -> Result<toml::Value> {
        Self::default().assign_override(text)
    }
}

fn read_file(path: &Path) -> Result<Vec<Assignment>> {
    let text =
        files::read_authored(path, FILE_LIMIT).with_context(|| format!("cannot read {}", path.display()))?;
    let text = text.unwrap_or_default();
    let line_ends: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let origin =
        |offset| format!("{}:{}", path.display(), line_ends.partition_point(|&end| end < offset) + 1);
    let located = |error: toml::de::Error| {
        anyhow!("{}: {}", origin(error.span().unwrap_or_default().start), error.message())
    };

    let mut assignments = Vec::new();
    let mut tables = vec![(String::new(), DeTable::parse(&text).map_err(located)?.into_inner())];
    while let Some((prefix, table)) = tables.pop() {
        for (name, value) in table {
            let key = format!("{prefix}{}", name.get_ref());
            match value.get_ref() {
                DeValue::Table(inner) => tables.push((key + ".", inner.clone())),
                _ => {
                    let value = toml::Value::deserialize(ValueDeserializer::from(value)).map_err(located)?;
                    assignments.push(Assignment { key, value, origin: origin(name.span().start) });
                }
            }
        }
    }
    Ok(assignments)
}
