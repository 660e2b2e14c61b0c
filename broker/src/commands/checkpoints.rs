//! Seeing and taking back what turns have changed.

use anyhow::{Context, Result};
use snaga_shared::Reply;

use super::change_set::Sight;
use super::{Access, Choice, CommandContext, CommandEffect, SlashCommand, Values, flag, invalid};
use crate::checkpoints::{Change, ChangeKind, Recovered, named};
use crate::knowledge::turns::{self, PastTurn, TurnChanges};
use crate::record::Chore;
use crate::secrets::holds_secrets;
use crate::text;

const DIFF_BYTES: usize = 512 << 10;
const FILES_LISTED: usize = 100;
const TURNS_LISTED: usize = 30;

pub const DIFF: SlashCommand = SlashCommand {
    name: "diff",
    argument: "[TURN|all]",
    help: "Look through the changes, comment on a line or revert a file",
    needs: Access::Drive,
    values: Values::Found(|context| {
        Ok([Choice("all".into(), "the whole session".into())].into_iter().chain(choices(context)?).collect())
    }),
    run: diff,
    ..SlashCommand::PLAIN
};

pub const UNDO: SlashCommand = SlashCommand {
    name: "undo",
    argument: "[--force|--recover [N]]",
    help: "Take back the last turn, its files and its part of the conversation",
    run: |argument, context| {
        if let (true, number) = flag(argument, "--recover") {
            return recover(&number, context);
        }
        let overwrite = forced(&UNDO, argument)?;
        let turns = context.turns()?;
        let last = turns.last().ok_or_else(|| invalid("there is no turn to undo"))?;
        Ok(CommandEffect::chore(Chore::UndoTurns { turn: last.records.start, overwrite }))
    },
    is_destructive: true,
    ..SlashCommand::PLAIN
};

pub const REDO: SlashCommand = SlashCommand {
    name: "redo",
    argument: "[--force]",
    help: "Reverse the last /undo or /rewind",
    run: |argument, _| Ok(CommandEffect::chore(Chore::RedoTurns { overwrite: forced(&REDO, argument)? })),
    is_destructive: true,
    ..SlashCommand::PLAIN
};

pub const REWIND: SlashCommand = SlashCommand {
    name: "rewind",
    argument: "[TURN] [--force]",
    help: "Go back to before an earlier turn; or list the turns",
    values: Values::Found(choices),
    run: |argument, context| match flag(argument, "--force") {
        (_, number) if number.is_empty() => {
            let latest = choices(context)?.into_iter().take(TURNS_LISTED).rev();
            Ok(CommandEffect::list(
                latest.map(|Choice(number, request)| format!("`/rewind {number}`: {request}")),
                "There is no turn yet.",
            ))
        }
        (overwrite, number) => {
            let turns = context.turns()?;
            Ok(CommandEffect::chore(Chore::UndoTurns {
                turn: turns[index(&number, &turns)?].records.start,
                overwrite,
            }))
        }
    },
    is_destructive: true,
    ..SlashCommand::PLAIN
};

fn forced(command: &SlashCommand, argument: &str) -> Result<bool> {
    if matches!(argument, "" | "--force") { Ok(!argument.is_empty()) } else { Err(command.misused()) }
}

/// Returns the turns, the latest first.
pub(super) fn choices(context: &CommandContext) -> Result<Vec<Choice>> {
    let numbered = context.turns()?.into_iter().enumerate().rev();
    Ok(numbered.map(|(index, turn)| Choice((index + 1).to_string(), turn.request)).collect())
}

fn index(number: &str, turns: &[PastTurn]) -> Result<usize> {
    let index = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
    index.filter(|&index| index < turns.len()).ok_or_else(|| {
        invalid(format!(
            "`{}` is not the number of a turn; there are {}",
            text::preview(number, 20),
            turns.len()
        ))
    })
}

/// Brings back the files that an undo or a redo has removed or overwritten. Without a number, it is the latest.
fn recover(number: &str, context: &CommandContext) -> Result<CommandEffect> {
    let latest = context.state.undo.reverts;
    let number = if number.is_empty() { latest } else { number.parse().map_err(|_| UNDO.misused())? };
    let revert = context.wait(turns::revert(&context.services.store, context.session.id, number))?;
    let revert = revert.ok_or_else(|| match latest {
        0 => invalid("no undo has changed a file yet"),
        _ => invalid(format!("there is no such undo; they go from 1 to {latest}")),
    })?;
    // An imported log may name any folder.
    if context.state.workspace != revert.workspace {
        return Err(invalid(format!("that undo was in {}; /workspace leads there", revert.workspace)));
    }
    let checkpoints = &context.services.checkpoints;
    let Recovered { in_place, copied } = checkpoints.recover(&context.state.workspace, &revert.span)?;
    let mut lines = Vec::new();
    if !in_place.is_empty() {
        lines.push(format!("Put back {}.", named(in_place)));
    }
    if !copied.is_empty() {
        let folder = checkpoints.copies_of(&revert.span);
        lines.push(format!(
            "Copied {} to `{}`, so as to overwrite nothing.",
            named(copied),
            folder.display()
        ));
    }
    Ok(CommandEffect::list(lines, "Nothing that it removed or overwrote is missing."))
}

fn diff(which: &str, context: &CommandContext) -> Result<CommandEffect> {
    let turns = context.turns()?;
    if context.has_views {
        let turn = if matches!(which, "" | "all") { None } else { Some(index(which, &turns)? + 1) };
        return Ok(CommandEffect::Reply(Reply::Review { turn }));
    }
    let chosen = match which {
        "" => &turns[turns.len().saturating_sub(1)..],
        "all" => &turns[..],
        number => std::slice::from_ref(&turns[index(number, &turns)?]),
    };
    let workspace = &context.state.workspace;
    let TurnChanges { spans, unattributed, .. } =
        context.wait(turns::changes(&context.services.store, context.session.id, chosen, workspace))?;
    let sight = Sight::of_caller(context)?;
    let doubt = sight.doubt(unattributed).map(|doubt| format!("\n\n{doubt}")).unwrap_or_default();
    let checkpoints = &context.services.checkpoints;
    let mut changes = checkpoints.changes(workspace, &spans).context("cannot read the checkpoints")?;
    changes.retain(|change| sight.shows(&change.path));
    if changes.is_empty() {
        return Ok(CommandEffect::Say(format!("No checkpoint holds a change to a file.{doubt}")));
    }
    if context.caller.guest.is_some() {
        sight.learn_secrets(&checkpoints.versions(workspace, &spans, holds_secrets)?);
    }
    let line = |Change { path, kind, skipped }: &Change| {
        let kind = match kind {
            ChangeKind::Added => "added",
            ChangeKind::Removed => "removed",
            ChangeKind::Modified => "changed",
        };
        let skipped = skipped.map(|why| format!(", which cannot be undone: {why}")).unwrap_or_default();
        format!("- {kind} `{}`{skipped}\n", path.display())
    };
    let files: String = changes.iter().take(FILES_LISTED).map(line).collect();
    let diff = text::fenced(
        "diff",
        &checkpoints.diff_where(workspace, &spans, DIFF_BYTES, |path| sight.shows(path))?,
    );
    Ok(CommandEffect::Say(format!("**{}**\n\n{files}\n{diff}{doubt}", text::counted(changes.len(), "file"))))
}
