//! Other sessions, and other folders.

use anyhow::Result;

use super::{Choice, Command, Effect, Entry, Values, View, checkpoints, flag, given, verb};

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
