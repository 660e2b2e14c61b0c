//! The turn that is open, and its calls.

use serde::{Deserialize, Serialize};
use snaga_shared::{Approval, Seq, Timestamp, ToolStatus};

use crate::record::{Digest, Origin, Pause, Reply, ToolCall, ToolResult, UserMessage, Verdict};

const FAILURES_REMEMBERED: usize = 32;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OpenTurn {
    pub began: Timestamp,
    /// This is false while the turn holds nothing but a chore or a person's own command.
    pub has_message: bool,
    /// The model has not yet answered the last message or result.
    pub owes_reply: bool,
    /// Nobody will answer an approval.
    pub unattended: bool,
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
    /// Why the turn will end as failed, unless a message comes first.
    pub failure: Option<String>,
    /// The signatures of the calls that have failed since anything last changed.
    failed_calls: Vec<Digest>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OpenCall {
    pub seq: Seq,
    /// The digest of its name and arguments.
    pub signature: Digest,
    pub stage: CallStage,
    pub origin: Origin,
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
    pub fn pending_approval(&self) -> Option<&Approval> {
        match &self.stage {
            CallStage::Asked { approval, .. } => Some(approval),
            CallStage::New | CallStage::Answered { .. } | CallStage::Started => None,
        }
    }
}

impl OpenTurn {
    pub fn times_failed(&self, signature: &Digest) -> usize {
        self.failed_calls.iter().filter(|failed| *failed == signature).count()
    }

    /// Returns how often the call that has failed most has done so.
    pub fn most_failures(&self) -> usize {
        self.failed_calls.iter().map(|signature| self.times_failed(signature)).max().unwrap_or(0)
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
        self.failed_calls.clear();
        if !message.automatic {
            self.failure = None;
        }
    }

    pub(super) fn add_reply(&mut self, reply: &Reply) {
        self.owes_reply = reply.partial;
        self.unsent = None;
        if !reply.partial {
            self.restarts = 0;
        }
    }

    pub(super) fn add_call(&mut self, seq: Seq, call: &ToolCall) {
        let signature = Digest::of(format!("{} {}", call.name, call.arguments));
        self.calls.push(OpenCall { seq, signature, stage: CallStage::New, origin: call.origin });
    }

    pub(super) fn advance_call(&mut self, call: Seq, stage: CallStage) {
        if let Some(open) = self.calls.iter_mut().find(|open| open.seq == call) {
            open.stage = stage;
            self.restarts = 0;
        }
    }

    pub(super) fn add_result(&mut self, result: &ToolResult) {
        self.restarts = 0;
        let Some(call) = self.calls.extract_if(.., |call| call.seq == result.call).next() else { return };
        match call.origin {
            Origin::Model => self.add_result_for_model(call, result.status),
            Origin::Check => self.checks.push(CheckResult { call: call.seq, status: result.status }),
            Origin::User => {}
        }
    }

    fn add_result_for_model(&mut self, call: OpenCall, status: ToolStatus) {
        self.owes_reply = true;
        self.has_acted = true;
        match status {
            ToolStatus::Error | ToolStatus::Refused => {
                self.failed_calls.insert(0, call.signature);
                self.failed_calls.truncate(FAILURES_REMEMBERED);
            }
            // Something has changed, so what failed before may work now.
            ToolStatus::Ok if matches!(call.stage, CallStage::Started) => self.failed_calls.clear(),
            ToolStatus::Ok | ToolStatus::Interrupted => {}
        }
    }

    pub(super) fn resume(&mut self, by_a_person: bool) {
        self.pause = None;
        self.unsent = None;
        self.restarts = if by_a_person { 0 } else { self.restarts + 1 };
    }
}
