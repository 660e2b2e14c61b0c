//! What was done when the model gave no answer, or could not be had.
//!
//! People are told by a `Notice` in the same commit. These records hold the counts, so that a new broker goes
//! on where the last one was.

use serde::{Deserialize, Serialize};
use snaga_shared::{CONTINUED, CUT_OFF, EventKind, REFUSED, Timestamp};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Setback {
    /// The reply before this was no answer, and the model is asked again.
    AskedAgain {
        /// So many replies in a row have been no answer.
        in_a_row: u32,
        /// The model is told this, unless the results of the reply's calls tell it.
        text: Option<String>,
        /// The next reply continues the text of that one.
        continues: bool,
    },
    /// The model is told once that its to-do list has open items.
    Reminded { text: String },
    /// The turn fails, unless a person's message comes first.
    GaveUp {
        why: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cause: Option<StoppedBy>,
    },
    /// The fallback stands in for the main model.
    FellBack(Absence),
    /// The main model is asked again.
    Returned,
    /// The turn sleeps until a model can be had again.
    Slept,
}

/// What kept the model from answering, where a client has a word for it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoppedBy {
    OutputLimit,
    Refusal,
}

/// A time for which the main model is not asked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Absence {
    pub model: String,
    pub until: Timestamp,
    /// It is expected to answer by then. Credit that is spent, for one, does not come back by itself.
    pub will_return: bool,
}

impl Setback {
    /// Returns what the model is told.
    pub fn for_the_model(&self) -> Option<&str> {
        match self {
            Self::AskedAgain { text, .. } => text.as_deref(),
            Self::Reminded { text } => Some(text),
            Self::GaveUp { .. } | Self::FellBack(_) | Self::Returned | Self::Slept => None,
        }
    }

    pub fn is_continuation(&self) -> bool {
        matches!(self, Self::AskedAgain { continues: true, .. })
    }

    pub(super) fn into_event(self) -> EventKind {
        let about = match self {
            Self::GaveUp { cause: Some(StoppedBy::OutputLimit), .. } => CUT_OFF,
            Self::GaveUp { cause: Some(StoppedBy::Refusal), .. } => REFUSED,
            _ if self.is_continuation() => CONTINUED,
            _ => "model",
        };
        EventKind::Remark { about: about.into(), text: String::new() }
    }
}
