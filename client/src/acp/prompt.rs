//! One `session/prompt`, from its request to the reason that it stops.

use std::fmt::Display;

use agent_client_protocol_schema::v1::{self as acp, StopReason};
use snaga_shared::{
    Attention, CUT_OFF, Event, EventKind, Outcome, REFUSED, Seq, SessionInfo, SessionState, Spending,
};

use super::rpc::Responder;

/// A prompt that the editor waits for the end of.
pub struct Prompt {
    responder: Responder,
    /// The editor has cancelled it, so it ends as `cancelled` whatever happens to its turn.
    pub is_cancelled: bool,
}

/// A prompt stops for a reason that the protocol has a word for, or else fails with a cause.
pub type Ending = Result<StopReason, String>;

impl Prompt {
    pub fn new(responder: Responder) -> Self {
        Self { responder, is_cancelled: false }
    }

    /// `spent` is the whole session's, as the protocol describes the fields of a response's usage.
    pub fn end(self, ending: Ending, spent: &Spending) {
        let usage = acp::Usage::new(spent.tokens(), spent.input, spent.output)
            .thought_tokens(spent.reasoning)
            .cached_read_tokens(spent.cached)
            .cached_write_tokens(spent.cache_written);
        match if self.is_cancelled { Ok(StopReason::Cancelled) } else { ending } {
            Ok(reason) => self.responder.respond(acp::PromptResponse::new(reason).usage(usage)),
            Err(cause) => self.responder.fail(&cause),
        }
    }

    pub fn fail(self, cause: &impl Display, spent: &Spending) {
        self.end(Err(format!("{cause:#}")), spent);
    }
}

/// A prompt whose message is in the log.
pub struct StoredPrompt {
    pub prompt: Prompt,
    seq: Seq,
    /// The message has left the queue, so the next end of a turn is its own.
    is_delivered: bool,
    /// If the turn fails now, it is for this reason.
    setback: Option<StopReason>,
    /// The turn has ended so. The response waits for the next status, which counts the last request too.
    pub ending: Option<Ending>,
}

impl StoredPrompt {
    pub fn new(prompt: Prompt, seq: Seq) -> Self {
        Self { prompt, seq, is_delivered: false, setback: None, ending: None }
    }

    /// Returns whether the editor learns of `event` otherwise: as its own prompt, or from the response.
    pub fn follow(&mut self, event: &Event) -> bool {
        if event.delivers(self.seq) {
            self.is_delivered = true;
            return matches!(event.kind, EventKind::User { .. });
        }
        if !self.is_delivered || self.ending.is_some() {
            return false;
        }
        match &event.kind {
            EventKind::Remark { about, .. } if about == CUT_OFF => self.setback = Some(StopReason::MaxTokens),
            EventKind::Remark { about, .. } if about == REFUSED => self.setback = Some(StopReason::Refusal),
            EventKind::Assistant { .. } => self.setback = None,
            EventKind::TurnEnded { outcome, error, .. } => {
                self.ending = Some(match outcome {
                    Outcome::Done => Ok(StopReason::EndTurn),
                    Outcome::Interrupted => Ok(StopReason::Cancelled),
                    Outcome::Failed => self.setback.ok_or_else(|| error.clone().unwrap_or_default()),
                });
                // A stop reason has no room for the cause, which says what to do about it.
                return self.setback.is_none();
            }
            _ => {}
        }
        false
    }

    /// Returns how the prompt ends in a session with this status, or `None` while it goes on.
    pub fn ending_in(&self, session: &SessionInfo) -> Option<Ending> {
        if self.ending.is_some() || session.seq < self.seq || session.pending.is_some() {
            return self.ending.clone();
        }
        let problem = session.problem.clone().unwrap_or_default();
        Some(match (session.state, session.attention) {
            (SessionState::Working, _) | (_, Some(Attention::Disk)) => return None,
            (_, Some(Attention::Limit)) if problem.starts_with("limits.tokens") => Ok(StopReason::MaxTokens),
            (_, Some(Attention::Limit)) => Ok(StopReason::MaxTurnRequests),
            (SessionState::Interrupted | SessionState::Failed, _) => Err(problem),
            (SessionState::Stopped, _) => Ok(StopReason::Cancelled),
            (SessionState::Idle | SessionState::Waiting | SessionState::Unknown, _) => {
                Ok(StopReason::EndTurn)
            }
        })
    }
}
