//! The first frame in each direction, and whether a connection may stay.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::StreamExt;
use snaga_shared::{Hello, PROTOCOL, VERSION, Welcome, frame};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::SemaphorePermit;
use tokio::time::timeout;

use super::broker::Broker;
use crate::record::Guest;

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
    let verdict = judge(broker, &hello, guest_seat);
    welcome(writer, verdict.as_ref().err().cloned()).await?;
    verdict.map_err(|refusal| anyhow!(refusal))
}

/// The error is the refusal that the client is shown.
fn judge<'a>(
    broker: &'a Broker,
    hello: &Hello,
    guest_seat: Option<SemaphorePermit<'a>>,
) -> Result<Greeted<'a>, String> {
    if hello.stop {
        return match guest_seat {
            Some(_) => Err("only its owner can stop this broker".into()),
            // It takes no seat, so that a crowded broker can be stopped.
            None => Ok(Greeted::AsksToStop),
        };
    }
    if let Some(mismatch) = hello.mismatch() {
        return Err(mismatch);
    }
    let seat = guest_seat.or_else(|| broker.own_seats.try_acquire().ok());
    seat.map(Greeted::Seated).ok_or_else(|| CROWDED.into())
}

async fn seat_guest(broker: &Broker, uid: u32) -> Result<SemaphorePermit<'_>, &'static str> {
    if broker.services().store.shared_with(Some(Guest::Account(uid))).await.unwrap_or_default().is_empty() {
        return Err("this broker belongs to another user, who shares nothing with you");
    }
    broker.guest_seats.try_acquire().or(Err("too many guests are connected"))
}

async fn welcome(writer: &mut OwnedWriteHalf, refusal: Option<String>) -> std::io::Result<()> {
    let welcome = Welcome { protocol: PROTOCOL, version: VERSION.into(), pid: std::process::id(), refusal };
    frame::write(writer, &welcome).await
}
