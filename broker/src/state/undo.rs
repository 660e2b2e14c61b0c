//! What has been taken back, and what can be.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use snaga_shared::{Seq, Todo};

use crate::record::{BeforeCall, Digest, Interim, Revert, SnapshotScope, Span, UndoRecord};

/// So many ignored files are followed through the commands of one turn.
const IGNORED_FILES: usize = 100;

/// So many of the changes that jobs make between two commands are reported. All of them are undone.
const REPORTED_INTERIMS: usize = 64;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct UndoHistory {
    /// What the files were before the call that is running.
    pub call_under_way: Option<BeforeCall>,
    /// What the command has changed whose result is still to be logged.
    pub unreported: Vec<Span>,
    /// This is set while jobs may change files, and no call is watching the workspace.
    pub interim: Option<Interim>,
    /// What jobs have changed between calls, which the next command's result reports.
    changed_by_jobs: Vec<Span>,
    /// The undo or redo that may have changed some of its files, and not yet all.
    pub revert_under_way: Option<Revert>,
    /// How many undos and redos have begun to change files.
    pub reverts: u64,
    /// The ignored files that this turn has written. The snapshots around its commands hold them too.
    pub ignored_files: Vec<String>,
    /// A snapshot has been taken since the latest message.
    pub has_new_snapshots: bool,
    pub open_span: Option<OpenSpan>,
    /// The records that `/undo` has taken out of the conversation.
    gaps: Vec<Range<Seq>>,
    /// One for each of the last few gaps, which no message has followed yet.
    redos: Vec<Redo>,
}

/// The start of the changes that were under way in an earlier version, which watched whole turns.
#[derive(Clone, Serialize, Deserialize)]
pub struct OpenSpan {
    /// The snapshot of the workspace before them.
    pub before: Digest,
    /// The ignored files that the snapshot holds all the same.
    pub also: Vec<String>,
}

/// What it takes to reverse an undo.
#[derive(Clone, Serialize, Deserialize)]
pub struct Redo {
    pub epoch: Option<Seq>,
    pub span: Option<Span>,
    pub todos: Vec<Todo>,
}

impl UndoHistory {
    pub fn covers(&self, seq: Seq) -> bool {
        self.gaps.iter().any(|gap| gap.contains(&seq))
    }

    /// Returns the records that a redo would bring back.
    pub fn latest_gap(&self) -> Range<Seq> {
        self.gaps.last().cloned().unwrap_or_default()
    }

    /// Says whether a record stays undone after a redo.
    pub fn outlasts_redo(&self, seq: Seq) -> bool {
        self.gaps.iter().rev().skip(1).any(|gap| gap.contains(&seq))
    }

    pub fn next_redo(&self) -> Option<&Redo> {
        self.redos.last()
    }

    pub(super) fn fold(&mut self, record: &UndoRecord) {
        match record {
            UndoRecord::CallBegun(before) => {
                match &before.scope {
                    SnapshotScope::Files { ignored, .. } => {
                        let new = ignored.iter().filter(|path| !self.ignored_files.contains(path));
                        self.ignored_files.extend(new.cloned().collect::<Vec<_>>());
                        self.ignored_files.truncate(IGNORED_FILES);
                    }
                    SnapshotScope::Workspace { .. } => self.interim = None,
                }
                self.call_under_way = Some(before.clone());
                self.has_new_snapshots = true;
            }
            UndoRecord::CallEnded(changes) => {
                let spans = changes.own.iter().chain(&changes.team).cloned();
                if changes.part_of.is_some() {
                    self.changed_by_jobs.extend(spans);
                    self.changed_by_jobs.truncate(REPORTED_INTERIMS);
                    self.interim = changes.goes_on.as_deref().cloned();
                } else if let Some(SnapshotScope::Workspace { .. }) =
                    self.call_under_way.take().map(|before| before.scope)
                {
                    self.unreported = self.changed_by_jobs.drain(..).chain(spans).collect();
                    self.interim = changes.goes_on.as_deref().cloned();
                }
            }
            UndoRecord::RevertBegun(revert) => {
                self.reverts = revert.number;
                self.revert_under_way = Some(revert.clone());
            }
            UndoRecord::RevertAbandoned => self.revert_under_way = None,
            UndoRecord::FileReverted(_) => {
                self.revert_under_way = None;
                self.redos.clear();
            }
        }
    }

    /// A call that a failed turn has abandoned gets a result and no `CallEnded`.
    pub(super) fn note_result(&mut self) {
        self.unreported.clear();
        self.call_under_way = None;
    }

    pub(super) fn begin_span(&mut self, before: &Digest, also: &[String]) {
        self.open_span = Some(OpenSpan { before: before.clone(), also: also.to_vec() });
    }

    pub(super) fn end_span(&mut self) {
        self.open_span = None;
    }

    /// `epoch` and `todos` are those from just before the undo.
    pub(super) fn undo(&mut self, gap: &Range<Seq>, span: Option<&Span>, epoch: Option<Seq>, todos: &[Todo]) {
        self.revert_under_way = None;
        self.changed_by_jobs.clear();
        self.gaps.push(gap.clone());
        self.redos.push(Redo { epoch, span: span.cloned(), todos: todos.to_vec() });
    }

    pub(super) fn redo(&mut self) {
        self.revert_under_way = None;
        self.gaps.pop();
        self.redos.pop();
    }

    pub(super) fn note_message(&mut self) {
        self.ignored_files.clear();
        self.has_new_snapshots = false;
        self.redos.clear();
    }

    fn end_interim(&mut self) {
        self.interim = None;
        self.changed_by_jobs.clear();
    }

    pub(super) fn leave_folder(&mut self) {
        self.end_interim();
        self.redos.clear();
    }

    pub(super) fn start_anew(&mut self) {
        self.end_interim();
        self.call_under_way = None;
        self.revert_under_way = None;
        self.open_span = None;
        self.redos.clear();
    }
}
