//! Who a guest is.

use snaga_shared::{Seq, SessionId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guest {
    /// Another account on this machine, by its uid.
    Account(u32),
    /// Whoever holds a link, by the record that made the link.
    Link { session: SessionId, made: Seq },
}
