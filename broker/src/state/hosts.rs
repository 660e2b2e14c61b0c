//! What a session knows about hosts beyond its settings: its open questions, and the answers so far.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use snaga_shared::{Approval, ApprovalScope, Seq, Timestamp};

use crate::exec::{DeclinedHost, HostPolicy, Unlisted};
use crate::record::{HostDecision, HostRecord, HostStanding, Verdict};
use crate::rules::{RuleOrigin, Stance};
use crate::settings::{Destination, HostEntry, HostPattern, Mode, Permission, Settings};

const UNANSWERED_REMEMBERED: usize = 64;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SessionHosts {
    pub questions: Vec<HostQuestion>,
    pub allowed: Vec<HostPattern>,
    declined: Vec<DeclinedHost>,
    unanswered: Vec<HostPattern>,
    /// A policy that was made before this record is out of date.
    pub last_answer: Seq,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct HostQuestion {
    pub approval: Approval,
    pub destination: Destination,
    /// This call waits for the answer. Without one, the turn goes on meanwhile.
    pub call: Option<Seq>,
    pub at: Timestamp,
}

impl SessionHosts {
    pub fn question(&self, id: Seq) -> Option<&HostQuestion> {
        self.questions.iter().find(|question| question.approval.id == id)
    }

    /// A call and a background process each have a question of their own.
    pub fn questions_about(&self, host: &HostPattern) -> impl Iterator<Item = &HostQuestion> {
        self.questions.iter().filter(move |question| question.destination.pattern() == *host)
    }

    pub fn holds_up_a_call(&self) -> bool {
        self.questions.iter().any(|question| question.call.is_some())
    }

    /// Returns when the oldest question expires.
    pub fn next_expiry(&self, timeout: Duration) -> Option<Timestamp> {
        self.questions.first().map(|question| question.at.plus(timeout))
    }

    /// Yields the session's own decisions as entries of the lists.
    pub fn entries(&self, origin: RuleOrigin) -> impl Iterator<Item = HostEntry> {
        let allowed = self.allowed.iter().map(|host| (Stance::Allow, host));
        let declined = self.declined.iter().map(|declined| (Stance::Deny, &declined.host));
        allowed.chain(declined).map(move |(stance, host)| HostEntry { stance, host: host.clone(), origin })
    }

    pub(super) fn policy(&self, settings: &Settings, can_ask: bool) -> HostPolicy {
        // A connection can change things, so a mode that forbids that outranks the permission.
        let is_unrestricted =
            settings.permission == Permission::Unrestricted && settings.mode == Mode::Execute;
        HostPolicy {
            allow: settings.hosts.with(Stance::Allow).chain(&self.allowed).cloned().collect(),
            deny: settings.hosts.with(Stance::Deny).cloned().collect(),
            declined: self.declined.clone(),
            unanswered: self.unanswered.clone(),
            secretive: Vec::new(),
            page_ports: Vec::new(),
            unlisted: match (is_unrestricted, can_ask) {
                (true, _) => Unlisted::AllowPublic,
                (false, true) => Unlisted::Ask,
                (false, false) => Unlisted::Refuse,
            },
        }
    }

    pub(super) fn fold(&mut self, seq: Seq, at: Timestamp, record: &HostRecord) {
        match record.clone() {
            HostRecord::Asked { approval, destination, call } => {
                self.questions.push(HostQuestion { approval, destination, call, at });
            }
            HostRecord::Dropped { question } => self.questions.retain(|open| open.approval.id != question),
            HostRecord::Decided { decision, .. } => self.decide(seq, decision),
        }
    }

    /// What a person has said follows in a record of its own.
    pub(super) fn answer(&mut self, seq: Seq, id: Seq, verdict: &Verdict) {
        let Some(question) = self.questions.extract_if(.., |open| open.approval.id == id).next() else {
            return;
        };
        self.last_answer = seq;
        if verdict.is_expired() {
            self.unanswered.insert(0, question.destination.pattern());
            self.unanswered.truncate(UNANSWERED_REMEMBERED);
        }
    }

    pub(super) fn end_call(&mut self, call: Seq) {
        self.questions.retain(|question| question.call != Some(call));
    }

    /// Someone is back, so what went unanswered may be asked again.
    pub(super) fn hear_from_person(&mut self) {
        self.unanswered.clear();
    }

    fn decide(&mut self, seq: Seq, HostDecision { host, standing, scope, reason }: HostDecision) {
        self.last_answer = seq;
        self.allowed.retain(|allowed| *allowed != host);
        self.declined.retain(|declined| declined.host != host);
        self.unanswered.retain(|unanswered| *unanswered != host);
        match standing {
            _ if scope != ApprovalScope::Session => {}
            HostStanding::Allowed => self.allowed.push(host),
            HostStanding::Denied => self.declined.push(DeclinedHost { host, reason }),
            HostStanding::Forgotten => {}
        }
    }
}
