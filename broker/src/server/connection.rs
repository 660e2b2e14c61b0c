//! One client, from the hello to the last frame. Its requests are answered in order.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::{FutureExt, StreamExt};
use interprocess::local_socket::tokio::{Stream, prelude::*};
use snaga_shared::{
    Author, Call, CallId, EndReason, Failure, FailureCode, Message, RequestId, Role, Screen, SessionId,
    Update, VERSION, frame, socket,
};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::OwnedReadHalf;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::Broker;
use super::greeting::{Greeted, greet};
use crate::exec::Screens;
use crate::session::{Caller, Subscription, account_name};
use crate::text;

/// Frames that may wait for a slow client. Beyond them, its subscriptions wait at their cursors.
const OUTBOX: usize = 4;

/// How long a client that has stopped sending gets to read what it is owed.
const LINGER: Duration = Duration::from_secs(1);

pub struct Connection {
    pub broker: Arc<Broker>,
    pub caller: Caller,
    /// The most that the client has asked to be allowed.
    pub chosen_role: Role,
    pub subscriptions: HashMap<RequestId, AbortOnDropHandle<()>>,
    /// It starts to send once its reply has gone.
    pub new_subscription: Option<Followed>,
    /// Sessions that end with this connection.
    pub ephemeral: Vec<SessionId>,
    /// Sessions whose log says that this guest has joined.
    pub visited: Vec<SessionId>,
    outbox: Outbox,
}

#[derive(Clone)]
struct Outbox(mpsc::Sender<Vec<u8>>);

impl Outbox {
    async fn send(&self, message: Message) -> Result<()> {
        let room = self.0.reserve().await.context("the client is gone")?;
        room.send(frame::encode(&message).or_else(|error| match message {
            // Were the connection to end, its client would only ask again.
            Message::Reply { id, .. } => {
                let failure = FailureCode::Failed.because(format!("the answer is too large: {error}"));
                frame::encode(&Message::Failure { id, failure })
            }
            _ => Err(error),
        })?);
        Ok(())
    }
}

pub async fn serve(broker: Arc<Broker>, stream: Stream) {
    let Some(uid) = stream.peer_creds().ok().and_then(|credentials| credentials.euid()) else { return };
    let guest = (uid != rustix::process::geteuid().as_raw()).then_some(uid);
    let Ok((reader, mut writer)) = socket::split(stream) else { return };
    let mut frames = frame::reader(reader);
    let greeted = broker.stopping.run_until_cancelled(greet(&broker, guest, &mut frames, &mut writer));
    let _seat = match greeted.await {
        Some(Ok(Greeted::Seated(seat))) => seat,
        Some(Ok(Greeted::AsksToStop)) => {
            // It closes when the process exits, which tells the client that the broker is gone.
            std::mem::forget(writer);
            return broker.stopping.cancel();
        }
        Some(Ok(Greeted::Stranger)) | None => return,
        Some(Err(error)) => return log::info!("a client was turned away: {error:#}"),
    };
    let (outbox, mut queue) = mpsc::channel::<Vec<u8>>(OUTBOX);
    let sender = AbortOnDropHandle::new(tokio::spawn(async move {
        while let Some(frame) = queue.recv().await
            && writer.write_all(&frame).await.is_ok()
        {}
    }));
    let author = Author { user: guest.map_or_else(|| broker.owner.clone(), account_name), terminal: None };
    let mut connection = Connection {
        broker: broker.clone(),
        caller: Caller { author, role: Role::Drive, guest, environment: None },
        chosen_role: Role::Drive,
        subscriptions: HashMap::new(),
        new_subscription: None,
        ephemeral: Vec::new(),
        visited: Vec::new(),
        outbox: Outbox(outbox),
    };
    if let Err(error) = connection.converse(&mut frames).await {
        log::info!("a connection ended: {error:#}");
    }
    connection.close().await;
    let _ = timeout(LINGER, sender).await;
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
        if self.broker.successor.get().is_some() {
            // Without a goodbye, clients reconnect.
            return Ok(());
        }
        self.outbox.send(Message::Bye { reason: EndReason::BrokerStopped }).await
    }

    /// Tells the client how a first index of the code is coming along, if it has room to hear that.
    pub fn index_progress(&self) -> impl Fn(usize, usize) + Send + Sync + use<> {
        let outbox = self.outbox.clone();
        move |done, total| {
            let text =
                format!("indexing the code: {} of {} files", text::grouped(done), text::grouped(total));
            let _ = frame::encode(&Message::Progress { text }).map(|frame| outbox.0.try_send(frame));
        }
    }

    async fn close(self) {
        drop((self.subscriptions, self.outbox));
        for id in self.visited {
            let _ =
                async { self.broker.registry.open(id).await?.note_visit(&self.caller.author, false).await }
                    .await;
        }
        for session in self.ephemeral.into_iter().filter(|_| self.broker.successor.get().is_none()) {
            // Usually the client has removed it already.
            let _ = self.broker.registry.remove(session, &self.caller).await;
        }
    }
}

pub enum Followed {
    Session(Subscription),
    /// The session is followed too, since its end, or that of a guest's access, is the end of this.
    Terminal(Box<Screens>, Subscription),
}

impl Followed {
    async fn next(&mut self) -> Result<Vec<Update>> {
        match self {
            Self::Session(subscription) => subscription.next().await,
            Self::Terminal(screens, subscription) => tokio::select! {
                 biased;
                 reason = subscription.ended() => Ok(vec![Update::Ended { reason: reason? }]),
                 screen = screens.next() => Ok(vec![Update::Screen(screen)]),
            },
        }
    }
}

async fn forward(id: RequestId, mut subscription: Followed, outbox: Outbox) {
    loop {
        let updates = subscription.next().await.unwrap_or_else(|error| {
            log::error!("a subscription failed: {error:#}");
            vec![Update::Ended { reason: EndReason::Failed }]
        });
        for update in updates {
            let is_last =
                matches!(update, Update::Ended { .. } | Update::Screen(Screen { ending: Some(_), .. }));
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
