//! What a snapshot is made of. These types are stored as MessagePack, so a change is a new format.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::record::Digest;

/// Names a file's bytes or a tree by content. A snapshot's id is that of its top tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ObjectId(#[serde(with = "serde_bytes")] pub [u8; 16]);

impl ObjectId {
    pub fn of_file(bytes: &[u8]) -> Self {
        Self::cut(blake3::hash(bytes))
    }

    /// The hash is keyed, so that no file can pass for a tree.
    pub fn of_tree(bytes: &[u8]) -> Self {
        Self::cut(blake3::keyed_hash(b"a tree in a checkpoint of snaga.", bytes))
    }

    fn cut(hash: blake3::Hash) -> Self {
        Self(std::array::from_fn(|index| hash.as_bytes()[index]))
    }

    pub fn named(digest: &Digest) -> Result<Self> {
        Ok(Self(u128::from_str_radix(digest.as_str(), 16)?.to_be_bytes()))
    }

    pub fn digest(self) -> Result<Digest> {
        Digest::named(&format!("{:032x}", u128::from_be_bytes(self.0)))
    }
}

/// A file name or a link's target, in whatever encoding it has.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileName(#[serde(with = "serde_bytes")] pub Vec<u8>);

impl FileName {
    pub fn as_os_str(&self) -> &OsStr {
        OsStr::from_bytes(&self.0)
    }
}

/// What one folder holds, in order of name.
pub type Tree = Vec<(FileName, Node)>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Node {
    File {
        mode: u32,
        bytes: ObjectId,
    },
    Link {
        target: FileName,
    },
    Folder {
        mode: u32,
        tree: ObjectId,
    },
    /// It is not kept. Its size and the time of its last write only tell whether it changed.
    Skipped {
        why: Skip,
        size: u64,
        written: (i64, i64),
    },
    /// Something was there, and nothing is known of it.
    Ignored,
}

/// Why a path is in no snapshot, and so is never restored or deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
pub enum Skip {
    #[error("it is too large")]
    Large,
    #[error("it cannot be read")]
    Unreadable,
    #[error("it is a socket, a pipe or a device")]
    Special,
    #[error("only git held its contents, and has dropped them")]
    Dropped,
}

impl Node {
    pub const MODE_BITS: u32 = 0o7777;
    pub const UNREADABLE: Self = Self::Skipped { why: Skip::Unreadable, size: 0, written: (0, 0) };

    /// Returns a folder apart from what it holds, which is compared path by path.
    pub fn bare_folder(mode: u32) -> Self {
        Self::Folder { mode, tree: ObjectId::default() }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn skip(&self) -> Option<Skip> {
        match self {
            Self::Skipped { why, .. } => Some(*why),
            _ => None,
        }
    }
}
