//! Frames over one connection.

use std::io;

use futures_util::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use snaga_shared::{Hello, PROTOCOL, VERSION, Welcome, frame};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio_util::bytes::BytesMut;

use super::route::Refused;

pub struct Wire {
    frames: frame::Reader<Box<dyn AsyncRead + Unpin>>,
    writer: Box<dyn AsyncWrite + Unpin>,
    unsent: BytesMut,
    pub broker_pid: u32,
}

impl Wire {
    pub fn new(reader: impl AsyncRead + Unpin + 'static, writer: impl AsyncWrite + Unpin + 'static) -> Self {
        Self {
            frames: frame::reader(Box::new(reader)),
            writer: Box::new(writer),
            unsent: BytesMut::new(),
            broker_pid: 0,
        }
    }

    pub async fn greeted(mut self, stop: bool) -> anyhow::Result<Self> {
        self.queue(&Hello { protocol: PROTOCOL, version: VERSION.into(), stop })?;
        let Welcome { refusal, pid, .. } = self.receive().await?;
        refusal.map_or(Ok(Self { broker_pid: pid, ..self }), |refusal| Err(Refused(refusal).into()))
    }

    /// Only while nothing is under way in either direction.
    pub fn into_halves(self) -> (impl AsyncRead + Unpin, impl AsyncWrite + Unpin) {
        (self.frames.into_inner(), self.writer)
    }

    /// It leaves during [`Self::receive`].
    pub fn queue(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.unsent.extend_from_slice(&frame::encode(message)?);
        Ok(())
    }

    /// Cancel-safe. It writes while it reads, so that two large frames cannot block each other.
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
