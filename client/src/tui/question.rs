//! Which approval a typed "y" is meant for. Another client may answer first, and the next question
//! may appear, between a person's reading and their Enter.

use std::time::{Duration, Instant};

use snaga_shared::Seq;

/// Nobody reads a new question and starts to answer it sooner than this.
const REACTION: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Question {
    pending: Option<Seq>,
    /// The last one that went without an answer from here, and when.
    taken_away: Option<(Seq, Instant)>,
    pub answered: Option<Seq>,
    /// The one in mind when the draft was begun.
    pub meant: Option<Seq>,
}

impl Question {
    pub fn show(&mut self, pending: Option<Seq>) {
        if let Some(gone) = std::mem::replace(&mut self.pending, pending)
            .filter(|&was| ![pending, self.answered].contains(&Some(was)))
        {
            self.taken_away = Some((gone, Instant::now()));
        }
    }

    pub fn begin_typing(&mut self) {
        self.meant = self
            .taken_away
            .take()
            .filter(|(_, at)| at.elapsed() < REACTION)
            .map(|(id, _)| id)
            .or(self.pending);
    }
}
