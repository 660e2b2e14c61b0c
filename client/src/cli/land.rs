//! `snaga land`

use std::process::ExitCode;

use anyhow::{Result, bail};
use snaga_shared::{
    EventKind, Find, LANDED, Land, List, NOT_LANDED, Reply, Request, Seq, SessionId, SessionInfo,
    SessionState, Start, Subscribe, Update,
};

use super::args::{self, Target};
use super::client::Client;
use super::stdio;
use crate::link::{Link, Resume, fresh_key, unexpected};
use crate::text;

/// How a landing has ended.
pub struct Ending {
    pub landed: bool,
    pub news: String,
}

pub async fn run(
    mut client: Client,
    args::Land { names, all, check, squash, keep, onto, force }: args::Land,
) -> Result<ExitCode> {
    let sessions = if all {
        in_worktrees(&mut client).await?
    } else if names.is_empty() {
        vec![client.find_with_worktrees(Target { name: None }).await?]
    } else {
        client.find_all(names.into_iter().map(Find::Prefix)).await?
    };
    // All are asked at once, so that they land in this order even if this command is stopped.
    let order = Land { check, squash, keep, onto, force, ..Land::default() };
    let mut requests = Vec::new();
    for (index, session) in sessions.iter().enumerate() {
        let after = sessions[..index].iter().map(|earlier| earlier.id).collect();
        let land = Land { session: session.id, after, key: fresh_key(), ..order.clone() };
        requests.push(client.link.call(Request::Land(land)).await);
    }
    let mut have_all_landed = true;
    for (session, reply) in sessions.iter().zip(requests) {
        let failed = |news| Ending { landed: false, news };
        let Ending { landed, news } = match reply {
            Ok(Reply::Landing { seq }) => {
                let ending = follow(&mut client.link, session.id, seq, &format!("{}: ", session.name)).await;
                ending.unwrap_or_else(|error| failed(format!("Not landed yet: {error:#}")))
            }
            Ok(_) => return Err(unexpected()),
            Err(error) => failed(format!("Not landed: {error:#}")),
        };
        have_all_landed &= landed;
        stdio::say(&format!("{}: {news}", session.name))?;
    }
    if !have_all_landed {
        text::warn("not all of the work has landed");
    }
    Ok(if have_all_landed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A sub-agent's work is for its lead to land.
async fn in_worktrees(client: &mut Client) -> Result<Vec<SessionInfo>> {
    let list = List { folder: Some(client.folder()?), ..List::default() };
    let mut sessions = client.link.list(list).await?;
    sessions.retain(|session| session.unlanded.is_some() && session.lead.is_none());
    if sessions.is_empty() {
        stdio::say("Nothing to land: no session has a worktree of this repository.")?;
    }
    Ok(sessions)
}

/// Waits for the landing that was asked for at `asked`, and prints what holds it up meanwhile, after `label`.
pub async fn follow(link: &mut Link, session: SessionId, asked: Seq, label: &str) -> Result<Ending> {
    let subscription = link.subscribe(Subscribe::events(session, Start::After(asked)), Resume::AtCursor)?;
    let mut ending = None;
    loop {
        match link.update(subscription).await? {
            Update::Events { events } => {
                for event in events {
                    match &event.kind {
                        EventKind::Remark { about, text }
                            if ending.is_none() && [LANDED, NOT_LANDED].contains(&&**about) =>
                        {
                            ending = Some(Ending { landed: about == LANDED, news: text.clone() });
                        }
                        EventKind::Notice { text } => link.warn_once(text),
                        EventKind::Remark { about, text } if about == "landing" && !text.is_empty() => {
                            link.warn_once(&format!("{label}{text}"))
                        }
                        // The session is at rest by the time that this returns, unless it has been given more to do.
                        EventKind::TurnEnded { .. } | EventKind::User { .. }
                            if let Some(ending) = ending.take() =>
                        {
                            link.unsubscribe(subscription)?;
                            return Ok(ending);
                        }
                        _ => {}
                    }
                }
            }
            Update::Status { session } => match (&session.pending, session.state) {
                (Some(pending), _) => link.warn_once(&format!("{} waits for you: {pending}", session.name)),
                (None, SessionState::Working) => {}
                (None, _) if let Some(ending) = ending.take() => return Ok(ending),
                (None, state) => {
                    let cause = text::pending(&session).unwrap_or_default();
                    bail!("the session is {state}: {cause}. It lands when it goes on")
                }
            },
            _ => {}
        }
    }
}
