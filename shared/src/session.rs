//! A session as clients see it: one row of `snaga ls`, and the status line.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{ApprovalChoice, ApprovalScope, Role, Seq, SessionId, Spending, Timestamp};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct SessionInfo {
    pub id: SessionId,
    /// A person's own session keeps this until it is killed or removed. A `status` update does not have it.
    pub number: Option<u64>,
    pub name: String,
    pub title: String,
    pub state: SessionState,
    /// Why it needs a person, if it does.
    pub attention: Option<Attention>,
    /// One of the owner's clients shows it on a screen that has the focus.
    pub in_view: bool,
    pub clients: usize,
    pub viewers: Vec<Viewer>,
    pub workspace: String,
    /// The workspace no longer exists. Only a listing says so, and no status of a subscription.
    pub folder_gone: bool,
    pub branch: Option<String>,
    /// What its worktree holds, or nil if it works in none.
    pub unlanded: Option<Unlanded>,
    pub model: Option<String>,
    /// `model` is the fallback, and stands in for this one.
    pub fallback_for: Option<String>,
    pub permission: Option<String>,
    pub mode: Option<String>,
    /// A few words on what confines its commands. It is known while a client shows a session without a message.
    pub sandbox: Option<String>,
    pub oneshot: bool,
    /// The session can start sub-agents.
    pub multi: bool,
    /// The session whose sub-agent it is.
    pub lead: Option<SessionId>,
    pub todos: Vec<Todo>,
    /// The open turn has written `todos`, so the agent is working through them.
    pub todos_current: bool,
    pub terminals: Vec<Terminal>,
    pub timers: Vec<TimerInfo>,
    /// The servers that run in the sandbox.
    pub ports: Vec<ForwardedPort>,
    /// The broker keeps this up to date while a client is attached and `appearance.git_bar` is set.
    pub git: Option<GitStatus>,
    /// A line each on the goal, the workflow and the like.
    pub progress: Vec<String>,
    pub last_activity: Timestamp,
    /// When its open turn began, or nil if no turn is open.
    pub turn_began: Option<Timestamp>,
    /// How many turns the agent has brought to their end. A quick one may show in nothing else.
    pub turns_done: u64,
    /// The number of replies that no client has been shown, up to 999.
    pub unread: u64,
    /// The latest event.
    pub seq: Seq,
    pub pending: Option<Approval>,
    pub queued: Vec<QueuedMessage>,
    pub suggestions: Vec<QueuedMessage>,
    /// What will go with the next message.
    pub staged: Vec<Attached>,
    pub guests: Vec<Grant>,
    /// Clients should ring when it stops working.
    pub bell: bool,
    pub appearance: Appearance,
    pub retry: Option<Retry>,
    pub context: Option<Gauge>,
    /// The dollars of `spent`.
    pub cost: Option<f64>,
    /// This includes its side calls and its sub-agents.
    pub spent: Spending,
    /// A model is writing the summary for a compaction.
    pub compacting: bool,
    /// Why the session has failed, is interrupted, or waits with nothing `pending`.
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum SessionState {
    #[default]
    Idle,
    Working,
    /// The session waits for a person.
    Waiting,
    /// A turn is open and nothing runs it.
    Interrupted,
    Failed,
    Stopped,
    #[serde(other)]
    Unknown,
}

impl fmt::Display for SessionState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Why a session needs a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Attention {
    Approval,
    Question,
    /// A plan waits to be accepted. The session is idle meanwhile.
    Plan,
    /// A guest's message waits to be accepted.
    Suggestion,
    /// The turn has reached one of the limits.
    Limit,
    /// A review has paused the goal.
    Goal,
    /// The turn waits for room on the disk.
    Disk,
    Interrupted,
    Failed,
    #[serde(other)]
    Unknown,
}

impl Attention {
    pub fn of(pending: &Approval) -> Self {
        if pending.question { Self::Question } else { Self::Approval }
    }
}

impl fmt::Display for Attention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a `watch` has to tell.
#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct SessionNews {
    /// These have appeared or changed, and each takes the place of what was known of it.
    pub sessions: Vec<SessionInfo>,
    /// These have been removed, or are no longer shared with this guest.
    pub gone: Vec<SessionId>,
    /// The first listing is now whole, and holds these. Any other that was known before it is gone.
    pub listed: Option<Vec<SessionId>>,
}

/// The settings that are a client's to carry out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Appearance {
    /// This is `classic`, `light` or `dark`, or empty until the session's settings have been read.
    pub theme: String,
    pub git_bar: bool,
    /// The input has the modes and keys of vim.
    pub vim: bool,
    /// The terminal is sent no notices for the desktop.
    pub no_notices: bool,
    /// What the user has rebound, by the name of the action.
    pub keys: BTreeMap<String, String>,
}

/// A person at one client. The user comes from the socket's credentials, never from the client.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Author {
    pub user: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terminal: Option<String>,
}

impl fmt::Display for Author {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.terminal {
            Some(terminal) => write!(f, "{}@{terminal}", self.user),
            None => f.write_str(&self.user),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Viewer {
    pub who: Author,
    pub role: Role,
    /// This is the subscription that receives the status.
    pub you: bool,
}

/// A file, an image or the like that goes with a message.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Attached {
    pub label: String,
    /// An estimate of the tokens that it takes.
    pub tokens: u64,
}

impl Attached {
    /// This stands between the name and the cause in the label of what could not be attached.
    pub const FAILURE: &str = " is not attached: ";

    pub fn has_failed(&self) -> bool {
        self.label.contains(Self::FAILURE)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Todo {
    pub text: String,
    pub done: bool,
}

/// A command that runs on a pty.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Terminal {
    pub id: Seq,
    /// People know it by this. It is never the `id` of another open terminal.
    #[serde(default)]
    pub number: u64,
    pub command: String,
    /// The agent started it, and is told when it ends.
    pub is_agents: bool,
}

impl Terminal {
    /// Returns its number. One from version 0.1 has none, and goes by its id.
    pub fn known_as(&self) -> u64 {
        if self.number == 0 { self.id.0 } else { self.number }
    }
}

/// A port on which a server listens in the sandbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ForwardedPort {
    pub port: u16,
    /// The broker's machine reaches the server here, such as at `127.0.0.1:41873`.
    pub address: String,
}

impl ForwardedPort {
    /// Returns the address as a link, which is right for most servers and harmless for the others.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

/// The repository that a session works in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct GitStatus {
    pub branch: String,
    /// This and `behind` count commits against the branch's upstream.
    pub ahead: u64,
    pub behind: u64,
    /// This and `removed` count lines against the last commit.
    pub added: u64,
    pub removed: u64,
    pub untracked: u64,
}

/// What a worktree holds that its base does not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Unlanded {
    /// The branch that the work lands on, or nil if the worktree started from a detached `HEAD`.
    pub base: Option<String>,
    /// The number of commits.
    pub ahead: u64,
    /// This, `added` and `removed` count what is not committed too.
    pub files: u64,
    pub added: u64,
    pub removed: u64,
}

/// An account that a session is shared with, or a link to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Grant {
    pub user: String,
    pub role: Role,
    /// Only a link has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<Timestamp>,
}

/// A message that will be sent later.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TimerInfo {
    pub number: u64,
    pub due: Timestamp,
    /// When it fires, in words, such as `every 10m`.
    pub schedule: String,
    /// The start of the message.
    pub preview: String,
}

/// What a turn waits for a person to answer: may this tool call run, or a question of the agent's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Approval {
    /// The `seq` of the tool call.
    pub id: Seq,
    pub tool: String,
    /// The exact command or path.
    pub subject: String,
    pub why: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// `subject` is a question, and the next message answers it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub question: bool,
    /// The answers that a question offers. Any other words answer it too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    /// The sub-agent that asks, and to which the answer goes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The ways in which it can be allowed. Any approval can be allowed once, whether or not that is listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<ApprovalChoice>,
    /// A lasting choice adds these to the rules that allow. Without any, it allows exactly this call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct QueuedMessage {
    pub seq: Seq,
    pub author: Author,
    /// The start of the text. The `queued` event has all of it.
    pub preview: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Retry {
    pub at: Timestamp,
    pub attempt: u32,
    pub cause: String,
}

/// How full the context is, in tokens.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Gauge {
    pub used: u64,
    pub budget: u64,
    /// The size at which the context is compacted, or nil if automatic compaction is off.
    pub compacts_at: Option<u64>,
    /// The context will be compacted before the next request.
    pub will_compact: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ContextReport {
    #[serde(flatten)]
    pub gauge: Gauge,
    pub window: u64,
    /// The tokens that are kept free for the reply.
    pub reserve: u64,
    /// The number of turns since the last compaction.
    pub turns: u64,
    pub max_turns: u64,
    pub parts: ContextParts,
    #[serde(default)]
    pub model: String,
    /// The names of the tools that the model is offered.
    #[serde(default)]
    pub tools: Vec<String>,
}

/// Where the tokens are. They add up to `used`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct ContextParts {
    pub system: u64,
    pub tools: u64,
    pub guides: u64,
    pub memory: u64,
    pub summary: u64,
    pub ledger: u64,
    /// The parts of files that a compaction or a pruning has kept.
    pub excerpts: u64,
    pub messages: u64,
    pub tool_results: u64,
}

impl Approval {
    /// Returns the place of the option that `typed` spells out, or else numbers from 1.
    pub fn option_named(&self, typed: &str) -> Option<usize> {
        let typed = typed.trim();
        let numbered = || typed.parse::<usize>().ok()?.checked_sub(1).filter(|at| *at < self.options.len());
        // Where the options are numbers themselves, a number is meant as it stands.
        let are_numbers = self.options.iter().any(|option| option.parse::<f64>().is_ok());
        let spelled = self.options.iter().position(|option| option == typed);
        if are_numbers { spelled } else { spelled.or_else(numbered) }
    }

    /// Returns the subject, with a question's options numbered after it.
    pub fn subject_with_options(&self) -> String {
        let options = (1..).zip(&self.options).map(|(number, option)| format!("\n{number}. {option}"));
        self.subject.clone() + &options.collect::<String>()
    }

    /// Returns the choice with this scope, if it is offered.
    pub fn choice(&self, scope: ApprovalScope) -> Option<&ApprovalChoice> {
        self.choices.iter().find(|choice| choice.scope == scope)
    }

    /// Yields the choices that outlast this one call.
    pub fn lasting_choices(&self) -> impl Iterator<Item = &ApprovalChoice> {
        self.choices.iter().filter(|it| !matches!(it.scope, ApprovalScope::Once | ApprovalScope::Unknown))
    }

    /// Returns what "always" means here: the session, or everywhere if only that is offered.
    pub fn scope_of_always(&self) -> ApprovalScope {
        // An approval that an earlier version stored lists no choices.
        if self.choices.is_empty() {
            return ApprovalScope::Session;
        }
        let mut meanings = [ApprovalScope::Session, ApprovalScope::Everywhere].into_iter();
        meanings.find(|scope| self.choice(*scope).is_some()).unwrap_or(ApprovalScope::Once)
    }
}

impl fmt::Display for Unlanded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "+{} -{} ↑{}", self.added, self.removed, self.ahead)
    }
}

impl fmt::Display for Todo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {}", if self.done { 'x' } else { ' ' }, self.text)
    }
}

impl fmt::Display for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(agent) = &self.agent {
            write!(f, "for {agent}, ")?;
        }
        if self.question {
            write!(f, "answer: {}", self.subject_with_options())
        } else {
            write!(f, "approve {}: {}", self.tool, self.subject)
        }
    }
}
