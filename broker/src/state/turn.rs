//! The turn that is open, and its calls.

use serde::{Deserialize, Serialize};
use snaga_shared::{Approval, Seq, Timestamp, ToolStatus};

use super::repeats::{self, Circle, EndedCall, Repeats};
use super::setbacks::Setbacks;
use crate::record::{Digest, Origin, Pause, Reply, ToolCall, ToolName, ToolResult, UserMessage, Verdict};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OpenTurn {
    pub began: Timestamp,
    /// This is false while the turn holds nothing but a chore or a person's own command.
    pub has_message: bool,
    /// The model has not yet answered the last message or result.
    pub owes_reply: bool,
    /// Nobody will answer an approval.
    pub unattended: bool,
    /// The mode is `ask` in this turn, whatever the settings say.
    #[serde(default)]
    pub is_read_only: bool,
    /// The message that has just arrived, which no request can have carried yet.
    pub unsent: Option<Seq>,
    pub pause: Option<Pause>,
    /// How many brokers in a row took the turn up, and ended before it got anywhere.
    pub restarts: u32,
    /// The calls without a result, in order.
    pub calls: Vec<OpenCall>,
    /// The results of the checks since the last message.
    pub checks: Vec<CheckResult>,
    /// The model has made a call since the last message.
    pub has_acted: bool,
    /// Its work has been rebased, or sent back by a landing.
    pub has_begun_landing: bool,
    pub has_failed_workflow: bool,
    /// Why the turn will end as failed, unless a message comes first.
    pub failure: Option<String>,
    pub repeats: Repeats,
    pub setbacks: Setbacks,
    /// The skill in a person's latest message has set these.
    pub skill_settings: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OpenCall {
    pub seq: Seq,
    /// The digest of its name and arguments.
    pub signature: Digest,
    pub stage: CallStage,
    pub origin: Origin,
    /// It is made to let time pass.
    pub is_a_wait: bool,
    /// This record holds what hooks have said of it.
    #[serde(default)]
    pub screened: Option<Seq>,
    /// It is a sleep, during which no token is spent.
    pub is_a_sleep: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum CallStage {
    New,
    Asked {
        approval: Approval,
        at: Timestamp,
    },
    /// The approval stays, since only what it showed may run.
    Answered {
        approval: Approval,
        verdict: Verdict,
    },
    Started,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CheckResult {
    pub call: Seq,
    pub status: ToolStatus,
}

impl OpenCall {
    fn new(seq: Seq, call: &ToolCall) -> Self {
        Self {
            seq,
            signature: Digest::of(format!("{} {}", call.name, call.arguments)),
            stage: CallStage::New,
            origin: call.origin,
            is_a_wait: repeats::is_a_wait(call),
            screened: None,
            is_a_sleep: call.is_of(ToolName::Sleep),
        }
    }

    fn ending_in<'a>(&'a self, result: &'a ToolResult, at: Timestamp) -> EndedCall<'a> {
        let had_effects = matches!(self.stage, CallStage::Started);
        EndedCall { signature: &self.signature, is_a_wait: self.is_a_wait, had_effects, result, at }
    }

    pub fn pending_approval(&self) -> Option<&Approval> {
        match &self.stage {
            CallStage::Asked { approval, .. } => Some(approval),
            CallStage::New | CallStage::Answered { .. } | CallStage::Started => None,
        }
    }
}

impl OpenTurn {
    /// Says whether the model has had its last word of its own accord.
    pub fn has_answered(&self) -> bool {
        !self.owes_reply && self.calls.is_empty() && self.setbacks.gave_up.is_none()
    }

    /// Returns the circle that the agent would be in, if one of its open calls had this result.
    pub fn circle_after(&self, result: &ToolResult, at: Timestamp) -> Option<Circle> {
        let call = self.calls.iter().find(|call| call.seq == result.call && call.origin == Origin::Model)?;
        self.repeats.circle_after(call.ending_in(result, at))
    }

    pub fn failed_check(&self) -> Option<CheckResult> {
        self.checks.iter().copied().find(|check| check.status != ToolStatus::Ok)
    }

    /// A turn counts as unattended until a message comes from someone who is there.
    pub(super) fn beginning(at: Timestamp) -> Self {
        Self { began: at, unattended: true, ..Self::default() }
    }

    pub(super) fn add_message(&mut self, seq: Seq, message: &UserMessage) {
        self.has_message = true;
        self.owes_reply = true;
        self.unattended &= message.unattended;
        self.unsent.get_or_insert(seq);
        self.checks.clear();
        self.has_acted = false;
        self.repeats = Repeats::default();
        if !message.automatic {
            self.failure = None;
            self.is_read_only = message.read_only;
            self.skill_settings.clone_from(&message.settings);
            self.setbacks.start_anew();
        }
    }

    pub(super) fn add_reply(&mut self, reply: &Reply, at: Timestamp) {
        self.owes_reply = reply.partial;
        self.unsent = None;
        if !reply.partial {
            self.restarts = 0;
            self.repeats.add_reply(at);
            self.setbacks.start_anew();
        }
    }

    /// An undo brings an earlier list back, which is not the model's doing.
    pub(super) fn note_todos(&mut self) {
        if self.has_acted {
            self.setbacks.note_todos();
        }
    }

    pub(super) fn add_call(&mut self, seq: Seq, call: &ToolCall) {
        self.calls.push(OpenCall::new(seq, call));
    }

    pub(super) fn advance_call(&mut self, call: Seq, stage: CallStage) {
        if let Some(open) = self.calls.iter_mut().find(|open| open.seq == call) {
            open.stage = stage;
            self.restarts = 0;
        }
    }

    pub(super) fn note_screening(&mut self, call: Seq, record: Seq) {
        if let Some(open) = self.calls.iter_mut().find(|open| open.seq == call) {
            open.screened = Some(record);
        }
    }

    /// The only thing that the turn had to answer will never reach the model.
    pub(super) fn drop_message(&mut self, failure: &str) {
        if self.has_message {
            self.owes_reply = false;
            self.unsent = None;
            self.failure = Some(failure.to_owned());
        }
    }

    pub(super) fn add_result(&mut self, result: &ToolResult, at: Timestamp) {
        self.restarts = 0;
        let Some(call) = self.calls.extract_if(.., |call| call.seq == result.call).next() else { return };
        match call.origin {
            Origin::Model => {
                self.owes_reply = true;
                self.has_acted = true;
                self.repeats.add_call(call.ending_in(result, at));
            }
            Origin::Check => self.checks.push(CheckResult { call: call.seq, status: result.status }),
            Origin::User => {}
        }
    }

    pub(super) fn resume(&mut self, is_suspect: bool) {
        self.pause = None;
        self.unsent = None;
        self.restarts = if is_suspect { self.restarts + 1 } else { 0 };
    }
}
