//! The stored form of each type that records borrow from the wire or from the settings.
//!
//! A record is written through these definitions and never through the borrowed type's own, so a rename
//! on the wire cannot change what is on disk. A new field or variant over there does not compile until
//! it has been given a stored form here.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::{DeserializeAs, SerializeAs, serde_as};
use snaga_shared::{
    Approval, ApprovalChoice, ApprovalScope, Author, Compaction, CompactionKind, Lifetime, Outcome, Role,
    Seq, SessionKind, Terminal, Timestamp, Todo, ToolStatus, Trigger, TurnTally, Usage,
};

use crate::settings::{Api, Mode};

#[derive(Serialize, Deserialize)]
#[serde(remote = "Api", rename_all = "snake_case")]
pub enum StoredApi {
    Chat,
    Responses,
    Anthropic,
    Ollama,
}

#[serde_as]
#[derive(Serialize, Deserialize)]
#[serde(remote = "Approval")]
pub struct StoredApproval {
    id: Seq,
    tool: String,
    subject: String,
    why: String,
    #[serde(default, skip_serializing_if = "is_default")]
    diff: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    question: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    options: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    agent: Option<String>,
    #[serde_as(as = "Vec<StoredApprovalChoice>")]
    #[serde(default, skip_serializing_if = "is_default")]
    choices: Vec<ApprovalChoice>,
    #[serde(default, skip_serializing_if = "is_default")]
    rules: Vec<String>,
}

#[serde_as]
#[derive(Serialize, Deserialize)]
#[serde(remote = "ApprovalChoice")]
pub struct StoredApprovalChoice {
    #[serde_as(as = "StoredApprovalScope")]
    scope: ApprovalScope,
    label: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ApprovalScope", rename_all = "snake_case")]
pub enum StoredApprovalScope {
    Once,
    Session,
    Project,
    Everywhere,
    #[serde(other)]
    Unknown,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Author")]
pub struct StoredAuthor {
    user: String,
    #[serde(default, skip_serializing_if = "is_default")]
    terminal: Option<String>,
}

#[serde_as]
#[derive(Serialize, Deserialize)]
#[serde(remote = "Compaction")]
pub struct StoredCompaction {
    #[serde_as(as = "StoredCompactionKind")]
    kind: CompactionKind,
    #[serde_as(as = "StoredTrigger")]
    trigger: Trigger,
    before: u64,
    after: u64,
    summarised: bool,
    #[serde_as(as = "StoredUsage")]
    usage: Usage,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "CompactionKind", rename_all = "snake_case")]
enum StoredCompactionKind {
    Shallow,
    Clear,
    Undo,
    Deep,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Lifetime", tag = "type", rename_all = "snake_case")]
pub enum StoredLifetime {
    Turns { turns: u64 },
    Until { at: Timestamp },
    Pinned,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Mode", rename_all = "snake_case")]
pub enum StoredMode {
    Ask,
    Plan,
    Execute,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Outcome", rename_all = "snake_case")]
pub enum StoredOutcome {
    Done,
    Interrupted,
    Failed,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Role", rename_all = "snake_case")]
pub enum StoredRole {
    Watch,
    Suggest,
    Drive,
    #[serde(other)]
    Unknown,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "SessionKind", rename_all = "snake_case")]
pub enum StoredSessionKind {
    Interactive,
    Oneshot,
    Ephemeral,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Terminal")]
pub struct StoredTerminal {
    id: Seq,
    #[serde(default, skip_serializing_if = "is_default")]
    number: u64,
    command: String,
    is_agents: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Todo")]
pub struct StoredTodo {
    text: String,
    done: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ToolStatus", rename_all = "snake_case")]
pub enum StoredToolStatus {
    Ok,
    Refused,
    Interrupted,
    Error,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Trigger", rename_all = "snake_case")]
enum StoredTrigger {
    Asked,
    Turns,
    Headroom,
    Overflow,
    Tokens,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "TurnTally")]
pub struct StoredTurnTally {
    milliseconds: u64,
    tokens: u64,
    cost: Option<f64>,
    partial: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Usage")]
pub struct StoredUsage {
    #[serde(default)]
    input: u64,
    #[serde(default)]
    output: u64,
    #[serde(default)]
    cached: u64,
    #[serde(default)]
    cache_written: u64,
    #[serde(default)]
    reasoning: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    cost: Option<f64>,
}

/// Lets `#[serde_as]` name a stored form, also within an `Option` or a `Vec`.
macro_rules! stored_as {
    ($($borrowed:ty => $stored:ty,)*) => {$(
        impl SerializeAs<$borrowed> for $stored {
            fn serialize_as<S: Serializer>(value: &$borrowed, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(value, serializer)
            }
        }

        impl<'de> DeserializeAs<'de, $borrowed> for $stored {
            fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<$borrowed, D::Error> {
                Self::deserialize(deserializer)
            }
        }
    )*};
}

stored_as! {
    Api => StoredApi,
    Approval => StoredApproval,
    ApprovalChoice => StoredApprovalChoice,
    ApprovalScope => StoredApprovalScope,
    Author => StoredAuthor,
    Compaction => StoredCompaction,
    CompactionKind => StoredCompactionKind,
    Lifetime => StoredLifetime,
    Mode => StoredMode,
    Outcome => StoredOutcome,
    Role => StoredRole,
    SessionKind => StoredSessionKind,
    Terminal => StoredTerminal,
    Todo => StoredTodo,
    ToolStatus => StoredToolStatus,
    Trigger => StoredTrigger,
    TurnTally => StoredTurnTally,
    Usage => StoredUsage,
}

/// Says whether a field can be left out of a stored record.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
