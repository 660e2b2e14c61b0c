//! The plan that the agent has offered, and whether it still waits to be accepted.

use serde::{Deserialize, Serialize};
use snaga_shared::Seq;

/// A turn in the mode `plan` ends with this notice. Logs are read for it, so its words must stay.
pub const PLAN_NOTICE: &str = "/proceed accepts this plan and starts the work. A message amends it.";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OfferedPlan {
    offered: Option<Seq>,
    /// The first message after it, which has accepted or amended it.
    answered: Option<Seq>,
}

impl OfferedPlan {
    pub(super) fn note_notice(&mut self, seq: Seq, text: &str) {
        if text == PLAN_NOTICE {
            *self = Self { offered: Some(seq), answered: None };
        }
    }

    /// Where an undo has taken the answer back, this message is the answer instead.
    pub(super) fn note_message(&mut self, seq: Seq, is_undone: impl Fn(Seq) -> bool) {
        if self.answered.is_none_or(is_undone) {
            self.answered = Some(seq);
        }
    }

    pub(super) fn is_open(&self, is_undone: impl Fn(Seq) -> bool) -> bool {
        self.offered.is_some_and(|offered| !is_undone(offered)) && self.answered.is_none_or(is_undone)
    }
}
