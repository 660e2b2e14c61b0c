//! What a command can ask to happen.

use snaga_shared::Seq;

use crate::knowledge::Enclosure;
use crate::record::{Chore, Record};

pub enum Effect {
    /// Markdown for the sender.
    Say(String),
    /// Records that need nothing else to happen.
    Log(Vec<Record>),
    /// Each `KEY=VALUE`.
    Configure(Vec<String>),
    /// With text, they are sent at once. Without, they wait for the next message.
    Attach {
        enclosures: Vec<Enclosure>,
        text: Option<String>,
    },
    /// The command is to be sent again, with this file from the sender's machine.
    Fetch {
        path: String,
        limit: u64,
    },
    Answer {
        allow: bool,
        reason: Option<String>,
    },
    Chore(Chore),
    Decide {
        suggestion: Option<Seq>,
        accepted: bool,
    },
    Detach,
    Interrupt,
    Kill,
    MeasureContext,
    New {
        name: Option<String>,
    },
    PreviewCompaction,
    RefreshEnvironment,
    Rename(String),
    Resume,
    ShowCompaction,
    SwitchModel(String),
}

impl Effect {
    pub(super) fn set(key: &str, value: &str) -> Self {
        Self::Configure(vec![format!("{key}={value}")])
    }
}
