//! What hooks have done and decided. A decision is logged before it is acted on, so a hook that a crash has cut
//! off runs again, and one that has answered does not.

use serde::{Deserialize, Serialize};
use snaga_shared::{EventKind, Seq};

use super::borrowed::is_default;
use super::{Digest, Sighting};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum HookRecord {
    /// One hook has run. People are shown the line at once if it `is_notable`, and else find it in the log.
    Ran { text: String, is_notable: bool },
    /// The hooks of something that has just happened must run before the turn goes on.
    Due { occasion: HookOccasion },
    /// The hooks of the earliest occasion have run.
    Done,
    /// The hooks have had their say on a call.
    Screened { call: Seq, screening: Screening },
    /// The hooks have let a message through.
    Passed { message: Seq },
    /// The model never gets this message. With a `failure`, the turn had nothing else to answer.
    Withheld { message: Seq, failure: Option<String> },
    /// The hooks of a start have run. What each has said holds until it runs again.
    Started { contexts: Vec<LastingContext> },
    /// The hooks let the agent stop, unless they object.
    StopJudged { has_objection: bool },
    /// The hooks of the session's end have run.
    Ended,
    /// The model is told this, which shows it some files as they now are.
    Told {
        text: String,
        /// The text leaves the context with the result of this call.
        #[serde(default, skip_serializing_if = "is_default")]
        call: Option<Seq>,
        #[serde(default, skip_serializing_if = "is_default")]
        seen: Vec<Sighting>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HookOccasion {
    /// A call has its result. `screened` is the record that may have changed its arguments.
    Call {
        call: Seq,
        screened: Option<Seq>,
        was_harmless: bool,
    },
    Compaction {
        was_asked_for: bool,
    },
    Clearing,
}

/// What hooks have said of one call.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Screening {
    pub ruling: HookRuling,
    /// The call is judged and run with these, in place of the model's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub arguments: Option<String>,
    /// The hooks that answer in a person's place have been asked too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_asked_permission: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HookRuling {
    #[default]
    Silent,
    /// A confined hook allows it. That may run code of the agent's, so its word does not reach past the fence.
    AllowWithinFence,
    Allow,
    Ask(String),
    Deny(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastingContext {
    /// This is the digest of the hook's command.
    pub hook: Digest,
    pub text: String,
}

impl HookRecord {
    pub fn for_the_model(&self) -> Option<&str> {
        if let Self::Told { text, .. } = self { Some(text) } else { None }
    }

    pub(super) fn into_event(self) -> EventKind {
        match self {
            Self::Ran { text, is_notable: true } => EventKind::Notice { text },
            Self::Ran { text, is_notable: false } => EventKind::Remark { about: "hook".into(), text },
            _ => EventKind::Remark { about: "hook".into(), text: String::new() },
        }
    }
}
