//! One client, from the hello to the last frame.

use std::convert::Infallible;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::StreamExt;
use interprocess::local_socket::tokio::{Stream, prelude::*};
use snaga_shared::{
    Call, CallId, EndReason, Failure, FailureCode, Message, Request, RequestId, VERSION, frame, socket,
};
use tokio::net::unix::OwnedReadHalf;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::access::{Precedence, precedence};
use super::backlog::Backlog;
use super::broker::Broker;
use super::dispatch::{Handled, handle};
use super::greeting::{Greeted, greet};
use super::outbox::Outbox;
use super::peer::Peer;
use crate::panics::catch_panic;
use crate::text;

/// A client that has stopped sending has this long to read what it is owed.
const LINGER: Duration = Duration::from_secs(1);

/// An error may quote its request, and must still fit in a frame.
const FAILURE_BYTES: usize = 8 << 10;

/// With more questions on the side than this, the other requests wait too.
const ASIDES_WAITING: usize = 4;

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
        Some(Err(error)) => return tracing::info!("a client was turned away: {error:#}"),
    };
    let (outbox, write) = Outbox::new(writer);
    let writing = AbortOnDropHandle::new(tokio::spawn(write));
    let connection =
        Connection { peer: Peer::new(broker.clone(), outbox, guest), backlog: Backlog::default() };
    connection.converse(frames).await;
    connection.peer.leave().await;
    let _ = timeout(LINGER, writing).await;
}

struct Connection {
    peer: Peer,
    backlog: Backlog,
}

/// A frame that has an id, and so gets an answer.
struct Received {
    id: RequestId,
    request: Result<Request, Failure>,
}

impl Received {
    fn precedence(&self) -> Precedence {
        self.request.as_ref().map_or(Precedence::Query, precedence)
    }
}

impl Connection {
    /// A request that has begun is never dropped, so both halves run to their ends. Only a question on the
    /// side is, since it changes nothing.
    async fn converse(&self, frames: frame::Reader<OwnedReadHalf>) {
        let (queue, queued) = mpsc::unbounded_channel();
        let (set_aside, asides) = mpsc::channel(ASIDES_WAITING);
        let in_order =
            async { tokio::join!(self.read(frames, queue), self.answer_in_order(queued, &set_aside)) };
        let (read, ()) = tokio::select! {
            ended = in_order => ended,
            never = self.answer_asides(asides) => match never {},
        };
        if let Err(error) = read {
            tracing::info!("a connection ended: {error:#}");
        }
        self.peer.standing().subscriptions.end_all();
        // Without a goodbye, clients reconnect, as they should in an upgrade.
        let broker = &self.peer.broker;
        let goodbye = if broker.stopping.is_cancelled() {
            broker.successor().is_none().then_some(EndReason::BrokerStopped)
        } else {
            (self.peer.has_link() && self.peer.closing.is_cancelled()).then_some(EndReason::Unshared)
        };
        if let Some(reason) = goodbye {
            let _ = self.peer.outbox.send(Message::Bye { reason }).await;
        }
    }

    /// Reads ahead of the answers, as far as the backlog has room.
    async fn read(
        &self,
        mut frames: frame::Reader<OwnedReadHalf>,
        queue: mpsc::UnboundedSender<Received>,
    ) -> Result<()> {
        loop {
            let next = async {
                self.backlog.wait_for_room().await;
                frames.next().await
            };
            let Some(body) = self.peer.closing.run_until_cancelled(next).await.flatten().transpose()? else {
                return Ok(());
            };
            let received = decode(&body)?;
            let precedence = received.precedence();
            if self.goes_ahead(precedence).await {
                self.answer(received).await;
            } else {
                self.backlog.push(precedence, body.len());
                // The other half stops only when the connection closes, which the next round finds.
                let _ = queue.send(received);
            }
        }
    }

    async fn goes_ahead(&self, precedence: Precedence) -> bool {
        match precedence {
            Precedence::Query | Precedence::Send | Precedence::Aside | Precedence::Ordered => false,
            Precedence::Urgent => self.backlog.is_stuck_on(|ahead| ahead == Precedence::Query).await,
            Precedence::Interrupt(session) => {
                // With no turn open, it may be meant for the one that a message ahead of it will start.
                let session = self.peer.broker.registry.open(session).await;
                let has_turn = session.is_ok_and(|session| session.status().turn_began.is_some());
                let may_pass = |ahead| ahead == Precedence::Query || (ahead == Precedence::Send && has_turn);
                self.backlog.is_stuck_on(may_pass).await
            }
        }
    }

    async fn answer_in_order(
        &self,
        mut queued: mpsc::UnboundedReceiver<Received>,
        set_aside: &mpsc::Sender<Received>,
    ) {
        while let Some(received) = queued.recv().await
            && !self.peer.closing.is_cancelled()
        {
            if received.precedence() == Precedence::Aside {
                self.peer.closing.run_until_cancelled(set_aside.send(received)).await;
            } else {
                self.answer(received).await;
            }
            self.backlog.pop();
        }
    }

    async fn answer_asides(&self, mut asides: mpsc::Receiver<Received>) -> Infallible {
        while let Some(received) = asides.recv().await {
            self.answer(received).await;
        }
        pending().await
    }

    async fn answer(&self, Received { id, request }: Received) {
        let handled = match request {
            Ok(request) => catch_panic(handle(&self.peer, request)).await.map_err(|error| failure(&error)),
            Err(failure) => Err(failure),
        };
        let (message, followed) = match handled {
            Ok(Handled { reply, followed }) => (Message::Reply { id, reply }, followed),
            Err(failure) => (Message::Failure { id, failure }, None),
        };
        if let Err(error) = self.peer.outbox.send(message).await {
            tracing::debug!("a connection ended: {error:#}");
            self.peer.closing.cancel();
        } else if let Some(followed) = followed {
            // Its updates start only once its reply has gone.
            self.peer.standing().subscriptions.start(id, followed, self.peer.outbox.clone());
        }
    }
}

/// Without even an id the frame is garbage, and the error ends the connection.
fn decode(body: &[u8]) -> Result<Received> {
    match frame::decode(body) {
        Ok(Call { id, request }) => Ok(Received { id, request: Ok(request) }),
        Err(error) => {
            let cause = text::preview(&error.to_string(), 1000);
            let complaint = format!("the broker (snaga {VERSION}) does not understand this request: {cause}");
            let id = frame::decode::<CallId>(body)?.id;
            Ok(Received { id, request: Err(FailureCode::Unsupported.because(complaint)) })
        }
    }
}

fn failure(error: &anyhow::Error) -> Failure {
    match error.downcast_ref::<Failure>() {
        Some(Failure { code, message }) => code.because(text::head(message, FAILURE_BYTES)),
        None => FailureCode::Failed.because(text::head(&format!("{error:#}"), FAILURE_BYTES)),
    }
}
