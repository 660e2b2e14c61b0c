//! Which hooks are still to run, and what those that have run have settled.

use serde::{Deserialize, Serialize};
use snaga_shared::Seq;

use crate::record::{BuiltInAuthor, HookOccasion, HookRecord, LastingContext, Record};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HookState {
    pub start: Start,
    /// A person has written since the session began, or last ended.
    pub is_under_way: bool,
    pub due: Vec<HookOccasion>,
    /// No hook has seen these messages, and no request has carried them.
    pub unscreened: Vec<Seq>,
    withheld: Vec<Seq>,
    pub contexts: Vec<LastingContext>,
    /// The hooks have judged the latest reply as the last.
    pub is_stop_judged: bool,
    /// So often they have refused that in this turn, since a person last wrote.
    pub objections: u32,
}

/// A start stays due while no hook is there for it, so one that is trusted later still runs.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Start {
    #[default]
    FirstIsDue,
    ResumptionIsDue,
    Done,
}

impl HookState {
    pub fn withholds(&self, seq: Seq) -> bool {
        self.withheld.contains(&seq)
    }

    pub(super) fn fold(&mut self, seq: Seq, record: &Record, is_scripted: bool) {
        match record {
            Record::Hook(record) => self.follow(record),
            Record::User(message) if !message.automatic => {
                self.is_under_way = true;
                self.objections = 0;
                self.unscreened.extend((message.author != BuiltInAuthor::Lead.into()).then_some(seq));
            }
            Record::Assistant(reply) if !reply.partial => {
                self.unscreened.clear();
                self.is_stop_judged = false;
            }
            Record::TurnEnded { .. } => {
                self.due.retain(|occasion| !matches!(occasion, HookOccasion::Call { .. }));
                self.objections = 0;
                if is_scripted {
                    self.end();
                }
            }
            Record::Killed { .. } | Record::Forked { .. } => self.end(),
            // The file may be anyone's, so nothing in it passes for the word of a hook.
            Record::Imported { .. } => {
                *self = Self { withheld: std::mem::take(&mut self.withheld), ..Self::default() };
            }
            _ => {}
        }
    }

    fn follow(&mut self, record: &HookRecord) {
        match record {
            HookRecord::Due { occasion } => self.due.push(*occasion),
            HookRecord::Done => drop(self.due.drain(..self.due.len().min(1))),
            HookRecord::Passed { message } => self.unscreened.retain(|other| other != message),
            HookRecord::Withheld { message, .. } => {
                self.unscreened.retain(|other| other != message);
                self.withheld.push(*message);
            }
            HookRecord::Started { contexts } => {
                self.start = Start::Done;
                self.contexts.retain(|old| contexts.iter().all(|new| new.hook != old.hook));
                self.contexts.extend(contexts.iter().filter(|new| !new.text.is_empty()).cloned());
            }
            HookRecord::StopJudged { has_objection } => {
                self.is_stop_judged = true;
                self.objections = self.objections.saturating_add(u32::from(*has_objection));
            }
            HookRecord::Ended => self.end(),
            HookRecord::Ran { .. } | HookRecord::Screened { .. } | HookRecord::Told { .. } => {}
        }
    }

    fn end(&mut self) {
        if std::mem::take(&mut self.is_under_way) {
            self.start = Start::ResumptionIsDue;
        }
    }
}
