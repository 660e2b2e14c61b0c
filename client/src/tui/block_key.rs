//! The address of a block of the transcript, by which scrolling and clicks find it again.

use snaga_shared::Seq;

/// Blocks stand in the order of their keys: by event, and then by part.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockKey {
    pub seq: Seq,
    part: u32,
}

impl BlockKey {
    /// The first key of the text that is still streaming, which stands after every event.
    pub const STREAMS: Self = Self::thinking(Seq::END);
    pub const END: Self = Self { seq: Seq::END, part: u32::MAX };

    pub const fn thinking(seq: Seq) -> Self {
        Self { seq, part: 0 }
    }

    pub const fn body(seq: Seq) -> Self {
        Self { seq, part: 1 }
    }

    /// Returns the key of the `nth` block below an event's body, counted from 0.
    pub const fn below(seq: Seq, nth: u32) -> Self {
        Self { seq, part: 2 + nth }
    }
}
