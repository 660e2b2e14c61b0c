//! What each record does to the state.

use std::time::Duration;

use snaga_shared::{CompactionKind, Lifetime, Outcome, QueuedMessage, Seq, Timestamp, ToolStatus, Trigger};

use super::{Guest, Instruction, OpenCall, OpenTurn, Redo, Stage, State, rule_for};
use crate::context::{Pressure, Scale};
use crate::record::{
    Chore, Digest, Entry, Epoch, Note, Origin, Record, ToolResult, Topic, UserMessage, Verdict,
};
use crate::{settings, text};

/// After a failed summary.
const COOLDOWN: Duration = Duration::from_secs(60);

const NOTICES_REMEMBERED: usize = 16;
const FAILURES_REMEMBERED: usize = 32;

impl State {
    pub fn fold(&mut self, Entry { seq, at, record }: &Entry) {
        // The time up to a resumption was spent down, or paused.
        if self.is_at_work() && !matches!(record, Record::Resumed { .. }) {
            self.worked = self.worked.saturating_add(at.since(self.active_at));
        }
        self.seq = *seq;
        self.active_at = *at;
        self.meter.fold(record);
        self.fold_session(*seq, record);
        self.work.fold(record);
        self.fold_belongings(record);
        self.fold_context(*seq, *at, record);
        self.fold_turn(*seq, *at, record);
    }

    fn is_at_work(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.pause.is_none())
            && self.pending_approvals().next().is_none()
    }

    /// What it is called, and who has a say in it.
    fn fold_session(&mut self, seq: Seq, record: &Record) {
        let waiting = |UserMessage { text, author, .. }: &UserMessage| QueuedMessage {
            seq,
            author: author.clone(),
            preview: text::preview(text, 200),
        };
        match record {
            Record::Created { name, workspace, kind, settings } => {
                self.name = name.clone();
                self.workspace = workspace.into();
                self.kind = *kind;
                self.overrides.clone_from(settings);
            }
            Record::Imported { name, workspace } => {
                self.start_anew(name, workspace);
                (self.overrides, self.told, self.basis) = Default::default();
            }
            Record::Forked { name, workspace, settings, .. } => {
                let is_elsewhere = self.workspace != *workspace;
                self.start_anew(name, workspace);
                self.overrides.clone_from(settings);
                if is_elsewhere {
                    self.leave_folder();
                }
            }
            Record::Moved { workspace, .. } => {
                self.workspace = workspace.into();
                self.overrides.retain(|setting| !settings::is_about_the_folder(setting));
                self.leave_folder();
            }
            Record::Withdrawn { queued, .. } => self.queued.retain(|waiting| waiting.seq != *queued),
            Record::Renamed { name, .. } => self.name.clone_from(name),
            Record::Configured { settings, .. } => self.overrides = self.overrides_with(settings),
            Record::Staged { attachments, .. } if attachments.is_empty() => self.staged.clear(),
            Record::Staged { attachments, .. } => {
                self.staged.extend(attachments.iter().map(|it| (seq, it.shown())))
            }
            Record::Queued(message) => {
                self.queued.push(waiting(message));
                self.staged.retain(|_| !message.takes_staged());
            }
            Record::User(message) => {
                self.staged.retain(|_| !message.takes_staged());
                if self.title.is_empty() && !message.automatic {
                    self.title = text::preview(&message.text, 60);
                }
                self.queued.retain(|queued| Some(queued.seq) != message.queued);
                self.killed = false;
                self.failure = None;
            }
            Record::Shared { uid, user, role, .. } => {
                self.guests.retain(|guest| guest.uid != *uid);
                self.guests.extend(role.map(|role| Guest { uid: *uid, user: user.clone(), role }));
            }
            Record::Suggested(message) => self.suggestions.push(waiting(message)),
            Record::Decided { suggestion, .. } => {
                self.suggestions.retain(|waiting| waiting.seq != *suggestion)
            }
            Record::TurnEnded { outcome, error, .. } => {
                self.failure = (*outcome == Outcome::Failed).then(|| error.clone().unwrap_or_default());
            }
            Record::Notice { text } => {
                self.recent_notices.insert(0, Digest::of(text));
                self.recent_notices.truncate(NOTICES_REMEMBERED);
            }
            Record::Killed { .. } => self.killed = true,
            Record::Reopened => (self.killed, self.failure) = (false, None),
            _ => {}
        }
    }

    /// A copy has none of the original's guests, grants, waiting messages or processes.
    fn start_anew(&mut self, name: &str, workspace: &str) {
        self.name = name.into();
        self.workspace = workspace.into();
        self.learned_through = self.seq;
        (self.kind, self.guests, self.queued, self.suggestions, self.rules) = Default::default();
        self.work.start_anew();
        (self.terminals, self.snapshot, self.redos, self.killed, self.failure) = Default::default();
    }

    /// The next request begins an epoch, with the guides of the new folder alone.
    fn leave_folder(&mut self) {
        (self.rules, self.redos, self.basis) = Default::default();
        self.told.retain(|(topic, _)| !matches!(topic, Topic::Guide(_)));
    }

    /// What the agent has in hand, and what can be taken back.
    fn fold_belongings(&mut self, record: &Record) {
        match record {
            Record::Todos { todos } => self.todos.clone_from(todos),
            Record::TerminalOpened(terminal) => self.terminals.push(terminal.clone()),
            Record::TerminalEnded { id, .. } => self.terminals.retain(|terminal| terminal.id != *id),
            Record::ApprovalAnswered { call, verdict: Verdict { allow: true, always: true, .. } } => {
                if let Some(Stage::Asked(approval, _)) = self.stage(*call) {
                    self.rules.push(rule_for(approval));
                }
            }
            Record::RulesDropped { .. } => self.rules.clear(),
            Record::Snapshot { before, also } => self.snapshot = Some((before.clone(), also.clone())),
            Record::Checkpoint { .. } => self.snapshot = None,
            Record::Rewound { gap, span } => {
                self.gaps.push(gap.clone());
                self.redos.push(Redo { epoch: self.epoch, span: span.clone(), todos: self.todos.clone() });
            }
            Record::Redone => drop((self.gaps.pop(), self.redos.pop())),
            Record::User(message) => {
                self.redos.clear();
                self.last_said = if message.automatic { self.last_said } else { self.seq };
            }
            Record::Learned { through: Some(seq), .. } => self.learned_through = *seq,
            _ => {}
        }
    }

    /// What the model has been told, and how full its context is.
    fn fold_context(&mut self, seq: Seq, at: Timestamp, record: &Record) {
        match record {
            Record::Epoch(epoch) => self.begin_epoch(seq, epoch),
            Record::Note(Note { topic, text, .. }) => {
                self.told.retain(|(told, _)| told != topic);
                self.told.extend(text.as_ref().map(|text| (topic.clone(), Digest::of(text))));
            }
            Record::ChoreAsked { chore, .. } => self.chore = Some((seq, chore.clone())),
            Record::Concluded { .. } => self.chore = None,
            Record::NotCompacted { failed: true, .. } => {
                (self.chore, self.pressure.cooling_until) = (None, at.plus(COOLDOWN))
            }
            Record::NotCompacted { failed: false, .. } => {
                let chore = self.chore.take().map(|(_, chore)| chore);
                // An undo that found nothing to bring back says nothing about how small the context can get.
                if chore != Some(Chore::UndoCompaction) {
                    self.pressure.floor = self.meter.used();
                    self.pressure.turns = 0;
                }
            }
            Record::WindowLearned { tokens } => self.learned_window = Some(*tokens),
            Record::Configured { settings, .. }
                if settings.iter().any(|it| settings::key_of(it) == "context.window") =>
            {
                self.learned_window = None;
            }
            Record::Instruction { text, lifetime, .. } => {
                let new = Instruction { id: seq, text: text.clone(), lifetime: *lifetime };
                self.instructions = self.instructions_at(at).cloned().chain([new]).collect();
            }
            Record::Unpinned { id, .. } => self.instructions.retain(|instruction| instruction.id != *id),
            Record::ToolResult(_) => self.calls += 1,
            Record::TurnEnded { outcome, .. } => self.count_turn(*outcome),
            _ => {}
        }
    }

    fn fold_turn(&mut self, seq: Seq, at: Timestamp, record: &Record) {
        if matches!(record, Record::User(_) | Record::ChoreAsked { .. } | Record::ToolCall(_)) {
            self.turn.get_or_insert(OpenTurn { began: Some(at), unattended: true, ..OpenTurn::default() });
        }
        let Some(turn) = &mut self.turn else { return };
        match record {
            Record::User(message) => {
                turn.owes_reply = true;
                turn.has_message = true;
                turn.unsent.get_or_insert(seq);
                turn.unattended &= message.unattended;
                turn.failures.clear();
                (turn.checks, turn.has_acted) = Default::default();
            }
            Record::Assistant(reply) => {
                turn.owes_reply = reply.partial;
                turn.unsent = None;
                turn.restarts = if reply.partial { turn.restarts } else { 0 };
            }
            Record::ToolCall(call) => {
                let signature = Digest::of(format!("{} {}", call.name, call.arguments));
                turn.calls.push(OpenCall { seq, signature, stage: Stage::New, origin: call.origin });
            }
            Record::ApprovalAsked(approval) => turn.advance(approval.id, Stage::Asked(approval.clone(), at)),
            Record::ApprovalAnswered { call, verdict } => {
                turn.advance(*call, Stage::Answered(verdict.clone()))
            }
            Record::ToolStarted { call } => turn.advance(*call, Stage::Started),
            Record::ToolResult(result) => turn.settle(result),
            Record::Suspended(pause) => turn.pause = Some(pause.clone()),
            Record::Resumed { by } => {
                turn.pause = None;
                turn.unsent = None;
                turn.restarts = if by.is_some() { 0 } else { turn.restarts + 1 };
            }
            Record::TurnEnded { .. } => self.turn = None,
            _ => {}
        }
    }

    fn count_turn(&mut self, outcome: Outcome) {
        self.chore = None;
        if !self.turn.as_ref().is_some_and(|turn| turn.has_message) {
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
            self.meter.scale = Scale::default();
            self.learned_window = None;
            self.pressure.floor = 0;
        }
        self.epoch = Some(seq);
        self.basis = Some(epoch.basis.clone());
        self.undo = epoch.undo;
        self.told.clone_from(&epoch.sections);
        let Some(compaction) = &epoch.compaction else { return };
        self.chore.take_if(|_| compaction.trigger == Trigger::Asked);
        self.compressed_at_call = match compaction.kind {
            CompactionKind::Shallow => Some(self.calls),
            CompactionKind::Deep => self.compressed_at_call.map(|_| self.calls),
            CompactionKind::Clear | CompactionKind::Undo => None,
        };
        if compaction.kind != CompactionKind::Shallow {
            let is_restored = compaction.kind == CompactionKind::Undo;
            self.pressure = Pressure { turns: 0, floor: compaction.after, is_restored, ..self.pressure };
        }
    }
}

impl OpenTurn {
    fn advance(&mut self, call: Seq, stage: Stage) {
        if let Some(open) = self.calls.iter_mut().find(|open| open.seq == call) {
            open.stage = stage;
            self.restarts = 0;
        }
    }

    fn settle(&mut self, result: &ToolResult) {
        self.restarts = 0;
        let Some(call) = self.calls.extract_if(.., |call| call.seq == result.call).next() else { return };
        match call.origin {
            Origin::Model => (self.owes_reply, self.has_acted) = (true, true),
            Origin::User => return,
            Origin::Check => return self.checks.push((call.seq, result.status)),
        }
        match (result.status, call.stage) {
            (ToolStatus::Error | ToolStatus::Refused, _) => {
                self.failures.insert(0, call.signature);
                self.failures.truncate(FAILURES_REMEMBERED);
            }
            // Something has changed, so what failed before may work now.
            (ToolStatus::Ok, Stage::Started) => self.failures.clear(),
            _ => {}
        }
    }
}
