//! Turns what a person types into an intent or an answer. No connection is needed for that.
//!
//! Each slash command is a table entry and one function that says what should happen, so every client has
//! all of them.

mod agents;
mod answer;
mod approvals;
mod attach;
mod btw;
mod change_set;
mod changes;
mod checkpoints;
mod code_review;
mod compact;
mod context;
mod control;
mod cost;
mod effect;
mod env;
mod excerpts;
mod goal;
mod groups;
mod guests;
mod guides;
mod help;
mod hints;
mod hooks;
mod hosts;
mod incoming;
mod instruct;
mod land;
mod mcp;
mod memory;
mod mentions;
mod menu;
mod message;
mod model;
mod past;
mod paths;
mod ports;
mod reference_menu;
mod references;
mod revert;
mod rules;
mod sessions;
mod set;
mod settings;
mod share;
mod skill;
mod skill_names;
mod submit;
mod terminal;
mod timers;
mod upload;
mod usage;
mod workdoc;
mod workflow;

use anyhow::Result;
use snaga_shared::{FailureCode, Reply};

pub use self::answer::answer;
pub use self::btw::is_aside;
pub use self::change_set::{ChangeQuery, change_set};
pub use self::changes::diff;
use self::context::CommandContext;
use self::effect::CommandEffect;
pub use self::incoming::{receive_upload, sweep_uploads};
use self::menu::{Choice, MenuEntry, Values};
use self::message::compose;
pub use self::revert::revert_file;
pub use self::skill_names::is_built_in;
pub use self::submit::{complete, submit, weigh_references};
use crate::session::Access;
use crate::text;

const COMMANDS: &[SlashCommand] = &[
    agents::COMMAND,
    approvals::COMMAND,
    attach::DROP,
    attach::IMAGE,
    attach::VIDEO,
    btw::COMMAND,
    checkpoints::DIFF,
    checkpoints::REDO,
    checkpoints::REWIND,
    checkpoints::UNDO,
    code_review::COMMAND,
    compact::CLEAR,
    compact::COMPACT,
    usage::CONTEXT,
    usage::TOKENS,
    cost::COST,
    control::APPROVE,
    control::DENY,
    control::DETACH,
    control::EXIT,
    control::QUIT,
    control::INTERRUPT,
    control::KILL,
    sessions::NEW,
    control::PROCEED,
    control::RENAME,
    control::RESUME,
    control::UNQUEUE,
    env::COMMAND,
    goal::COMMAND,
    guests::ACCEPT,
    guests::REJECT,
    guides::COMMAND,
    help::COMMAND,
    hooks::COMMAND,
    hosts::COMMAND,
    instruct::ONCE,
    instruct::PIN,
    instruct::TTL,
    instruct::UNPIN,
    land::COMMAND,
    mcp::COMMAND,
    memory::INIT,
    memory::MEMORY,
    model::MODEL,
    model::THINKING,
    past::FIND,
    past::HISTORY,
    past::REVIEW,
    paths::COMMAND,
    ports::COMMAND,
    revert::COMMAND,
    rules::COMMAND,
    sessions::FORK,
    sessions::SWITCH,
    sessions::TYPE,
    sessions::WORKSPACE,
    set::CHECKPOINTS,
    set::COMMAND,
    set::EXECUTION,
    set::GIT_BAR,
    set::MODE,
    set::NETWORK,
    set::PERMISSION,
    set::THEME,
    set::VIM,
    settings::COMMAND,
    share::COMMAND,
    skill::COMMAND,
    terminal::COMMAND,
    timers::AT,
    timers::EVERY,
    timers::LOOP,
    timers::TIMERS,
    upload::COMMAND,
    workdoc::COMMAND,
    workflow::COMMAND,
];

struct SlashCommand {
    name: &'static str,
    /// How its argument is written. Empty if it takes none.
    argument: &'static str,
    help: &'static str,
    /// The least that its sender must be allowed. What shows the owner's files or changes what the
    /// agent may do is the owner's alone.
    needs: Access,
    /// Offered as completions of the argument.
    values: Values,
    /// Its place in the `+` menu.
    entry: Option<MenuEntry>,
    /// It depends on what the model can do, so the server is asked first.
    probes: bool,
    /// It ends work, takes it back, changes files or answers for the person, so no menu sends it unasked.
    is_destructive: bool,
    run: fn(&str, &CommandContext) -> Result<CommandEffect>,
}

struct Invocation {
    command: &'static SlashCommand,
    argument: String,
}

impl Invocation {
    /// Returns `None` for a message, such as one that starts with a path.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let Some((name, argument)) = split(text) else {
            return Ok(None);
        };
        let command =
            COMMANDS.iter().find(|command| command.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
                let hint = text::did_you_mean(name, COMMANDS.iter().map(|command| command.name));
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
        Ok(Some(Self { command, argument }))
    }

    pub fn needs(&self) -> Access {
        self.command.needs
    }

    pub fn probes(&self) -> bool {
        self.command.probes
    }

    /// It may block on files.
    pub fn run(&self, context: &CommandContext) -> Result<CommandEffect> {
        (self.command.run)(&self.argument, context)
    }
}

impl SlashCommand {
    /// What an entry of the table leaves unsaid.
    const PLAIN: Self = Self {
        name: "",
        argument: "",
        help: "",
        needs: Access::Own,
        values: Values::Fixed(&[]),
        entry: None,
        probes: false,
        is_destructive: false,
        run: |_, _| Ok(CommandEffect::Reply(Reply::Done)),
    };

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
    // Only before a name, since a pasted comment begins the same way.
    if let Some(skill) =
        text.strip_prefix('/').filter(|rest| rest.chars().next().is_none_or(char::is_alphanumeric))
    {
        return Some((skill::COMMAND.name, Some(skill)));
    }
    let (name, argument) =
        text.split_once(char::is_whitespace).map_or((text, None), |(name, rest)| (name, Some(rest)));
    name.chars().all(|c| c.is_ascii_alphabetic() || c == '-').then_some((name, argument))
}

fn given(argument: &str) -> Option<String> {
    (!argument.is_empty()).then(|| argument.to_owned())
}

/// Returns the first word, and the rest.
fn verb(argument: &str) -> (&str, &str) {
    argument.split_once(char::is_whitespace).map_or((argument, ""), |(verb, rest)| (verb, rest.trim()))
}

/// Returns whether the argument has this flag, and the argument without it.
fn flag(argument: &str, flag: &str) -> (bool, String) {
    let (flags, rest): (Vec<_>, Vec<_>) = argument.split_whitespace().partition(|word| *word == flag);
    (!flags.is_empty(), rest.join(" "))
}
