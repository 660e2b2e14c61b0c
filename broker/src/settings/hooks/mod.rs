//! Hooks as their files declare them. `crate::hooks` says how they run.

mod matcher;
mod reading;
mod scripts;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use self::matcher::Matcher;
pub(super) use self::reading::take_hooks;
pub use self::scripts::{script_run_by, with_places_named};
use super::adoptions::Adoptions;
use crate::rules::Rule;
use crate::text;

/// The names are those that Claude Code and Codex share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
pub enum HookEvent {
    SessionStart,
    SessionEnd,
    UserPromptSubmit,
    PreToolUse,
    PermissionRequest,
    PostToolUse,
    PostToolUseFailure,
    PreCompact,
    PostCompact,
    SubagentStart,
    SubagentStop,
    Stop,
    Interrupt,
}

impl HookEvent {
    pub fn is_about_a_call(self) -> bool {
        matches!(
            self,
            Self::PreToolUse | Self::PermissionRequest | Self::PostToolUse | Self::PostToolUseFailure
        )
    }

    /// Says whether a person is waiting for the session to stop while its hooks run.
    fn is_in_a_hurry(self) -> bool {
        matches!(self, Self::SessionEnd | Self::Interrupt)
    }
}

/// The agent that a file was written for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Maker {
    Snaga,
    ClaudeCode,
    Codex,
}

#[derive(Clone, Debug)]
pub struct Hook {
    pub event: HookEvent,
    pub matcher: Matcher,
    pub condition: Option<Condition>,
    pub command: String,
    pub timeout: Duration,
    /// Nothing waits for it, so it decides nothing.
    pub is_async: bool,
    pub blocks_on_failure: bool,
    /// Its writer has said whether it runs in the sandbox.
    pub sandbox: Option<bool>,
    pub maker: Maker,
    pub file: PathBuf,
    /// It runs in this checkout of the project.
    pub root: PathBuf,
    /// The command runs these files, as far as its words tell.
    pub scripts: Vec<PathBuf>,
    /// This is its entry in the file, all of which the user trusts or does not.
    pub(super) declaration: String,
}

/// The field `if`, which narrows a hook down to some calls of one tool.
#[derive(Clone, Debug)]
pub struct Condition {
    pub written: String,
    pub tool: String,
    pub rule: Option<Arc<Rule>>,
}

impl Hook {
    #[cfg(test)]
    pub fn for_tests(event: HookEvent) -> Self {
        use super::json_fields::{Fields, Omissions};
        let events = serde_json::json!({event.to_string(): [{"hooks": [{"command": "true"}]}]});
        let mut file = Fields::new("", serde_json::Map::from_iter([("hooks".to_owned(), events)]));
        take_hooks(&mut file, "file".as_ref(), Maker::Snaga, &mut Omissions::default()).remove(0)
    }

    /// Names it for people, as a noun phrase.
    pub fn name(&self) -> String {
        format!("the {} hook `{}`", self.event, text::preview(&self.command, 80))
    }

    /// Says whether the two would do the same at the same moments.
    pub(super) fn repeats(&self, other: &Self) -> bool {
        let condition = |hook: &Self| hook.condition.as_ref().map(|condition| condition.written.clone());
        self.event == other.event
            && self.command == other.command
            && self.matcher.as_str() == other.matcher.as_str()
            && condition(self) == condition(other)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Hooks {
    pub active: Vec<Arc<Hook>>,
    /// These are the hooks that never run, and the fields of the others that have no effect.
    pub ignored: Adoptions,
}

impl Hooks {
    pub fn of(&self, event: HookEvent) -> impl Iterator<Item = &Arc<Hook>> {
        self.active.iter().filter(move |hook| hook.event == event)
    }

    pub fn has(&self, event: HookEvent) -> bool {
        self.of(event).next().is_some()
    }
}
