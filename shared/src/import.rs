//! The sessions that other agents have left in files.

use serde::{Deserialize, Serialize};

use crate::Timestamp;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum OtherAgent {
    Claude,
    Codex,
    Pi,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SessionFiles {
    /// The latest comes first.
    pub files: Vec<SessionFile>,
    /// This is the folder in which they were looked for.
    pub searched: String,
    /// So many files there are compressed, and cannot be read.
    pub compressed: usize,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SessionFile {
    pub path: String,
    pub modified: Timestamp,
    pub bytes: u64,
    /// This is the start of its first message.
    pub title: String,
}
