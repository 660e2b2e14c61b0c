//! How far a person's "yes" reaches.

use serde::{Deserialize, Serialize};

/// Each scope reaches further than the one before.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ApprovalScope {
    #[default]
    Once,
    Session,
    /// Every session of the repository is covered, in all its worktrees.
    Project,
    Everywhere,
    /// A scope of a later version.
    #[serde(other)]
    Unknown,
}

/// One way to allow what an approval asks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ApprovalChoice {
    pub scope: ApprovalScope,
    /// This finishes a sentence that begins with "Allow", such as `npm test * in this project`.
    pub label: String,
}
