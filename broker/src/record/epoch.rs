//! Records that decide what the model is sent besides the conversation itself.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use snaga_shared::Seq;

use crate::settings::Api;

/// Names a body by its content, so that the store keeps equal bodies once.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        blake3::hash(bytes.as_ref()).into()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        const HEX_DIGITS: usize = 32;
        Self(hash.to_hex()[..HEX_DIGITS].to_owned())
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
}

/// What cannot change within an epoch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    pub api: Api,
    pub host: String,
    pub model: String,
    /// The fixed text of the system prompt.
    pub prompt: Digest,
    /// The tool list, as JSON.
    pub tools: Digest,
}

/// What an epoch takes over from the log before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Carry {
    /// The conversation from this record on.
    pub tail: Seq,
}

/// Something that the model is told once, and again whenever it changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Surroundings,
    Guide(PathBuf),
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
