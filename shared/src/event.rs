//! The public form of a session's log. Each record is exactly one event, so `seq` has no gaps.

use serde::{Deserialize, Serialize};

use crate::{Approval, ApprovalScope, Attached, Author, Role, Seq, Timestamp, Todo, Usage};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Event {
    pub seq: Seq,
    pub at: Timestamp,
    #[serde(flatten)]
    pub kind: EventKind,
}

impl Event {
    /// Returns whether this event hands the agent the message, or the work, that was stored at `stored`.
    pub fn delivers(&self, stored: Seq) -> bool {
        match self.kind {
            EventKind::User { queued: Some(queued), .. } => queued == stored,
            EventKind::Queued { .. } => false,
            _ => self.seq == stored,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EventKind {
    Created {
        name: String,
        workspace: String,
    },
    Renamed {
        name: String,
        by: Author,
    },
    Configured {
        settings: Vec<String>,
        by: Author,
    },
    /// A message that waits for the next step. It comes again as `user` when the agent gets it.
    Queued {
        text: String,
        author: Author,
    },
    User {
        text: String,
        author: Author,
        /// The `queued` event that this delivers.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        queued: Option<Seq>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attached: Vec<Attached>,
        /// No person wrote it: it tells the agent of a verdict, a report or the like.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        automatic: bool,
    },
    /// These attachments go with the next message. An empty list drops those that were waiting.
    Staged {
        attached: Vec<Attached>,
        by: Author,
    },
    Assistant {
        text: String,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        thinking: String,
        /// The reply was cut off by an interrupt or a restart.
        partial: bool,
        usage: Usage,
    },
    ToolCall {
        name: String,
        /// JSON text as the model wrote it, valid or not.
        arguments: String,
        /// The argument that matters to a reader: the command, the path or the pattern.
        subject: String,
        #[serde(default)]
        kind: CallKind,
    },
    ApprovalAsked(Approval),
    ApprovalAnswered {
        id: Seq,
        allow: bool,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        always: bool,
        /// How far the answer reaches, if it is for `always`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        scope: Option<ApprovalScope>,
        by: Author,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    ToolStarted {
        call: Seq,
    },
    ToolResult {
        call: Seq,
        status: ToolStatus,
        /// What the model was given.
        text: String,
        /// The result is longer than `text`, and `read_result` has all of it.
        clipped: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        diff: Option<String>,
        /// The file that the call changed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        changed: Option<String>,
        /// The files that a command changed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        changes: Option<CommandChanges>,
    },
    TurnEnded {
        outcome: Outcome,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<Author>,
        /// A turn without a message, such as an undo, has none.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tally: Option<TurnTally>,
    },
    /// The context begins anew, for this model.
    Epoch {
        model: String,
    },
    /// A person asked for work other than an answer. `compaction`, `not_compacted` or `concluded` ends it.
    ChoreAsked {
        by: Author,
    },
    Compaction(Compaction),
    /// What came of an undo, a review or the like, as Markdown.
    Concluded {
        text: String,
        failed: bool,
    },
    /// A line for people, `about` a checkpoint, a terminal, the goal and so on. It may be empty.
    Remark {
        about: String,
        text: String,
    },
    Todos {
        todos: Vec<Todo>,
    },
    /// A queued message was taken back.
    Withdrawn {
        queued: Seq,
        by: Author,
    },
    /// The context stays as it was: there was nothing to gain, or the attempt `failed`.
    NotCompacted {
        reason: String,
        failed: bool,
        /// Nobody asked for this compaction, so it ends no chore.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        automatic: bool,
    },
    /// A pin, or an instruction with a `lifetime`.
    Instruction {
        text: String,
        lifetime: Lifetime,
        by: Author,
    },
    Unpinned {
        id: Seq,
        by: Author,
    },
    /// The model was told something beside the conversation, such as an edited guide.
    Note {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        guide: Option<String>,
    },
    /// Something that people should know and the model need not.
    Notice {
        text: String,
    },
    /// The turn waits for `resume`.
    Suspended {
        reason: String,
    },
    /// An interrupted turn goes on: at a person's word, or by itself after a restart.
    Resumed {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<Author>,
    },
    /// An account was given a role in the session, or lost it if `role` is nil.
    Shared {
        user: String,
        role: Option<Role>,
        by: Author,
    },
    /// A guest from another account came into the session.
    Joined {
        who: Author,
    },
    Left {
        who: Author,
    },
    Suggested {
        text: String,
        author: Author,
    },
    Decided {
        suggestion: Seq,
        accepted: bool,
        by: Author,
    },
    Imported {
        name: String,
        workspace: String,
    },
    Killed {
        by: Author,
    },
    Reopened,
    #[serde(other)]
    Unknown,
}

/// What a call is for, so that no client needs to know the names of tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    Read,
    Search,
    Edit,
    Run,
    Fetch,
    /// It starts a sub-agent, or deals with one.
    Agent,
    /// It puts a question to a person.
    Ask,
    /// It replaces the to-do list.
    Plan,
    #[default]
    #[serde(other)]
    Other,
}

/// What a turn took, with its side calls and its sub-agents.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct TurnTally {
    pub milliseconds: u64,
    pub tokens: u64,
    /// The dollars that are known, or nil if none are.
    pub cost: Option<f64>,
    /// The true cost may be larger.
    pub partial: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Ok,
    /// A person or a permission said no.
    Refused,
    Interrupted,
    #[serde(other)]
    Error,
}

/// The files that one command changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CommandChanges {
    /// These are the first of them, if their paths would take too much of a frame.
    pub files: Vec<FileChange>,
    pub total: usize,
}

impl CommandChanges {
    const LISTED_BYTES: usize = 256 << 10;

    /// Returns `None` if there are none.
    pub fn of(all: impl ExactSizeIterator<Item = FileChange>) -> Option<Self> {
        let total = all.len();
        let mut bytes = 0;
        let listed = all.take_while(|file| {
            bytes += file.path.len();
            bytes <= Self::LISTED_BYTES
        });
        (total > 0).then(|| Self { files: listed.collect(), total })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct FileChange {
    /// The path is relative to the workspace.
    pub path: String,
    pub how: ChangeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Removed,
    #[serde(other)]
    Modified,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    Interrupted,
    #[serde(other)]
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Compaction {
    pub kind: CompactionKind,
    pub trigger: Trigger,
    /// The tokens in the context before the compaction.
    pub before: u64,
    /// The tokens in the context after it.
    pub after: u64,
    /// Whether a model summarised what left.
    pub summarised: bool,
    /// What the summary cost.
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum CompactionKind {
    Shallow,
    Clear,
    Undo,
    #[serde(other)]
    Deep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Asked,
    Turns,
    /// The next request would leave no room for its reply.
    Headroom,
    /// The provider refused the request as too large.
    Overflow,
    #[serde(other)]
    Tokens,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Lifetime {
    Turns {
        turns: u64,
    },
    Until {
        at: Timestamp,
    },
    #[serde(other)]
    Pinned,
}
