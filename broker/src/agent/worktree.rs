//! What a turn tells people about the folder that it works in.

use std::time::Duration;

use anyhow::Result;
use snaga_shared::{Seq, ToolStatus, prose};

use crate::record::{Entry, LandingRecord, Record};
use crate::session::{TurnHandle, worktrees};
use crate::text;

/// The end of a turn waits no longer for git to count the changes.
const MEASURE_PATIENCE: Duration = Duration::from_secs(3);

const OUTPUT_BYTES: usize = 400;

pub async fn tell_if_gone(turn: &TurnHandle) -> Result<()> {
    let folder = turn.state().await.workspace.clone();
    if tokio::fs::try_exists(&folder).await.unwrap_or(true) {
        return Ok(());
    }
    turn.commit(Record::Notice { text: prose::folder_is_gone(&folder.display().to_string()) }).await
}

/// Tells people if `worktree.setup` has failed. The model sees the call's result in any case.
pub async fn conclude_setup(turn: &TurnHandle, call: Seq) -> Result<()> {
    let session = turn.session();
    let failure = match session.store().result_of(session.id, call).await? {
        Some(Entry { record: Record::ToolResult(result), .. }) if result.status != ToolStatus::Ok => {
            let output = text::preview(text::tail(&result.text, OUTPUT_BYTES), OUTPUT_BYTES);
            Some(format!("worktree.setup has failed: {output}"))
        }
        _ => None,
    };
    let mut records = Vec::from_iter(failure.clone().map(|text| Record::Notice { text }));
    records.push(Record::Landing(LandingRecord::SetupEnded { failure }));
    turn.commit(records).await
}

/// Logs how much the worktree holds, so that a listing of any number of sessions needs no git.
pub async fn measure(turn: &TurnHandle) -> Result<()> {
    let state = turn.state().await;
    match worktrees::measure(state.workspace.clone(), turn.session().environment(), MEASURE_PATIENCE).await {
        Some(unlanded) if state.worktree.unlanded.as_ref() != Some(&unlanded) => {
            turn.commit(Record::Landing(LandingRecord::Measured { unlanded })).await
        }
        _ => Ok(()),
    }
}
