//! Tells time that has passed from time that the clock has skipped, as when it is set or the machine sleeps.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use snaga_shared::Timestamp;

/// A smaller difference between the two clocks is drift, or a thread that was held up between them.
const LEAST_JUMP: Duration = Duration::from_secs(5);
const JUMPS_REMEMBERED: usize = 256;

static JUMPS: Mutex<Jumps> = Mutex::new(Jumps { last_look: None, forward: Vec::new() });

struct Jumps {
    last_look: Option<(Timestamp, Instant)>,
    /// Each has the time at which it was noticed, and its length. The latest comes first.
    forward: Vec<(Timestamp, Duration)>,
}

impl Jumps {
    fn look(&mut self, now: Timestamp, steady_now: Instant) {
        let Some((then, steady_then)) = self.last_look.replace((now, steady_now)) else { return };
        let expected = then.plus(steady_now - steady_then);
        if now.since(expected) >= LEAST_JUMP {
            self.forward.insert(0, (now, now.since(expected)));
            self.forward.truncate(JUMPS_REMEMBERED);
        } else if expected.since(now) >= LEAST_JUMP {
            // These would seem to lie ahead of all that happens next.
            self.forward.retain(|(noticed, _)| *noticed <= now);
        }
    }

    fn since(&self, at: Timestamp) -> Duration {
        self.forward.iter().filter(|(noticed, _)| *noticed > at).map(|(_, length)| *length).sum()
    }
}

/// Returns how far the clock has jumped ahead since `at`, which is the time of a record.
pub fn skipped_since(at: Timestamp) -> Duration {
    let mut jumps = JUMPS.lock().unwrap_or_else(PoisonError::into_inner);
    jumps.look(Timestamp::now(), Instant::now());
    jumps.since(at)
}

/// Returns the time that has really passed since `at`.
pub fn passed_since(at: Timestamp) -> Duration {
    Timestamp::now().since(at).saturating_sub(skipped_since(at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_jumps_ahead_since_a_time_count() {
        let mut jumps = Jumps { last_look: None, forward: Vec::new() };
        let start = Instant::now();
        let at = |seconds: u64| Timestamp(seconds * 1000);
        // The clock, the time that has passed, a record's time, and what was skipped since that.
        let rows = [
            (100, 0, 0, 0),
            (161, 60, 100, 0),
            (1171, 70, 161, 1000),
            (1181, 80, 1171, 0),
            (200, 90, 190, 0),
        ];
        for (clock, passed, record, skipped) in rows {
            jumps.look(at(clock), start + Duration::from_secs(passed));
            assert_eq!(jumps.since(at(record)).as_secs(), skipped, "at {clock}");
        }
    }
}
