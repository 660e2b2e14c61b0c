//! What a command can ask to happen.

use snaga_shared::Reply;

use crate::record::Chore;
use crate::state::{Intent, Response};

pub enum CommandEffect {
    /// Nothing changes, and the sender is shown this Markdown.
    Say(String),
    /// Nothing changes in this session, and the sender's client gets this reply.
    Reply(Reply),
    /// The reply follows from the record that the intent leaves.
    Apply(Intent),
    ApplyAndSay(Intent, String),
    ApplyAndReply(Intent, Reply),
    /// The model answers this question, and nothing is logged.
    AskAside(String),
    /// Answers the approval that the sender had before them, or else whichever is pending.
    Answer(Response),
    /// Overrides settings, each written `KEY=VALUE`. The sender is shown `report`, and any warning.
    Configure {
        settings: Vec<String>,
        report: Option<String>,
    },
    /// As `Configure`, and the sender is told what the new model can do.
    SwitchModel(String),
}

impl CommandEffect {
    /// Shows `lines` as a list, or else `none`.
    pub fn list(lines: impl IntoIterator<Item = String>, none: &str) -> Self {
        let list: String = lines.into_iter().map(|line| format!("- {line}\n")).collect();
        Self::Say(if list.is_empty() { none.into() } else { list })
    }

    pub fn chore(chore: Chore) -> Self {
        Self::Apply(Intent::Chore(chore))
    }

    pub fn configure(settings: Vec<String>) -> Self {
        Self::Configure { settings, report: None }
    }

    pub fn set(key: &str, value: &str) -> Self {
        Self::configure(vec![format!("{key}={value}")])
    }

    /// Marks the answer of a command that has changed something outside the log, so that its key is kept.
    pub fn acknowledged(self) -> Self {
        match self {
            Self::Say(text) => Self::ApplyAndSay(Intent::Acknowledge, text),
            other => other,
        }
    }
}
