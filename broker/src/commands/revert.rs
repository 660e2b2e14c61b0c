//! `/revert` takes back what the session has changed in one file.

use std::sync::Arc;

use anyhow::{Context, Result};
use snaga_shared::Seq;
use tokio::task::spawn_blocking;

use super::change_set::{self, ChangeQuery, Sight};
use super::{Choice, CommandContext, CommandEffect, SlashCommand, Values, invalid};
use crate::record::Chore;
use crate::session::{Caller, Session};
use crate::state::Intent;

pub const COMMAND: SlashCommand = SlashCommand {
    name: "revert",
    argument: "FILE|--undo",
    help: "Take back what this session has changed in one file",
    values: Values::Found(|context| {
        let files = change_set::gather(&ChangeQuery::default(), &Sight::Whole, context)?.files.into_iter();
        Ok(files.map(|file| Choice(file.path, format!("+{} -{}", file.added, file.removed))).collect())
    }),
    run: |argument, context| match argument {
        "--undo" => undo(context),
        path => Ok(CommandEffect::chore(chore(relative(path, context)?, None, context)?)),
    },
    is_destructive: true,
    ..SlashCommand::PLAIN
};

/// Asks for the revert, and returns the record of that.
pub async fn revert_file(
    session: &Arc<Session>,
    path: String,
    turn: Option<usize>,
    key: Option<String>,
    caller: &Caller,
) -> Result<Seq> {
    // By the time of a resend, the file may be no longer among the changes.
    if let Some(seq) = session.written_by(key.as_deref()).await? {
        return Ok(seq);
    }
    let context = CommandContext::new(session, caller, false).await;
    let chore = spawn_blocking(move || chore(path, turn, &context)).await??;
    session.apply(Intent::Chore(chore), key, caller).await?.context("nothing was logged")
}

fn chore(path: String, turn: Option<usize>, context: &CommandContext) -> Result<Chore> {
    let query = ChangeQuery { path: Some(path), turn, hunks: false };
    let files = change_set::gather(&query, &Sight::Whole, context)?.files;
    let paths = files.into_iter().flat_map(|file| [Some(file.path), file.from]).flatten().collect();
    let turns = context.turns()?;
    let turn = turn.map(|number| change_set::numbered(number, &turns)).transpose()?;
    Ok(Chore::RevertFile { paths, turn: turn.map(|turn| turn.records.start) })
}

/// Names a file as the list of changes does, however a person has written it.
fn relative(path: &str, context: &CommandContext) -> Result<String> {
    let workspace = context.workspace()?;
    let whole = workspace.expand(path.trim_start_matches('@').trim_matches(['"', '\'']));
    Ok(whole.strip_prefix(&workspace.folder).unwrap_or(&whole).display().to_string())
}

/// Unlike `/undo`, this cannot take back a turn that has come in between.
fn undo(context: &CommandContext) -> Result<CommandEffect> {
    let last = context.turns()?.pop().filter(|turn| turn.is_revert);
    let last = last.ok_or_else(|| invalid("the last turn was no revert; /rewind lists the turns"))?;
    Ok(CommandEffect::chore(Chore::UndoTurns { turn: last.records.start, overwrite: false }))
}
