//! Messages that are to be sent later.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_with::{DurationMilliSeconds, serde_as};
use snaga_shared::{Author, EventKind, Timestamp};

use super::borrowed::StoredAuthor;
use crate::text;

#[serde_as]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Timer {
    pub due: Timestamp,
    /// Without this, it fires once.
    #[serde_as(as = "Option<DurationMilliSeconds>")]
    pub every: Option<Duration>,
    /// This says when it fires, in the time zone of whoever set it, such as `every 10m`.
    pub schedule: String,
    pub prompt: String,
}

#[serde_as]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum TimerRecord {
    Set {
        number: u64,
        timer: Timer,
        #[serde_as(as = "StoredAuthor")]
        by: Author,
    },
    /// Its message is the next record, in the same commit. That is why it never fires twice.
    Fired { number: u64 },
    Cancelled {
        number: u64,
        #[serde_as(as = "StoredAuthor")]
        by: Author,
    },
}

impl Timer {
    pub fn preview(&self) -> String {
        text::preview(&self.prompt, 200)
    }
}

impl TimerRecord {
    pub(super) fn into_event(self) -> EventKind {
        let text = match self {
            Self::Set { number, timer, .. } => {
                format!("Timer {number} is set, {}: {}", timer.schedule, timer.preview())
            }
            Self::Fired { .. } => String::new(),
            Self::Cancelled { number, by } => format!("{by} cancelled timer {number}"),
        };
        EventKind::Remark { about: "timer".into(), text }
    }
}
