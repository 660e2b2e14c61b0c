//! Records that decide what the model is sent besides the conversation itself.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_with::serde_as;
use snaga_shared::{Compaction, Seq};

use super::Digest;
use super::borrowed::{StoredApi, StoredCompaction, is_default};
use crate::settings::Api;

/// The start of a stretch of the log in which each request extends the one before it.
#[serde_as]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Epoch {
    pub basis: Basis,
    /// The system prompt as it is sent.
    pub system: Digest,
    /// What the system prompt says beyond its fixed text.
    pub sections: Vec<(Topic, Digest)>,
    pub carry: Carry,
    /// The size of the context as it begins, before calibration.
    pub weight: u64,
    /// This is set if the epoch began because the context was made smaller, or that was undone.
    #[serde_as(as = "Option<StoredCompaction>")]
    pub compaction: Option<Compaction>,
    /// The epoch whose carry `/compact undo` brings back.
    pub undo: Option<Seq>,
}

/// What cannot change within an epoch.
#[serde_as]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    #[serde_as(as = "StoredApi")]
    pub api: Api,
    pub host: String,
    pub model: String,
    /// The model is asked to think.
    pub thinks: bool,
    pub sight: Sight,
    /// The fixed text of the system prompt.
    pub prompt: Digest,
    /// The tool list, as JSON.
    pub tools: Digest,
    /// Guests can read the replies, so the model is not told the owner's personal facts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_shared: bool,
}

/// What a model takes besides text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sight {
    pub images: bool,
    pub video: bool,
}

/// What an epoch takes over from the log before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Carry {
    /// What `/clear` dropped lies before this record.
    pub thread: Seq,
    /// These texts stand first, in place of the conversation before `tail`.
    pub opening: Vec<(Piece, Digest)>,
    /// The model's summary of that conversation, whether `opening` holds it or points to it.
    pub summary: Option<Digest>,
    /// The conversation is kept from this record on.
    pub tail: Seq,
    /// Calls whose results are left out, in order.
    pub stubs: Vec<Seq>,
    /// Before this record, a step whose calls are all stubs shrinks to a line for each.
    pub listed_before: Seq,
    /// Before this record, no text is longer than this many bytes.
    pub cut: Option<(Seq, usize)>,
    /// Before this record, images and video are stubs.
    pub media_from: Seq,
    /// The recap stands ahead of the step that begins with this record, and not with the rest of `opening`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recap_at: Option<Seq>,
    /// `opening` keeps these messages while later ones did not fit, so the next compaction looks them up.
    #[serde(default, skip_serializing_if = "is_default")]
    pub favoured: Vec<Seq>,
    /// Nothing stands for the conversation before `tail`, which was too long to read, so a compaction is due.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skips_history: bool,
}

impl Carry {
    /// Says whether the context has this message, or this call with its result.
    pub fn shows(&self, seq: Seq) -> bool {
        seq >= self.tail && self.stubs.binary_search(&seq).is_err()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Piece {
    Words,
    Ledger,
    Summary,
    WorkingSet,
}

impl Piece {
    /// Says whether it is a part of the recap, which tells how things stand and which each pruning renews.
    pub fn is_recap(self) -> bool {
        matches!(self, Self::Ledger | Self::WorkingSet)
    }
}

/// Work that a person asks for, other than an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Chore {
    Compact {
        focus: Option<String>,
    },
    #[serde(rename = "undo")]
    UndoCompaction,
    Clear,
    /// Takes back the turn that began at `turn`, and all after it.
    #[serde(rename = "rewind")]
    UndoTurns {
        turn: Seq,
        overwrite: bool,
    },
    #[serde(rename = "redo")]
    RedoTurns {
        overwrite: bool,
    },
    /// Takes back the session's changes to one file, which has two paths if it was renamed.
    RevertFile {
        paths: Vec<String>,
        /// Only the changes of the turn that began here go.
        turn: Option<Seq>,
    },
    /// Reviews the conversation, and writes the review to the file `save` too.
    Review {
        save: Option<PathBuf>,
    },
}

impl Chore {
    /// Returns what the model is told once it has been done.
    pub fn news(&self) -> Option<String> {
        let Self::RevertFile { paths, .. } = self else { return None };
        Some(format!(
            "The user has reverted your changes to `{}`. Do not make them again unless asked to, and read the file \
             again before you rely on it.",
            paths.join("` and `")
        ))
    }
}

/// Something that the model is told once, and again whenever it changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Surroundings,
    Branch,
    /// Whether the work tree has uncommitted changes.
    WorkTree,
    Sandbox,
    Jobs,
    Guide(PathBuf),
    Memory,
    Skills,
    /// The roles that a lead can give to its sub-agents.
    Roles,
    Goal,
    Workflow,
    /// The session's part in a team of agents.
    Role,
    Mcp,
    /// What the hooks of the session's start have said.
    Hooks,
    /// A workdoc must be in the context only once, so a change begins a new epoch.
    Workdoc(PathBuf),
    /// A pinned instruction, known by the record that gave it.
    Pin(Seq),
    /// An instruction that will expire. It is only ever a note, so that its end spares the cache of all before it.
    Passing(Seq),
    /// An instruction that a sub-agent's lead is under, known by its record in the lead's log.
    Inherited(Seq),
    /// The rules in what the user has said to a sub-agent's lead.
    LeadRules,
}

/// News on a topic, appended so that the cached prefix stays as it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub topic: Topic,
    /// `None` withdraws what was said.
    pub text: Option<String>,
    /// A user message that no request has carried yet. The note goes ahead of it, so that the
    /// user has the last word.
    pub before: Option<Seq>,
}
