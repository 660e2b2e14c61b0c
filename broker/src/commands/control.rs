//! The slash forms of what a key or a subcommand also does.

use super::{Access, Command, Effect, Entry, Values, given};

pub const APPROVE: Command = Command {
    name: "approve",
    argument: "[always]",
    help: "Allow the call that waits for approval; or exactly this call from now on",
    values: Values::Fixed(&["always"]),
    run: |how, _| match how {
        "" | "always" => Ok(Effect::Answer { allow: true, always: !how.is_empty(), reason: None }),
        _ => Err(APPROVE.misused()),
    },
    needs: Access::Drive,
    ..Command::PLAIN
};

pub const DENY: Command = Command {
    name: "deny",
    argument: "[REASON]",
    help: "Refuse the call that waits for approval, and tell the agent why",
    run: |reason, _| Ok(Effect::Answer { allow: false, always: false, reason: given(reason) }),
    needs: Access::Drive,
    ..Command::PLAIN
};

pub const DETACH: Command = Command {
    name: "detach",
    help: "Leave; the agent keeps working",
    run: |_, _| Ok(Effect::Detach),
    needs: Access::Suggest,
    ..Command::PLAIN
};

pub const INTERRUPT: Command = Command {
    name: "interrupt",
    help: "Stop the turn",
    run: |_, _| Ok(Effect::Interrupt),
    needs: Access::Drive,
    ..Command::PLAIN
};

pub const KILL: Command = Command {
    name: "kill",
    help: "Stop all work, background commands too, and keep the history",
    run: |_, _| Ok(Effect::Kill),
    ..Command::PLAIN
};

pub const NEW: Command = Command {
    name: "new",
    argument: "[NAME]",
    help: "Start another session in this folder",
    entry: Entry::at(1, "New conversation").sent(),
    run: |name, _| Ok(Effect::New { name: given(name) }),
    ..Command::PLAIN
};

pub const RENAME: Command = Command {
    name: "rename",
    argument: "NAME",
    help: "Rename this session",
    run: |name, _| Ok(Effect::Rename(name.to_owned())),
    ..Command::PLAIN
};

pub const RESUME: Command = Command {
    name: "resume",
    help: "Continue an interrupted turn",
    run: |_, _| Ok(Effect::Resume),
    ..Command::PLAIN
};

pub const UNQUEUE: Command = Command {
    name: "unqueue",
    help: "Take your latest queued message back",
    run: |_, _| Ok(Effect::Withdraw),
    needs: Access::Drive,
    ..Command::PLAIN
};

pub const PROCEED: Command = Command {
    name: "proceed",
    argument: "[AMENDMENT]",
    help: "Accept the plan, and have the agent carry it out",
    run: |amendment, _| {
        let text = format!("Carry out the plan. {amendment}").trim_end().to_owned();
        Ok(Effect::Start { settings: vec!["mode=execute".into()], records: Vec::new(), text })
    },
    ..Command::PLAIN
};
