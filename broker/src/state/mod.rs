//! A session's state, which is the fold of its log, and the rules for what may be asked of it.
//!
//! All of it is pure. The state stays small however long the log grows, and the same code folds for a
//! live session and for one that is loaded.

mod admit;
mod approvals;
mod epochs;
mod fold;
mod guests;
mod hooks;
mod hosts;
mod inbox;
mod instructions;
mod intent;
mod jobs;
mod landing;
mod plan;
mod repeats;
mod setbacks;
mod timers;
mod title;
mod turn;
mod undo;
mod work;

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use snaga_shared::{Approval, Failure, FailureCode, Seq, SessionKind, Terminal, Timestamp, Todo};

pub use self::admit::{Admitted, Circumstances, RelayedApproval, Then, admit, check_message, check_name};
use self::approvals::AlwaysAllowed;
use self::epochs::Epochs;
use self::guests::Guests;
use self::hooks::HookState;
pub use self::hooks::Start;
use self::hosts::SessionHosts;
use self::inbox::Inbox;
pub use self::instructions::Instruction;
use self::instructions::Instructions;
pub use self::intent::{GoalChange, HostReview, Intent, NewMessage, Response};
use self::jobs::Jobs;
pub use self::landing::Landing;
use self::landing::WorktreeState;
use self::plan::OfferedPlan;
pub use self::plan::PLAN_NOTICE;
use self::timers::{SetTimer, Timers};
pub use self::turn::{CallStage, CheckResult, OpenCall, OpenTurn};
pub use self::undo::*;
use self::work::Work;
pub use self::work::{SubAgent, WorkflowRun};
use crate::context::{Budget, Meter, Scale};
use crate::exec::{HostPolicy, Unlisted};
use crate::record::{Absence, Basis, Chore, Digest};
use crate::settings::{self, Network, Permission, Settings};

/// Raise this when the fold changes. A snapshot of another version is ignored, and the log is folded again.
const SNAPSHOT_VERSION: u32 = 6;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    /// The last record that was folded.
    pub seq: Seq,
    pub active_at: Timestamp,
    pub name: String,
    pub title: String,
    /// The title that its first message gave it.
    pub first_title: String,
    first_titled_by: Option<Seq>,
    pub workspace: PathBuf,
    /// The repository that was around the workspace when the session came there. Its settings go on to hold
    /// when a command runs `git init` below it.
    #[serde(default)]
    pub root_above: Option<String>,
    pub kind: SessionKind,
    /// The session's own settings, each written `KEY=VALUE`.
    pub overrides: Vec<String>,
    pub killed: bool,
    /// The log holds more than the session's creation.
    pub is_used: bool,
    /// Why the last turn failed.
    pub failure: Option<String>,
    /// How long turns have run, without their waits for a person.
    pub worked: Duration,
    pub turn: Option<OpenTurn>,
    /// How many turns with a message have ended as done.
    pub turns_done: u64,
    pub chore: Option<AskedChore>,
    pub inbox: Inbox,
    pub guests: Guests,
    pub always_allowed: AlwaysAllowed,
    pub hosts: SessionHosts,
    #[serde(default)]
    pub hooks: HookState,
    pub instructions: Instructions,
    pub epochs: Epochs,
    pub meter: Meter,
    pub undo: UndoHistory,
    pub work: Work,
    pub worktree: WorktreeState,
    pub landing: Option<Landing>,
    /// A landing has taken it out of its worktree.
    pub has_landed: bool,
    /// The fallback has taken over from the main model.
    pub absence: Option<Absence>,
    plan: OfferedPlan,
    pub todos: Vec<Todo>,
    pub terminals: Vec<Terminal>,
    last_terminal_number: u64,
    pub jobs: Jobs,
    pub timers: Timers,
    /// The latest message from a person.
    pub last_said: Seq,
    /// The latest message that the memory pass has read.
    pub learned_through: Seq,
    recent_notices: Vec<Digest>,
}

/// A chore that has been acknowledged, and is not yet done.
#[derive(Clone, Serialize, Deserialize)]
pub struct AskedChore {
    pub seq: Seq,
    pub chore: Chore,
}

impl State {
    pub fn snapshot(&self) -> serde_json::Result<String> {
        serde_json::to_string(&(SNAPSHOT_VERSION, self))
    }

    /// Returns `None` for a snapshot of another version.
    pub fn from_snapshot(snapshot: &str) -> Option<Self> {
        let (version, state): (u32, _) = serde_json::from_str(snapshot).ok()?;
        (version == SNAPSHOT_VERSION).then_some(state)
    }

    pub fn open_calls(&self) -> &[OpenCall] {
        self.turn.as_ref().map_or(&[], |turn| &turn.calls)
    }

    pub fn open_call(&self, call: Seq) -> Option<&OpenCall> {
        self.open_calls().iter().find(|open| open.seq == call)
    }

    pub fn pending_approvals(&self) -> impl Iterator<Item = &Approval> {
        let about_hosts = self.hosts.questions.iter().map(|question| &question.approval);
        self.open_calls().iter().filter_map(OpenCall::pending_approval).chain(about_hosts)
    }

    /// Says whether a call waits for an answer. A background process that does holds nothing up.
    pub fn is_held_up(&self) -> bool {
        self.open_calls().iter().any(|call| call.pending_approval().is_some()) || self.hosts.holds_up_a_call()
    }

    /// Returns what confined commands may reach, while `snaga web` listens on `page_ports`.
    pub fn host_policy(&self, settings: &Settings, page_ports: Vec<u16>) -> HostPolicy {
        // A turn that holds only a chore or a `!` command does not say who is there.
        let says_who_is_there =
            |turn: &&OpenTurn| turn.has_message || self.landing.is_some() || self.worktree.setup.is_some();
        let turn = self.turn.as_ref().filter(says_who_is_there);
        let can_ask = !turn.map_or(self.is_scripted(), |turn| turn.unattended);
        HostPolicy { page_ports, ..self.hosts.policy(settings, can_ask) }
    }

    /// Returns what `web_fetch` may reach. It only reads, so the mode does not matter.
    pub fn fetch_policy(&self, settings: &Settings, page_ports: Vec<u16>) -> HostPolicy {
        let policy = self.host_policy(settings, page_ports);
        let unlisted = match (settings.network, settings.permission) {
            (Network::Open, _) => Unlisted::AllowAll,
            (Network::Restricted, Permission::Unrestricted) => Unlisted::AllowPublic,
            (Network::Restricted, _) => policy.unlisted,
        };
        HostPolicy { unlisted, ..policy }
    }

    /// Returns the message that has just arrived, which no request can have carried yet.
    pub fn unsent(&self) -> Option<Seq> {
        self.turn.as_ref()?.unsent
    }

    /// Says whether something has come in that the open turn must see to before it ends.
    pub fn has_more_to_do(&self) -> bool {
        !self.inbox.queued.is_empty() || self.chore.is_some() || !self.open_calls().is_empty()
    }

    /// Says whether the landing that was asked for at `asked` is still under way.
    pub fn is_landing(&self, asked: Seq) -> bool {
        self.landing.as_ref().is_some_and(|landing| landing.asked == asked)
    }

    /// Says whether a turn is open that only a person can make go on.
    pub fn is_paused(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.pause.is_some())
    }

    /// Describes to people what outlasts a reply, in a line for each part.
    pub fn progress(&self) -> Vec<String> {
        let mut lines = self.work.progress();
        lines.extend(self.landing.as_ref().map(Landing::progress));
        lines.extend(self.timers.progress());
        lines
    }

    /// Returns the model that the fallback stands in for at this moment.
    pub fn absent_model(&self, now: Timestamp) -> Option<&String> {
        let is_untried = self.turn.as_ref().is_some_and(|turn| turn.setbacks.is_fallback_untried);
        self.absence
            .as_ref()
            .filter(|absence| now < absence.until || is_untried)
            .map(|absence| &absence.model)
    }

    /// Says whether the open turn may change nothing, whatever the settings say.
    pub fn is_read_only(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.is_read_only)
    }

    /// Says whether a record is no part of the conversation: it was undone, or a hook has withheld it.
    pub fn is_undone(&self, seq: Seq) -> bool {
        self.undo.covers(seq) || self.hooks.withholds(seq)
    }

    /// Says whether a script made the session, so that no person is expected to look in.
    pub fn is_scripted(&self) -> bool {
        self.kind != SessionKind::Interactive
    }

    /// Says whether it is one that people switch between, and so has a number.
    pub fn is_numbered(&self) -> bool {
        !self.is_scripted() && !self.killed && self.work.lead().is_none()
    }

    /// Returns the number for a new terminal. People may give an id in its place, so it is no open one's id.
    pub fn next_terminal_number(&self) -> u64 {
        let mut number = self.last_terminal_number.saturating_add(1);
        while self.terminals.iter().any(|open| open.id.0 == number) {
            number += 1;
        }
        number
    }

    /// Says whether a plan waits to be accepted. To choose another mode is an answer too.
    pub fn has_open_plan(&self) -> bool {
        let is_other_mode =
            |setting: &String| settings::key_of(setting) == "mode" && !setting.contains("plan");
        self.plan.is_open(|seq| self.is_undone(seq)) && !self.overrides.iter().any(is_other_mode)
    }

    /// Says whether a turn is open in which nobody will answer an approval.
    pub fn is_unattended(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.unattended)
    }

    /// Says whether a broker that starts must take the session up.
    pub fn is_live(&self) -> bool {
        self.turn.is_some()
            || !self.terminals.is_empty()
            || !self.hosts.questions.is_empty()
            || self.has_appointments()
    }

    /// Says whether something is to happen at a set time: a timer fires, or a link expires.
    pub fn has_appointments(&self) -> bool {
        !self.timers.all().is_empty() || self.guests.links().next().is_some()
    }

    /// Returns the timer that fires next. None does while the turn waits at a limit, or for a resumption.
    pub fn next_timer(&self) -> Option<&SetTimer> {
        self.timers.first().filter(|_| !self.is_paused())
    }

    /// Returns the meter's scale if it was measured on this model.
    pub fn scale_for(&self, basis: &Basis) -> Scale {
        if self.epochs.is_for(&basis.model) { self.meter.scale } else { Scale::default() }
    }

    pub fn budget(&self, settings: &Settings) -> Budget {
        let is_same_model = settings.endpoint().is_ok_and(|endpoint| self.epochs.is_for(&endpoint.model));
        Budget::new(settings, self.epochs.learned_window.filter(|_| is_same_model))
    }

    pub fn conversation_type(&self) -> &'static str {
        if self.work.is_multi { "multi-agent" } else { "agent" }
    }

    /// Fails once it is too late to choose whether the session may start sub-agents.
    pub fn check_type_is_open(&self) -> Result<(), Failure> {
        if self.last_said == Seq(0) && self.work.lead().is_none() {
            return Ok(());
        }
        let fixed = self.conversation_type();
        Err(FailureCode::Invalid.because(format!("it is fixed as {fixed} since the first message")))
    }

    /// Says whether people were given this notice a short while ago.
    pub fn has_noticed(&self, text: &str) -> bool {
        self.recent_notices.contains(&Digest::of(text))
    }

    /// Returns the session's own settings, and after them those of the skill that the turn is using.
    pub fn overrides_in_force(&self) -> Vec<String> {
        let of_skill = self.turn.iter().flat_map(|turn| &turn.skill_settings);
        self.overrides.iter().chain(of_skill).cloned().collect()
    }

    /// Returns the overrides once `settings` are added. A later value replaces an earlier one.
    pub fn overrides_with(&self, settings: &[String]) -> Vec<String> {
        let is_replaced =
            |old: &String| settings.iter().any(|new| settings::key_of(new) == settings::key_of(old));
        self.overrides.iter().filter(|old| !is_replaced(old)).chain(settings).cloned().collect()
    }
}
