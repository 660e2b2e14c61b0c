//! A session's own worktree, and the way of its work to the branch that it started from.

use serde::{Deserialize, Serialize};
use snaga_shared::EventKind;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum LandingRecord {}

impl LandingRecord {
    pub(super) fn into_event(self) -> EventKind {
        match self {}
    }
}
