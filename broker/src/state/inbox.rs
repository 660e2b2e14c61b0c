//! What waits to reach the agent. The texts themselves stay in the log.

use serde::{Deserialize, Serialize};
use snaga_shared::{Attached, QueuedMessage, Seq};

use crate::record::{Attachment, UserMessage};
use crate::text;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inbox {
    /// The messages that the open turn takes at its next step.
    pub queued: Vec<QueuedMessage>,
    /// The messages that wait for a driver to accept them.
    pub suggestions: Vec<QueuedMessage>,
    /// The attachments that go with the next message.
    pub staged: Vec<StagedAttachment>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StagedAttachment {
    /// The record that holds it.
    pub seq: Seq,
    pub shown: Attached,
}

impl Inbox {
    pub(super) fn queue(&mut self, seq: Seq, message: &UserMessage) {
        self.queued.push(preview(seq, message));
        self.hand_staged_to(message);
    }

    pub(super) fn deliver(&mut self, message: &UserMessage) {
        self.queued.retain(|queued| Some(queued.seq) != message.queued);
        self.hand_staged_to(message);
    }

    pub(super) fn withdraw(&mut self, seq: Seq) {
        self.queued.retain(|queued| queued.seq != seq);
    }

    pub(super) fn suggest(&mut self, seq: Seq, message: &UserMessage) {
        self.suggestions.push(preview(seq, message));
    }

    pub(super) fn decide(&mut self, seq: Seq) {
        self.suggestions.retain(|suggestion| suggestion.seq != seq);
    }

    /// Without any attachment, this drops those that were waiting.
    pub(super) fn stage(&mut self, seq: Seq, attachments: &[Attachment]) {
        if attachments.is_empty() {
            self.staged.clear();
        }
        let staged = attachments.iter().map(|attachment| StagedAttachment { seq, shown: attachment.shown() });
        self.staged.extend(staged);
    }

    pub(super) fn drop_messages(&mut self) {
        self.queued.clear();
        self.suggestions.clear();
    }

    fn hand_staged_to(&mut self, message: &UserMessage) {
        if message.takes_staged() {
            self.staged.clear();
        }
    }
}

fn preview(seq: Seq, message: &UserMessage) -> QueuedMessage {
    QueuedMessage { seq, author: message.author.clone(), preview: text::preview(&message.text, 200) }
}
