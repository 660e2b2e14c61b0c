//! The frames on their way to one client.

use anyhow::{Context, Result};
use snaga_shared::{FailureCode, Message, frame};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::mpsc;

use crate::text::grouped;

/// So many frames may wait for a slow client. Beyond them, its subscriptions wait at their cursors.
const FRAMES: usize = 4;

#[derive(Clone)]
pub struct Outbox(mpsc::Sender<Outgoing>);

struct Outgoing {
    frame: Vec<u8>,
    is_goodbye: bool,
}

impl Outbox {
    /// Also returns the work of writing, which ends with the client or with the last clone of the outbox.
    pub fn new(mut writer: OwnedWriteHalf) -> (Self, impl Future<Output = ()>) {
        let (outbox, mut frames) = mpsc::channel(FRAMES);
        let write = async move {
            // A subscription that has been ended may be in the middle of sending, and nothing may follow a goodbye.
            let mut has_said_goodbye = false;
            while let Some(Outgoing { frame, is_goodbye }) = frames.recv().await {
                if !has_said_goodbye && writer.write_all(&frame).await.is_err() {
                    return;
                }
                has_said_goodbye |= is_goodbye;
            }
        };
        (Self(outbox), write)
    }

    pub async fn send(&self, message: Message) -> Result<()> {
        let room = self.0.reserve().await.context("the client is gone")?;
        let is_goodbye = matches!(message, Message::Bye { .. });
        let frame = match (frame::encode(&message), message) {
            // Were the connection to end, its client would only ask again.
            (Err(error), Message::Reply { id, .. }) => {
                let failure = FailureCode::Failed.because(format!("the answer is too large: {error}"));
                frame::encode(&Message::Failure { id, failure })?
            }
            (frame, _) => frame?,
        };
        room.send(Outgoing { frame, is_goodbye });
        Ok(())
    }

    /// Returns what tells the client how a first index of the code is coming along, if it has room to hear that.
    pub fn index_progress(&self) -> impl Fn(usize, usize) + Send + Sync + use<> {
        let outbox = self.clone();
        move |done, total| {
            let text = format!("indexing the code: {} of {} files", grouped(done), grouped(total));
            outbox.offer(&Message::Progress { text, percent: None });
        }
    }

    /// Returns the same for an import. That function says whether the client is still there, which a write finds out.
    pub fn import_progress(&self) -> impl Fn(u8) -> bool + Send + use<> {
        let outbox = self.clone();
        move |percent| {
            outbox
                .offer(&Message::Progress { text: format!("importing: {percent}%"), percent: Some(percent) });
            !outbox.0.is_closed()
        }
    }

    fn offer(&self, message: &Message) {
        if let Ok(frame) = frame::encode(message) {
            let _ = self.0.try_send(Outgoing { frame, is_goodbye: false });
        }
    }
}

#[cfg(test)]
mod tests {
    use snaga_shared::EndReason;
    use tokio::io::AsyncReadExt;
    use tokio::net::UnixStream;

    use super::*;

    #[tokio::test]
    async fn nothing_follows_a_goodbye() {
        let (ours, mut theirs) = UnixStream::pair().unwrap();
        let (outbox, write) = Outbox::new(ours.into_split().1);
        let goodbye = || Message::Bye { reason: EndReason::Unshared };
        outbox.send(goodbye()).await.unwrap();
        outbox.send(Message::Progress { text: "late".into(), percent: None }).await.unwrap();
        drop(outbox);
        write.await;
        let mut received = Vec::new();
        theirs.read_to_end(&mut received).await.unwrap();
        assert_eq!(received, frame::encode(&goodbye()).unwrap());
    }
}
