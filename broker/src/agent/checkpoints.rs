//! Snapshots the workspace around what the agent changes. A turn that only reads costs none.

use std::path::PathBuf;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::view::Step;
use crate::checkpoints::is_ignored;
use crate::record::{Digest, Record};
use crate::session::TurnHandle;
use crate::state::OpenSpan;
use crate::tools::Effect;

/// All snapshots together take at most this. The oldest go first.
const STORE_BYTES: u64 = 2 << 30;

/// Makes sure that a snapshot holds what a call with this effect is about to change.
pub async fn open_span(step: Step<'_>, effect: &Effect) -> Result<()> {
    let settings = &step.view.settings;
    let workspace = &step.view.workspace;
    let is_wanted = settings.checkpoints && !settings.fast && workspace.fence.read_only().is_none();
    if !is_wanted || !effect.may_change_files() {
        return Ok(());
    }
    let ignored = match effect {
        Effect::Write(path) if is_ignored(&workspace.folder, path) => Some(workspace.show(path)),
        _ => None,
    };
    let mut also = match &step.turn.state().await.undo.open_span {
        Some(open) if ignored.as_ref().is_none_or(|path| open.also.contains(path)) => return Ok(()),
        Some(open) => open.also.clone(),
        None => Vec::new(),
    };
    also.extend(ignored);
    close_span(step.turn).await?;
    if let Some(before) = snapshot(step.turn, also.iter().map(PathBuf::from).collect()).await? {
        step.turn.commit(Record::Snapshot { before, also }).await?;
    }
    Ok(())
}

/// Logs what has changed since the span was opened, if one is open.
pub async fn close_span(turn: &TurnHandle) -> Result<()> {
    let state = turn.state().await;
    let Some(OpenSpan { before, also }) = &state.undo.open_span else { return Ok(()) };
    let after = snapshot(turn, also.iter().map(PathBuf::from).collect()).await?;
    let span = after.filter(|after| after != before).map(|after| (before.clone(), after));
    turn.commit(Record::Checkpoint { workspace: state.workspace.display().to_string(), span }).await?;
    let services = &turn.session().services;
    if let Err(error) = services.blocking(|services| services.checkpoints.prune(STORE_BYTES)).await {
        tracing::warn!("cannot prune the checkpoints: {error:#}");
    }
    Ok(())
}

/// Takes a snapshot that also holds these ignored files. If that fails, people are told and work goes on.
pub async fn snapshot(turn: &TurnHandle, also: Vec<PathBuf>) -> Result<Option<Digest>> {
    let state = turn.state().await;
    let folder = state.workspace.clone();
    // An interrupted turn is the likeliest to be undone, so nothing stops this.
    let never = CancellationToken::new();
    let services = &turn.session().services;
    let text =
        match services.blocking(move |services| services.checkpoints.take(&folder, &also, &never)).await {
            Ok(snapshot) => return Ok(Some(snapshot)),
            Err(error) => format!("These changes cannot be undone: {error:#}."),
        };
    if !state.has_noticed(&text) {
        turn.commit(Record::Notice { text }).await?;
    }
    Ok(None)
}
