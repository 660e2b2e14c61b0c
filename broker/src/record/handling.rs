//! How the store treats each kind of record.

use super::{Record, states_a_rule};

/// What must hold of a record before its commit is acknowledged.
#[derive(PartialEq)]
enum Care {
    /// It survives a power cut: a person said or decided it, or it keeps something from happening twice.
    Synced,
    /// It survives a crash of the broker.
    Committed,
}

impl Record {
    /// Returns its text, if it is a part of the conversation.
    pub fn said(&self) -> Option<String> {
        match self {
            Self::User(message) => Some(message.whole_text()),
            Self::Assistant(reply) => Some(reply.text()),
            Self::ToolCall(call) => Some(call.argument_text()),
            Self::ToolResult(result) if !result.recalled => Some(result.text.clone()),
            _ => None,
        }
    }

    /// Returns what a person wrote to the agent in it.
    pub fn own_words(&self) -> Option<&str> {
        match self {
            Self::User(message) if !message.automatic => Some(&message.text),
            Self::ApprovalAnswered { verdict, .. } => verdict.reason.as_deref(),
            _ => None,
        }
    }

    /// Says whether a compaction looks for it even behind many later messages.
    pub fn is_lasting(&self) -> bool {
        match self {
            Self::User(_) => self.own_words().is_some_and(states_a_rule),
            Self::Instruction { .. } => true,
            _ => self.own_words().is_some(),
        }
    }

    /// Says whether it makes its session the most recent. What snaga does by itself after the work does not.
    pub fn is_activity(&self) -> bool {
        !matches!(self, Self::Learned { through: Some(_), .. })
    }

    pub fn needs_fsync(&self) -> bool {
        self.care() == Care::Synced
    }

    fn care(&self) -> Care {
        match self {
            Self::ApprovalAnswered { .. }
            | Self::Instruction { .. }
            | Self::Queued(_)
            | Self::Rewound { .. }
            | Self::RulesDropped { .. }
            | Self::Shared { .. }
            | Self::Snapshot { .. }
            | Self::Staged { .. }
            | Self::Suggested(_)
            | Self::ToolStarted { .. }
            | Self::Unpinned { .. }
            | Self::User(_) => Care::Synced,
            // A permission that was lowered, or a message that was taken back, must not return.
            Self::Configured { .. } | Self::Withdrawn { .. } => Care::Synced,
            Self::Host(_) | Self::Landing(_) | Self::Link(_) | Self::Timer(_) => Care::Synced,
            Self::Undo(record) if record.needs_fsync() => Care::Synced,
            Self::Acknowledged
            | Self::FilesChanged { .. }
            | Self::Undo(_)
            | Self::ApprovalAsked(_)
            | Self::Assistant(_)
            | Self::Checkpoint { .. }
            | Self::ChoreAsked { .. }
            | Self::ClockJumped { .. }
            | Self::Concluded { .. }
            | Self::Created { .. }
            | Self::Decided { .. }
            | Self::Delegated { .. }
            | Self::Epoch(_)
            | Self::Forked { .. }
            | Self::Goal { .. }
            | Self::Hook(_)
            | Self::Imported { .. }
            | Self::Job(_)
            | Self::Killed { .. }
            | Self::Learned { .. }
            | Self::Led { .. }
            | Self::Moved { .. }
            | Self::NotCompacted { .. }
            | Self::Note(_)
            | Self::Notice { .. }
            | Self::Redone
            | Self::Renamed { .. }
            | Self::Reopened
            | Self::Reported { .. }
            | Self::Resumed { .. }
            | Self::Setback(_)
            | Self::StageBegun { .. }
            | Self::Suspended(_)
            | Self::TerminalEnded { .. }
            | Self::TerminalOpened(_)
            | Self::Todos { .. }
            | Self::ToolCall(_)
            | Self::ToolResult(_)
            | Self::TurnEnded { .. }
            | Self::Typed { .. }
            | Self::Unknown(_)
            | Self::Visit { .. }
            | Self::WindowLearned { .. }
            | Self::WorkflowBegun(_)
            | Self::WorkflowEnded { .. } => Care::Committed,
        }
    }
}
