//! `snaga send`

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Result, bail};
use snaga_shared::{
    Compaction, EventKind, Reply, Seq, SessionId, SessionState, Start, Subscribe, Trigger, Update, prose,
};

use super::args::Send;
use super::client::Client;
use super::land::{self, Ending};
use super::turn::{TurnEnd, TurnFollower};
use super::{stdio, wait};
use crate::link::{Link, Resume};
use crate::{narration, qr, text};

pub async fn run(mut client: Client, args: Send) -> Result<ExitCode> {
    let session = client.find(args.target).await?;
    if session.folder_gone {
        client.link.warn_once(&prose::folder_is_gone(&session.workspace));
    }
    let session = session.id;
    let text = stdio::message(&args.text)?;
    client.configure(session, args.overrides).await?;
    let reply = client.submit(session, text, false).await?;
    match tell_reply(&mut client.link, session, reply, stdio::say).await? {
        Some(message) if args.wait => print_turn(&mut client.link, session, message).await,
        _ => Ok(ExitCode::SUCCESS),
    }
}

async fn print_turn(link: &mut Link, session: SessionId, message: Seq) -> Result<ExitCode> {
    let mut follower = TurnFollower::start(link, session, message)?;
    let end = follower.until_end(link).await?;
    if !follower.report.text.is_empty() {
        stdio::say(&follower.report.text)?;
    }
    match end {
        TurnEnd::Done => {}
        TurnEnd::Interrupted => text::warn("the turn was interrupted"),
        TurnEnd::Failed(error) => bail!(error.unwrap_or_default()),
        TurnEnd::Held(session) => return Ok(wait::exit_status(&session)),
    }
    Ok(ExitCode::SUCCESS)
}

/// Has `say` tell what a slash command answered. For a message, it returns where that was stored.
pub async fn tell_reply(
    link: &mut Link,
    session: SessionId,
    reply: Reply,
    mut say: impl FnMut(&str) -> Result<()>,
) -> Result<Option<Seq>> {
    match reply {
        Reply::Stored { seq } => return Ok(Some(seq)),
        Reply::Suggested { .. } => text::warn("suggested; the agent gets it if a driver accepts it"),
        Reply::Begun { seq } => tell_chore(link, session, seq, say).await?,
        Reply::Landing { seq } => match land::follow(link, session, seq, "").await? {
            Ending { landed: true, news } => say(&news)?,
            Ending { landed: false, news } => bail!(news),
        },
        Reply::Terminal { terminal } => say(&terminal.to_string())?,
        Reply::Text { text } | Reply::Draft { text } => say(&text)?,
        Reply::Link { address, text } => {
            text::warn(text);
            if let Some(code) = qr::draw(&address).filter(|_| io::stdout().is_terminal()) {
                say(&code)?;
            }
            say(&address)?;
        }
        Reply::Switch { name, .. } => say(&name)?,
        Reply::Answered { approval } => say(&format!("{}: {}", approval.tool, approval.subject))?,
        _ => {}
    }
    Ok(None)
}

/// Waits for the chore that was asked for at `asked`, and tells what came of it.
async fn tell_chore(
    link: &mut Link,
    session: SessionId,
    asked: Seq,
    mut say: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    let subscription = link.subscribe(Subscribe::events(session, Start::After(asked)), Resume::AtCursor)?;
    let describe = |event: &EventKind| {
        narration::of(event).map_or("it was interrupted".to_owned(), |remark| remark.text)
    };
    loop {
        let events = match link.update(subscription).await? {
            Update::Events { events } => events,
            // A chore keeps a turn open, so a session that waits without one is not holding it up.
            Update::Status { session }
                if session.state == SessionState::Waiting && session.turn_began.is_some() =>
            {
                text::warn("this will be done once the pending approval is answered");
                return Ok(());
            }
            _ => continue,
        };
        for event in events {
            match &event.kind {
                EventKind::NotCompacted { automatic: true, .. } => {}
                EventKind::Compaction(Compaction { trigger: Trigger::Asked, .. })
                | EventKind::Concluded { failed: false, .. }
                | EventKind::NotCompacted { failed: false, .. } => return say(&describe(&event.kind)),
                EventKind::Concluded { .. }
                | EventKind::NotCompacted { .. }
                | EventKind::TurnEnded { .. } => {
                    bail!(describe(&event.kind))
                }
                _ => {}
            }
        }
    }
}
