//! Other sessions, and other folders.

use anyhow::{Result, ensure};
use snaga_shared::Seq;

use super::{Choice, Command, Effect, Entry, Values, View, checkpoints, flag, given, invalid, verb};
use crate::record::Record;

pub const FORK: Command = Command {
    name: "fork",
    argument: "[TURN] [NAME] [--worktree]",
    help: "Branch off a new session, now or after an earlier turn",
    values: Values::Found(checkpoints::choices),
    run: |argument, _| {
        let (worktree, rest) = flag(argument, "--worktree");
        let (first, after) = verb(&rest);
        let turns = first.parse().ok();
        Ok(Effect::Fork { turns, name: given(if turns.is_some() { after } else { &rest }), worktree })
    },
    ..Command::PLAIN
};

pub const SWITCH: Command = Command {
    name: "switch",
    argument: "NAME",
    help: "Show another session",
    values: Values::Found(|view| {
        Ok(recent(view)?.into_iter().map(|(name, folder)| Choice(name, folder)).collect())
    }),
    run: |name, _| Ok(Effect::Switch(name.into())),
    ..Command::PLAIN
};

pub const WORKSPACE: Command = Command {
    name: "workspace",
    argument: "[FOLDER]",
    help: "Move this session to another folder, with its guides, memory and settings",
    values: Values::Found(|view| {
        let mut folders: Vec<_> = recent(view)?.into_iter().map(|(_, folder)| folder).collect();
        folders.sort();
        folders.dedup();
        Ok(folders.into_iter().map(|folder| Choice(folder, String::new())).collect())
    }),
    entry: Entry::showing(20, "Switch workspace", |view| Ok(view.state.workspace.display().to_string()))
        .typed(),
    run: |folder, view| match folder.trim_matches(['"', '\'']) {
        "" => Ok(Effect::Say(format!("The workspace is `{}`.", view.state.workspace.display()))),
        folder => Ok(Effect::Move(view.workspace()?.expand(folder).display().to_string())),
    },
    ..Command::PLAIN
};

fn recent(view: &View) -> Result<Vec<(String, String)>> {
    view.wait(view.services.store.recent_sessions())
}

pub const TYPE: Command = Command {
    name: "type",
    argument: "[agent|multi-agent]",
    help: "Choose whether the agent can start sub-agents, before the first message",
    values: Values::Fixed(&["agent", "multi-agent"]),
    entry: Entry::showing(7, "Conversation type", |view| check_is_empty(view).map(|()| type_of(view).into()))
        .typed(),
    run: |name, view| match name {
        "" => Ok(Effect::Say(format!("The conversation type is `{}`.", type_of(view)))),
        "agent" | "multi" | "multi-agent" => {
            check_is_empty(view).map(|()| Effect::Log(vec![Record::Typed { multi: name != "agent" }]))
        }
        _ => Err(TYPE.misused()),
    },
    ..Command::PLAIN
};

fn type_of(view: &View) -> &'static str {
    if view.state.work.is_multi { "multi-agent" } else { "agent" }
}

fn check_is_empty(view: &View) -> Result<()> {
    let is_empty = view.state.last_said == Seq(0) && view.state.work.lead.is_none();
    ensure!(is_empty, invalid(format!("it is fixed as {} since the first message", type_of(view))));
    Ok(())
}
