//! Waiting for a session to come to rest, or for the answer to one message.

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use snaga_shared::{
    Compaction, Event, EventKind, Outcome, Request, Seq, SessionId, SessionInfo, SessionState, Start,
    Subscribe, ToolStatus, Trigger, Update, Usage,
};

use super::args::Target;
use super::shell::Shell;
use super::{exit, stdio};
use crate::link::{Ended, Link};
use crate::{narration, text};

pub async fn run(mut shell: Shell, target: Target, timeout: Option<Duration>) -> Result<ExitCode> {
    let mut session = shell.find(target).await?;
    shell.link.ask(Request::Subscribe(Subscribe::events(session.id, Start::Tail(0))))?;
    let rest = async {
        while session.state == SessionState::Working {
            match shell.link.update().await? {
                Update::Status { session: now } => session = *now,
                Update::Ended { reason } => bail!(Ended(reason)),
                _ => {}
            }
        }
        Ok(verdict(&session))
    };
    tokio::time::timeout(timeout.unwrap_or(Duration::MAX), rest).await.unwrap_or(Ok(exit::TIMED_OUT.into()))
}

/// The exit status for a session at rest. The cause goes to standard error.
pub fn verdict(session: &SessionInfo) -> ExitCode {
    if session.state == SessionState::Idle {
        return ExitCode::SUCCESS;
    }
    let cause = text::pending(session).map(|cause| format!(": {cause}")).unwrap_or_default();
    text::warn(format!("{} is {}{cause}", session.name, session.state));
    if session.state == SessionState::Waiting { exit::NEEDS_A_PERSON.into() } else { ExitCode::FAILURE }
}

/// What the agent has done about one message.
#[derive(Default)]
pub struct Report {
    message: Seq,
    is_delivered: bool,
    /// The latest thing that it said.
    pub text: String,
    pub usage: Usage,
    pub files_changed: BTreeSet<String>,
    pub was_refused: bool,
}

pub enum Rest {
    Ended(Outcome, Option<String>),
    /// The turn is open, and goes no further without a person.
    Held(Box<SessionInfo>),
}

impl Report {
    pub fn on(link: &mut Link, session: SessionId, message: Seq) -> Result<Self> {
        link.ask(Request::Subscribe(Subscribe::events(session, Start::After(message.back(1)))))?;
        Ok(Self { message, ..Self::default() })
    }

    /// Cancel-safe.
    pub async fn until_rest(&mut self, link: &mut Link) -> Result<Rest> {
        let mut retries_told = 0;
        loop {
            match link.update().await? {
                Update::Events { events } => {
                    for event in events {
                        if let EventKind::Notice { text }
                        | EventKind::NotCompacted { reason: text, failed: true } = &event.kind
                        {
                            link.warn_once(text);
                        }
                        if let Some(rest) = self.add(&event) {
                            return Ok(rest);
                        }
                    }
                }
                Update::Status { session } if session.state != SessionState::Working => {
                    return Ok(Rest::Held(session));
                }
                Update::Status { session } => {
                    if let Some(retry) = session.retry.filter(|retry| retry.attempt != retries_told) {
                        retries_told = retry.attempt;
                        text::warn(text::countdown(&retry));
                    }
                }
                Update::Ended { reason } => bail!(Ended(reason)),
                _ => {}
            }
        }
    }

    fn add(&mut self, Event { seq, kind, .. }: &Event) -> Option<Rest> {
        match kind {
            EventKind::Queued { .. } => {}
            EventKind::User { queued: Some(queued), .. } => self.is_delivered |= *queued == self.message,
            _ if *seq == self.message => self.is_delivered = true,
            _ if !self.is_delivered => {}
            EventKind::Assistant { text, usage, .. } => {
                self.usage += *usage;
                if !text.trim().is_empty() {
                    self.text.clone_from(text);
                }
            }
            EventKind::ToolResult { call, text, .. } if *call == self.message => self.text.clone_from(text),
            EventKind::ToolResult { status, changed, .. } => {
                self.was_refused |= *status == ToolStatus::Refused;
                self.files_changed.extend(changed.clone());
            }
            EventKind::TurnEnded { outcome, error, .. } => return Some(Rest::Ended(*outcome, error.clone())),
            _ => {}
        }
        None
    }
}

/// Prints what came of the chore that was asked for at `asked`.
pub async fn chore(link: &mut Link, session: SessionId, asked: Seq) -> Result<()> {
    link.ask(Request::Subscribe(Subscribe::events(session, Start::After(asked))))?;
    loop {
        let events = match link.update().await? {
            Update::Events { events } => events,
            Update::Status { session } if session.state == SessionState::Waiting => {
                text::warn("this will be done once the pending approval is answered");
                return Ok(());
            }
            Update::Ended { reason } => bail!(Ended(reason)),
            _ => continue,
        };
        for event in events {
            let said =
                || narration::of(&event.kind).map_or("it was interrupted".to_owned(), |remark| remark.text);
            match &event.kind {
                EventKind::Compaction(Compaction { trigger: Trigger::Asked, .. })
                | EventKind::Concluded { failed: false, .. }
                | EventKind::NotCompacted { failed: false, .. } => {
                    return stdio::say(&said());
                }
                EventKind::Concluded { .. }
                | EventKind::NotCompacted { .. }
                | EventKind::TurnEnded { .. } => bail!(said()),
                _ => {}
            }
        }
    }
}
