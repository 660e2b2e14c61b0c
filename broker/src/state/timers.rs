//! The timers that are set, and when each fires next.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use snaga_shared::{Author, Seq, TimerInfo, Timestamp};

use crate::record::{Timer, TimerRecord};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Timers {
    set: Vec<SetTimer>,
    last_number: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SetTimer {
    pub number: u64,
    pub timer: Timer,
    pub by: Author,
    /// Its last message, for as long as that is queued or the turn that it began is open. It fires no other
    /// meanwhile, and so nothing piles up.
    outstanding: Option<Seq>,
}

impl SetTimer {
    /// Moves a repeating timer to its first round after `now`. The rounds in between are dropped.
    fn skip_past(&mut self, now: Timestamp) {
        let Timer { due, every, .. } = &mut self.timer;
        if let Some(every) = every.filter(|_| *due <= now) {
            let into_the_round = now.since(*due).as_millis() % every.as_millis().max(1);
            *due = now.plus(every.saturating_sub(Duration::from_millis(into_the_round as u64)));
        }
    }
}

impl Timers {
    pub fn all(&self) -> &[SetTimer] {
        &self.set
    }

    pub(super) fn next_number(&self) -> u64 {
        self.last_number.saturating_add(1)
    }

    /// Returns the one that fires next, of those that may.
    pub(super) fn first(&self) -> Option<&SetTimer> {
        self.set.iter().filter(|set| set.outstanding.is_none()).min_by_key(|set| set.timer.due)
    }

    pub fn shown(&self) -> Vec<TimerInfo> {
        let show = |SetTimer { number, timer, .. }: &SetTimer| TimerInfo {
            number: *number,
            due: timer.due,
            schedule: timer.schedule.clone(),
            preview: timer.preview(),
        };
        self.set.iter().map(show).collect()
    }

    /// Describes them all in one line.
    pub(super) fn progress(&self) -> Option<String> {
        let next = &self.set.iter().min_by_key(|set| set.timer.due)?.timer;
        let which = match self.set.len() {
            1 => "timer".to_owned(),
            count => format!("next of {count} timers"),
        };
        Some(format!("{which}, {}: {}", next.schedule, next.preview()))
    }

    pub(super) fn fold(&mut self, seq: Seq, at: Timestamp, record: &TimerRecord) {
        match record.clone() {
            TimerRecord::Set { number, timer, by } => {
                self.last_number = number;
                self.set.push(SetTimer { number, timer, by, outstanding: None });
            }
            TimerRecord::Fired { number } => {
                self.set.retain(|set| set.number != number || set.timer.every.is_some());
                if let Some(set) = self.set.iter_mut().find(|set| set.number == number) {
                    set.outstanding = Some(seq.next());
                    set.skip_past(at);
                }
            }
            TimerRecord::Cancelled { number, .. } => self.set.retain(|set| set.number != number),
        }
    }

    /// The queued message `queued` has been delivered.
    pub(super) fn leave_queue(&mut self, queued: Seq, at: Timestamp) {
        self.release(at, |message| message == queued);
    }

    pub(super) fn end_turn(&mut self, at: Timestamp) {
        self.release(at, |_| true);
    }

    fn release(&mut self, at: Timestamp, is_dealt_with: impl Fn(Seq) -> bool) {
        for set in &mut self.set {
            if set.outstanding.take_if(|message| is_dealt_with(*message)).is_some() {
                set.skip_past(at);
            }
        }
    }

    pub(super) fn clear(&mut self) {
        self.set.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_that_were_missed_are_dropped_and_the_beat_is_kept() {
        let every = Some(Duration::from_millis(100));
        let timer = Timer { due: Timestamp(100), every, schedule: String::new(), prompt: String::new() };
        let mut timers = Timers::default();
        timers.fold(Seq(1), Timestamp(0), &TimerRecord::Set { number: 1, timer, by: Author::default() });
        let due = |timers: &Timers| timers.first().map(|set| set.timer.due.0);

        // When it fires, when its turn ends, and when it is due next.
        for (fired, ended, next) in [(100, 150, 200), (200, 430, 500), (9_030, 9_040, 9_100)] {
            timers.fold(Seq(2), Timestamp(fired), &TimerRecord::Fired { number: 1 });
            assert_eq!(due(&timers), None);
            timers.leave_queue(Seq(7), Timestamp(ended));
            assert_eq!(due(&timers), None);
            timers.end_turn(Timestamp(ended));
            assert_eq!(due(&timers), Some(next));
        }
    }
}
