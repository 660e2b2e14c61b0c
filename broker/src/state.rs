//! A session's state: the fold of its log. It stays small however long the log grows, and the
//! same code folds for a live session and for one that is loaded.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use snaga_shared::{Approval, Outcome, QueuedMessage, Seq, SessionKind, Timestamp};

use crate::record::{Digest, Entry, Note, Record, Topic, UserMessage, Verdict};
use crate::{settings, text};

/// Raise it when the fold changes. A snapshot of another version is ignored, and the log folded again.
const SNAPSHOT_VERSION: u32 = 1;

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
    pub model: Option<String>,
    /// What the model has been told in this epoch.
    pub told: Vec<(Topic, Digest)>,
    recent_notices: Vec<Digest>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OpenTurn {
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
            Topic::Surroundings => None,
        };
        self.told.iter().filter_map(path).collect()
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
        match record {
            Record::Created { name, workspace, kind, settings } => {
                (self.name, self.workspace, self.kind) = (name.clone(), workspace.into(), *kind);
                self.overrides.clone_from(settings);
            }
            Record::Renamed { name, .. } => self.name.clone_from(name),
            Record::Configured { settings, .. } => self.overrides = self.overrides_with(settings),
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
            Record::ToolResult(result) => self.in_turn(|turn| {
                turn.calls.retain(|call| call.seq != result.call);
                (turn.owes_reply, turn.restarts) = (true, 0);
            }),
            Record::TurnEnded { outcome, error, .. } => {
                self.turn = None;
                self.failure = (*outcome == Outcome::Failed).then(|| error.clone().unwrap_or_default());
            }
            Record::Epoch(epoch) => {
                (self.epoch, self.model) = (Some(*seq), Some(epoch.basis.model.clone()));
                self.told.clone_from(&epoch.sections);
            }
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
        turn.owes_reply = true;
        turn.unsent.get_or_insert(seq);
        turn.unattended &= message.unattended;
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
