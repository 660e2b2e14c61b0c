//! The first frame in each direction, and whether a connection may stay.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::StreamExt;
use snaga_shared::{Hello, PROTOCOL, VERSION, Welcome, frame};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::SemaphorePermit;
use tokio::time::timeout;

use super::broker::Broker;

const HELLO_PATIENCE: Duration = Duration::from_secs(10);
const CROWDED: &str =
    "the broker has as many clients as it takes; detach some, or raise `ulimit -Hn` and restart it";

pub enum Greeted<'a> {
    Seated(SemaphorePermit<'a>),
    AsksToStop,
    /// They are turned away before a byte of theirs is read, and not logged, so that they cannot fill the log.
    Stranger,
}

pub async fn greet<'a>(
    broker: &'a Broker,
    guest: Option<u32>,
    frames: &mut frame::Reader<OwnedReadHalf>,
    writer: &mut OwnedWriteHalf,
) -> Result<Greeted<'a>> {
    let guest_seat = match guest {
        Some(uid) => match seat_guest(broker, uid).await {
            Ok(seat) => Some(seat),
            Err(refusal) => {
                let _ = welcome(writer, Some(refusal.into())).await;
                return Ok(Greeted::Stranger);
            }
        },
        None => None,
    };
    let hello: Hello =
        frame::expect(timeout(HELLO_PATIENCE, frames.next()).await.context("it sent no hello")?)?;
    let verdict = match (hello.stop, guest_seat, hello.mismatch()) {
        // It takes no seat, so that a crowded broker can be stopped.
        (true, None, _) => Ok(Greeted::AsksToStop),
        (true, Some(_), _) => Err("only its owner can stop this broker".to_owned()),
        (false, _, Some(mismatch)) => Err(mismatch),
        (false, Some(seat), None) => Ok(Greeted::Seated(seat)),
        (false, None, None) => {
            broker.own_seats.try_acquire().map(Greeted::Seated).or(Err(CROWDED.to_owned()))
        }
    };
    welcome(writer, verdict.as_ref().err().cloned()).await?;
    verdict.or_else(|refusal| bail!(refusal))
}

async fn seat_guest(broker: &Broker, uid: u32) -> Result<SemaphorePermit<'_>, &'static str> {
    if broker.services().store.shared_with(Some(uid)).await.unwrap_or_default().is_empty() {
        return Err("this broker belongs to another user, who shares nothing with you");
    }
    broker.guest_seats.try_acquire().or(Err("too many guests are connected"))
}

async fn welcome(writer: &mut OwnedWriteHalf, refusal: Option<String>) -> std::io::Result<()> {
    let welcome = Welcome { protocol: PROTOCOL, version: VERSION.into(), pid: std::process::id(), refusal };
    frame::write(writer, &welcome).await
}
