//! Hears of the sessions that are not on screen. A link does not say which subscription an event
//! belongs to, so these have a connection of their own, on which events are passed over.

use std::collections::hash_map::{Entry, HashMap};

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use snaga_shared::paths::Paths;
use snaga_shared::{Delta, Request, RequestId, SessionId, SessionInfo, Start, Subscribe, Update};

use crate::link::{Incoming, Link, Route};

pub enum News {
    Status(Box<SessionInfo>),
    /// Of the session that is previewed.
    Delta(Delta),
    /// One of them was killed or removed.
    Gone,
}

enum Connection {
    Closed,
    Opening(LocalBoxFuture<'static, Result<Option<Link>>>),
    Open(Box<Link>),
    Lost,
}

pub struct Lookout {
    /// Only of the user's own broker: another `ssh` might ask for a password, and a guest would be
    /// announced in every session.
    paths: Option<Paths>,
    connection: Connection,
    wanted: Vec<SessionId>,
    previewed: Option<SessionId>,
    /// By session, and by whether it has deltas.
    subscriptions: HashMap<(SessionId, bool), RequestId>,
}

impl Lookout {
    pub fn new(route: &Route) -> Self {
        let paths = if let Route::Own(paths) = route { Some(paths.clone()) } else { None };
        let (wanted, subscriptions) = Default::default();
        Self { paths, connection: Connection::Closed, wanted, previewed: None, subscriptions }
    }

    pub fn previewed(&self) -> Option<SessionId> {
        self.previewed
    }

    /// From now on, news are of these.
    pub fn watch(&mut self, mut sessions: Vec<SessionId>, previewed: Option<SessionId>) -> Result<()> {
        sessions.extend(previewed);
        self.wanted = sessions;
        self.previewed = previewed;
        if let (Connection::Closed, Some(paths), false) =
            (&self.connection, &self.paths, self.wanted.is_empty())
        {
            self.connection = Connection::Opening(Link::open_if_running(paths.clone()).boxed_local());
        }
        self.subscribe()
    }

    /// A connection that was lost is opened again only after this, so that a failure cannot become a loop.
    pub fn try_again(&mut self) {
        if matches!(self.connection, Connection::Lost) {
            self.connection = Connection::Closed;
        }
    }

    fn subscribe(&mut self) -> Result<()> {
        let Connection::Open(link) = &mut self.connection else { return Ok(()) };
        let wanted: Vec<_> = self.wanted.iter().map(|&it| (it, Some(it) == self.previewed)).collect();
        for (_, subscription) in self.subscriptions.extract_if(|held, _| !wanted.contains(held)) {
            link.ask(Request::Unsubscribe { subscription })?;
        }
        for (session, deltas) in wanted {
            if let Entry::Vacant(entry) = self.subscriptions.entry((session, deltas)) {
                // Unlike a start after some event, a tail marks nothing as read.
                let subscribe = Subscribe { deltas, ..Subscribe::events(session, Start::Tail(0)) };
                entry.insert(link.ask(Request::Subscribe(subscribe))?);
            }
        }
        Ok(())
    }

    /// Cancel-safe.
    pub async fn next(&mut self) -> News {
        loop {
            match &mut self.connection {
                Connection::Closed | Connection::Lost => std::future::pending().await,
                Connection::Opening(opening) => {
                    let link = opening.await.ok().flatten();
                    self.connection = link.map_or(Connection::Lost, |link| Connection::Open(Box::new(link)));
                    if self.subscribe().is_err() {
                        self.give_up();
                    }
                }
                Connection::Open(link) => match link.next().await {
                    Ok(Incoming::Update(Update::Status { session })) => return News::Status(session),
                    Ok(Incoming::Update(Update::Delta(delta))) => return News::Delta(delta),
                    Ok(Incoming::Update(Update::Ended { .. })) => {
                        // Nothing says whose subscription it was.
                        self.give_up();
                        return News::Gone;
                    }
                    Ok(Incoming::Update(_) | Incoming::Answer(..) | Incoming::Progress(_)) => {}
                    // The main link meets the same fate, and deals with it.
                    Ok(Incoming::Lost) | Err(_) => self.give_up(),
                },
            }
        }
    }

    fn give_up(&mut self) {
        self.connection = Connection::Lost;
        self.subscriptions.clear();
    }
}
