//! Which approval a typed answer is meant for. Between a person's reading and their Enter, another client
//! may answer first, and the next approval may appear. And what they type ahead is meant for none.

use std::time::{Duration, Instant};

use snaga_shared::Seq;

/// Nobody reads a new approval and starts to answer it sooner than this.
const REACTION_TIME: Duration = Duration::from_secs(1);

/// Whoever has answered this recently may be answering on, without looking.
const RUN_OF_ANSWERS: Duration = Duration::from_secs(2);

/// They are taken to have seen the next approval once their keys have rested this long with it on screen.
const GLANCE: Duration = Duration::from_millis(400);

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
    answered: Option<Seq>,
    /// When the user last sent what would be an answer.
    answered_at: Option<Instant>,
    unseen_until: Option<Instant>,
    /// The approval that the user had in mind when they began to type.
    pub meant: Option<Seq>,
    /// The draft was begun while the session waited for nothing, not even for the answer to a question.
    pub is_typed_ahead: bool,
}

impl ApprovalTracker {
    /// Notes which approval is on screen now.
    pub fn show(&mut self, pending: Option<Seq>) {
        if pending == self.pending {
            return;
        }
        if let Some(id) = self.pending.filter(|id| self.answered != Some(*id)) {
            self.withdrawn = Some(Withdrawn { id, at: Instant::now() });
        }
        let is_in_a_run = self.answered_at.is_some_and(|at| at.elapsed() < RUN_OF_ANSWERS);
        self.unseen_until = is_in_a_run.then(|| Instant::now() + GLANCE);
        self.pending = pending;
    }

    pub fn begin_typing(&mut self) {
        self.meant = match self.withdrawn.take() {
            Some(withdrawn) if withdrawn.at.elapsed() < REACTION_TIME => Some(withdrawn.id),
            _ => self.pending.filter(|_| self.unseen_until.is_none_or(|until| until <= Instant::now())),
        };
    }

    /// Notes that the user has sent an answer to this approval, or the like of one to none.
    pub fn note_answer(&mut self, approval: Option<Seq>) {
        self.answered_at = Some(Instant::now());
        match approval {
            Some(_) => self.answered = approval,
            None => self.unseen_until = Some(Instant::now() + GLANCE),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whoever_answers_on_without_a_pause_means_no_approval() {
        let mut tracker = ApprovalTracker::default();
        let mut meant_once_shown = |id, pause| {
            tracker.show(Some(Seq(id)));
            tracker.unseen_until = tracker.unseen_until.map(|until| until - pause);
            tracker.begin_typing();
            tracker.note_answer(tracker.meant);
            tracker.meant
        };
        assert_eq!(meant_once_shown(1, Duration::ZERO), Some(Seq(1)));
        assert_eq!(meant_once_shown(2, Duration::ZERO), None);
        assert_eq!(meant_once_shown(2, Duration::ZERO), None);
        assert_eq!(meant_once_shown(2, GLANCE), Some(Seq(2)));
    }
}
