//! Which approval a typed "y" is meant for. Between a person's reading and their Enter, another client
//! may answer first, and the next approval may appear.

use std::time::{Duration, Instant};

use snaga_shared::Seq;

/// Nobody reads a new approval and starts to answer it sooner than this.
const REACTION_TIME: Duration = Duration::from_secs(1);

/// An approval that left the screen without an answer from this client.
struct Withdrawn {
    id: Seq,
    at: Instant,
}

#[derive(Default)]
pub struct ApprovalTracker {
    pending: Option<Seq>,
    withdrawn: Option<Withdrawn>,
    /// The last approval that this client answered.
    pub answered: Option<Seq>,
    /// The approval that the user had in mind when they began to type.
    pub meant: Option<Seq>,
}

impl ApprovalTracker {
    /// Notes which approval is on screen now.
    pub fn show(&mut self, pending: Option<Seq>) {
        if let Some(id) = self.pending
            && pending != Some(id)
            && self.answered != Some(id)
        {
            self.withdrawn = Some(Withdrawn { id, at: Instant::now() });
        }
        self.pending = pending;
    }

    pub fn begin_typing(&mut self) {
        self.meant = match self.withdrawn.take() {
            Some(withdrawn) if withdrawn.at.elapsed() < REACTION_TIME => Some(withdrawn.id),
            _ => self.pending,
        };
    }
}
