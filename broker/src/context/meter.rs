//! Counts tokens without a tokenizer: the provider's last count, plus a calibrated estimate of what
//! has been added since. A *weight* is an estimate before calibration.

use serde::{Deserialize, Serialize};
use snaga_shared::Usage;

use super::aside;
use super::briefing::render_note;
use super::scale::Scale;
use crate::model::Message;
use crate::record::{Part, Record, ToolCall};
use crate::text::weigh;

/// A chat template puts this much around a message, and around a call.
const MESSAGE: u64 = 8;
const CALL: u64 = 30;

fn weigh_call(call: &ToolCall) -> u64 {
    CALL + weigh(&call.arguments)
}

fn weigh_parts(parts: &[Part]) -> u64 {
    MESSAGE + parts.iter().filter_map(|part| part.text().or(part.thinking())).map(weigh).sum::<u64>()
}

pub(super) fn weigh_message(message: &Message) -> u64 {
    match message {
        Message::User(text) | Message::Result { text, .. } => MESSAGE + weigh(text),
        Message::Media(media) => MESSAGE + media.weight,
        Message::Assistant { parts, calls } => weigh_parts(parts) + calls.iter().map(weigh_call).sum::<u64>(),
    }
}

/// Follows the log, so that the size of the context is known without loading it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Meter {
    pub scale: Scale,
    weight: u64,
    /// This is the provider's count of the last request, and that request's weight.
    anchor: (u64, u64),
    pub last: Usage,
    pub requests: u64,
}

impl Meter {
    /// Returns the tokens that the next request would have.
    pub fn used(&self) -> u64 {
        let (counted_tokens, counted_weight) = self.anchor;
        counted_tokens.saturating_add(self.scale.tokens(self.weight - counted_weight))
    }

    pub fn fold(&mut self, record: &Record) {
        let added = match record {
            Record::User(message) => {
                let attached = message.attachments.iter().map(|attachment| attachment.shown().tokens);
                attached.fold(MESSAGE + weigh(&message.text), u64::saturating_add)
            }
            Record::Assistant(reply) => {
                self.observe(reply.usage);
                weigh_parts(&reply.parts)
            }
            Record::ToolCall(call) => weigh_call(call),
            Record::ToolResult(result) => (MESSAGE + weigh(&result.text))
                .saturating_add(result.image.as_ref().map_or(0, |image| image.weight)),
            Record::Note(note) => MESSAGE + weigh(&render_note(note)),
            Record::FilesChanged { text, .. } => MESSAGE + weigh(&aside(text)),
            Record::Concluded { chore, failed: false, .. } if let Some(news) = chore.news() => {
                MESSAGE + weigh(&aside(&news))
            }
            Record::Hook(record) => record.for_the_model().map_or(0, |text| MESSAGE + weigh(&aside(text))),
            Record::Setback(setback) => {
                setback.for_the_model().map_or(0, |text| MESSAGE + weigh(&aside(text)))
            }
            Record::Epoch(epoch) => {
                if let Some(compaction) = &epoch.compaction {
                    self.spend(compaction.usage);
                }
                self.weight = 0;
                self.anchor = (0, 0);
                epoch.weight
            }
            Record::NotCompacted { usage, .. }
            | Record::Learned { usage, .. }
            | Record::Goal { usage, .. }
            | Record::Concluded { usage, .. } => {
                return self.spend(*usage);
            }
            Record::Acknowledged
            | Record::Landing(_)
            | Record::Undo(_)
            | Record::ApprovalAnswered { .. }
            | Record::ApprovalAsked(_)
            | Record::Host(_)
            | Record::Checkpoint { .. }
            | Record::ChoreAsked { .. }
            | Record::ClockJumped { .. }
            | Record::Configured { .. }
            | Record::Created { .. }
            | Record::Decided { .. }
            | Record::Delegated { .. }
            | Record::Forked { .. }
            | Record::Imported { .. }
            | Record::Instruction { .. }
            | Record::Job(_)
            | Record::Killed { .. }
            | Record::Led { .. }
            | Record::Link(_)
            | Record::Moved { .. }
            | Record::Notice { .. }
            | Record::Queued(_)
            | Record::Redone
            | Record::Renamed { .. }
            | Record::Reopened
            | Record::Reported { .. }
            | Record::Resumed { .. }
            | Record::Rewound { .. }
            | Record::RulesDropped { .. }
            | Record::Shared { .. }
            | Record::Snapshot { .. }
            | Record::StageBegun { .. }
            | Record::Staged { .. }
            | Record::Suggested(_)
            | Record::Suspended(_)
            | Record::TerminalEnded { .. }
            | Record::TerminalOpened(_)
            | Record::Timer(_)
            | Record::Todos { .. }
            | Record::ToolStarted { .. }
            | Record::TurnEnded { .. }
            | Record::Typed { .. }
            | Record::Unknown(_)
            | Record::Unpinned { .. }
            | Record::Visit { .. }
            | Record::WindowLearned { .. }
            | Record::Withdrawn { .. }
            | Record::WorkflowBegun(_)
            | Record::WorkflowEnded { .. } => 0,
        };
        self.weight = self.weight.saturating_add(added);
    }

    fn spend(&mut self, usage: Usage) {
        self.requests += u64::from(usage.input > 0);
    }

    fn observe(&mut self, usage: Usage) {
        self.spend(usage);
        if usage.input == 0 {
            return;
        }
        self.last = usage;
        // No tokenizer is this frugal: the server has dropped messages, or counts only what it had not cached.
        if usage.input >= self.weight / 3 {
            self.scale = Scale::measured(usage.input, self.weight);
            self.anchor = (usage.input, self.weight);
        }
    }
}
