//! The subscriptions of one connection, each with a task that sends its updates.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use anyhow::{Result, ensure};
use snaga_shared::{
    EndReason, FailureCode, Keys, Message, RequestId, Screen, SessionId, Start, Subscribe, Update,
};
use tokio_util::task::AbortOnDropHandle;

use super::guest_mask::GuestMask;
use super::outbox::Outbox;
use crate::exec::Screens;
use crate::session::{Caller, Presence, Registry, Session, SessionWatch, Subscription, TerminalViewer};

const LIMIT: usize = 4096;

/// Every change of any session is noted for each watch.
const WATCH_LIMIT: usize = 8;

#[derive(Default)]
pub struct Subscriptions {
    running: HashMap<RequestId, Running>,
    /// The client has said that nobody looks at it.
    is_unfocused: bool,
}

struct Running {
    task: AbortOnDropHandle<()>,
    /// A watch on all sessions has none.
    presence: Option<Presence>,
    /// The task owns it, so that it goes when the subscription ends by itself.
    viewer: Weak<TerminalViewer>,
}

pub struct Followed {
    source: UpdateSource,
    guest_mask: Option<GuestMask>,
}

enum UpdateSource {
    Session(Subscription),
    /// The session is followed too, since its end, or that of a guest's access, is the end of this.
    Terminal(Box<Screens>, Subscription, Arc<TerminalViewer>),
    AllSessions(SessionWatch),
}

impl Subscriptions {
    pub fn check_room(&mut self) -> Result<()> {
        // To look at all of them each time would make each slower than the last.
        if self.running.len() >= LIMIT {
            self.drop_ended();
        }
        let too_many =
            || FailureCode::Conflict.because(format!("a connection holds at most {LIMIT} subscriptions"));
        ensure!(self.running.len() < LIMIT, too_many());
        Ok(())
    }

    pub fn check_room_for_watch(&mut self) -> Result<()> {
        self.drop_ended();
        self.check_room()?;
        let watches = self.running.len() - self.presences().count();
        let too_many =
            || FailureCode::Conflict.because(format!("a connection holds at most {WATCH_LIMIT} watches"));
        ensure!(watches < WATCH_LIMIT, too_many());
        Ok(())
    }

    fn drop_ended(&mut self) {
        self.running.retain(|_, running| !running.task.is_finished());
    }

    pub fn start(&mut self, id: RequestId, followed: Followed, outbox: Outbox) {
        let presence = followed.source.presence();
        if let Some(presence) = &presence {
            presence.set_focus(!self.is_unfocused);
        }
        let viewer = match &followed.source {
            UpdateSource::Terminal(_, _, viewer) => Arc::downgrade(viewer),
            UpdateSource::Session(_) | UpdateSource::AllSessions(_) => Weak::new(),
        };
        let task = AbortOnDropHandle::new(tokio::spawn(forward(id, followed, outbox)));
        self.running.insert(id, Running { task, presence, viewer });
    }

    /// Returns this connection's subscription to the terminal that `keys` are for.
    pub fn viewer_for(&self, keys: &Keys) -> Option<Arc<TerminalViewer>> {
        self.running.values().filter_map(|running| running.viewer.upgrade()).find(|viewer| viewer.shows(keys))
    }

    pub fn set_focus(&mut self, is_focused: bool) {
        self.is_unfocused = !is_focused;
        for presence in self.presences() {
            presence.set_focus(is_focused);
        }
    }

    pub fn count_following(&self, session: SessionId) -> usize {
        self.presences().filter(|presence| presence.session == session).count()
    }

    fn presences(&self) -> impl Iterator<Item = &Presence> {
        self.running.values().filter_map(|running| running.presence.as_ref())
    }

    pub fn end(&mut self, id: RequestId) {
        self.running.remove(&id);
    }

    pub fn end_all(&mut self) {
        self.running.clear();
    }
}

impl Followed {
    pub async fn open(session: Arc<Session>, request: &Subscribe, caller: &Caller) -> Result<Self> {
        let guest_mask = match caller.guest {
            Some(_) => Some(GuestMask::new(session.clone()).await?),
            None => None,
        };
        Ok(Self { source: UpdateSource::open(session, request, caller).await?, guest_mask })
    }

    /// The watch itself masks what a guest is sent, since each session has secrets of its own.
    pub async fn watch(registry: Arc<Registry>, latest: Option<u32>, caller: &Caller) -> Result<Self> {
        let watch = SessionWatch::open(registry, latest, caller).await?;
        Ok(Self { source: UpdateSource::AllSessions(watch), guest_mask: None })
    }

    async fn next(&mut self) -> Result<Vec<Update>> {
        let mut updates = self.source.next().await?;
        if let Some(mask) = &mut self.guest_mask {
            mask.apply(&mut updates).await?;
        }
        Ok(updates)
    }
}

impl UpdateSource {
    async fn open(session: Arc<Session>, request: &Subscribe, caller: &Caller) -> Result<Self> {
        let Some(terminal) = request.terminal else {
            return Ok(Self::Session(Subscription::open(session, request, caller).await?));
        };
        let screens = session.holder().watch_terminal(terminal).await?;
        let quiet = Subscribe::events(session.id, Start::Tail(0));
        let subscription = Subscription::open(session.clone(), &quiet, caller).await?;
        Ok(Self::Terminal(Box::new(screens), subscription, Arc::new(TerminalViewer::new(session, terminal))))
    }

    fn presence(&self) -> Option<Presence> {
        match self {
            Self::Session(subscription) | Self::Terminal(_, subscription, _) => Some(subscription.presence()),
            Self::AllSessions(_) => None,
        }
    }

    async fn next(&mut self) -> Result<Vec<Update>> {
        match self {
            Self::AllSessions(watch) => Ok(vec![Update::Sessions(watch.next().await?)]),
            Self::Session(subscription) => subscription.next().await,
            Self::Terminal(screens, subscription, _) => tokio::select! {
                biased;
                reason = subscription.ended() => Ok(vec![Update::Ended { reason: reason? }]),
                screen = screens.next() => Ok(vec![Update::Screen(screen)]),
            },
        }
    }
}

async fn forward(id: RequestId, mut followed: Followed, outbox: Outbox) {
    loop {
        let updates = followed.next().await.unwrap_or_else(|error| {
            tracing::error!("a subscription failed: {error:#}");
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
