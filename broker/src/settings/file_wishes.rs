//! The model and the effort that the file of a skill or a role asks for.

use anyhow::{Context, Error, Result, ensure};
use snaga_shared::Timestamp;

use super::thinking::EffortChoice;
use super::{Endpoint, Environment, Listing, Provider, Settings, resolution};

/// Claude Code takes each of these for the newest model of that family.
const FAMILIES: [&str; 4] = ["haiku", "sonnet", "opus", "fable"];

impl Settings {
    /// Returns the value for `model`, or `None` if the session's own is meant. An error says why the wish is
    /// not granted.
    pub fn model_for_a_file(
        &self,
        written: &str,
        is_trusted: bool,
        environment: &Environment,
    ) -> Result<Option<String>> {
        let Some(name) = self.spelt_out(written.trim_end_matches("[1m]"), environment)? else {
            return Ok(None);
        };
        let wished = resolution::resolve(Some(&name), self, environment)?;
        ensure!(self.cost_limit.is_none() || wished.has_known_cost(), "`limits.cost` needs its price");
        ensure!(
            is_trusted || asks_no_more(&wished, self.endpoint()?),
            "a file that is not trusted (`snaga trust`) cannot choose another server or a dearer model"
        );
        Ok(Some(name))
    }

    /// As [`Self::model_for_a_file`], for `effort`.
    pub fn effort_for_a_file(&self, written: &str, is_trusted: bool) -> Result<Option<String>> {
        let level = written.to_ascii_lowercase();
        let wished = EffortChoice::try_from(level.clone()).map_err(Error::msg)?;
        let advised = self.main.as_ref().ok().map(Endpoint::advised_effort);
        let is_no_more = wished.0.is_some_and(|wished| Some(wished) <= self.effort.0.or(advised));
        ensure!(
            is_trusted || is_no_more || wished == self.effort,
            "a file that is not trusted (`snaga trust`) cannot raise the effort"
        );
        Ok(Some(level))
    }

    /// A file written for Claude Code must not send a session that uses another maker after a model it lacks.
    fn spelt_out(&self, name: &str, environment: &Environment) -> Result<Option<String>> {
        if self.profiles.contains_key(name) {
            return Ok(Some(name.to_owned()));
        }
        let lower = name.to_ascii_lowercase();
        if matches!(lower.as_str(), "inherit" | "default") {
            return Ok(None);
        }
        let main = self.endpoint()?;
        let model = if FAMILIES.contains(&lower.as_str()) {
            if main.model.contains(&lower) {
                return Ok(None);
            }
            let chosen = environment.get(&format!("ANTHROPIC_DEFAULT_{}_MODEL", lower.to_ascii_uppercase()));
            let newest = || Listing::newest_claude(&lower).filter(|_| main.model.starts_with("claude-"));
            chosen.filter(|_| main.is_claude()).or_else(newest)
        } else if lower.starts_with("claude-") {
            (main.model.starts_with("claude-") || main.dialect().is_none()).then_some(name)
        } else {
            return Ok(Some(name.to_owned()));
        };
        let model = model.with_context(|| {
            format!(
                "the session's server has no such model; a profile [models.{name}] would say which to use"
            )
        })?;
        let provider = self.model.as_deref().and_then(|it| it.split_once(':')?.0.parse::<Provider>().ok());
        Ok(Some(provider.map_or_else(|| model.to_owned(), |provider| format!("{provider}:{model}"))))
    }
}

fn asks_no_more(wished: &Endpoint, main: &Endpoint) -> bool {
    let now = Timestamp::now();
    let is_no_dearer = match (wished.prices(0, now), main.prices(0, now)) {
        (Some(wished), Some(main)) => wished.input <= main.input && wished.output <= main.output,
        (wished, main) => wished.is_none() && main.is_none(),
    };
    wished.url == main.url && is_no_dearer
}
