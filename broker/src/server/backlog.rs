//! The requests of one connection that have been read and are not yet answered.
//!
//! They are answered in order. Only an urgent one goes ahead, and only of requests that are slow and that it
//! cannot depend on.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::access::Precedence;

/// The connection is read no further while this much waits.
const MOST_REQUESTS: usize = 256;
const MOST_BYTES: usize = 1 << 20;

/// A request that has waited for this long is slow.
const SLOW: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Backlog(watch::Sender<VecDeque<Waiting>>);

struct Waiting {
    precedence: Precedence,
    bytes: usize,
    since: Instant,
}

impl Backlog {
    pub fn push(&self, precedence: Precedence, bytes: usize) {
        self.0.send_modify(|waiting| waiting.push_back(Waiting { precedence, bytes, since: Instant::now() }));
    }

    /// Notes that the oldest request has been answered.
    pub fn pop(&self) {
        self.0.send_modify(|waiting| {
            waiting.pop_front();
        });
    }

    pub async fn wait_for_room(&self) {
        let has_room = |waiting: &VecDeque<Waiting>| {
            waiting.len() < MOST_REQUESTS
                && waiting.iter().map(|request| request.bytes).sum::<usize>() < MOST_BYTES
        };
        // It cannot fail while `self` holds the sender.
        let _ = self.0.subscribe().wait_for(has_room).await;
    }

    /// Says whether requests still wait that have proved slow, and that may all be passed.
    pub async fn is_stuck_on(&self, may_pass: impl Fn(Precedence) -> bool) -> bool {
        let Some(oldest) = self.0.borrow().front().map(|request| request.since) else { return false };
        let mut changes = self.0.subscribe();
        let has_emptied = timeout_at(oldest + SLOW, changes.wait_for(VecDeque::is_empty)).await.is_ok();
        !has_emptied && self.0.borrow().iter().all(|request| may_pass(request.precedence))
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::Precedence::{Ordered, Query};
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_slow_requests_of_the_right_kind_are_passed() {
        let cases: [(&[Precedence], Duration, bool); 5] = [
            (&[], SLOW * 30, false),
            (&[Query, Query], SLOW / 4, false),
            (&[Query, Query], SLOW * 30, true),
            (&[Query, Ordered], SLOW * 30, false),
            (&[Ordered], SLOW * 30, false),
        ];
        for (waiting, each_takes, expected) in cases {
            let backlog = Backlog::default();
            for precedence in waiting {
                backlog.push(*precedence, 1);
            }
            let answer_all = async {
                for _ in waiting {
                    sleep(each_takes).await;
                    backlog.pop();
                }
            };
            let (is_stuck, ()) = tokio::join!(backlog.is_stuck_on(|ahead| ahead == Query), answer_all);
            assert_eq!(is_stuck, expected, "{waiting:?}, {each_takes:?}");
        }
    }
}
