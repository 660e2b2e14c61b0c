//! A session's state: the fold of its log. It stays small however long the log grows, and the
//! same code folds for a live session and for one that is loaded.

mod fold;
mod work;

use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use snaga_shared::{
    Approval, Attached, Lifetime, QueuedMessage, Role, Seq, SessionKind, Terminal, Timestamp, Todo,
    ToolStatus,
};

pub use self::work::{Agent, Work, WorkflowRun};
use crate::context::{Briefing, Budget, Meter, Pressure, Scale};
use crate::record::{Basis, Chore, Digest, Origin, Pause, Span, Topic, Verdict};
use crate::settings;
use crate::settings::Settings;

/// Raise it when the fold changes. A snapshot of another version is ignored, and the log folded again.
const SNAPSHOT_VERSION: u32 = 1;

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
    /// What goes with the next message, by the record that holds it.
    pub staged: Vec<(Seq, Attached)>,
    /// Why the last turn failed.
    pub failure: Option<String>,
    pub killed: bool,
    /// How long turns have run, waits for a person aside.
    pub worked: Duration,
    pub guests: Vec<Guest>,
    pub suggestions: Vec<QueuedMessage>,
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
    /// The latest message from a person, and the latest that the memory pass has read.
    pub last_said: Seq,
    pub learned_through: Seq,
    pub todos: Vec<Todo>,
    pub terminals: Vec<Terminal>,
    pub work: Work,
    /// The calls that a person has allowed for always, each by [`rule_for`].
    pub rules: Vec<Digest>,
    /// The workspace before the changes that are under way, and the ignored files that it holds.
    pub snapshot: Option<(Digest, Vec<String>)>,
    /// What `/undo` has taken out of the conversation.
    gaps: Vec<Range<Seq>>,
    /// For the last few of `gaps`, which no message has followed yet.
    pub redos: Vec<Redo>,
}

/// What it takes to reverse an undo.
#[derive(Clone, Serialize, Deserialize)]
pub struct Redo {
    pub epoch: Option<Seq>,
    pub span: Option<Span>,
    pub todos: Vec<Todo>,
}

/// It matches a call exactly, so nothing can be chained to a command that is allowed.
pub fn rule_for(Approval { tool, subject, why, .. }: &Approval) -> Digest {
    Digest::of(serde_json::json!([tool, subject, why]).to_string())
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
    pub began: Option<Timestamp>,
    /// False while it holds nothing but a chore.
    pub has_message: bool,
    /// The model has not yet answered the last message or result.
    pub owes_reply: bool,
    pub unattended: bool,
    /// The message that has just arrived, which no request can have carried yet.
    pub unsent: Option<Seq>,
    /// Why it waits for a person to resume it.
    pub pause: Option<Pause>,
    /// How many brokers in a row took it up and ended before it got anywhere.
    pub restarts: u32,
    /// Calls without a result, in order.
    pub calls: Vec<OpenCall>,
    /// The calls that have failed since anything last changed.
    pub failures: Vec<Digest>,
    /// The results of the checks since the last message, each by its call.
    pub checks: Vec<(Seq, ToolStatus)>,
    /// The model has made a call since the last message.
    pub has_acted: bool,
}

impl OpenTurn {
    pub fn times_failed(&self, signature: &Digest) -> usize {
        self.failures.iter().filter(|failed| *failed == signature).count()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Guest {
    pub uid: u32,
    pub user: String,
    pub role: Role,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OpenCall {
    pub seq: Seq,
    /// Of its name and arguments.
    pub signature: Digest,
    pub stage: Stage,
    pub origin: Origin,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Stage {
    New,
    Asked(Approval, Timestamp),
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
            Stage::Asked(approval, _) => Some(approval),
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

    pub fn role_of(&self, uid: u32) -> Option<Role> {
        self.guests.iter().find(|guest| guest.uid == uid).map(|guest| guest.role)
    }

    pub fn unsent(&self) -> Option<Seq> {
        self.turn.as_ref()?.unsent
    }

    pub fn has_more_to_do(&self) -> bool {
        !self.queued.is_empty() || self.chore.is_some() || !self.open_calls().is_empty()
    }

    pub fn is_undone(&self, seq: Seq) -> bool {
        self.gaps.iter().any(|gap| gap.contains(&seq))
    }

    /// No person is expected to look in.
    pub fn is_scripted(&self) -> bool {
        self.kind != SessionKind::Interactive
    }

    /// A broker that starts must take it up.
    pub fn is_live(&self) -> bool {
        self.turn.is_some() || !self.terminals.is_empty()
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

    pub fn budget(&self, settings: &Settings) -> Budget {
        let is_same_model = settings.main.as_ref().is_ok_and(|endpoint| self.knows(&endpoint.model));
        Budget::new(settings, self.learned_window.filter(|_| is_same_model))
    }

    /// The most tokens that a prompt may have.
    pub fn budget_in(&self, settings: &Settings) -> u64 {
        self.budget(settings).budget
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
}
