//! The entries of a session's log. They are stored as JSON, so this is a released format: a new
//! field needs a default, and no name changes without a migration.

mod attachment;
mod conversation;
mod epoch;
mod event;
mod work;

use std::ops::Range;

use serde::{Deserialize, Serialize};
use snaga_shared::{
    Approval, Author, Lifetime, Outcome, Role, Seq, SessionId, SessionKind, Terminal, Timestamp, Todo, Usage,
};

pub use attachment::*;
pub use conversation::*;
pub use epoch::*;
pub use work::*;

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
    Withdrawn {
        queued: Seq,
        by: Author,
    },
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
    /// Approvals that were given for always no longer hold.
    RulesDropped {
        by: Author,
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
    /// Ends a chore that is not a compaction.
    Concluded {
        chore: Chore,
        text: String,
        failed: bool,
        usage: Usage,
    },
    /// The workspace before the agent changes it. A `Checkpoint` follows, once it has.
    Snapshot {
        before: Digest,
        /// Ignored files that it holds all the same.
        also: Vec<String>,
    },
    Checkpoint {
        workspace: String,
        span: Option<Span>,
    },
    /// These records are no longer a part of the conversation.
    Rewound {
        gap: Range<Seq>,
        /// What that did to the files.
        span: Option<Span>,
    },
    /// Reverses the latest `Rewound`.
    Redone,
    Todos {
        todos: Vec<Todo>,
    },
    /// The memory stores have changed. A passive pass has read the messages up to `through`.
    Learned {
        changes: Vec<String>,
        through: Option<Seq>,
        usage: Usage,
    },
    /// The goal as it is from here on, and a line for people on what changed.
    Goal {
        goal: Option<Goal>,
        news: String,
        usage: Usage,
    },
    WorkflowBegun(Workflow),
    StageBegun {
        index: usize,
        name: String,
    },
    WorkflowEnded {
        news: String,
    },
    /// Whether it may start sub-agents.
    Typed {
        multi: bool,
    },
    /// It is a sub-agent.
    Led {
        lead: SessionId,
        role: String,
    },
    /// A sub-agent is at work, whose report will be due.
    Delegated {
        agent: SessionId,
        name: String,
    },
    /// The lead has heard of everything up to `through` in the sub-agent's log. `total` is all that it has used.
    Reported {
        agent: SessionId,
        through: Seq,
        total: Usage,
        usage: Usage,
    },
    TerminalOpened(Terminal),
    TerminalEnded {
        id: Seq,
        ending: String,
    },
    Moved {
        workspace: String,
        by: Author,
    },
    /// The records before it are those of the session `from`.
    Forked {
        name: String,
        workspace: String,
        from: String,
        /// Those that `from` has now, so that a permission which was taken back stays so.
        settings: Vec<String>,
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

    /// What a person wrote to the agent in it.
    pub fn own_words(&self) -> Option<&str> {
        match self {
            Self::User(message) if !message.automatic => Some(&message.text),
            Self::ApprovalAnswered { verdict, .. } => verdict.reason.as_deref(),
            _ => None,
        }
    }

    /// Whether a compaction looks for it even behind many later messages.
    pub fn is_lasting(&self) -> bool {
        match self {
            Self::User(_) => self.own_words().is_some_and(states_a_rule),
            _ => matches!(self, Self::Instruction { .. }) || self.own_words().is_some(),
        }
    }

    /// What snaga does by itself, after the work, must not make a session the most recent.
    pub fn is_activity(&self) -> bool {
        !matches!(self, Self::Learned { through: Some(_), .. })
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
                | Self::Rewound { .. }
                | Self::Snapshot { .. }
                | Self::Shared { .. }
                | Self::Suggested(_)
                | Self::ApprovalAnswered { .. }
                | Self::ToolStarted { .. }
        )
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pause {
    pub reason: String,
    /// It waits for a decision about a limit, and nothing went wrong.
    #[serde(default)]
    pub at_limit: bool,
}

/// Snapshots of a workspace, before and after a change.
pub type Span = (Digest, Digest);
