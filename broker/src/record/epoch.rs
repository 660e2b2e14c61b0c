//! Records that decide what the model is sent besides the conversation itself.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use snaga_shared::{Compaction, Seq};

use crate::settings::Api;

/// Names a body by its content, so that the store keeps equal bodies once.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl TryFrom<String> for Digest {
    type Error = anyhow::Error;

    fn try_from(name: String) -> Result<Self> {
        Self::named(&name)
    }
}

impl Digest {
    const HEX_DIGITS: usize = 32;

    /// Checked, because a digest also names a file.
    pub fn named(name: &str) -> Result<Self> {
        ensure!(
            name.len() == Self::HEX_DIGITS && name.bytes().all(|byte| byte.is_ascii_hexdigit()),
            "a body has no valid name"
        );
        Ok(Self(name.to_owned()))
    }

    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(blake3::hash(bytes.as_ref()).to_hex()[..Self::HEX_DIGITS].to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// The texts that some records name by digest.
pub type Bodies = BTreeMap<Digest, String>;

/// From here on, each request extends the one before it.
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
    /// Set if it began because the context was made smaller, or that was undone.
    pub compaction: Option<Compaction>,
    /// The epoch whose carry `/compact undo` brings back.
    pub undo: Option<Seq>,
}

/// What cannot change within an epoch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    pub api: Api,
    pub host: String,
    pub model: String,
    /// Whether the model is asked to think, and whether it takes images and video.
    pub thinks: bool,
    pub sight: Sight,
    /// The fixed text of the system prompt.
    pub prompt: Digest,
    /// The tool list, as JSON.
    pub tools: Digest,
}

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
    /// Stands first, in place of the conversation before `tail`.
    pub opening: Vec<(Piece, Digest)>,
    /// The model's summary of that conversation, whether `opening` holds it or points to it.
    pub summary: Option<Digest>,
    /// The conversation from this record on.
    pub tail: Seq,
    /// Calls whose results are left out, in order.
    pub stubs: Vec<Seq>,
    /// Before this record, a step whose calls are all stubs shrinks to a line for each.
    pub listed_before: Seq,
    /// Before this record, no text is longer than this many bytes.
    pub cut: Option<(Seq, usize)>,
    /// Before this record, images and video are stubs.
    pub media_from: Seq,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Piece {
    Words,
    Ledger,
    Summary,
    WorkingSet,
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
    /// `save` is a file to write it to.
    Review {
        save: Option<PathBuf>,
    },
}

/// Something that the model is told once, and again whenever it changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Surroundings,
    Guide(PathBuf),
    Memory,
    Skills,
    Goal,
    Workflow,
    /// Its part in a team of agents.
    Role,
    Mcp,
    /// It must be there only once, so a change begins a new epoch.
    Workdoc(PathBuf),
    /// By the record that gave it.
    Pin(Seq),
    /// An instruction that will expire. It is only ever a note, so that its end spares the cache of all before it.
    Passing(Seq),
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
