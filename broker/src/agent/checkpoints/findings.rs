//! Works out what a call that has ended has changed.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::head::checked_out_commit;
use crate::checkpoints::{
    Actor, Attributed, Change, ChangeKind, Checkpoints, EndedCall, FileClaim, RunningCommand,
};
use crate::record::{BeforeCall, CallChanges, ChangedFile, HowChanged, Record, SnapshotScope, UndoRecord};
use crate::session::TurnHandle;
use crate::state::State;

/// A record names at most so many files, though its checkpoint holds all.
const FILES_NAMED: usize = 10_000;

/// How other sessions know of a call.
pub enum Presence {
    Write(FileClaim),
    Command(RunningCommand),
}

/// Compares the files after a call with those before it.
pub struct Comparison<'a> {
    pub checkpoints: &'a Checkpoints,
    pub state: &'a State,
    pub by: Actor,
    /// This is set if the call may have ended long ago.
    pub ended_by: Option<SystemTime>,
}

impl Comparison<'_> {
    /// This blocks. If the changes cannot be kept, people are told and work goes on.
    pub fn findings(&self, presence: &Presence, before: &BeforeCall) -> Vec<Record> {
        let workspace = &self.state.workspace;
        let mut records = Vec::new();
        let attributed = self.attribute(presence, before).unwrap_or_else(|error| {
            records.extend(notice(self.state, &error));
            Attributed::default()
        });
        let commit = match &before.scope {
            SnapshotScope::File { .. } => None,
            SnapshotScope::Workspace { head, .. } => {
                checked_out_commit(workspace).filter(|now| Some(now) != head.as_ref())
            }
        };
        let unattributed = attributed.unknown.iter().take(FILES_NAMED).map(|path| path.display().to_string());
        records.push(Record::Undo(UndoRecord::CallEnded(CallChanges {
            workspace: workspace.display().to_string(),
            began: before.at,
            order: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64,
            own: attributed.own,
            team: attributed.team,
            unattributed: unattributed.collect(),
            commit,
        })));
        records
    }

    fn attribute(&self, presence: &Presence, before: &BeforeCall) -> Result<Attributed> {
        let Self { checkpoints, state, by, ended_by } = *self;
        let workspace = &state.workspace;
        let (after, also) = match &before.scope {
            SnapshotScope::File { path, .. } => {
                (checkpoints.take_file(workspace, path.as_ref())?, Vec::new())
            }
            SnapshotScope::Workspace { also, .. } => {
                let also = as_paths(also);
                // An interrupted turn is the likeliest to be undone, so nothing stops this.
                (checkpoints.take(workspace, &also, &CancellationToken::new())?, also)
            }
        };
        let call = EndedCall { by, workspace, span: (before.snapshot.clone(), after), also: &also, ended_by };
        match presence {
            Presence::Write(claim) => checkpoints.attribute_write(claim, &call),
            Presence::Command(command) => {
                Handle::current().block_on(checkpoints.await_writes_beside(by.session));
                checkpoints.attribute_command(command, &call)
            }
        }
    }
}

/// Returns the files that the command which has just ended has changed. A write names its file by itself.
pub async fn changed_files(turn: &TurnHandle) -> Vec<ChangedFile> {
    let state = turn.state().await;
    if state.undo.unreported.is_empty() {
        return Vec::new();
    }
    let services = &turn.session().services;
    let changes =
        services.blocking(move |it| it.checkpoints.changes(&state.workspace, &state.undo.unreported)).await;
    // A store that has failed since must not keep the result from the log.
    changes.unwrap_or_default().iter().take(FILES_NAMED).map(changed_file).collect()
}

fn changed_file(change: &Change) -> ChangedFile {
    let how = match change.kind {
        ChangeKind::Added => HowChanged::Added,
        ChangeKind::Modified => HowChanged::Modified,
        ChangeKind::Removed => HowChanged::Removed,
    };
    ChangedFile { path: change.path.display().to_string(), how }
}

pub fn as_paths(names: &[String]) -> Vec<PathBuf> {
    names.iter().map(PathBuf::from).collect()
}

/// Returns the notice that changes could not be kept, unless people have just had it.
pub fn notice(state: &State, error: &anyhow::Error) -> Option<Record> {
    let text = format!("These changes cannot be undone: {error:#}.");
    (!state.has_noticed(&text)).then_some(Record::Notice { text })
}
