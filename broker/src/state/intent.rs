//! Everything that can be asked of a session.

use std::time::Duration;

use snaga_shared::{ApprovalScope, Lifetime, Role, Seq, Usage};

use crate::exec::{HostPolicy, WantedHost};
use crate::record::{
    Attachment, Chore, HostDecision, LandingOrder, Link, Record, Timer, UserMessage, Workflow,
};
use crate::settings::Mode;

/// What anyone may ask of a session: a client, a slash command, a lead, or the broker itself.
#[derive(Clone, Debug)]
pub enum Intent {
    /// Sends what a person typed. It answers a question, denies a call, starts a turn, or steers the open one.
    Say(NewMessage),
    /// Sends text that a command or a lead has put together. It is never taken for an answer.
    Prompt(NewMessage),
    /// Switches to the mode `execute`, and sends the message.
    Proceed(NewMessage),
    /// Begins a turn in which the agent can change nothing.
    Consult(NewMessage),
    /// Takes the sender's latest queued message back.
    Withdraw,
    /// Has these go with the next message.
    Stage(Vec<Attachment>),
    DropStaged,
    /// Stores a message that reaches the agent only if a driver accepts it.
    Suggest(String),
    /// Passes `message`, which the record `suggestion` holds, on to the agent.
    Accept {
        suggestion: Seq,
        message: UserMessage,
    },
    Reject {
        suggestion: Seq,
    },
    /// Answers the approval or the question with this id.
    Answer(Seq, Response),
    /// Takes back one rule that an approval has added for this session, or else all that they allowed.
    ForgetApprovals(Option<String>),
    /// Allows a host, denies it, or has it ask again.
    DecideHost(HostDecision),
    /// Has the questions about hosts put, dropped or expire.
    ReviewHosts(HostReview),
    Instruct {
        text: String,
        lifetime: Lifetime,
    },
    Unpin(Vec<Seq>),
    /// Runs a command of the owner's as they would in a shell, and shows its result to the agent.
    RunCommand(String),
    Chore(Chore),
    Goal(GoalChange),
    StartWorkflow(Workflow, NewMessage),
    EndWorkflow,
    /// Runs `worktree.setup` in a worktree that has just been made.
    SetUpWorktree {
        command: String,
        unattended: bool,
    },
    /// Has the work of the session's worktree land, once the agent has finished.
    Land(LandingOrder),
    SetTimer(Timer),
    /// Cancels the timer with this number, or else all.
    CancelTimers(Option<u64>),
    /// Fires a timer, if one is due.
    FireTimer,

    /// Overrides settings, each written `KEY=VALUE`.
    Configure(Vec<String>),
    /// Replaces the session's environment with the sender's.
    RefreshEnvironment,
    Rename(String),
    /// Moves the session to a real folder, which belongs to the repository `project`.
    Move {
        workspace: String,
        project: String,
        root_above: Option<String>,
    },
    SetMultiAgent(bool),
    /// Gives an account a role, or takes its role away.
    Share {
        uid: u32,
        user: String,
        role: Option<Role>,
    },
    MakeLink(Link),
    /// Revokes the link of this name.
    RevokeLink(String),
    ExpireLinks,
    /// Notes that a guest has joined or left.
    Visit {
        joined: bool,
    },

    /// Opens a terminal of the sender's own, with a shell unless they name a command.
    OpenTerminal(Option<String>),
    CloseTerminal(Seq),
    /// Reports that a terminal's program has ended.
    EndTerminal {
        id: Seq,
        ending: String,
        last_screen: String,
    },

    /// Stops the turn. Messages that were queued then start the next.
    Interrupt {
        wait: bool,
    },
    /// Stops the turn, and lets no queued message start another.
    StopWork,
    /// Continues an interrupted turn, with the sender's environment.
    Resume,
    /// Takes up the turn that an earlier broker left open.
    Recover {
        has_running_command: bool,
    },
    /// Ends the turn and every process of the session, and sends its clients away.
    Kill,
    /// A driver attaches, which reopens a session that was killed.
    Attach,
    Remove,
    /// Removes the session if nothing has been done in it.
    Discard,

    /// Reports what the memory pass has made of the messages up to `through`.
    Learn {
        changes: Vec<String>,
        through: Seq,
        usage: Usage,
    },
    /// Logs the runs of hooks that no turn has waited for.
    ReportHooks(Vec<Record>),
    /// Tells people something that the model need not know.
    Notice(String),
    /// Only keeps the key of a request that did its work outside the log.
    Acknowledge,
}

impl Intent {
    /// Says whether the open turn is stopped before the intent is admitted, so that its records come last.
    pub fn waits_for_the_turn_to_end(&self) -> bool {
        matches!(self, Self::StopWork | Self::Kill | Self::Remove)
    }

    /// Says whether a call that waits, in this session or another, may be judged otherwise afterwards.
    pub fn may_change_rules(&self) -> bool {
        match self {
            Self::Answer(_, response) => response.always || response.scope.is_some(),
            _ => matches!(self, Self::Configure(_) | Self::ForgetApprovals(_)),
        }
    }

    /// Says whether the settings may come out differently afterwards.
    pub fn changes_settings(&self) -> bool {
        matches!(
            self,
            Self::Configure(_)
                | Self::Proceed(_)
                | Self::Move { .. }
                | Self::RefreshEnvironment
                | Self::Resume
                | Self::Attach
        )
    }
}

/// A message that is not yet in the log.
#[derive(Clone, Debug, Default)]
pub struct NewMessage {
    pub text: String,
    pub attachments: Vec<Attachment>,
    /// Nobody will answer an approval.
    pub unattended: bool,
    /// The approval that its writer had before them.
    pub approval: Option<Seq>,
    /// The mode that the session leaves for this message.
    pub mode_left: Option<Mode>,
    /// The skill that goes with it sets these, each written `KEY=VALUE`.
    pub settings: Vec<String>,
}

/// What a person says to an approval or a question.
#[derive(Clone, Debug, Default)]
pub struct Response {
    pub allow: bool,
    /// This stands for the scope that the approval means by "always".
    pub always: bool,
    pub scope: Option<ApprovalScope>,
    /// The model is told this. For a question, it is the answer.
    pub reason: Option<String>,
}

/// What the questions about hosts depend on besides the state.
#[derive(Clone, Debug)]
pub struct HostReview {
    pub policy: HostPolicy,
    /// The policy was made from the state at this record.
    pub made_at: Seq,
    pub wanted: Vec<WantedHost>,
    /// `wanted` has every host that a background process wants, so any other question of theirs is dropped.
    pub knows_the_background: bool,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug)]
pub enum GoalChange {
    /// The message's text is the goal.
    Set {
        check: Option<String>,
        message: NewMessage,
    },
    Pause,
    Resume(NewMessage),
    Off,
}
