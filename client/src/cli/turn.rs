//! Follows the turn that answers one message, for `-p` and `send --wait`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use snaga_shared::{
    CONTINUED, Event, EventKind, Outcome, RequestId, Seq, SessionId, SessionInfo, SessionState, Start,
    Subscribe, ToolStatus, Update,
};

use crate::link::{Link, Resume};
use crate::text;

/// What the agent has done about the message so far.
#[derive(Default)]
pub struct TurnReport {
    /// The latest thing that it said.
    pub text: String,
    pub files_changed: BTreeSet<String>,
    pub refused: Vec<RefusedCall>,
    /// This counts the model's replies.
    pub replies: u64,
}

#[derive(Serialize)]
pub struct RefusedCall {
    /// This is the `seq` of the call.
    pub id: Seq,
    pub tool: String,
    pub subject: String,
    pub arguments: Value,
    /// The agent was told this.
    pub reason: String,
}

/// Returns the arguments of a call as an object. A model may have written anything else, which becomes its `input`.
pub fn arguments_object(written: &str) -> Value {
    serde_json::from_str(written).ok().filter(Value::is_object).unwrap_or_else(|| json!({"input": written}))
}

pub enum TurnEnd {
    Done,
    Interrupted,
    Failed(Option<String>),
    /// The session goes no further by itself, and its status says why. Either the turn is still open,
    /// or it left a goal paused or a workflow failed.
    Held(Box<SessionInfo>),
}

enum Stage {
    Queued,
    Delivered,
    /// The turn ended well, and the next status says in what state it left the session.
    Done,
}

pub struct TurnFollower {
    pub report: TurnReport,
    message: Seq,
    subscription: RequestId,
    stage: Stage,
    last_retry_told: u32,
    /// The next text continues the last, which was cut off.
    is_continued: bool,
    /// These are the calls that have no result yet, as they would be reported if it were a refusal.
    open_calls: BTreeMap<Seq, RefusedCall>,
}

impl TurnFollower {
    pub fn start(link: &mut Link, session: SessionId, message: Seq) -> Result<Self> {
        let subscription =
            link.subscribe(Subscribe::events(session, Start::After(message.back(1))), Resume::AtCursor)?;
        Ok(Self {
            report: TurnReport::default(),
            message,
            subscription,
            stage: Stage::Queued,
            last_retry_told: 0,
            is_continued: false,
            open_calls: BTreeMap::new(),
        })
    }

    /// Goes on to the turn that answers a later message. All of the report but its text carries over.
    pub fn follow_next(&mut self, link: &mut Link, session: SessionId, message: Seq) -> Result<()> {
        link.unsubscribe(self.subscription)?;
        let next = Self::start(link, session, message)?;
        *self =
            Self { report: TurnReport { text: String::new(), ..std::mem::take(&mut self.report) }, ..next };
        Ok(())
    }

    /// Waits for the turn to end or to be held up, and prints its warnings meanwhile. Cancel-safe.
    pub async fn until_end(&mut self, link: &mut Link) -> Result<TurnEnd> {
        self.show_until_end(link, |_| Ok(())).await
    }

    /// Does the same, and gives `show` each event of the turn.
    pub async fn show_until_end(
        &mut self,
        link: &mut Link,
        mut show: impl FnMut(&Event) -> Result<()>,
    ) -> Result<TurnEnd> {
        loop {
            match link.update(self.subscription).await? {
                Update::Events { events } => {
                    for event in &events {
                        self.warn_of(event, link);
                        if matches!(self.stage, Stage::Delivered) {
                            show(event)?;
                        }
                        if let Some(end) = self.on_event(event) {
                            return Ok(end);
                        }
                    }
                }
                Update::Status { session } => {
                    if let Some(end) = self.on_status(session) {
                        return Ok(end);
                    }
                }
                _ => {}
            }
        }
    }

    fn warn_of(&self, event: &Event, link: &mut Link) {
        match &event.kind {
            EventKind::Notice { text } | EventKind::NotCompacted { reason: text, failed: true, .. } => {
                link.warn_once(text);
            }
            EventKind::User { attached, .. } if event.delivers(self.message) => {
                attached.iter().filter(|it| it.has_failed()).for_each(|it| link.warn_once(&it.label));
            }
            _ => {}
        }
    }

    fn on_event(&mut self, event: &Event) -> Option<TurnEnd> {
        match self.stage {
            Stage::Queued => {
                if event.delivers(self.message) {
                    self.stage = Stage::Delivered;
                }
                None
            }
            Stage::Delivered => self.add_to_report(event),
            // Another turn has begun, so the next status is no longer about this one.
            Stage::Done => {
                let opens_turn = matches!(
                    event.kind,
                    EventKind::User { .. } | EventKind::ChoreAsked { .. } | EventKind::ToolCall { .. }
                );
                opens_turn.then_some(TurnEnd::Done)
            }
        }
    }

    fn add_to_report(&mut self, event: &Event) -> Option<TurnEnd> {
        let report = &mut self.report;
        report.replies += u64::from(matches!(event.kind, EventKind::Assistant { .. }));
        match &event.kind {
            EventKind::Assistant { text, .. } if !text.trim().is_empty() => {
                if !std::mem::take(&mut self.is_continued) {
                    report.text.clear();
                }
                report.text += text;
            }
            EventKind::Remark { about, .. } if about == CONTINUED => self.is_continued = true,
            EventKind::ToolCall { name, arguments, subject, .. } => {
                let call = RefusedCall {
                    id: event.seq,
                    tool: name.clone(),
                    subject: subject.clone(),
                    arguments: arguments_object(arguments),
                    reason: String::new(),
                };
                self.open_calls.insert(event.seq, call);
            }
            // The message was a `!` command, whose output is the reply.
            EventKind::ToolResult { call, text, .. } if *call == self.message => report.text.clone_from(text),
            EventKind::ToolResult { call, status, text, changed, changes, .. } => {
                self.is_continued = false;
                let refused = self.open_calls.remove(call).filter(|_| *status == ToolStatus::Refused);
                report.refused.extend(refused.map(|call| RefusedCall { reason: text.clone(), ..call }));
                report.files_changed.extend(changed.clone());
                let of_command = changes.iter().flat_map(|changes| &changes.files);
                report.files_changed.extend(of_command.map(|file| file.path.clone()));
            }
            EventKind::TurnEnded { outcome, error, .. } => match outcome {
                Outcome::Done => self.stage = Stage::Done,
                Outcome::Interrupted => return Some(TurnEnd::Interrupted),
                Outcome::Failed => return Some(TurnEnd::Failed(error.clone())),
            },
            _ => {}
        }
        None
    }

    fn on_status(&mut self, session: Box<SessionInfo>) -> Option<TurnEnd> {
        if matches!(self.stage, Stage::Done) {
            let has_problem = matches!(session.state, SessionState::Waiting | SessionState::Failed)
                && session.problem.is_some();
            return Some(if has_problem { TurnEnd::Held(session) } else { TurnEnd::Done });
        }
        if session.state != SessionState::Working {
            return Some(TurnEnd::Held(session));
        }
        if let Some(retry) = &session.retry
            && retry.attempt != self.last_retry_told
        {
            self.last_retry_told = retry.attempt;
            text::warn(text::countdown(retry));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use snaga_shared::{Author, Timestamp};

    use super::*;

    /// Returns how a turn that ended well is reported, when `later` and a status in `state` follow it.
    fn reported(later: Option<EventKind>, state: SessionState, problem: Option<&str>) -> String {
        let mut follower = TurnFollower {
            report: TurnReport::default(),
            message: Seq(1),
            subscription: RequestId(1),
            stage: Stage::Delivered,
            last_retry_told: 0,
            is_continued: false,
            open_calls: BTreeMap::new(),
        };
        let ended = EventKind::TurnEnded { outcome: Outcome::Done, error: None, by: None, tally: None };
        let mut events =
            [ended].into_iter().chain(later).map(|kind| Event { seq: Seq(2), at: Timestamp(0), kind });
        let status = SessionInfo { state, problem: problem.map(str::to_owned), ..SessionInfo::default() };
        match events.find_map(|event| follower.on_event(&event)).or_else(|| follower.on_status(status.into()))
        {
            Some(TurnEnd::Done) => "done".into(),
            Some(TurnEnd::Held(session)) => session.state.to_string(),
            _ => "something else".into(),
        }
    }

    #[test]
    fn a_turn_that_leaves_its_session_with_a_problem_is_not_done() {
        let next_turn = EventKind::ChoreAsked { by: Author::default() };
        for (later, state, problem, expected) in [
            (None, SessionState::Idle, None, "done"),
            (None, SessionState::Working, None, "done"),
            (None, SessionState::Waiting, Some("the goal is paused"), "waiting"),
            (None, SessionState::Failed, Some("the workflow failed"), "failed"),
            (Some(next_turn), SessionState::Failed, Some("a later turn failed"), "done"),
        ] {
            assert_eq!(reported(later, state, problem), expected, "{state}");
        }
    }
}
