//! What a session knows of its worktree, and how far its work has come on the way to the base.

use serde::{Deserialize, Serialize};
use snaga_shared::{Seq, Unlanded};

use super::turn::CheckResult;
use crate::record::{Candidate, Departure, LandingOrder, ToolResult};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WorktreeState {
    /// The call that runs `worktree.setup`, until people have been told how it went.
    pub setup: Option<Seq>,
    pub unlanded: Option<Unlanded>,
    /// The agent has not come to the end of what it was last asked for.
    pub is_half_done: bool,
}

/// A landing that has been asked for, and has not ended.
#[derive(Clone, Serialize, Deserialize)]
pub struct Landing {
    pub asked: Seq,
    pub order: LandingOrder,
    /// How often the work has gone back to the agent.
    pub repairs: u32,
    /// How many candidates there have been.
    pub tries: u32,
    pub candidate: Option<Candidate>,
    /// The call that checks the candidate, unless the agent has been spoken to since.
    check: Option<Seq>,
    pub verdict: Option<CheckResult>,
    pub departure: Option<Departure>,
}

impl Landing {
    pub(super) fn new(asked: Seq, order: LandingOrder) -> Self {
        Self {
            asked,
            order,
            repairs: 0,
            tries: 0,
            candidate: None,
            check: None,
            verdict: None,
            departure: None,
        }
    }

    pub(super) fn prepare(&mut self, seq: Seq, candidate: &Candidate) {
        self.tries = self.tries.saturating_add(1);
        self.candidate = Some(candidate.clone());
        self.check = Some(seq.next());
        self.verdict = None;
    }

    pub(super) fn note_result(&mut self, result: &ToolResult) {
        if self.check == Some(result.call) {
            self.verdict = Some(CheckResult { call: result.call, status: result.status });
        }
    }

    /// The agent may change the files now, so no check that has begun speaks for them any more.
    pub(super) fn note_message(&mut self) {
        self.check = None;
        self.verdict = None;
    }

    /// Describes it to people.
    pub(super) fn progress(&self) -> String {
        match (self.repairs, self.check) {
            (_, Some(_)) => "Landing: the work is being checked".to_owned(),
            (0, None) => "Landing: it waits for its turn".to_owned(),
            (repairs, None) => format!("Landing: the agent mends the work, try {repairs}"),
        }
    }
}
