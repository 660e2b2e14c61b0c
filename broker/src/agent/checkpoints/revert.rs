//! Takes changes back in the files, so that no crash loses the way back.
//!
//! What is to be done is in the log before the first file changes. A later broker finishes it from there, and
//! a turn that ends without finishing it rolls it back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::watch::actor;
use crate::checkpoints::{ChangeKind, FileClaim, PlannedRevert, WhyLeft, named};
use crate::record::{Record, Revert, Span, UndoRecord};
use crate::services::Services;
use crate::session::TurnHandle;

/// What has been done to the files.
#[derive(Default)]
pub struct FilesReverted {
    pub sentences: Vec<String>,
    /// Reverting this span brings them back.
    pub span: Option<Span>,
    /// `/undo --recover` with this number brings back what was removed or overwritten, if anything was.
    pub recovery: Option<u64>,
}

/// Someone else has changed the same lines of these files, so nothing has been taken back.
#[derive(Debug, thiserror::Error)]
#[error("these have been edited since: {}. To overwrite them, give the command again with --force", named(.0))]
pub struct EditedSince(Vec<PathBuf>);

/// Takes back what `spans` have changed, for the chore that is under way.
pub async fn revert_files(turn: &TurnHandle, spans: Vec<Span>, overwrite: bool) -> Result<FilesReverted> {
    let state = turn.state().await;
    let asked = state.chore.as_ref().map_or(state.seq, |asked| asked.seq);
    if let Some(revert) = state.undo.revert_under_way.clone().filter(|revert| revert.asked == asked) {
        let claim = claim(turn, vec![revert.span.clone()], revert.workspace.clone().into()).await?;
        return carry_out(turn, revert, claim).await;
    }
    abandon_revert(turn).await?;
    if spans.is_empty() {
        return Ok(FilesReverted::default());
    }
    let workspace = state.workspace.clone();
    let claim = claim(turn, spans.clone(), workspace.clone()).await?;
    let services = &turn.session().services;
    let PlannedRevert { span, conflicts, merged, left } =
        services.blocking(move |it| it.checkpoints.plan_revert(&workspace, &spans, overwrite)).await?;
    if !overwrite && !conflicts.is_empty() {
        bail!(EditedSince(conflicts));
    }
    let mut remarks = Vec::from_iter(sentence("Kept what others have changed in", merged));
    remarks.extend(explain_left(&left));
    let Some(span) = span else {
        return Ok(FilesReverted { sentences: remarks, ..FilesReverted::default() });
    };
    let workspace = state.workspace.display().to_string();
    let revert = Revert { number: state.undo.reverts + 1, asked, workspace, span, remarks };
    turn.commit(Record::Undo(UndoRecord::RevertBegun(revert.clone()))).await?;
    carry_out(turn, revert, claim).await
}

/// Puts the files back as they were before an undo or a redo that cannot be finished.
pub async fn abandon_revert(turn: &TurnHandle) -> Result<()> {
    let Some(revert) = turn.state().await.undo.revert_under_way.clone() else { return Ok(()) };
    let Revert { number, workspace, span: (from, to), .. } = revert;
    let roll_back = async {
        let back = (to, from);
        let claim = claim(turn, vec![back.clone()], workspace.clone().into()).await?;
        turn.session()
            .services
            .blocking(move |it| it.checkpoints.apply(workspace.as_ref(), &back, &claim))
            .await
    };
    let mut records = vec![Record::Undo(UndoRecord::RevertAbandoned)];
    if let Err(error) = roll_back.await {
        let text = format!(
            "Only some files were taken back: {error:#}. `/undo --recover {number}` brings them back."
        );
        records.push(Record::Notice { text });
    }
    turn.commit(records).await
}

/// Keeps other sessions' file tools from the paths that `spans` have changed.
async fn claim(turn: &TurnHandle, spans: Vec<Span>, workspace: PathBuf) -> Result<FileClaim> {
    let services = &turn.session().services;
    let paths = services.blocking(move |it| it.checkpoints.real_paths(&workspace, &spans)).await?;
    let by = actor(turn, &*turn.state().await);
    Ok(services.checkpoints.claim_files(paths, by).await)
}

async fn carry_out(turn: &TurnHandle, revert: Revert, claim: FileClaim) -> Result<FilesReverted> {
    let Revert { number, workspace, span, remarks, .. } = revert;
    let apply = move |services: &Services| {
        let left = services.checkpoints.apply(workspace.as_ref(), &span, &claim)?;
        let mut changes = services.checkpoints.changes(workspace.as_ref(), std::slice::from_ref(&span))?;
        changes.retain(|change| !left.contains_key(&change.path));
        let recovery = changes.iter().any(|change| change.kind != ChangeKind::Added).then_some(number);
        let (removed, restored): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|change| change.kind == ChangeKind::Removed);
        let mut sentences = Vec::new();
        for (verb, changes) in [("Restored", restored), ("Removed", removed)] {
            sentences.extend(sentence(verb, changes.into_iter().map(|change| change.path).collect()));
        }
        sentences.extend(remarks);
        sentences.extend(explain_left(&left));
        Ok(FilesReverted { sentences, span: Some(span), recovery })
    };
    turn.session().services.blocking(apply).await
}

fn explain_left(left: &BTreeMap<PathBuf, WhyLeft>) -> Vec<String> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for (path, why) in left {
        by_reason.entry(why.to_string()).or_default().push(path.clone());
    }
    by_reason.into_iter().map(|(why, paths)| format!("Left {}: {why}.", named(paths))).collect()
}

fn sentence(opening: &str, paths: Vec<PathBuf>) -> Option<String> {
    (!paths.is_empty()).then(|| format!("{opening} {}.", named(paths)))
}
