//! What a call has changed in the workspace, and what has been taken back.

use serde::{Deserialize, Serialize};
use snaga_shared::EventKind;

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
pub enum UndoRecord {}

impl UndoRecord {
    pub fn needs_fsync(&self) -> bool {
        match *self {}
    }

    pub(super) fn into_event(self) -> EventKind {
        match self {}
    }
}
