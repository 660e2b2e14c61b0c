//! A session as clients see it: one row of `snaga ls`, and the status line.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Role, Seq, SessionId, Timestamp};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionInfo {
    pub id: SessionId,
    pub name: String,
    pub title: String,
    pub state: SessionState,
    pub clients: usize,
    pub viewers: Vec<Viewer>,
    pub workspace: String,
    pub branch: Option<String>,
    pub model: Option<String>,
    pub oneshot: bool,
    pub last_activity: Timestamp,
    /// Replies that no client has been shown, up to 999.
    pub unread: u64,
    /// The latest event.
    pub seq: Seq,
    pub pending: Option<Approval>,
    pub queued: Vec<QueuedMessage>,
    pub retry: Option<Retry>,
    /// Why the session is failed or interrupted.
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionState {
    #[default]
    Idle,
    Working,
    /// For a person.
    Waiting,
    /// A turn is open and nothing runs it.
    Interrupted,
    Failed,
    Stopped,
    #[serde(other)]
    Unknown,
}

impl fmt::Display for SessionState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A person at one client. The user comes from the socket's credentials, never from the client.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    pub user: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terminal: Option<String>,
}

impl fmt::Display for Author {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.terminal {
            Some(terminal) => write!(f, "{}@{terminal}", self.user),
            None => f.write_str(&self.user),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Viewer {
    pub who: Author,
    pub role: Role,
    /// This is the subscription that receives the status.
    pub you: bool,
}

/// A question for a person: may this tool call run?
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    /// The `seq` of the tool call.
    pub id: Seq,
    pub tool: String,
    /// The exact command or path.
    pub subject: String,
    pub why: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QueuedMessage {
    pub seq: Seq,
    pub author: Author,
    /// The start of the text. The `queued` event has all of it.
    pub preview: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Retry {
    pub at: Timestamp,
    pub attempt: u32,
    pub cause: String,
}
