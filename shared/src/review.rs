//! What a person looks through: the changes of a session, and the places that a search has found.

use serde::{Deserialize, Serialize};

use crate::{ChangeKind, Seq, SessionId, Timestamp};

/// The files that a session has changed, in order of path.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct ChangeSet {
    pub files: Vec<FileDiff>,
    /// This is more than `files` has if they would not fit in a frame.
    pub total: usize,
    /// This says which changes they are, such as `against main` or `in turn 2, “add a test”`.
    pub scope: String,
    /// The number of the session's latest turn.
    pub turns: usize,
    /// This sentence names the files that are left out because someone else may have changed them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct FileDiff {
    /// The path is relative to the workspace.
    pub path: String,
    pub how: ChangeKind,
    /// The path that it had before it was renamed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// This and `removed` count lines.
    pub added: u64,
    pub removed: u64,
    /// What no hunk can tell, such as that the file is binary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    /// Its hunks, written as the `diff` of a tool's result is. Without them, ask for this path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

/// Something that was said in a session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Place {
    pub session: SessionId,
    /// The session's name.
    pub name: String,
    /// The event that shows it. Without one, the place is the session's end.
    pub seq: Option<Seq>,
    pub at: Timestamp,
    /// Who said it: a person, the agent or a tool.
    pub who: String,
    /// One line of plain text, which has the match near its start.
    pub text: String,
}
