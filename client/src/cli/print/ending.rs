//! The ways in which a one-shot ends.

use std::time::Duration;

use serde::Serialize;
use snaga_shared::SessionState;
use snaga_shared::signals::Signals;
use tokio::time::sleep;

use crate::cli::exit;
use crate::cli::turn::TurnEnd;
use crate::text;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Done,
    Failed,
    /// No answer has fitted the schema.
    #[serde(rename = "failed")]
    Misfit,
    Refused,
    Waiting,
    Interrupted,
    Timeout,
}

pub struct Ending {
    pub status: Status,
    pub exit_code: u8,
    /// This goes to standard error, and into the JSON.
    pub error: Option<String>,
}

impl Ending {
    pub const DONE: Self = Self { status: Status::Done, exit_code: 0, error: None };

    pub fn new(status: Status, exit_code: u8, error: &str) -> Self {
        Self { status, exit_code, error: Some(error.into()) }
    }

    pub fn failed(error: Option<String>) -> Self {
        Self { status: Status::Failed, exit_code: 1, error }
    }

    pub fn misused(error: &str) -> Self {
        Self::new(Status::Failed, exit::USAGE, error)
    }

    pub fn of_turn(end: TurnEnd, was_refused: bool) -> Self {
        const REFUSED: &str = "a call was refused; unless a rule or a hook did that, -c permission=unrestricted lets the agent act unasked";
        match end {
            TurnEnd::Done if was_refused => Self::new(Status::Refused, exit::NEEDS_A_PERSON, REFUSED),
            TurnEnd::Done => Self::DONE,
            TurnEnd::Interrupted => Self::new(Status::Interrupted, 1, "another client interrupted the turn"),
            TurnEnd::Failed(error) => Self::failed(error),
            TurnEnd::Held(session) if session.state == SessionState::Waiting => Self {
                status: Status::Waiting,
                exit_code: exit::NEEDS_A_PERSON,
                error: text::pending(&session),
            },
            TurnEnd::Held(session) => Self::failed(session.problem),
        }
    }

    /// Waits for the timeout or a signal, and returns the ending that it calls for.
    pub async fn cutoff(timeout: Option<Duration>, mut signals: Signals) -> Self {
        let timeout = timeout.unwrap_or(Duration::MAX);
        tokio::select! {
            () = sleep(timeout) => Self::new(Status::Timeout, exit::TIMED_OUT, "timed out"),
            exit_code = signals.next() => Self::new(Status::Interrupted, exit_code, "interrupted"),
        }
    }
}
