//! Decides what comes of an intent: the records to commit and what to do then, or why it is refused.

mod hosts;
mod landing;
mod messages;
mod processes;
mod sharing;
#[cfg(test)]
mod tests;
mod timers;
mod work;

use snaga_shared::FailureCode::{Conflict, Invalid};
use snaga_shared::{Approval, Author, Failure, Role, Seq, SessionId, Timestamp};

pub use self::messages::check_message;
use super::State;
use super::intent::Intent;
use crate::record::{Attachment, HostDecision, Record};
use crate::text;

const NAME_LIMIT: usize = 64;

const INTERRUPTED: &str = "the session has an interrupted turn; /resume or /interrupt it first";
const WORKING: &str = "the agent is working; interrupt it first";

/// What a decision depends on besides the state.
#[derive(Default)]
pub struct Circumstances {
    pub by: Author,
    pub is_guest: bool,
    pub now: Timestamp,
    /// A task runs the open turn.
    pub is_running: bool,
    /// The attachments that wait for the next message. The state knows only their labels.
    pub staged: Vec<Attachment>,
    pub relayed: Vec<RelayedApproval>,
}

/// An approval of a sub-agent's, which can also be answered in its lead.
#[derive(Clone, Debug, PartialEq)]
pub struct RelayedApproval {
    pub agent: SessionId,
    /// The approval's id in the sub-agent.
    pub call: Seq,
    /// The approval as the lead shows it.
    pub shown: Approval,
}

#[derive(Debug)]
pub struct Admitted {
    pub records: Vec<Record>,
    pub then: Then,
}

/// What happens once the records are committed.
#[derive(Debug)]
pub enum Then {
    Nothing,
    /// A task runs the open turn, if none does yet.
    RunTurn,
    /// The session takes the sender's environment, and a task runs the open turn.
    ResumeTurn,
    StopTurn {
        wait: bool,
    },
    TakeEnvironment,
    /// These rules allow from now on, in every session of the project.
    SaveRules(Vec<String>),
    /// The MCP servers of the folder that the session has left end.
    StopServers,
    /// The session takes what belongs to the sender's login, such as its display.
    TakeLogin,
    /// A sub-agent is asked in the session's place.
    PassOn {
        agent: SessionId,
        intent: Box<Intent>,
    },
    /// A guest's clients learn of their new role, or are sent away.
    TellGuest {
        uid: u32,
        role: Option<Role>,
    },
    OpenTerminal {
        id: Seq,
        command: Option<String>,
    },
    CloseTerminal(Seq),
    /// The session is woken when a timer is due or a link expires.
    SetAlarm,
    /// Running commands and other sessions learn that the lists of hosts have changed.
    SpreadHosts {
        /// This answer also holds for the sessions that ask the same.
        shared: Option<HostDecision>,
    },
    /// Every process ends, the clients are sent away, and the sub-agents are killed.
    Halt,
    /// As `Halt`, and the session and its sub-agents are deleted.
    Delete,
}

impl Admitted {
    fn log(records: impl IntoIterator<Item = Record>) -> Self {
        Self { records: records.into_iter().collect(), then: Then::Nothing }
    }

    fn only(then: Then) -> Self {
        Self { records: Vec::new(), then }
    }

    fn and(self, then: Then) -> Self {
        Self { then, ..self }
    }

    /// Puts `records` ahead of those that it has.
    fn after(mut self, records: impl IntoIterator<Item = Record>) -> Self {
        self.records.splice(..0, records);
        self
    }
}

type Decided = Result<Admitted, Failure>;

/// The match has no wildcard, so that a new intent cannot be added without a decision.
pub fn admit(state: &State, intent: Intent, now: &Circumstances) -> Decided {
    let by = now.by.clone();
    match intent {
        Intent::Say(message) => messages::say(state, message, now),
        Intent::Prompt(message) => messages::prompt(state, message, now),
        Intent::Proceed(message) => {
            let execute = configuration(state, vec!["mode=execute".into()], by);
            Ok(messages::prompt(state, message, now)?.after(execute))
        }
        Intent::Consult(message) => work::consult(state, message, now),
        Intent::Withdraw => messages::withdraw(state, by),
        Intent::Stage(attachments) => messages::stage(attachments, now),
        Intent::DropStaged => Ok(Admitted::log([Record::Staged { attachments: Vec::new(), by }])),
        Intent::Suggest(text) => messages::suggest(state, text, by),
        Intent::Accept { suggestion, message } => messages::decide(state, suggestion, Some(message), now),
        Intent::Reject { suggestion } => messages::decide(state, suggestion, None, now),
        Intent::Answer(approval, response) => messages::answer(state, approval, response, now),
        Intent::ForgetApprovals(only) => Ok(Admitted::log([Record::RulesDropped { by, only }])),
        Intent::DecideHost(decision) => Ok(hosts::decide(state, decision, now)),
        Intent::ReviewHosts(review) => Ok(hosts::review(state, &review, now)),
        Intent::Instruct { text, lifetime } => work::instruct(state, text, lifetime, now),
        Intent::Unpin(ids) => {
            Ok(Admitted::log(ids.into_iter().map(|id| Record::Unpinned { id, by: by.clone() })))
        }
        Intent::RunCommand(command) => processes::run_command(state, &command, now),
        Intent::Chore(chore) => work::ask_for_chore(state, chore, now),
        Intent::Goal(change) => work::change_goal(state, change, now),
        Intent::StartWorkflow(workflow, message) => work::start_workflow(state, workflow, message, now),
        Intent::EndWorkflow => work::end_workflow(state, &by),
        Intent::SetUpWorktree { command, unattended } => Ok(landing::set_up(state, &command, unattended)),
        Intent::Land(order) => landing::land(state, order, now),
        Intent::SetTimer(timer) => timers::set(state, timer, now),
        Intent::CancelTimers(only) => timers::cancel(state, only, now),
        Intent::FireTimer => Ok(timers::fire(state, now)),

        Intent::Configure(settings) => Ok(Admitted::log(configuration(state, settings, by))),
        Intent::RefreshEnvironment => Ok(Admitted::only(Then::TakeEnvironment)),
        Intent::Rename(name) => check_name(&name).map(|()| Admitted::log([Record::Renamed { name, by }])),
        Intent::Move { .. } if state.turn.is_some() => Err(Conflict.because(WORKING)),
        Intent::Move { workspace, project, root_above } => {
            Ok(Admitted::log([Record::Moved { workspace, project, root_above, by }]).and(Then::StopServers))
        }
        Intent::SetMultiAgent(multi) => work::set_multi_agent(state, multi),
        Intent::Share { uid, user, role } => sharing::share(state, uid, user, role, by),
        Intent::MakeLink(link) => sharing::make_link(state, link, by),
        Intent::RevokeLink(name) => sharing::revoke_link(state, name, by),
        Intent::ExpireLinks => Ok(sharing::expire_links(state, now.now)),
        Intent::Visit { joined } => Ok(Admitted::log([Record::Visit { who: by, joined }])),

        Intent::OpenTerminal(command) => processes::open_terminal(state, command, &by),
        Intent::CloseTerminal(id) => processes::close_terminal(state, id),
        Intent::EndTerminal { id, ending, last_screen } => {
            Ok(processes::end_terminal(state, id, ending, &last_screen))
        }

        Intent::Interrupt { wait } => Ok(Admitted::only(Then::StopTurn { wait })),
        Intent::StopWork => Ok(Admitted::only(Then::Nothing)),
        Intent::Resume => processes::resume(state, now),
        Intent::Recover { has_running_command } => Ok(processes::recover(state, has_running_command, now)),
        Intent::Kill => Ok(processes::kill(state, by)),
        Intent::Attach => Ok(Admitted::log(state.killed.then_some(Record::Reopened)).and(Then::TakeLogin)),
        Intent::Remove => Ok(Admitted::only(Then::Delete)),
        Intent::Discard => Ok(Admitted::only(if state.is_used { Then::Nothing } else { Then::Delete })),

        Intent::Learn { changes, through, usage } => {
            Ok(Admitted::log([Record::Learned { changes, through: Some(through), usage }]))
        }
        Intent::ReportHooks(records) => Ok(Admitted::log(records)),
        Intent::Notice(text) => Ok(Admitted::log([Record::Notice { text }])),
        Intent::Acknowledge => Ok(Admitted::only(Then::Nothing)),
    }
}

pub fn check_name(name: &str) -> Result<(), Failure> {
    let fault = if name.is_empty() {
        "is empty"
    } else if name.chars().count() > NAME_LIMIT {
        "is longer than 64 characters"
    } else if name.contains(char::is_control) {
        "holds a control character"
    } else if name.trim() != name || name.starts_with('-') {
        "starts with a dash, or starts or ends with a space"
    } else {
        return Ok(());
    };
    Err(Invalid.because(format!("the name {:?} {fault}", text::head(name, 80))))
}

/// Only a message or a resumption may make an interrupted turn go on.
fn ensure_not_interrupted(state: &State, now: &Circumstances) -> Result<(), Failure> {
    if state.turn.is_some() && !now.is_running {
        return Err(Conflict.because(INTERRUPTED));
    }
    Ok(())
}

/// Returns the record for these settings, unless the session has them already.
fn configuration(state: &State, settings: Vec<String>, by: Author) -> Option<Record> {
    let is_change = state.overrides_with(&settings) != state.overrides;
    is_change.then_some(Record::Configured { settings, by })
}
