//! The bound on wrong tokens. Behind a tunnel all peers have one address, so all share one allowance.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

const WRONG_TOKENS: usize = 20;
const WINDOW: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Attempts {
    /// When each wrong token of the last [`WINDOW`] came.
    wrong: VecDeque<Instant>,
    /// These links have worked before, so a stranger's guesses cannot shut their guests out.
    proven: HashSet<String>,
}

impl Attempts {
    pub fn may_try(&mut self, token: &str, now: Instant) -> bool {
        self.wrong.retain(|at| now - *at < WINDOW);
        self.wrong.len() < WRONG_TOKENS || self.proven.contains(token)
    }

    pub fn succeeded(&mut self, token: &str) {
        self.proven.insert(token.to_owned());
    }

    pub fn failed(&mut self, token: &str, now: Instant) {
        self.proven.remove(token);
        self.wrong.push_back(now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guesses_shut_out_only_unknown_tokens_and_only_for_a_while() {
        let now = Instant::now();
        let mut attempts = Attempts::default();
        attempts.succeeded("good");
        attempts.succeeded("revoked");
        for _ in 0..WRONG_TOKENS {
            assert!(attempts.may_try("new", now));
            attempts.failed("revoked", now);
        }
        assert_eq!(
            ["good", "revoked", "new"].map(|token| attempts.may_try(token, now)),
            [true, false, false]
        );
        assert!(attempts.may_try("new", now + WINDOW));
    }
}
