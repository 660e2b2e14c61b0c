//! Names for contents.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

/// Names a body by its content, so that the store keeps equal bodies once.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

/// The texts that some records name by digest.
pub type Bodies = BTreeMap<Digest, String>;

/// The snapshots of a workspace before and after a change.
pub type Span = (Digest, Digest);

impl Digest {
    const HEX_DIGITS: usize = 32;

    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(blake3::hash(bytes.as_ref()).to_hex()[..Self::HEX_DIGITS].to_owned())
    }

    /// Takes a digest from outside. It is checked, because a digest also names a file.
    pub fn named(name: &str) -> Result<Self> {
        let is_valid = name.len() == Self::HEX_DIGITS && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(is_valid, "a body has no valid name");
        Ok(Self(name.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Digest {
    type Error = anyhow::Error;

    fn try_from(name: String) -> Result<Self> {
        Self::named(&name)
    }
}
