//! A session's state: the fold of its log. It stays small however long the log grows, and the
//! same code folds for a live session and for one that is loaded.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use snaga_shared::{
    Approval, CompactionKind, Lifetime, Outcome, QueuedMessage, Seq, SessionKind, Timestamp, Trigger,
};

use crate::context::{Briefing, Budget, Meter, Pressure, Scale};
use crate::record::{Basis, Chore, Digest, Entry, Epoch, Note, Record, Topic, UserMessage, Verdict};
use crate::settings::{Api, Endpoint, Settings};
use crate::{settings, text};

/// Raise it when the fold changes. A snapshot of another version is ignored, and the log folded again.
const SNAPSHOT_VERSION: u32 = 1;

/// After a failed summary.
const COOLDOWN: Duration = Duration::from_secs(60);

const NOTICES_REMEMBERED: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    /// The last record folded.
    pub seq: Seq,
    pub active_at: Timestamp,
    pub name: String,
    pub title: String,
    pub workspace: PathBuf,
    pub kind: SessionKind,
    /// The session's own settings, each `KEY=VALUE`.
    pub overrides: Vec<String>,
    pub turn: Option<OpenTurn>,
    pub queued: Vec<QueuedMessage>,
    /// Why the last turn failed.
    pub failure: Option<String>,
    pub killed: bool,
    pub epoch: Option<Seq>,
    pub basis: Option<Basis>,
    pub undo: Option<Seq>,
    pub meter: Meter,
    pub pressure: Pressure,
    pub learned_window: Option<u64>,
    /// With the record that asked for it.
    pub chore: Option<(Seq, Chore)>,
    /// How many calls have had a result, and how many had at the last shallow round.
    pub calls: u64,
    pub compressed_at_call: Option<u64>,
    instructions: Vec<Instruction>,
    /// What the model has been told in this epoch.
    pub told: Vec<(Topic, Digest)>,
    recent_notices: Vec<Digest>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Instruction {
    pub id: Seq,
    pub text: String,
    /// What is left of it.
    pub lifetime: Lifetime,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OpenTurn {
    /// False while it holds nothing but a chore.
    pub has_message: bool,
    /// The model has not yet answered the last message or result.
    pub owes_reply: bool,
    pub unattended: bool,
    /// The message that has just arrived, which no request can have carried yet.
    pub unsent: Option<Seq>,
    /// Why it waits for a person to resume it.
    pub suspended: Option<String>,
    /// How many brokers in a row took it up and ended before it got anywhere.
    pub restarts: u32,
    /// Calls without a result, in order.
    pub calls: Vec<OpenCall>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OpenCall {
    pub seq: Seq,
    pub stage: Stage,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Stage {
    New,
    Asked(Approval),
    Answered(Verdict),
    Started,
}

impl State {
    pub fn snapshot(&self) -> serde_json::Result<String> {
        serde_json::to_string(&(SNAPSHOT_VERSION, self))
    }

    pub fn from_snapshot(snapshot: &str) -> Option<Self> {
        let (version, state): (u32, _) = serde_json::from_str(snapshot).ok()?;
        (version == SNAPSHOT_VERSION).then_some(state)
    }

    pub fn open_calls(&self) -> &[OpenCall] {
        self.turn.as_ref().map_or(&[], |turn| &turn.calls)
    }

    pub fn stage(&self, call: Seq) -> Option<&Stage> {
        self.open_calls().iter().find(|open| open.seq == call).map(|open| &open.stage)
    }

    pub fn pending_approvals(&self) -> impl Iterator<Item = &Approval> {
        self.open_calls().iter().filter_map(|call| match &call.stage {
            Stage::Asked(approval) => Some(approval),
            _ => None,
        })
    }

    /// The guides that the model has, deeper ones included.
    pub fn guide_paths(&self) -> Vec<PathBuf> {
        let path = |(topic, _): &(Topic, Digest)| match topic {
            Topic::Guide(path) => Some(path.clone()),
            _ => None,
        };
        self.told.iter().filter_map(path).collect()
    }

    pub fn unsent(&self) -> Option<Seq> {
        self.turn.as_ref()?.unsent
    }

    pub fn has_more_to_do(&self) -> bool {
        !self.queued.is_empty() || self.chore.is_some()
    }

    pub fn instructions_at(&self, now: Timestamp) -> impl Iterator<Item = &Instruction> {
        self.instructions
            .iter()
            .filter(move |instruction| !matches!(instruction.lifetime, Lifetime::Until { at } if at <= now))
    }

    /// Whether the epoch can go on, given what the model should know now.
    pub fn continues(&self, briefing: &Briefing) -> bool {
        self.basis.as_ref().is_some_and(|basis| briefing.continues(basis, &self.told))
    }

    /// What was learned about a model does not hold for another.
    fn knows(&self, model: &str) -> bool {
        self.basis.as_ref().is_some_and(|basis| basis.model == model)
    }

    pub fn scale_for(&self, basis: &Basis) -> Scale {
        if self.knows(&basis.model) { self.meter.scale } else { Scale::default() }
    }

    pub fn budget(&self, settings: &Settings, endpoint: &Endpoint) -> Budget {
        Budget::new(settings, endpoint.api, self.learned_window.filter(|_| self.knows(&endpoint.model)))
    }

    /// The most tokens that a prompt may have.
    pub fn budget_in(&self, settings: &Settings) -> u64 {
        Budget::new(settings, Api::Chat, self.learned_window).budget
    }

    pub fn has_noticed(&self, text: &str) -> bool {
        self.recent_notices.contains(&Digest::of(text))
    }

    /// The overrides once `settings` are added. A later value replaces an earlier one.
    pub fn overrides_with(&self, settings: &[String]) -> Vec<String> {
        let replaced =
            |old: &String| settings.iter().any(|new| settings::key_of(new) == settings::key_of(old));
        self.overrides.iter().filter(|old| !replaced(old)).chain(settings).cloned().collect()
    }

    pub fn fold(&mut self, Entry { seq, at, record }: &Entry) {
        (self.seq, self.active_at) = (*seq, *at);
        self.meter.fold(record);
        match record {
            Record::Created { name, workspace, kind, settings } => {
                (self.name, self.workspace, self.kind) = (name.clone(), workspace.into(), *kind);
                self.overrides.clone_from(settings);
            }
            Record::Renamed { name, .. } => self.name.clone_from(name),
            Record::Configured { settings, .. } => {
                self.overrides = self.overrides_with(settings);
                self.learned_window.take_if(|_| {
                    settings.iter().any(|setting| settings::key_of(setting) == "context.window")
                });
            }
            Record::Queued(UserMessage { text, author, .. }) => {
                self.queued.push(QueuedMessage {
                    seq: *seq,
                    author: author.clone(),
                    preview: text::preview(text, 200),
                });
            }
            Record::User(message) => self.take_message(*seq, message),
            Record::Assistant(reply) => self.in_turn(|turn| {
                (turn.owes_reply, turn.unsent) = (reply.partial, None);
                turn.restarts = if reply.partial { turn.restarts } else { 0 };
            }),
            Record::ToolCall(_) => {
                self.in_turn(|turn| turn.calls.push(OpenCall { seq: *seq, stage: Stage::New }))
            }
            Record::ApprovalAsked(approval) => self.advance(approval.id, Stage::Asked(approval.clone())),
            Record::ApprovalAnswered { call, verdict } => {
                self.advance(*call, Stage::Answered(verdict.clone()))
            }
            Record::ToolStarted { call } => self.advance(*call, Stage::Started),
            Record::ToolResult(result) => {
                self.calls += 1;
                self.in_turn(|turn| {
                    turn.calls.retain(|call| call.seq != result.call);
                    (turn.owes_reply, turn.restarts) = (true, 0);
                });
            }
            Record::TurnEnded { outcome, error, .. } => {
                self.end_turn(*outcome);
                self.failure = (*outcome == Outcome::Failed).then(|| error.clone().unwrap_or_default());
            }
            Record::Epoch(epoch) => self.begin_epoch(*seq, epoch),
            Record::ChoreAsked { chore, .. } => {
                self.chore = Some((*seq, chore.clone()));
                self.turn.get_or_insert(OpenTurn { unattended: true, ..OpenTurn::default() });
            }
            Record::NotCompacted { failed: true, .. } => {
                (self.chore, self.pressure.cooling_until) = (None, at.plus(COOLDOWN))
            }
            Record::NotCompacted { failed: false, .. } => {
                // An undo that found nothing to bring back says nothing about how small the context can get.
                if self.chore.take().is_none_or(|(_, chore)| chore != Chore::Undo) {
                    (self.pressure.floor, self.pressure.turns) = (self.meter.used(), 0);
                }
            }
            Record::WindowLearned { tokens } => self.learned_window = Some(*tokens),
            Record::Instruction { text, lifetime, .. } => {
                let new = Instruction { id: *seq, text: text.clone(), lifetime: *lifetime };
                self.instructions = self.instructions_at(*at).cloned().chain([new]).collect();
            }
            Record::Unpinned { id, .. } => self.instructions.retain(|instruction| instruction.id != *id),
            Record::Note(Note { topic, text, .. }) => {
                self.told.retain(|(told, _)| told != topic);
                self.told.extend(text.as_ref().map(|text| (topic.clone(), Digest::of(text))));
            }
            Record::Notice { text } => {
                self.recent_notices.insert(0, Digest::of(text));
                self.recent_notices.truncate(NOTICES_REMEMBERED);
            }
            Record::Suspended { reason } => self.in_turn(|turn| turn.suspended = Some(reason.clone())),
            Record::Resumed { by } => self.in_turn(|turn| {
                (turn.suspended, turn.unsent) = (None, None);
                turn.restarts = if by.is_some() { 0 } else { turn.restarts + 1 };
            }),
            Record::Killed { .. } => self.killed = true,
            Record::Reopened => (self.killed, self.failure) = (false, None),
        }
    }

    fn take_message(&mut self, seq: Seq, message: &UserMessage) {
        if self.title.is_empty() {
            self.title = text::preview(&message.text, 60);
        }
        self.queued.retain(|queued| Some(queued.seq) != message.queued);
        (self.killed, self.failure) = (false, None);
        let turn = self.turn.get_or_insert(OpenTurn { unattended: true, ..OpenTurn::default() });
        (turn.owes_reply, turn.has_message) = (true, true);
        turn.unsent.get_or_insert(seq);
        turn.unattended &= message.unattended;
    }

    fn end_turn(&mut self, outcome: Outcome) {
        self.chore = None;
        if !self.turn.take().is_some_and(|turn| turn.has_message) {
            return;
        }
        self.pressure.turns += 1;
        // Only an answer that an instruction was there for uses up one of its turns.
        let has_applied =
            |id| outcome == Outcome::Done && self.told.iter().any(|(topic, _)| *topic == Topic::Passing(id));
        self.instructions.retain_mut(|instruction| match &mut instruction.lifetime {
            Lifetime::Turns { turns } if has_applied(instruction.id) => {
                *turns = turns.saturating_sub(1);
                *turns > 0
            }
            _ => true,
        });
    }

    fn begin_epoch(&mut self, seq: Seq, epoch: &Epoch) {
        if !self.knows(&epoch.basis.model) {
            (self.meter.scale, self.learned_window, self.pressure.floor) = (Scale::default(), None, 0);
        }
        (self.epoch, self.basis, self.undo) = (Some(seq), Some(epoch.basis.clone()), epoch.undo);
        self.told.clone_from(&epoch.sections);
        let Some(compaction) = &epoch.compaction else { return };
        self.chore.take_if(|_| compaction.trigger == Trigger::Asked);
        self.compressed_at_call = match compaction.kind {
            CompactionKind::Shallow => return self.compressed_at_call = Some(self.calls),
            CompactionKind::Deep => self.compressed_at_call.map(|_| self.calls),
            CompactionKind::Clear | CompactionKind::Undo => None,
        };
        let is_restored = compaction.kind == CompactionKind::Undo;
        self.pressure = Pressure { turns: 0, floor: compaction.after, is_restored, ..self.pressure };
    }

    fn in_turn(&mut self, change: impl FnOnce(&mut OpenTurn)) {
        self.turn.as_mut().map(change);
    }

    fn advance(&mut self, call: Seq, stage: Stage) {
        if let Some(open) =
            self.turn.iter_mut().flat_map(|turn| &mut turn.calls).find(|open| open.seq == call)
        {
            open.stage = stage;
        }
    }
}
