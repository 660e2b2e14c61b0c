//! `snaga wait`

use std::collections::HashMap;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use snaga_shared::{Find, Role, SessionInfo, SessionState, Start, Subscribe, Update};
use tokio::time::{self, Instant};

use super::args::Location;
use super::client::Client;
use super::exit;
use crate::link::{Incoming, Link, Resume};
use crate::{choices, text};

/// Even with a shorter timeout, the broker gets this long to say how things stand.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);

pub async fn run(location: &Location, names: Vec<String>, timeout: Option<Duration>) -> Result<ExitCode> {
    let began = Instant::now();
    let timeout = timeout.unwrap_or(Duration::MAX);
    let Ok(found) = time::timeout(timeout.max(LEAST_PATIENCE), find(location, names)).await else {
        text::warn("the broker does not answer");
        return Ok(exit::TIMED_OUT.into());
    };
    let (mut client, sessions) = found?;
    let time_left = timeout.saturating_sub(began.elapsed());
    let Ok(statuses) = time::timeout(time_left, wait_for_all(&mut client.link, sessions)).await else {
        return Ok(exit::TIMED_OUT.into());
    };
    let statuses = statuses?;
    let mut worst_first = [ExitCode::FAILURE, exit::NEEDS_A_PERSON.into()].into_iter();
    Ok(worst_first.find(|status| statuses.contains(status)).unwrap_or(ExitCode::SUCCESS))
}

async fn find(location: &Location, names: Vec<String>) -> Result<(Client, Vec<SessionInfo>)> {
    let mut client = Client::open(location, Role::Drive).await?;
    let mut finds: Vec<_> = names.into_iter().map(Find::Prefix).collect();
    if finds.is_empty() {
        finds.push(Find::Addressed { folder: client.folder()? });
    }
    let sessions = client.find_all(finds).await?;
    Ok((client, sessions))
}

/// Returns an exit status for each session. Why one has stopped is printed at once, while the others work.
async fn wait_for_all(link: &mut Link, sessions: Vec<SessionInfo>) -> Result<Vec<ExitCode>> {
    let mut statuses = Vec::new();
    let mut working = HashMap::new();
    for session in sessions {
        if session.state == SessionState::Working {
            let subscribe = Subscribe::events(session.id, Start::Tail(0));
            working.insert(link.subscribe(subscribe, Resume::FromStart)?, session.name);
        } else {
            statuses.push(exit_status(&session));
        }
    }
    while !working.is_empty() {
        match link.next().await? {
            Incoming::Update(id, Update::Status { session }) if session.state != SessionState::Working => {
                link.unsubscribe(id)?;
                statuses.extend(working.remove(&id).map(|_| exit_status(&session)));
            }
            Incoming::Update(id, Update::Ended { reason }) if let Some(name) = working.remove(&id) => {
                text::warn(format!("{name}: {reason}"));
                statuses.push(ExitCode::FAILURE);
            }
            Incoming::Reply(_, Err(failure)) => bail!(failure),
            _ => {}
        }
    }
    Ok(statuses)
}

/// Returns the exit status for a session that has stopped working, and prints its cause.
pub fn exit_status(session: &SessionInfo) -> ExitCode {
    if session.state == SessionState::Idle {
        return ExitCode::SUCCESS;
    }
    let cause = text::pending(session).map(|cause| format!(": {cause}")).unwrap_or_default();
    text::warn(format!("{} is {}{cause}", session.name, session.state));
    for (answer, label) in session.pending.iter().flat_map(choices::lasting) {
        text::warn(format!("`snaga approve --{answer}` allows {label}"));
    }
    if session.state == SessionState::Waiting { exit::NEEDS_A_PERSON.into() } else { ExitCode::FAILURE }
}
