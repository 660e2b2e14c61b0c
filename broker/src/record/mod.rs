//! The entries of a session's log. They are stored as JSON, so this is a released format: a new
//! field needs a default, and no name changes without a migration.

mod attachment;
mod author;
mod booking;
mod borrowed;
mod call_kind;
mod changes;
mod conversation;
mod digest;
mod epoch;
mod event;
mod guest;
mod handling;
mod hook;
mod hosts;
mod job;
mod landing;
mod link;
mod rule_words;
mod setback;
mod sighting;
mod timer;
mod tool_name;
mod work;

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_with::serde_as;
use snaga_shared::{
    Approval, Author, Lifetime, Outcome, Role, Seq, SessionId, SessionKind, Terminal, Timestamp, Todo,
    TurnTally, Usage,
};

pub use attachment::*;
pub use author::{BuiltInAuthor, Decider};
pub use booking::{Booking, BookingStage, Charge};
use borrowed::*;
pub use changes::*;
pub use conversation::*;
pub use digest::*;
pub use epoch::*;
pub use guest::Guest;
pub use hook::{HookOccasion, HookRecord, HookRuling, LastingContext, Screening};
pub use hosts::*;
pub use job::{Job, JobRecord};
pub use landing::*;
pub use link::{Link, LinkRecord};
pub use rule_words::states_a_rule;
pub use setback::{Absence, Setback, StoppedBy};
pub use sighting::{Parts, Sighting};
pub use timer::{Timer, TimerRecord};
pub use tool_name::ToolName;
pub use work::*;

/// A record in its place in a log.
#[derive(Clone, Debug)]
pub struct Entry {
    pub seq: Seq,
    pub at: Timestamp,
    pub record: Record,
}

#[serde_as]
#[derive(Clone, Debug, Serialize, Deserialize, strum::EnumDiscriminants)]
#[serde(tag = "type", rename_all = "snake_case")]
#[strum_discriminants(name(RecordKind), derive(strum::EnumString, strum::IntoStaticStr))]
#[strum_discriminants(strum(serialize_all = "snake_case"))]
pub enum Record {
    Created {
        name: String,
        workspace: String,
        #[serde_as(as = "StoredSessionKind")]
        kind: SessionKind,
        settings: Vec<String>,
        /// The root of the repository around `workspace`, if that lies above it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        root_above: Option<String>,
    },
    Renamed {
        name: String,
        #[serde_as(as = "StoredAuthor")]
        by: Author,
    },
    Configured {
        settings: Vec<String>,
        #[serde_as(as = "StoredAuthor")]
        by: Author,
    },
    /// A message that arrived during a turn. A `User` record delivers it at the next step.
    Queued(UserMessage),
    /// Opens a turn, or steers the open one.
    User(UserMessage),
    Withdrawn {
        queued: Seq,
        #[serde_as(as = "StoredAuthor")]
        by: Author,
    },
    /// These go with the next message. Without any, those that were waiting are dropped.
    Staged {
        attachments: Vec<Attachment>,
        #[serde_as(as = "StoredAuthor")]
        by: Author,
    },
    /// A model's reply. Its calls follow it, in the same commit.
    Assistant(Reply),
    ToolCall(ToolCall),
    ApprovalAsked(#[serde_as(as = "StoredApproval")] Approval),
    ApprovalAnswered {
        call: Seq,
        verdict: Verdict,
    },
    /// Approvals that were given for always no longer hold.
    RulesDropped {
        #[serde_as(as = "StoredAuthor")]
        by: Author,
        /// Only this rule goes.
        #[serde(default, skip_serializing_if = "is_default")]
        only: Option<String>,
    },
    /// This is on disk before a call has any effect, so that the call never runs twice.
    ToolStarted {
        call: Seq,
    },
    ToolResult(ToolResult),
    TurnEnded {
        #[serde_as(as = "StoredOutcome")]
        outcome: Outcome,
        error: Option<String>,
        #[serde_as(as = "Option<StoredAuthor>")]
        by: Option<Author>,
        #[serde_as(as = "Option<StoredTurnTally>")]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tally: Option<TurnTally>,
    },
    Epoch(Box<Epoch>),
    Note(Note),
    /// Opens a turn if none is open, in which the model is not asked to answer anything.
    ChoreAsked {
        chore: Chore,
        #[serde_as(as = "StoredAuthor")]
        by: Author,
    },
    /// Ends a chore that is not a compaction.
    Concluded {
        chore: Chore,
        text: String,
        failed: bool,
        #[serde_as(as = "StoredUsage")]
        usage: Usage,
    },
    /// The workspace before the agent changes it. A `Checkpoint` follows, once it has.
    Snapshot {
        before: Digest,
        /// The ignored files that the snapshot holds all the same.
        also: Vec<String>,
    },
    Checkpoint {
        workspace: String,
        span: Option<Span>,
    },
    /// These records are no longer a part of the conversation.
    Rewound {
        gap: Range<Seq>,
        /// What the undo did to the files.
        span: Option<Span>,
    },
    /// Reverses the latest `Rewound`.
    Redone,
    Todos {
        #[serde_as(as = "Vec<StoredTodo>")]
        todos: Vec<Todo>,
    },
    /// The memory stores have changed. A passive pass has read the messages up to `through`.
    Learned {
        changes: Vec<String>,
        through: Option<Seq>,
        #[serde_as(as = "StoredUsage")]
        usage: Usage,
    },
    /// The goal as it is from here on, and a line for people on what changed.
    Goal {
        goal: Option<Goal>,
        news: String,
        #[serde_as(as = "StoredUsage")]
        usage: Usage,
    },
    WorkflowBegun(Workflow),
    StageBegun {
        index: usize,
        name: String,
    },
    WorkflowEnded {
        news: String,
        /// It neither completed nor was turned off, so its turn fails.
        #[serde(default, skip_serializing_if = "is_default")]
        failed: bool,
    },
    /// Decides whether the session may start sub-agents.
    Typed {
        multi: bool,
        /// Nobody has asked for a team, but files give roles to sub-agents.
        #[serde(default, skip_serializing_if = "is_default")]
        for_roles: bool,
    },
    /// The session is a sub-agent of `lead`.
    Led {
        lead: SessionId,
        role: String,
        #[serde(default, skip_serializing_if = "is_default")]
        terms: RoleTerms,
    },
    /// A sub-agent is at work, whose report will be due.
    Delegated {
        agent: SessionId,
        name: String,
    },
    /// The lead has heard of everything up to `through` in the sub-agent's log.
    Reported {
        agent: SessionId,
        through: Seq,
    },
    TerminalOpened(#[serde_as(as = "StoredTerminal")] Terminal),
    TerminalEnded {
        id: Seq,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        number: Option<u64>,
        ending: String,
    },
    Moved {
        workspace: String,
        /// The repository that `workspace` belongs to, which the index of sessions takes over.
        #[serde(default)]
        project: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        root_above: Option<String>,
        #[serde_as(as = "StoredAuthor")]
        by: Author,
    },
    /// The records before it are those of the session `from`.
    Forked {
        name: String,
        workspace: String,
        from: String,
        /// The settings that `from` has now, so that a permission which was taken back stays so.
        settings: Vec<String>,
    },
    NotCompacted {
        reason: String,
        failed: bool,
        /// Nobody asked for this compaction, so a chore that waits is still to be done.
        #[serde(default, skip_serializing_if = "is_default")]
        automatic: bool,
        #[serde_as(as = "StoredUsage")]
        usage: Usage,
    },
    /// The provider showed the window to be smaller than the settings say.
    WindowLearned {
        tokens: u64,
    },
    Instruction {
        text: String,
        #[serde_as(as = "StoredLifetime")]
        lifetime: Lifetime,
        #[serde_as(as = "StoredAuthor")]
        by: Author,
    },
    Unpinned {
        id: Seq,
        #[serde_as(as = "StoredAuthor")]
        by: Author,
    },
    Notice {
        text: String,
    },
    /// The turn stays open, and only a person can make it go on.
    Suspended(Pause),
    /// The open turn goes on. Without `by`, a new broker took it up by itself.
    Resumed {
        #[serde_as(as = "Option<StoredAuthor>")]
        by: Option<Author>,
        /// The turn only waits, so it is not what ended the last broker.
        #[serde(default, skip_serializing_if = "is_default")]
        only_waits: bool,
    },
    Shared {
        uid: u32,
        user: String,
        #[serde_as(as = "Option<StoredRole>")]
        role: Option<Role>,
        #[serde_as(as = "StoredAuthor")]
        by: Author,
    },
    Visit {
        #[serde_as(as = "StoredAuthor")]
        who: Author,
        joined: bool,
    },
    Suggested(UserMessage),
    Decided {
        suggestion: Seq,
        accepted: bool,
        #[serde_as(as = "StoredAuthor")]
        by: Author,
    },
    /// The records before it come from a file.
    Imported {
        name: String,
        workspace: String,
    },
    Killed {
        #[serde_as(as = "StoredAuthor")]
        by: Author,
    },
    Reopened,
    Undo(UndoRecord),
    Landing(LandingRecord),
    Setback(Setback),
    Hook(HookRecord),
    Host(HostRecord),
    Job(JobRecord),
    Link(LinkRecord),
    Timer(TimerRecord),
    /// The model is told that another session has changed files which this one was working on.
    FilesChanged {
        text: String,
        /// These are the files that it tells of, so that no change is told twice.
        #[serde(default)]
        paths: Vec<String>,
    },
    /// The clock had skipped this much before this commit, which is not time at work.
    ClockJumped {
        milliseconds: u64,
    },
    /// A request had nothing else to log. This holds its key, so that a resend does nothing.
    Acknowledged,
    /// A record of a later version, as its JSON. It stays in the log, and nothing is made of it.
    #[serde(skip)]
    Unknown(String),
}

impl Record {
    /// Reads a stored record. One of a kind that this version does not know is kept as it is, whereas a
    /// known one that cannot be read is an error.
    pub fn from_json(json: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Tagged {
            r#type: String,
        }
        serde_json::from_str(json).or_else(|error| {
            let tagged: Tagged = serde_json::from_str(json)?;
            match tagged.r#type.parse() {
                Ok(RecordKind::Unknown) | Err(_) => Ok(Self::Unknown(json.to_owned())),
                Ok(_) => Err(error),
            }
        })
    }

    pub fn to_json(&self) -> serde_json::Result<String> {
        match self {
            Self::Unknown(json) => Ok(json.clone()),
            known => serde_json::to_string(known),
        }
    }
}

impl RecordKind {
    /// Returns the `type` that records of this kind are stored under.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Why an open turn does not go on until a person resumes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pause {
    pub reason: String,
    /// The turn waits for a decision about a limit, and nothing went wrong.
    #[serde(default)]
    pub at_limit: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_written_as_it_was_read() {
        let stored = [
            r#"{"type":"from_the_future","with":[1,{"b":2.50}]}"#,
            r#"{"type":"shared","uid":7,"user":"u","role":"suggest","by":{"user":"o","terminal":"pts/1"}}"#,
            r#"{"type":"approval_answered","call":3,"verdict":{"allow":false,"by":{"user":"approval.timeout"},"reason":null}}"#,
            r#"{"type":"chore_asked","chore":{"rewind":{"turn":2,"overwrite":false}},"by":{"user":"o"}}"#,
            r#"{"type":"chore_asked","chore":"undo","by":{"user":"o"}}"#,
        ];
        for json in stored {
            assert_eq!(Record::from_json(json).unwrap().to_json().unwrap(), json);
        }
    }

    #[test]
    fn damage_to_a_known_record_is_not_taken_for_a_new_kind() {
        for json in [r#"{"type":"renamed"}"#, r#"{"name":"x"}"#, "{"] {
            assert!(Record::from_json(json).is_err(), "{json}");
        }
    }
}
