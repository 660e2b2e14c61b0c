//! What a call has changed in the workspace, and what has been taken back.

use serde::{Deserialize, Serialize};
use snaga_shared::{EventKind, Seq, Timestamp};

use super::digest::{Digest, Span};

/// A file that one call has changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangedFile {
    /// The path is relative to the workspace.
    pub path: String,
    pub how: HowChanged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HowChanged {
    Added,
    Modified,
    Removed,
}

/// A step in keeping changes, or in taking them back.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum UndoRecord {
    /// This is on disk before the call changes anything.
    CallBegun(BeforeCall),
    CallEnded(CallChanges),
    /// This is on disk before an undo or a redo changes a file. `Rewound`, `Redone` or `FileReverted` follows.
    RevertBegun(Revert),
    /// The files are again as they were before the latest `RevertBegun`.
    RevertAbandoned,
    /// A person has had one file reverted, which has made these changes.
    FileReverted(CallChanges),
}

/// The files as they were before a call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BeforeCall {
    pub at: Timestamp,
    pub snapshot: Digest,
    pub scope: SnapshotScope,
}

/// What the snapshots around a call hold. Paths are relative to the workspace.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SnapshotScope {
    Files {
        paths: Vec<String>,
        /// These are the ones among them that a snapshot of the workspace would leave out.
        ignored: Vec<String>,
    },
    Workspace {
        /// These files are held although they are ignored.
        also: Vec<String>,
        /// The commit that git had checked out.
        head: Option<String>,
    },
}

/// What one call has changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CallChanges {
    pub workspace: String,
    pub began: Timestamp,
    /// The microseconds since 1970 at its end put the calls of several sessions in order.
    pub order: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own: Option<Span>,
    /// Either this call made these changes, or one beside it by the same lead or its sub-agents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub team: Option<Span>,
    /// These changed during the call, and someone else may have done it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unattributed: Vec<String>,
    /// The commit that git's `HEAD` moved to during the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// No call made these changes, but a job between two calls. They count for the turn that holds this record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part_of: Option<Seq>,
    /// Jobs were running when this was found, so the watch goes on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goes_on: Option<Box<Interim>>,
}

/// The time between two calls, in which commands that have overrun their timeouts may change files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Interim {
    pub before: BeforeCall,
    pub jobs: Vec<Seq>,
    /// What changes counts for the turn that holds this record.
    pub part_of: Seq,
}

/// What an undo or a redo does to the files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revert {
    /// `/undo --recover` takes this number.
    pub number: u64,
    /// The record that asked for it.
    pub asked: Seq,
    pub workspace: String,
    pub span: Span,
    /// These sentences tell people what it merges, and what it leaves.
    pub remarks: Vec<String>,
}

impl UndoRecord {
    pub fn needs_fsync(&self) -> bool {
        match self {
            Self::RevertBegun(_) | Self::FileReverted(_) => true,
            // The `ToolStarted` that follows a `CallBegun` takes it to the disk.
            Self::CallBegun(_) | Self::CallEnded(_) | Self::RevertAbandoned => false,
        }
    }

    pub(super) fn into_event(self) -> EventKind {
        EventKind::Remark { about: "checkpoint".into(), text: String::new() }
    }
}
