//! The slash forms of what a key or a subcommand also does.

use snaga_shared::Reply;

use super::{Access, CommandEffect, SlashCommand, Values, compose, given};
use crate::settings::Mode;
use crate::state::{Intent, NewMessage, Response};

pub const APPROVE: SlashCommand = SlashCommand {
    name: "approve",
    argument: "[always|project|everywhere]",
    help: "Allow the call that waits for approval; or its like from now on",
    values: Values::Fixed(&["always", "project", "everywhere"]),
    run: |how, _| {
        let scope = match how {
            "" | "always" => None,
            scope => Some(scope.parse().map_err(|_| APPROVE.misused())?),
        };
        Ok(CommandEffect::Answer(Response { allow: true, always: how == "always", scope, reason: None }))
    },
    needs: Access::Drive,
    is_destructive: true,
    ..SlashCommand::PLAIN
};

pub const DENY: SlashCommand = SlashCommand {
    name: "deny",
    argument: "[REASON]",
    help: "Refuse the call that waits for approval, and tell the agent why",
    run: |reason, _| Ok(CommandEffect::Answer(Response { reason: given(reason), ..Response::default() })),
    needs: Access::Drive,
    is_destructive: true,
    ..SlashCommand::PLAIN
};

pub const DETACH: SlashCommand = SlashCommand {
    name: "detach",
    help: "Leave; the agent keeps working",
    run: |_, _| Ok(CommandEffect::Reply(Reply::Detach)),
    needs: Access::Suggest,
    ..SlashCommand::PLAIN
};

pub const EXIT: SlashCommand = SlashCommand { name: "exit", ..DETACH };

pub const QUIT: SlashCommand = SlashCommand { name: "quit", ..DETACH };

pub const INTERRUPT: SlashCommand = SlashCommand {
    name: "interrupt",
    help: "Stop the turn",
    run: |_, _| Ok(CommandEffect::Apply(Intent::Interrupt { wait: true })),
    needs: Access::Drive,
    is_destructive: true,
    ..SlashCommand::PLAIN
};

pub const KILL: SlashCommand = SlashCommand {
    name: "kill",
    help: "Stop all work, background commands too, and keep the history",
    run: |_, _| Ok(CommandEffect::Apply(Intent::Kill)),
    is_destructive: true,
    ..SlashCommand::PLAIN
};

pub const RENAME: SlashCommand = SlashCommand {
    name: "rename",
    argument: "NAME",
    help: "Rename this session",
    run: |name, _| Ok(CommandEffect::Apply(Intent::Rename(name.to_owned()))),
    ..SlashCommand::PLAIN
};

pub const RESUME: SlashCommand = SlashCommand {
    name: "resume",
    help: "Continue an interrupted turn",
    run: |_, _| Ok(CommandEffect::Apply(Intent::Resume)),
    ..SlashCommand::PLAIN
};

pub const UNQUEUE: SlashCommand = SlashCommand {
    name: "unqueue",
    help: "Take your latest queued message back",
    run: |_, _| Ok(CommandEffect::Apply(Intent::Withdraw)),
    needs: Access::Drive,
    ..SlashCommand::PLAIN
};

pub const PROCEED: SlashCommand = SlashCommand {
    name: "proceed",
    argument: "[AMENDMENT]",
    help: "Accept the plan, and have the agent carry it out",
    run: |amendment, context| {
        let text = format!("Carry out the plan. {amendment}").trim_end().to_owned();
        let mode_left = context.settings().ok().map(|it| it.mode).filter(|mode| *mode != Mode::Execute);
        let message = NewMessage { mode_left, ..compose(text, Vec::new(), context)? };
        Ok(CommandEffect::Apply(Intent::Proceed(message)))
    },
    is_destructive: true,
    ..SlashCommand::PLAIN
};
