//! `/undo`, `/rewind` and `/redo`: the files go back, and turns leave the context and stay in the log.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use snaga_shared::{Seq, Todo, Usage};

use super::contexts::{RequestPlan, read_epoch};
use super::view::Step;
use crate::checkpoints::Reverted;
use crate::knowledge::turns::{changes, turns};
use crate::record::{Carry, Record, RecordKind, Span};
use crate::session::{Commit, Session};
use crate::state::State;
use crate::text;

const PATHS_NAMED: usize = 12;

/// So many epochs and to-do lists are searched for one that is not undone.
const LOOKBACK: usize = 2000;

/// The conversation at some earlier moment.
#[derive(Default)]
struct Moment {
    epoch: Option<Seq>,
    todos: Vec<Todo>,
}

/// What has been done to the files.
struct FilesReverted {
    report: String,
    /// Reverting this span brings them back.
    span: Option<Span>,
}

/// Takes back the turn that began at `first`, and all after it.
pub async fn undo(step: Step<'_>, plan: RequestPlan, first: Seq, overwrite: bool) -> Result<()> {
    let session = step.session();
    let state = plan.state.clone();
    let mut undone = turns(session.store(), session.id, |seq| state.is_undone(seq)).await?;
    undone.retain(|turn| turn.records.start >= first);
    let request = &undone.first().context("that turn is already undone")?.request;
    let changed = changes(session.store(), session.id, &undone, &state.workspace).await?;
    let FilesReverted { report, span } = revert(step, changed.spans, overwrite).await?;
    let count = text::counted(undone.len(), "turn");
    let text = format!("Undid {count}, from “{request}”. {report} /redo reverses this.");
    let gap = first..state.chore.as_ref().map_or(state.seq, |asked| asked.seq);
    let moment = moment_before(session, &state, first).await?;
    go_to(step, plan, moment, Record::Rewound { gap, span }, text).await
}

pub async fn redo(step: Step<'_>, plan: RequestPlan, overwrite: bool) -> Result<()> {
    let redo = plan.state.undo.next_redo().cloned().context("there is nothing to redo")?;
    let reverted = revert(step, Vec::from_iter(redo.span), overwrite).await?;
    let moment = Moment { epoch: redo.epoch, todos: redo.todos };
    go_to(step, plan, moment, Record::Redone, format!("Redone. {}", reverted.report)).await
}

async fn moment_before(session: &Session, state: &State, seq: Seq) -> Result<Moment> {
    let kinds = [RecordKind::Epoch, RecordKind::Todos];
    let entries = session.store().latest(session.id, Seq(0)..seq, &kinds, LOOKBACK).await?;
    let mut moment = Moment::default();
    for entry in entries.into_iter().filter(|entry| !state.is_undone(entry.seq)) {
        match entry.record {
            Record::Todos { todos } => moment.todos = todos,
            _ => moment.epoch = Some(entry.seq),
        }
    }
    Ok(moment)
}

/// Commits `change` together with the to-dos and the context of `moment`, and concludes the chore.
async fn go_to(
    step: Step<'_>,
    mut plan: RequestPlan,
    moment: Moment,
    change: Record,
    text: String,
) -> Result<()> {
    let session = step.session();
    let chore = plan.state.chore.clone().context("nobody has asked for this")?.chore;
    let changes = vec![change, Record::Todos { todos: moment.todos }];
    // The context is planned from the state as it will be after those.
    plan.state = Arc::new(Commit::from(changes.clone()).onto(session.id, &plan.state)?.state);
    let epoch = match moment.epoch {
        Some(seq) => Some(read_epoch(session, seq).await?),
        None => None,
    };
    let before_compaction = epoch.as_ref().and_then(|epoch| epoch.undo);
    let context = plan.context_with(session, epoch.map_or_else(Carry::default, |epoch| epoch.carry)).await?;
    let mut commit = plan.begin_epoch(&context, None, before_compaction);
    commit.records.splice(..0, changes);
    commit.records.push(Record::Concluded { chore, text, failed: false, usage: Usage::default() });
    step.turn.commit(commit).await
}

async fn revert(step: Step<'_>, spans: Vec<Span>, overwrite: bool) -> Result<FilesReverted> {
    if spans.is_empty() {
        return Ok(FilesReverted { report: "No checkpoint holds a change to a file.".into(), span: None });
    }
    let services = &step.session().services;
    let compared = spans.clone();
    let folder = step.view.workspace.folder.clone();
    let changes = services.blocking(move |services| services.checkpoints.changes(&folder, &compared)).await?;
    let paths: Vec<_> = changes.into_iter().map(|change| change.path).collect();
    let before = snapshot(step, paths.clone()).await;
    let folder = step.view.workspace.folder.clone();
    match services.blocking(move |services| services.checkpoints.revert(&folder, &spans, overwrite)).await? {
        Reverted::Conflicts(paths) => bail!(
            "these have been edited since: {}. To overwrite them, give the command again with --force",
            named(&paths)
        ),
        Reverted::Done { restored, skipped } => {
            let mut sentences = Vec::new();
            if !restored.is_empty() {
                sentences.push(format!("Restored {}.", named(&restored)));
            }
            if !skipped.is_empty() {
                sentences.push(format!("Could not restore {}.", named(&skipped)));
            }
            let after = snapshot(step, paths).await;
            Ok(FilesReverted { report: sentences.join(" "), span: before.zip(after) })
        }
    }
}

async fn snapshot(step: Step<'_>, also: Vec<PathBuf>) -> Option<crate::record::Digest> {
    let folder = step.view.workspace.folder.clone();
    step.session()
        .services
        .blocking(move |it| it.checkpoints.take(&folder, &also, &Default::default()))
        .await
        .ok()
}

fn named(paths: &[PathBuf]) -> String {
    let mut names: Vec<_> =
        paths.iter().take(PATHS_NAMED).map(|path| format!("`{}`", path.display())).collect();
    if paths.len() > PATHS_NAMED {
        names.push(format!("and {} more", paths.len() - PATHS_NAMED));
    }
    names.join(", ")
}
