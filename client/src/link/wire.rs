//! Frames over one connection.

use std::io;

use futures_util::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use snaga_shared::{Hello, PROTOCOL, VERSION, Welcome, frame};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio_util::bytes::BytesMut;

/// The broker will not have this client, so trying again is no use.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub String);

/// What a client connects for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Talk,
    StopBroker,
}

pub struct Wire {
    frames: frame::Reader<Box<dyn AsyncRead + Unpin + Send>>,
    writer: Box<dyn AsyncWrite + Unpin + Send>,
    unsent: BytesMut,
    pub broker_pid: u32,
}

impl Wire {
    pub fn new(
        reader: impl AsyncRead + Unpin + Send + 'static,
        writer: impl AsyncWrite + Unpin + Send + 'static,
    ) -> Self {
        Self {
            frames: frame::reader(Box::new(reader)),
            writer: Box::new(writer),
            unsent: BytesMut::new(),
            broker_pid: 0,
        }
    }

    /// Says hello, and returns the wire once the broker has welcomed it.
    pub async fn greet(mut self, purpose: Purpose) -> anyhow::Result<Self> {
        let stop = purpose == Purpose::StopBroker;
        self.queue(&Hello { protocol: PROTOCOL, version: VERSION.into(), stop })?;
        let Welcome { refusal, pid, .. } = self.receive().await?;
        match refusal {
            Some(refusal) => Err(Refused(refusal).into()),
            None => Ok(Self { broker_pid: pid, ..self }),
        }
    }

    /// Returns the raw streams. Nothing may be under way in either direction, or it is lost.
    pub fn into_halves(self) -> (impl AsyncRead + Unpin + Send, impl AsyncWrite + Unpin + Send) {
        (self.frames.into_inner(), self.writer)
    }

    /// Queues a message, which is written during the next [`Self::receive`].
    pub fn queue(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.unsent.extend_from_slice(&frame::encode(message)?);
        Ok(())
    }

    /// Reads the next message. It writes meanwhile, so that two large frames cannot block each other.
    /// Cancel-safe.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        loop {
            tokio::select! {
                biased;
                written = self.writer.write_buf(&mut self.unsent), if !self.unsent.is_empty() => {
                    // What the broker said before it closed is still there to be read.
                    if written.is_err() {
                        self.unsent.clear();
                    }
                }
                next = self.frames.next() => return frame::expect(next),
            }
        }
    }
}
