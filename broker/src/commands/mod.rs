//! Slash commands. Each is a table entry and one function that says what should happen, so every
//! client has all of them and none of them can touch a session directly.

mod compact;
mod context;
mod control;
mod env;
mod guests;
mod guides;
mod help;
mod instruct;
mod set;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use snaga_shared::{FailureCode, Lifetime, MenuItem, Seq};

pub use context::describe_context;

use crate::record::Chore;
use crate::settings::Settings;
use crate::state::State;
use crate::text;

/// Each with the least that its sender must be allowed. What shows the owner's files or changes
/// what the agent may do is the owner's alone.
const COMMANDS: &[(Command, Access)] = &[
    (guests::ACCEPT, Access::Drive),
    (control::APPROVE, Access::Drive),
    (compact::CLEAR, Access::Own),
    (compact::COMPACT, Access::Own),
    (context::CONTEXT, Access::Suggest),
    (control::DENY, Access::Drive),
    (control::DETACH, Access::Suggest),
    (env::COMMAND, Access::Own),
    (set::EXECUTION, Access::Own),
    (guides::COMMAND, Access::Own),
    (help::COMMAND, Access::Suggest),
    (control::INTERRUPT, Access::Drive),
    (control::KILL, Access::Own),
    (control::NEW, Access::Own),
    (instruct::ONCE, Access::Drive),
    (set::PERMISSION, Access::Own),
    (instruct::PIN, Access::Own),
    (guests::REJECT, Access::Drive),
    (control::RENAME, Access::Own),
    (control::RESUME, Access::Own),
    (set::COMMAND, Access::Own),
    (context::TOKENS, Access::Suggest),
    (instruct::TTL, Access::Drive),
    (instruct::UNPIN, Access::Own),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Watch,
    Suggest,
    Drive,
    Own,
}

fn commands() -> impl Iterator<Item = &'static Command> {
    COMMANDS.iter().map(|(command, _)| command)
}

pub struct Command {
    name: &'static str,
    /// How its argument is written. Empty if it takes none.
    argument: &'static str,
    help: &'static str,
    /// Offered as completions of the argument.
    values: &'static [&'static str],
    run: fn(&str, &View) -> Result<Effect>,
}

/// What a command can see.
pub struct View {
    pub state: State,
    pub config_folder: PathBuf,
    /// Most commands work while a settings file is broken.
    pub settings: Result<Arc<Settings>>,
}

impl View {
    fn settings(&self) -> Result<&Settings> {
        self.settings.as_deref().map_err(|error| anyhow!("{error:#}"))
    }
}

pub enum Effect {
    /// Markdown for the sender.
    Say(String),
    Answer {
        allow: bool,
        reason: Option<String>,
    },
    /// One `KEY=VALUE`.
    Configure(String),
    Chore(Chore),
    Decide {
        suggestion: Option<Seq>,
        accepted: bool,
    },
    Detach,
    Instruct {
        text: String,
        lifetime: Lifetime,
    },
    MeasureContext,
    PreviewCompaction,
    ShowCompaction,
    Unpin(Vec<Seq>),
    Interrupt,
    Kill,
    New {
        name: Option<String>,
    },
    RefreshEnvironment,
    Rename(String),
    Resume,
}

pub struct Invocation {
    command: &'static Command,
    argument: String,
    pub needs: Access,
}

impl Invocation {
    /// `None` for a message, such as one that starts with a path.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let Some((name, argument)) = split(text) else {
            return Ok(None);
        };
        let (command, needs) = COMMANDS
            .iter()
            .find(|(command, _)| command.name.eq_ignore_ascii_case(name))
            .ok_or_else(|| {
            let hint = text::did_you_mean(name, commands().map(|command| command.name));
            let name = text::preview(name, 40);
            invalid(format!(
                "there is no command /{name}{hint} (/help lists them; a leading space sends it as text)"
            ))
        })?;
        let argument = argument.unwrap_or_default().trim().to_owned();
        let is_required = !command.argument.is_empty() && !command.argument.starts_with('[');
        if (argument.is_empty() && is_required) || (!argument.is_empty() && command.argument.is_empty()) {
            return Err(command.misused());
        }
        Ok(Some(Self { command, argument, needs: *needs }))
    }

    /// It may block on files.
    pub fn run(&self, view: &View) -> Result<Effect> {
        (self.command.run)(&self.argument, view)
    }
}

impl Command {
    fn usage(&self) -> String {
        format!("/{} {}", self.name, self.argument).trim_end().to_owned()
    }

    fn misused(&self) -> anyhow::Error {
        invalid(format!("usage: {}", self.usage()))
    }
}

fn invalid(message: impl Into<String>) -> anyhow::Error {
    FailureCode::Invalid.because(message).into()
}

fn split(text: &str) -> Option<(&str, Option<&str>)> {
    let text = text.strip_prefix('/')?;
    let (name, argument) =
        text.split_once(char::is_whitespace).map_or((text, None), |(name, rest)| (name, Some(rest)));
    name.chars().all(|c| c.is_ascii_alphabetic() || c == '-').then_some((name, argument))
}

/// The menu for what has been typed so far.
pub fn complete(text: &str) -> Vec<MenuItem> {
    match split(text) {
        None => Vec::new(),
        Some((typed, None)) => {
            let mut found: Vec<_> = commands().filter(|command| command.name.contains(typed)).collect();
            found.sort_by_key(|command| (!command.name.starts_with(typed), command.name));
            let item = |command: &Command| {
                let space = if command.argument.is_empty() { "" } else { " " };
                MenuItem {
                    text: format!("/{}{space}", command.name),
                    label: command.usage(),
                    help: command.help.into(),
                }
            };
            found.into_iter().map(item).collect()
        }
        Some((name, Some(typed))) => {
            let values = commands().filter(|command| command.name == name).flat_map(|command| command.values);
            let item = |value: &&str| MenuItem {
                text: format!("/{name} {value}"),
                label: (*value).into(),
                help: String::new(),
            };
            values.filter(|value| value.starts_with(typed)).map(item).collect()
        }
    }
}
