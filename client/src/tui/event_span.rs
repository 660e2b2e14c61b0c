//! The stretch of a session's log that a part of the screen has seen.

use snaga_shared::Seq;

/// Both ends are included.
#[derive(Clone, Copy)]
pub struct EventSpan {
    pub first: Seq,
    pub last: Seq,
}

impl EventSpan {
    pub fn of(seq: Seq) -> Self {
        Self { first: seq, last: seq }
    }

    pub fn include(&mut self, seq: Seq) {
        self.first = self.first.min(seq);
        self.last = self.last.max(seq);
    }

    /// Returns its first event, if the log has older ones.
    pub fn older_than(self) -> Option<Seq> {
        (self.first > Seq(1)).then_some(self.first)
    }
}
