//! Works out what a call that has ended has changed.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use snaga_shared::{Seq, Timestamp};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::checkpoints::{
    Actor, Attributed, Change, ChangeKind, Checkpoints, EndedCall, FileClaim, RunningCommand,
};
use crate::git::checked_out_commit;
use crate::record::{
    BeforeCall, CallChanges, ChangedFile, Digest, HowChanged, Interim, Job, Record, SnapshotScope, UndoRecord,
};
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
    /// This is set if jobs are compared between two calls. See [`CallChanges::part_of`].
    pub part_of: Option<Seq>,
    /// These overdue jobs are still running.
    pub jobs: &'a [Job],
}

impl Comparison<'_> {
    /// This blocks. If the changes cannot be kept, people are told and work goes on.
    pub fn findings(&self, presence: &Presence, before: &BeforeCall) -> Vec<Record> {
        let workspace = &self.state.workspace;
        let mut records = Vec::new();
        let (attributed, after) = self.attribute(presence, before).unwrap_or_else(|error| {
            records.extend(notice(self.state, &error));
            Default::default()
        });
        let commit = match &before.scope {
            SnapshotScope::Files { .. } => None,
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
            part_of: self.part_of,
            goes_on: after.and_then(|after| self.next_interim(before, after)),
        })));
        records
    }

    /// The next comparison begins with this one's last snapshot, so that no change falls between the two.
    fn next_interim(&self, before: &BeforeCall, snapshot: Digest) -> Option<Box<Interim>> {
        let SnapshotScope::Workspace { also, .. } = &before.scope else { return None };
        let latest = self.jobs.iter().map(|job| job.id).max()?;
        let scope =
            SnapshotScope::Workspace { also: also.clone(), head: checked_out_commit(&self.state.workspace) };
        // A turn without a message cannot be undone.
        let has_message = self.state.turn.as_ref().is_some_and(|turn| turn.has_message);
        Some(Box::new(Interim {
            before: BeforeCall { at: Timestamp::now(), snapshot, scope },
            jobs: self.jobs.iter().map(|job| job.id).collect(),
            part_of: if has_message { self.state.seq } else { latest },
        }))
    }

    /// Also returns the snapshot that it has taken.
    fn attribute(&self, presence: &Presence, before: &BeforeCall) -> Result<(Attributed, Option<Digest>)> {
        let Self { checkpoints, state, by, ended_by, .. } = *self;
        let workspace = &state.workspace;
        let (after, also) = match &before.scope {
            SnapshotScope::Files { paths, .. } => {
                (checkpoints.take_files(workspace, &as_paths(paths))?, Vec::new())
            }
            SnapshotScope::Workspace { also, .. } => {
                let also = as_paths(also);
                // An interrupted turn is the likeliest to be undone, so nothing stops this.
                (checkpoints.take(workspace, &also, &CancellationToken::new())?, also)
            }
        };
        let call = EndedCall {
            by,
            workspace,
            span: (before.snapshot.clone(), after.clone()),
            also: &also,
            ended_by,
        };
        let attributed = match presence {
            Presence::Write(claim) => checkpoints.attribute_write(claim, &call),
            Presence::Command(command) => {
                Handle::current().block_on(checkpoints.await_writes_beside(by.session));
                checkpoints.attribute_command(command, &call)
            }
        };
        Ok((attributed?, Some(after)))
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
