//! One client, from the hello to the last frame. Its requests are answered in order.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures_util::{FutureExt, StreamExt};
use interprocess::local_socket::tokio::{Stream, prelude::*};
use snaga_shared::{
    Author, Call, CallId, EndReason, Failure, FailureCode, Hello, Message, PROTOCOL, RequestId, Role,
    SessionId, Update, VERSION, Welcome, frame, socket,
};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::Broker;
use crate::session::{Caller, Subscription};
use crate::text;

const HELLO_PATIENCE: Duration = Duration::from_secs(10);

/// Frames that may wait for a slow client. Beyond them, its subscriptions wait at their cursors.
const OUTBOX: usize = 4;

/// How long a client that has stopped sending gets to read what it is owed.
const LINGER: Duration = Duration::from_secs(1);

pub struct Connection {
    pub broker: Arc<Broker>,
    pub caller: Caller,
    pub subscriptions: HashMap<RequestId, AbortOnDropHandle<()>>,
    /// It starts to send once its reply has gone.
    pub new_subscription: Option<Subscription>,
    /// Sessions that end with this connection.
    pub ephemeral: Vec<SessionId>,
    outbox: Outbox,
}

#[derive(Clone)]
struct Outbox(mpsc::Sender<Vec<u8>>);

impl Outbox {
    async fn send(&self, message: Message) -> Result<()> {
        let room = self.0.reserve().await.context("the client is gone")?;
        room.send(frame::encode(&message)?);
        Ok(())
    }
}

pub async fn serve(broker: Arc<Broker>, stream: Stream) {
    let uid = stream.peer_creds().ok().and_then(|credentials| credentials.euid());
    let Ok((reader, mut writer)) = socket::split(stream) else { return };
    let mut frames = frame::reader(reader);
    match broker.stopping.run_until_cancelled(greet(uid, &mut frames, &mut writer)).await {
        Some(Ok(Hello { stop: false, .. })) => {}
        Some(Ok(Hello { stop: true, .. })) => {
            // It closes when the process exits, which tells the client that the broker is gone.
            std::mem::forget(writer);
            return broker.stopping.cancel();
        }
        Some(Err(error)) => return log::info!("a client was turned away: {error:#}"),
        None => return,
    }

    let (outbox, mut queue) = mpsc::channel::<Vec<u8>>(OUTBOX);
    let sender = AbortOnDropHandle::new(tokio::spawn(async move {
        while let Some(frame) = queue.recv().await
            && writer.write_all(&frame).await.is_ok()
        {}
    }));
    let caller = Caller {
        author: Author { user: broker.owner.clone(), terminal: None },
        role: Role::Drive,
        environment: None,
    };
    let (subscriptions, outbox) = (HashMap::new(), Outbox(outbox));
    let mut connection =
        Connection { broker, caller, subscriptions, new_subscription: None, ephemeral: Vec::new(), outbox };
    if let Err(error) = connection.converse(&mut frames).await {
        log::info!("a connection ended: {error:#}");
    }
    connection.close().await;
    let _ = timeout(LINGER, sender).await;
}

async fn greet(
    uid: Option<u32>,
    frames: &mut frame::Reader<OwnedReadHalf>,
    writer: &mut OwnedWriteHalf,
) -> Result<Hello> {
    let hello: Hello =
        frame::expect(timeout(HELLO_PATIENCE, frames.next()).await.context("it sent no hello")?)?;
    let refusal = if uid != Some(rustix::process::geteuid().as_raw()) {
        Some("this broker belongs to another user".to_owned())
    } else if hello.protocol != PROTOCOL && !hello.stop {
        Some(format!(
            "the broker (snaga {VERSION}) speaks protocol {PROTOCOL}, and this client speaks {}; \
             after `snaga broker stop`, the next command starts a broker of its own version",
            hello.protocol
        ))
    } else {
        None
    };
    let welcome = Welcome { protocol: PROTOCOL, version: VERSION.into(), pid: std::process::id(), refusal };
    frame::write(writer, &welcome).await?;
    match welcome.refusal {
        Some(refusal) => bail!(refusal),
        None => Ok(hello),
    }
}

impl Connection {
    async fn converse(&mut self, frames: &mut frame::Reader<OwnedReadHalf>) -> Result<()> {
        while let Some(next) = self.broker.stopping.run_until_cancelled(frames.next()).await {
            let Some(body) = next.transpose()? else { return Ok(()) };
            let (id, outcome) = match frame::decode(&body) {
                Ok(Call { id, request }) => {
                    let handled = AssertUnwindSafe(self.handle(request)).catch_unwind().await;
                    (
                        id,
                        handled.unwrap_or_else(|_| {
                            Err(anyhow!("snaga hit a bug; the broker's log has the details"))
                        }),
                    )
                }
                // Without even an id, the frame is garbage, and the connection ends.
                Err(error) => (frame::decode::<CallId>(&body)?.id, Err(unsupported(&error).into())),
            };
            let message = match outcome {
                Ok(reply) => Message::Reply { id, reply },
                Err(error) => Message::Failure { id, failure: failure(&error) },
            };
            self.outbox.send(message).await?;
            if let Some(subscription) = self.new_subscription.take() {
                let task = tokio::spawn(forward(id, subscription, self.outbox.clone()));
                self.subscriptions.insert(id, AbortOnDropHandle::new(task));
            }
        }
        self.subscriptions.clear();
        self.outbox.send(Message::Bye { reason: EndReason::BrokerStopped }).await
    }

    async fn close(self) {
        drop((self.subscriptions, self.outbox));
        for session in self.ephemeral {
            // Usually the client has removed it already.
            let _ = self.broker.registry.remove(session, &self.caller).await;
        }
    }
}

async fn forward(id: RequestId, mut subscription: Subscription, outbox: Outbox) {
    loop {
        let updates = subscription.next().await.unwrap_or_else(|error| {
            log::error!("a subscription failed: {error:#}");
            vec![Update::Ended { reason: EndReason::Failed }]
        });
        for update in updates {
            let is_last = matches!(update, Update::Ended { .. });
            if outbox.send(Message::Update { subscription: id, update }).await.is_err() || is_last {
                return;
            }
        }
    }
}

fn unsupported(error: &std::io::Error) -> Failure {
    let cause = text::preview(&error.to_string(), 400);
    FailureCode::Unsupported
        .because(format!("the broker (snaga {VERSION}) does not understand this request: {cause}"))
}

fn failure(error: &anyhow::Error) -> Failure {
    let Failure { code, message } =
        error.downcast_ref().cloned().unwrap_or_else(|| FailureCode::Failed.because(format!("{error:#}")));
    // An error may quote its request, and must still fit in a frame.
    code.because(text::head(&message, 8 << 10))
}
