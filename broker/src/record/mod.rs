//! The entries of a session's log. They are stored as JSON, so this is a released format: a new
//! field needs a default, and no name changes without a migration.

mod attachment;
mod epoch;
mod event;

use serde::{Deserialize, Serialize};
use snaga_shared::{
    Approval, Author, Lifetime, Outcome, Role, Seq, SessionKind, Timestamp, ToolStatus, Usage,
};

pub use attachment::*;
pub use epoch::*;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub seq: Seq,
    pub at: Timestamp,
    pub record: Record,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Record {
    Created {
        name: String,
        workspace: String,
        kind: SessionKind,
        settings: Vec<String>,
    },
    Renamed {
        name: String,
        by: Author,
    },
    Configured {
        settings: Vec<String>,
        by: Author,
    },
    /// A message that arrived during a turn. A `User` record delivers it at the next step.
    Queued(UserMessage),
    /// Opens a turn, or steers the open one.
    User(UserMessage),
    /// These go with the next message. Without any, those that were waiting are dropped.
    Staged {
        attachments: Vec<Attachment>,
        by: Author,
    },
    /// Its calls follow it, in the same commit.
    Assistant(Reply),
    ToolCall(ToolCall),
    ApprovalAsked(Approval),
    ApprovalAnswered {
        call: Seq,
        verdict: Verdict,
    },
    /// On disk before a call has any effect, so that it never runs twice.
    ToolStarted {
        call: Seq,
    },
    ToolResult(ToolResult),
    TurnEnded {
        outcome: Outcome,
        error: Option<String>,
        by: Option<Author>,
    },
    Epoch(Box<Epoch>),
    Note(Note),
    /// Opens a turn if none is open, in which the model is not asked to answer anything.
    ChoreAsked {
        chore: Chore,
        by: Author,
    },
    NotCompacted {
        reason: String,
        failed: bool,
        usage: Usage,
    },
    /// The provider showed the window to be smaller than the settings say.
    WindowLearned {
        tokens: u64,
    },
    Instruction {
        text: String,
        lifetime: Lifetime,
        by: Author,
    },
    Unpinned {
        id: Seq,
        by: Author,
    },
    Notice {
        text: String,
    },
    /// The turn stays open, and only a person can make it go on.
    Suspended(Pause),
    /// Without `by`, a new broker took the turn up by itself.
    Resumed {
        by: Option<Author>,
    },
    Shared {
        uid: u32,
        user: String,
        role: Option<Role>,
        by: Author,
    },
    Visit {
        who: Author,
        joined: bool,
    },
    Suggested(UserMessage),
    Decided {
        suggestion: Seq,
        accepted: bool,
        by: Author,
    },
    /// The records before it come from a file.
    Imported {
        name: String,
        workspace: String,
    },
    Killed {
        by: Author,
    },
    Reopened,
}

impl Record {
    /// Its text, if it is a part of the conversation.
    pub fn said(&self) -> Option<String> {
        match self {
            Self::User(message) => Some(message.whole_text()),
            Self::Assistant(reply) => Some(reply.text()),
            Self::ToolCall(call) => Some(call.argument_text()),
            Self::ToolResult(result) if !result.recalled => Some(result.text.clone()),
            _ => None,
        }
    }

    /// Whether a power cut may not take it: what a person said or decided, and what must not repeat.
    pub fn needs_fsync(&self) -> bool {
        matches!(
            self,
            Self::Queued(_)
                | Self::User(_)
                | Self::Staged { .. }
                | Self::Instruction { .. }
                | Self::Unpinned { .. }
                | Self::Shared { .. }
                | Self::Suggested(_)
                | Self::ApprovalAnswered { .. }
                | Self::ToolStarted { .. }
        )
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UserMessage {
    pub text: String,
    pub author: Author,
    /// Nobody will answer an approval.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unattended: bool,
    /// The `Queued` record that this delivers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub queued: Option<Seq>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attachments: Vec<Attachment>,
}

impl UserMessage {
    /// Whether what was staged has gone into it.
    pub fn takes_staged(&self) -> bool {
        self.queued.is_none() && !self.attachments.is_empty()
    }

    /// With the texts that are attached ahead of it, so that the user has the last word.
    pub fn whole_text(&self) -> String {
        let attached = self.attachments.iter().filter_map(Attachment::text);
        attached.chain([self.text.as_str()]).collect::<Vec<_>>().join("\n\n")
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pause {
    pub reason: String,
    /// It waits for a decision about a limit, and nothing went wrong.
    #[serde(default)]
    pub at_limit: bool,
}

/// A model's reply, as it was received.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub parts: Vec<Part>,
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "is_default")]
    pub partial: bool,
}

impl Reply {
    /// The text that had streamed when a reply was cut off.
    pub fn partial(text: String) -> Self {
        Self { parts: vec![Part::plain(text)], usage: Usage::default(), partial: true }
    }

    pub fn call_count(&self) -> usize {
        self.parts.iter().filter(|part| **part == Part::Call).count()
    }

    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::text).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text {
        text: String,
        /// As for `Thinking`.
        #[serde(default, skip_serializing_if = "is_default")]
        seal: Option<serde_json::Value>,
    },
    Thinking {
        text: String,
        /// What the provider needs back, in its own terms. Sent only within the epoch that made it.
        #[serde(default, skip_serializing_if = "is_default")]
        seal: Option<serde_json::Value>,
    },
    /// The place of the next `ToolCall` record among the other parts.
    Call,
}

impl Part {
    pub fn plain(text: String) -> Self {
        Self::Text { text, seal: None }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text { text, .. } => Some(text),
            Self::Thinking { .. } | Self::Call => None,
        }
    }

    pub fn thinking(&self) -> Option<&str> {
        match self {
            Self::Thinking { text, .. } => Some(text),
            Self::Text { .. } | Self::Call => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The provider's id. Everywhere else a call goes by its `seq`.
    pub id: String,
    pub name: String,
    pub arguments: String,
    /// As for [`Part::Thinking`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub seal: Option<serde_json::Value>,
}

impl ToolCall {
    /// Its arguments' values, one after the other and without JSON's escapes.
    pub fn argument_text(&self) -> String {
        let Ok(serde_json::Value::Object(arguments)) = serde_json::from_str(&self.arguments) else {
            return self.arguments.clone();
        };
        let values =
            arguments.values().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        values.collect::<Vec<_>>().join("\n")
    }

    /// The argument that tells a reader what the call is about.
    pub fn subject(&self) -> String {
        let arguments: serde_json::Value = serde_json::from_str(&self.arguments).unwrap_or_default();
        let keys = ["command", "pattern", "query", "path", "id"];
        keys.iter().find_map(|key| arguments[key].as_str()).unwrap_or_default().to_owned()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub allow: bool,
    pub by: Author,
    pub reason: Option<String>,
}

impl Verdict {
    /// Stands where a person's name would.
    const TIMEOUT: &str = "approval.timeout";

    pub fn expired() -> Self {
        Self { allow: false, by: Author { user: Self::TIMEOUT.into(), terminal: None }, reason: None }
    }

    pub fn is_expired(&self) -> bool {
        self.by.user == Self::TIMEOUT
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolResult {
    pub call: Seq,
    pub status: ToolStatus,
    /// What the model is given.
    pub text: String,
    /// The whole output, where `text` is clipped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub whole: Option<Digest>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub diff: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub file: Option<FileUse>,
    /// It only repeats the history, so a search of the history passes it over.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recalled: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub image: Option<Media>,
}

impl ToolResult {
    pub fn new(call: Seq, status: ToolStatus, text: impl Into<String>) -> Self {
        Self {
            call,
            status,
            text: text.into(),
            whole: None,
            diff: None,
            file: None,
            recalled: false,
            image: None,
        }
    }
}

/// The part of a file that a call read or changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileUse {
    /// Relative to the workspace, or absolute outside it.
    pub path: String,
    /// First and last line, counted from 1.
    pub lines: (u64, u64),
    pub changed: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
