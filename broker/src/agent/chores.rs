//! Work that a person asks for, other than an answer.

use anyhow::Result;
use snaga_shared::Usage;

use super::conversation::Conversation;
use super::view::Step;
use super::{briefing, checkpoints, compaction, revert, review, undo};
use crate::record::{Chore, Record};

/// Each chore ends with a record that says how it went, unless the turn is stopped first, or the fallback takes
/// over and is to do it.
pub async fn perform(step: Step<'_>, conversation: &mut Conversation, chore: Chore) -> Result<()> {
    let plan = briefing::brief(step).await?;
    let done = match &chore {
        Chore::Compact { focus } => {
            return compaction::compact_as_asked(step, conversation, &plan, focus.as_deref()).await;
        }
        Chore::UndoCompaction => return compaction::undo(step, &plan).await,
        Chore::Clear => return compaction::clear(step, &plan).await,
        Chore::UndoTurns { turn, overwrite } => undo::undo(step, plan, *turn, *overwrite).await,
        Chore::RedoTurns { overwrite } => undo::redo(step, plan, *overwrite).await,
        Chore::RevertFile { paths, turn } => revert::revert_file(step, paths, *turn).await,
        Chore::Review { save } => review::review(step, &plan, save.clone()).await,
    };
    let Err(error) = done else { return Ok(()) };
    checkpoints::abandon_revert(step.turn).await?;
    let text = format!("Not done: {error:#}.");
    step.turn.commit(Record::Concluded { chore, text, failed: true, usage: Usage::default() }).await
}
