//! `/undo`, `/rewind` and `/redo`: the files go back, and turns leave the context and stay in the log.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use snaga_shared::{Seq, Todo, Usage};

use super::checkpoints::{FilesReverted, revert_files};
use super::contexts::{RequestPlan, first_carry, read_epoch};
use super::jobs;
use super::view::Step;
use crate::checkpoints::named;
use crate::knowledge::turns::{TurnChanges, changes, turns};
use crate::record::{BuiltInAuthor, Record, RecordKind};
use crate::session::{Commit, Session};
use crate::settings::Mode;
use crate::state::State;
use crate::text;

/// A commit is named by so many digits.
const COMMIT_DIGITS: usize = 8;

/// So many epochs and to-do lists are searched for one that is not undone.
const LOOKBACK: usize = 2000;

/// The conversation at some earlier moment.
#[derive(Default)]
struct Moment {
    epoch: Option<Seq>,
    todos: Vec<Todo>,
    /// This is set if the way there crosses a `/proceed`.
    mode: Option<Mode>,
}

/// Takes back the turn that began at `first`, and all after it.
pub async fn undo(step: Step<'_>, plan: RequestPlan, first: Seq, overwrite: bool) -> Result<()> {
    let session = step.session();
    let state = plan.state.clone();
    let mut undone = turns(session.store(), session.id, |seq| state.is_undone(seq)).await?;
    undone.retain(|turn| turn.records.start >= first);
    let request = &undone.first().context("that turn is already undone")?.request;
    jobs::drop_from(step.turn, first).await?;
    let changed = changes(session.store(), session.id, &undone, &state.workspace).await?;
    let mut reverted = revert_files(step.turn, changed.spans.clone(), overwrite).await?;
    reverted.sentences.extend(beyond_reach(step, changed).await?);
    let gap = first..state.chore.as_ref().map_or(state.seq, |asked| asked.seq);
    // A mode that the user has chosen since then stays.
    let mode = mode_left_in(session, gap.clone(), |seq| state.is_undone(seq)).await?;
    let mode = mode.filter(|_| step.view.settings.mode == Mode::Execute);
    let mode_note = mode.map(|mode| format!(" The mode is {mode} again.")).unwrap_or_default();
    let count = text::counted(undone.len(), "turn");
    let text = format!(
        "Undid {count}, from “{request}”. {}{mode_note} /redo reverses this.{}",
        report(&reverted),
        recovery(&reverted)
    );
    let moment = Moment { mode, ..moment_before(session, &state, first).await? };
    go_to(step, plan, moment, Record::Rewound { gap, span: reverted.span }, text).await
}

pub async fn redo(step: Step<'_>, plan: RequestPlan, overwrite: bool) -> Result<()> {
    let redo = plan.state.undo.next_redo().cloned().context("there is nothing to redo")?;
    let reverted = revert_files(step.turn, Vec::from_iter(redo.span), overwrite).await?;
    let history = &plan.state.undo;
    let left = mode_left_in(step.session(), history.latest_gap(), |seq| history.outlasts_redo(seq)).await?;
    let mode = (left == Some(step.view.settings.mode)).then_some(Mode::Execute);
    let moment = Moment { epoch: redo.epoch, todos: redo.todos, mode };
    go_to(step, plan, moment, Record::Redone, format!("Redone. {}{}", report(&reverted), recovery(&reverted)))
        .await
}

/// Returns the mode that the first `/proceed` among these records left.
async fn mode_left_in(
    session: &Session,
    records: Range<Seq>,
    is_undone: impl Fn(Seq) -> bool,
) -> Result<Option<Mode>> {
    let messages = session.store().latest(session.id, records, &[RecordKind::User], LOOKBACK).await?;
    Ok(messages.into_iter().filter(|entry| !is_undone(entry.seq)).find_map(|entry| match entry.record {
        Record::User(message) => message.mode_left,
        _ => None,
    }))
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

/// Commits `change` together with the to-dos, the mode and the context of `moment`, and concludes the chore.
async fn go_to(
    step: Step<'_>,
    mut plan: RequestPlan,
    moment: Moment,
    change: Record,
    text: String,
) -> Result<()> {
    let session = step.session();
    let chore = plan.state.chore.clone().context("nobody has asked for this")?.chore;
    let mut changes = vec![change, Record::Todos { todos: moment.todos }];
    changes.extend(moment.mode.map(|mode| Record::Configured {
        settings: vec![format!("mode={mode}")],
        by: BuiltInAuthor::Snaga.into(),
    }));
    // The context is planned from the state as it will be after those.
    plan.state = Arc::new(Commit::from(changes.clone()).onto(session.id, &plan.state)?.state);
    let epoch = match moment.epoch {
        Some(seq) => Some(read_epoch(session, seq).await?),
        None => None,
    };
    let before_compaction = epoch.as_ref().and_then(|epoch| epoch.undo);
    let carry = match epoch {
        Some(epoch) => epoch.carry,
        None => first_carry(session, &plan.state).await?,
    };
    let context = plan.context_with(session, carry).await?;
    let mut commit = plan.begin_epoch(&context, None, before_compaction);
    commit.records.splice(..0, changes);
    commit.records.push(Record::Concluded { chore, text, failed: false, usage: Usage::default() });
    step.turn.commit(commit).await?;
    if moment.mode.is_some() {
        // Clients see the mode at once.
        session.settings().await?;
    }
    Ok(())
}

/// Returns sentences on what the turns have done that no undo takes back.
async fn beyond_reach(step: Step<'_>, changed: TurnChanges) -> Result<Vec<String>> {
    let TurnChanges { mut unattributed, commits, shared, elsewhere, has_landed, .. } = changed;
    let folder = step.view.workspace.folder.clone();
    let shared = step.session().services.blocking(move |it| it.checkpoints.changes(&folder, &shared)).await?;
    unattributed.extend(shared.iter().map(|change| change.path.display().to_string()));
    let mut sentences = Vec::new();
    if !unattributed.is_empty() {
        let paths = named(unattributed);
        sentences.push(format!("Left {paths}: changed during a call, but possibly by someone else."));
    }
    if has_landed {
        sentences.push("What has landed stays on its branch: a commit cannot be taken back.".into());
    } else if !elsewhere.is_empty() {
        sentences.push(format!("Left what was changed in {}, which is not this folder.", named(elsewhere)));
    }
    if !commits.is_empty() {
        let commits = named(commits.iter().map(|commit| text::head(commit, COMMIT_DIGITS)));
        sentences.push(format!(
            "A commit cannot be taken back: git's HEAD moved to {commits}, and was not moved back."
        ));
    }
    Ok(sentences)
}

fn report(reverted: &FilesReverted) -> String {
    if reverted.sentences.is_empty() {
        return "No checkpoint holds a change to a file.".into();
    }
    reverted.sentences.join(" ")
}

fn recovery(reverted: &FilesReverted) -> String {
    let hint = |number| {
        format!(" `/undo --recover {number}` brings back what was removed or overwritten, also later.")
    };
    reverted.recovery.map(hint).unwrap_or_default()
}
