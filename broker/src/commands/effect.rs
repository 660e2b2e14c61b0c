//! What a command can ask to happen.

use snaga_shared::Seq;

use crate::media::NewAttachment;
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
        enclosures: Vec<NewAttachment>,
        text: Option<String>,
    },
    /// The command is to be sent again, with this file from the sender's machine.
    Fetch {
        path: String,
        limit: u64,
    },
    Answer {
        allow: bool,
        always: bool,
        reason: Option<String>,
    },
    Chore(Chore),
    CloseTerminal(Seq),
    Fork {
        turns: Option<usize>,
        name: Option<String>,
        worktree: bool,
    },
    /// To this folder.
    Move(String),
    OpenTerminal(Option<String>),
    ShowTerminal(Seq),
    /// Sends `text` as a message, after these settings and with these records.
    Start {
        settings: Vec<String>,
        records: Vec<Record>,
        text: String,
    },
    /// To the session whose name starts so.
    Switch(String),
    Withdraw,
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
    /// A settings file has changed. `also` is for the session's own settings.
    Reload {
        also: Vec<String>,
        text: String,
    },
    Rename(String),
    Resume,
    ShowCompaction,
    SwitchModel(String),
}

impl Effect {
    /// `lines` as a list, or else `none`.
    pub(super) fn list(lines: impl IntoIterator<Item = String>, none: &str) -> Self {
        let list: String = lines.into_iter().map(|line| format!("- {line}\n")).collect();
        Self::Say(if list.is_empty() { none.into() } else { list })
    }

    pub(super) fn set(key: &str, value: &str) -> Self {
        Self::Configure(vec![format!("{key}={value}")])
    }
}
