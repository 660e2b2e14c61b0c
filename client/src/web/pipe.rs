//! Copies bytes between a page and its broker connection.
//!
//! Binary messages carry the protocol's stream, cut anywhere, so no frame is ever held whole here. A text
//! message asks whether the way is still open, which a page cannot see otherwise, and gets an empty one back.

use std::time::Duration;

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::ws::{Message, WebSocket};
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;
use tokio::time::{Instant, interval_at, timeout};
use tokio_util::io::ReaderStream;

use crate::link::relay::Relay;

/// The most bytes in one message of a page's.
pub const MESSAGE_BYTES: usize = 64 << 10;
pub const BUFFER_BYTES: usize = 16 << 10;

const PING_INTERVAL: Duration = Duration::from_secs(30);

/// A page that misses two pings has lost its network, and should no longer count as attached.
const SILENCE: Duration = Duration::from_secs(75);

/// Returns when either side has gone, however it went.
pub async fn join(socket: WebSocket, relay: Relay) {
    let (to_page, from_page) = socket.split();
    let (from_broker, to_broker) = relay.into_halves();
    let probed = Notify::new();
    tokio::select! {
        _ = copy_to_broker(from_page, to_broker, &probed) => {}
        _ = copy_to_page(from_broker, to_page, &probed) => {}
    }
}

async fn copy_to_broker(
    mut page: SplitStream<WebSocket>,
    mut broker: impl AsyncWrite + Unpin,
    probed: &Notify,
) -> Result<()> {
    while let Some(message) = timeout(SILENCE, page.next()).await? {
        match message? {
            Message::Binary(bytes) => timeout(SILENCE, broker.write_all(&bytes)).await??,
            Message::Text(_) => probed.notify_one(),
            Message::Ping(_) | Message::Pong(_) | Message::Close(_) => {}
        }
    }
    Ok(())
}

async fn copy_to_page(
    broker: impl AsyncRead + Unpin,
    mut page: SplitSink<WebSocket, Message>,
    probed: &Notify,
) -> Result<()> {
    let mut broker = ReaderStream::with_capacity(broker, BUFFER_BYTES);
    let mut pings = interval_at(Instant::now() + PING_INTERVAL, PING_INTERVAL);
    loop {
        let message = tokio::select! {
            bytes = broker.next() => match bytes {
                Some(bytes) => Message::Binary(bytes?),
                None => return Ok(page.close().await?),
            },
            () = probed.notified() => Message::text(""),
            _ = pings.tick() => Message::Ping(Bytes::new()),
        };
        page.send(message).await?;
    }
}
