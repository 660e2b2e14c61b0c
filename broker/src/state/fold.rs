//! What each record does to the state.

use std::time::Duration;

use snaga_shared::{ApprovalScope, Outcome, Seq, SessionKind, Terminal, Timestamp, Trigger, Unlanded};

use super::approvals::AlwaysAllowed;
use super::guests::Guests;
use super::hosts::SessionHosts;
use super::instructions::Instruction;
use super::jobs::Jobs;
use super::landing::{Landing, WorktreeState};
use super::turn::{CallStage, OpenCall, OpenTurn};
use super::work::{Assignment, OwnWorktree};
use super::{AskedChore, State, title};
use crate::context::Scale;
use crate::record::{
    Chore, Digest, Entry, Epoch, HookRecord, LandingRecord, Record, Setback, Topic, UserMessage, Verdict,
};
use crate::settings;

const NOTICES_REMEMBERED: usize = 16;

impl State {
    pub fn fold(&mut self, Entry { seq, at, record }: &Entry) {
        if self.was_at_work_until(record) {
            self.worked = self.worked.saturating_add(at.since(self.active_at));
        }
        self.seq = *seq;
        self.active_at = *at;
        self.is_used |=
            !matches!(record, Record::Created { .. } | Record::Acknowledged | Record::Notice { .. });
        self.meter.fold(record);
        self.hooks.fold(*seq, record, self.is_scripted());
        self.route(*seq, *at, record);
    }

    /// Hands a record to the parts of the state that it concerns. The match has no wildcard, so that a new
    /// kind of record cannot be added without a decision.
    fn route(&mut self, seq: Seq, at: Timestamp, record: &Record) {
        match record {
            // What the session is, and who has a say in it.
            Record::Created { name, workspace, kind, settings, root_above } => {
                self.root_above.clone_from(root_above);
                self.name.clone_from(name);
                self.workspace = workspace.into();
                self.kind = *kind;
                self.overrides.clone_from(settings);
            }
            Record::Imported { name, workspace } => {
                self.start_anew(name, workspace);
                self.leave_worktree();
                self.root_above = None;
                self.overrides.clear();
                self.epochs.told.clear();
                self.epochs.basis = None;
            }
            Record::Forked { name, workspace, settings, .. } => {
                if self.workspace != *workspace {
                    self.root_above = None;
                    self.leave_folder();
                }
                self.start_anew(name, workspace);
                self.overrides.clone_from(settings);
            }
            Record::Moved { workspace, root_above, .. } => {
                self.workspace = workspace.into();
                self.root_above.clone_from(root_above);
                self.overrides.retain(|setting| !settings::is_about_the_folder(setting));
                self.leave_folder();
            }
            Record::Renamed { name, .. } => self.name.clone_from(name),
            Record::Configured { settings, .. } => self.configure(settings),
            Record::Shared { uid, user, role, .. } => self.guests.set_role(*uid, user, *role),
            Record::Link(record) => self.guests.fold(seq, record),
            Record::Killed { .. } => {
                self.killed = true;
                self.timers.clear();
                self.hosts.questions.clear();
            }
            Record::Reopened => self.reopen(),

            // What people send.
            Record::User(message) => self.add_message(seq, at, message),
            Record::Queued(message) => self.inbox.queue(seq, message),
            Record::Withdrawn { queued, .. } => self.inbox.withdraw(*queued),
            Record::Timer(record) => self.timers.fold(seq, at, record),
            Record::Staged { attachments, .. } => self.inbox.stage(seq, attachments),
            Record::Suggested(message) => self.inbox.suggest(seq, message),
            Record::Decided { suggestion, .. } => self.inbox.decide(*suggestion),
            Record::Instruction { text, lifetime, .. } => {
                self.instructions.add(Instruction { id: seq, text: text.clone(), lifetime: *lifetime }, at);
            }
            Record::Unpinned { id, .. } => self.instructions.remove(*id),
            Record::ChoreAsked { chore, .. } => {
                self.chore = Some(AskedChore { seq, chore: chore.clone() });
                self.open_turn(at);
            }

            // The turn and its calls.
            Record::Assistant(reply) => {
                self.epochs.count_reply(at);
                self.edit_turn(|turn| turn.add_reply(reply, at));
            }
            Record::ToolCall(call) => self.open_turn(at).add_call(seq, call),
            Record::ApprovalAsked(approval) => {
                let asked = CallStage::Asked { approval: approval.clone(), at };
                self.edit_turn(|turn| turn.advance_call(approval.id, asked));
            }
            Record::ApprovalAnswered { call, verdict } => {
                self.answer(*call, verdict);
                self.hosts.answer(seq, *call, verdict);
            }
            Record::Hook(record) => self.follow_hooks(seq, record),
            Record::Host(record) => self.hosts.fold(seq, at, record),
            Record::RulesDropped { only: Some(rule), .. } => self.always_allowed.remove(rule),
            Record::RulesDropped { only: None, .. } => {
                self.always_allowed = AlwaysAllowed::default();
                self.hosts.allowed.clear();
            }
            Record::ToolStarted { call } => {
                self.edit_turn(|turn| turn.advance_call(*call, CallStage::Started))
            }
            Record::ToolResult(result) => {
                self.epochs.calls += 1;
                self.undo.note_result();
                self.hosts.end_call(result.call);
                self.edit_landing(|landing| landing.note_result(result));
                self.edit_turn(|turn| turn.add_result(result, at));
            }
            Record::Suspended(pause) => self.edit_turn(|turn| turn.pause = Some(pause.clone())),
            Record::Resumed { by, only_waits } => {
                self.edit_turn(|turn| turn.resume(by.is_none() && !only_waits))
            }
            Record::TurnEnded { outcome, error, .. } => self.end_turn(*outcome, error.as_deref()),
            Record::Todos { todos } => {
                self.todos.clone_from(todos);
                self.edit_turn(OpenTurn::note_todos);
            }
            Record::Setback(setback) => self.add_setback(setback, at),
            Record::TerminalOpened(terminal) => {
                self.last_terminal_number = terminal.known_as();
                self.terminals.push(Terminal { number: terminal.known_as(), ..terminal.clone() });
            }
            Record::TerminalEnded { id, .. } => self.terminals.retain(|terminal| terminal.id != *id),
            Record::Job(record) => self.jobs.fold(record),

            // The context.
            Record::Epoch(epoch) => self.begin_epoch(seq, epoch),
            Record::Note(note) => self.epochs.tell(note),
            Record::NotCompacted { failed, automatic, .. } => {
                let asked = self.chore.take_if(|_| !automatic).map(|asked| asked.chore);
                if *failed {
                    self.epochs.cool_down(at);
                } else if asked != Some(Chore::UndoCompaction) {
                    // An undo that found nothing to bring back says nothing of how small the context can get.
                    self.epochs.reach_floor(self.meter.used());
                }
            }
            Record::WindowLearned { tokens } => self.epochs.learned_window = Some(*tokens),
            Record::Concluded { .. } => self.chore = None,
            Record::Learned { through, .. } => self.learned_through = through.unwrap_or(self.learned_through),

            // Undo.
            Record::Snapshot { before, also } => self.undo.begin_span(before, also),
            Record::Checkpoint { .. } => self.undo.end_span(),
            Record::Rewound { gap, span } => {
                self.undo.undo(gap, span.as_ref(), self.epochs.present, &self.todos)
            }
            Record::Undo(record) => self.undo.fold(record),
            Record::Redone => self.undo.redo(),

            // Work that outlasts a reply.
            Record::Goal { goal, .. } => self.work.goal.clone_from(goal),
            Record::WorkflowBegun(workflow) => self.work.begin_workflow(workflow),
            Record::StageBegun { index, .. } => self.work.begin_stage(*index),
            Record::WorkflowEnded { news, failed } => {
                self.work.run = None;
                self.edit_turn(|turn| {
                    turn.failure = failed.then(|| news.clone());
                    turn.has_failed_workflow = *failed;
                });
            }
            Record::Landing(record) => self.follow_landing(seq, at, record),
            Record::Typed { multi, for_roles } => self.work.set_type(*multi, *for_roles),
            Record::Led { lead, role, terms } => {
                self.work.assignment =
                    Some(Assignment { lead: *lead, role: role.clone(), terms: terms.clone() });
            }
            Record::Delegated { agent, name } => self.work.delegate(*agent, name),
            Record::Reported { agent, through } => self.work.take_report(*agent, *through),

            Record::Notice { text } => {
                self.plan.note_notice(seq, text);
                self.recent_notices.insert(0, Digest::of(text));
                self.recent_notices.truncate(NOTICES_REMEMBERED);
            }
            Record::ClockJumped { milliseconds } => {
                self.worked = self.worked.saturating_sub(Duration::from_millis(*milliseconds));
            }
            Record::Acknowledged
            | Record::FilesChanged { .. }
            | Record::Visit { .. }
            | Record::Unknown(_) => {}
        }
    }

    fn follow_landing(&mut self, seq: Seq, at: Timestamp, record: &LandingRecord) {
        match record {
            LandingRecord::Entered { branch, base } => {
                self.work.worktree = Some(OwnWorktree { branch: branch.clone(), base: base.clone() });
                self.worktree.unlanded = Some(Unlanded { base: base.clone(), ..Unlanded::default() });
            }
            LandingRecord::SetupBegun { unattended } => {
                self.worktree.setup = Some(seq.next());
                // The owner's own command needs no approval, and a message that follows says who is there.
                let may_ask = !unattended && self.work.lead().is_some();
                self.open_turn(at).unattended &= !may_ask;
            }
            LandingRecord::SetupEnded { failure } => {
                self.worktree.setup = None;
                self.edit_turn(|turn| turn.failure.clone_from(failure));
            }
            LandingRecord::Measured { unlanded } => self.worktree.unlanded = Some(unlanded.clone()),
            LandingRecord::Asked { order, .. } => {
                self.reopen();
                self.landing = Some(Landing::new(seq, order.clone()));
                self.open_turn(at).unattended &= order.unattended;
            }
            LandingRecord::Prepared(candidate) => {
                self.begin_landing();
                self.edit_landing(|landing| landing.prepare(seq, candidate))
            }
            LandingRecord::SentBack { .. } => {
                self.begin_landing();
                self.edit_landing(|landing| landing.repairs = landing.repairs.saturating_add(1));
            }
            LandingRecord::Leaving(departure) => {
                self.has_landed = true;
                self.edit_landing(|landing| landing.departure = Some(departure.clone()));
            }
            LandingRecord::Ended { landed, news } => {
                self.landing = None;
                self.edit_turn(|turn| turn.failure = (!landed).then(|| news.clone()));
            }
        }
    }

    fn follow_hooks(&mut self, seq: Seq, record: &HookRecord) {
        match record {
            HookRecord::Screened { call, .. } => self.edit_turn(|turn| turn.note_screening(*call, seq)),
            HookRecord::Withheld { message, failure } => {
                // The first title becomes a commit's message, where the model could read it.
                if self.first_titled_by == Some(*message) {
                    self.title.clear();
                    self.first_title.clear();
                }
                if let Some(failure) = failure {
                    self.edit_turn(|turn| turn.drop_message(failure));
                }
            }
            HookRecord::StopJudged { has_objection: true } => self.edit_turn(|turn| turn.owes_reply = true),
            // What hooks have changed is not for the result of the next call to report.
            HookRecord::Told { .. } => self.undo.unreported.clear(),
            _ => {}
        }
    }

    fn add_setback(&mut self, setback: &Setback, at: Timestamp) {
        match setback {
            Setback::FellBack(absence) => self.absence = Some(absence.clone()),
            Setback::Returned => self.absence = None,
            Setback::AskedAgain { .. } | Setback::Reminded { .. } | Setback::GaveUp { .. } => {
                self.edit_turn(|turn| turn.owes_reply = true);
            }
            Setback::Slept => {}
        }
        self.edit_turn(|turn| turn.setbacks.add(setback, at));
    }

    /// The agent's own work is finished by now, whatever becomes of the landing and its repairs.
    fn begin_landing(&mut self) {
        self.worktree.is_half_done = false;
        self.edit_turn(|turn| turn.has_begun_landing = true);
    }

    fn edit_landing(&mut self, edit: impl FnOnce(&mut Landing)) {
        if let Some(landing) = &mut self.landing {
            edit(landing);
        }
    }

    /// Says whether the time from the last record to `next` counts as work.
    pub fn was_at_work_until(&self, next: &Record) -> bool {
        // The time up to a resumption was spent down, or paused.
        let is_running = self.turn.as_ref().is_some_and(|turn| turn.pause.is_none());
        is_running && !self.is_held_up() && !matches!(next, Record::Resumed { .. })
    }

    /// A copy has none of the original's guests, approvals, waiting messages, timers or processes.
    fn start_anew(&mut self, name: &str, workspace: &str) {
        self.name = name.into();
        self.workspace = workspace.into();
        self.kind = SessionKind::Interactive;
        self.learned_through = self.seq;
        self.worked = Duration::ZERO;
        self.guests = Guests::default();
        self.always_allowed = AlwaysAllowed::default();
        self.hosts = SessionHosts::default();
        self.inbox.drop_messages();
        self.work.start_anew();
        self.terminals.clear();
        self.last_terminal_number = 0;
        self.jobs = Jobs::default();
        self.timers.clear();
        self.undo.start_anew();
        self.reopen();
    }

    fn leave_folder(&mut self) {
        self.always_allowed = AlwaysAllowed::default();
        self.hosts.allowed.clear();
        self.undo.leave_folder();
        self.epochs.leave_folder();
        self.leave_worktree();
    }

    fn leave_worktree(&mut self) {
        self.work.worktree = None;
        self.worktree = WorktreeState::default();
    }

    fn reopen(&mut self) {
        self.killed = false;
        self.failure = None;
    }

    fn configure(&mut self, settings: &[String]) {
        self.overrides = self.overrides_with(settings);
        // What a person sets outweighs the model and the effort of a skill.
        let is_set =
            |key: &str| !key.starts_with("rules.") && settings.iter().any(|it| settings::key_of(it) == key);
        self.edit_turn(|turn| turn.skill_settings.retain(|setting| !is_set(settings::key_of(setting))));
        if settings.iter().any(|setting| settings::key_of(setting) == "context.window") {
            self.epochs.learned_window = None;
        }
        if settings.iter().any(|setting| settings::key_of(setting) == "model") {
            self.absence = None;
        }
    }

    fn open_turn(&mut self, at: Timestamp) -> &mut OpenTurn {
        self.turn.get_or_insert_with(|| OpenTurn::beginning(at))
    }

    /// An imported log can hold a turn's records outside any turn, and those are passed over.
    fn edit_turn(&mut self, edit: impl FnOnce(&mut OpenTurn)) {
        if let Some(turn) = &mut self.turn {
            edit(turn);
        }
    }

    fn add_message(&mut self, seq: Seq, at: Timestamp, message: &UserMessage) {
        self.reopen();
        self.inbox.deliver(message);
        if let Some(queued) = message.queued {
            self.timers.leave_queue(queued, at);
        }
        self.undo.note_message();
        self.edit_landing(Landing::note_message);
        self.open_turn(at).add_message(seq, message);
        if !message.automatic {
            self.last_said = seq;
            self.plan.note_message(seq, |seq| self.undo.covers(seq));
            self.work.hear_from_person();
            self.hosts.hear_from_person();
            if self.title.is_empty() {
                self.title = title::of_first(&message.text);
                self.first_title.clone_from(&self.title);
                self.first_titled_by = Some(seq);
            } else if message.retitles {
                self.title = title::of_later(&message.text);
            }
        }
    }

    fn answer(&mut self, call: Seq, verdict: &Verdict) {
        let Some(approval) = self.open_call(call).and_then(OpenCall::pending_approval).cloned() else {
            return;
        };
        if verdict.allow && verdict.scope == ApprovalScope::Session {
            self.always_allowed.add(&approval);
        }
        let answered = CallStage::Answered { approval, verdict: verdict.clone() };
        self.edit_turn(|turn| turn.advance_call(call, answered));
    }

    fn end_turn(&mut self, outcome: Outcome, error: Option<&str>) {
        self.failure = (outcome == Outcome::Failed).then(|| error.unwrap_or_default().to_owned());
        // The fallback has not helped, so the next turn tries the main model first.
        if let Some(absence) = self.absence.as_mut().filter(|_| outcome == Outcome::Failed) {
            absence.until = self.active_at;
        }
        self.chore = None;
        self.landing = None;
        self.worktree.setup = None;
        if let Some(turn) = self.turn.as_ref().filter(|turn| turn.has_message && !turn.has_begun_landing) {
            let is_finished = turn.has_answered() && !turn.has_failed_workflow && !self.work.is_under_way();
            self.worktree.is_half_done = outcome != Outcome::Done && !is_finished;
        }
        self.timers.end_turn(self.active_at);
        if self.turn.take().is_some_and(|turn| turn.has_message) {
            self.epochs.pressure.turns += 1;
            if outcome == Outcome::Done {
                self.turns_done += 1;
                self.instructions.count_answer(|id| self.epochs.has_told(&Topic::Passing(id)));
            }
        }
    }

    fn begin_epoch(&mut self, seq: Seq, epoch: &Epoch) {
        if !self.epochs.is_for(&epoch.basis.model) {
            self.meter.scale = Scale::default();
        }
        self.epochs.begin(seq, epoch);
        if epoch.compaction.as_ref().is_some_and(|compaction| compaction.trigger == Trigger::Asked) {
            self.chore = None;
        }
    }
}
