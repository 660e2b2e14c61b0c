//! The slash forms of what a key or a subcommand also does.

use super::{Command, Effect};

fn given(argument: &str) -> Option<String> {
    (!argument.is_empty()).then(|| argument.to_owned())
}

pub const APPROVE: Command = Command {
    name: "approve",
    argument: "",
    help: "Allow the call that waits for approval",
    values: &[],
    run: |_, _| Ok(Effect::Answer { allow: true, reason: None }),
};

pub const DENY: Command = Command {
    name: "deny",
    argument: "[REASON]",
    help: "Refuse the call that waits for approval, and tell the agent why",
    values: &[],
    run: |reason, _| Ok(Effect::Answer { allow: false, reason: given(reason) }),
};

pub const DETACH: Command = Command {
    name: "detach",
    argument: "",
    help: "Leave; the agent keeps working",
    values: &[],
    run: |_, _| Ok(Effect::Detach),
};

pub const INTERRUPT: Command = Command {
    name: "interrupt",
    argument: "",
    help: "Stop the turn",
    values: &[],
    run: |_, _| Ok(Effect::Interrupt),
};

pub const KILL: Command = Command {
    name: "kill",
    argument: "",
    help: "Stop all work, background commands too, and keep the history",
    values: &[],
    run: |_, _| Ok(Effect::Kill),
};

pub const NEW: Command = Command {
    name: "new",
    argument: "[NAME]",
    help: "Start another session in this folder",
    values: &[],
    run: |name, _| Ok(Effect::New { name: given(name) }),
};

pub const RENAME: Command = Command {
    name: "rename",
    argument: "NAME",
    help: "Rename this session",
    values: &[],
    run: |name, _| Ok(Effect::Rename(name.to_owned())),
};

pub const RESUME: Command = Command {
    name: "resume",
    argument: "",
    help: "Continue an interrupted turn",
    values: &[],
    run: |_, _| Ok(Effect::Resume),
};
