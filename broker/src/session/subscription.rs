//! One client's cursor into a session's feed.

use std::sync::Arc;

use anyhow::{Result, bail};
use snaga_shared::FailureCode::{Invalid, NotFound};
use snaga_shared::{
    Delta, EndReason, Event, Seq, SessionId, Source, Start, Subscribe, Timestamp, Update, Viewer,
};
use tokio::sync::watch;

use super::caller::{Access, Caller};
use super::feed::{Feed, Shown};
use super::tmux::TmuxPane;
use super::{Session, git_bar, sandbox_line};
use crate::record::Entry;
use crate::state::Intent;
use crate::store::Page;

/// One frame of history holds at most this, unless a single event is larger.
const PAGE: Page = Page { entries: 1000, bytes: 256 << 10 };

pub struct Subscription {
    session: Arc<Session>,
    shown: watch::Receiver<Shown>,
    cursor: Cursor,
    /// The events that a `tail` start asked for.
    tail: Vec<Event>,
    /// The owner reads what it is sent, so that is no longer unread.
    marks_read: bool,
}

/// A subscription's place among the followers of its session, for the connection that holds it.
pub struct Presence {
    pub session: SessionId,
    feed: Feed,
    follower: u64,
}

impl Presence {
    pub fn set_focus(&self, is_focused: bool) {
        self.feed.set_focus(self.follower, is_focused);
    }
}

struct Cursor {
    follower: u64,
    seq: Seq,
    revision: u64,
    /// This is `None` if the client wants no deltas.
    streams: Option<Vec<StreamPosition>>,
}

struct StreamPosition {
    source: Source,
    serial: u64,
    offset: usize,
}

/// Returns the last events before `before`, oldest first.
pub async fn history(session: &Session, before: Seq, limit: u32) -> Result<Vec<Event>> {
    let page = Page { entries: PAGE.entries.min(limit as usize), ..PAGE };
    let entries = session.store().entries_before(session.id, before, page).await?;
    Ok(entries.into_iter().map(Entry::into).collect())
}

impl Subscription {
    pub async fn open(session: Arc<Session>, request: &Subscribe, caller: &Caller) -> Result<Self> {
        if request.attach && caller.access() == Access::Own {
            session.apply(Intent::Attach, None, caller).await?;
        }
        // With the journal held, a kill, a removal or an unsharing comes wholly before this, or finds it.
        let locked = session.journal.lock().await;
        let role_of = |guest| locked.state.guests.role_of(guest, session.id, Timestamp::now());
        let is_shut_out = caller.guest.is_some_and(|guest| role_of(guest).is_none());
        if locked.is_removed || is_shut_out {
            bail!(NotFound.because("the session was removed"));
        }
        let head = locked.state.seq;
        let (seq, tail) = match request.from {
            Start::After(seq) if seq > head => {
                bail!(Invalid.because(format!("the log ends at {head}, before {seq}")))
            }
            Start::After(seq) => (seq, Vec::new()),
            Start::Tail(count) => (head, history(&session, head.next(), count).await?),
        };
        let feed = &session.journal.feed;
        if request.detach_others {
            feed.end(EndReason::Detached, |follower| follower.viewer.is_some());
        }
        let viewer =
            request.attach.then(|| Viewer { who: caller.author.clone(), role: caller.role, you: false });
        let follower = feed.add_follower(viewer, caller.guest);
        if let Some(pane) = TmuxPane::of(caller) {
            feed.set_pane(follower, pane);
        }
        drop(locked);
        if request.attach {
            git_bar::refresh(&session);
            sandbox_line::refresh(&session);
        }
        Ok(Self {
            shown: feed.watch(),
            cursor: Cursor { follower, seq, revision: 0, streams: request.deltas.then(Vec::new) },
            tail,
            marks_read: caller.guest.is_none() && (request.attach || matches!(request.from, Start::After(_))),
            session,
        })
    }

    pub fn presence(&self) -> Presence {
        let feed = self.session.journal.feed.clone();
        Presence { session: self.session.id, feed, follower: self.cursor.follower }
    }

    /// Waits until there is something to send.
    pub async fn next(&mut self) -> Result<Vec<Update>> {
        if !self.tail.is_empty() {
            return Ok(vec![Update::Events { events: self.tail.drain(..).map(Arc::new).collect() }]);
        }
        loop {
            let pulled = self.cursor.pull(&self.shown.borrow_and_update());
            match pulled {
                None => return self.catch_up().await,
                Some(updates) if updates.is_empty() => self.shown.changed().await?,
                Some(updates) => return Ok(updates),
            }
        }
    }

    /// Waits for the subscription's end, and takes nothing else. This is cancel-safe.
    pub async fn ended(&mut self) -> Result<EndReason> {
        let shown = self.shown.wait_for(|shown| self.cursor.ended(shown).is_some()).await?;
        Ok(self.cursor.ended(&shown).unwrap_or(EndReason::Failed))
    }

    async fn catch_up(&mut self) -> Result<Vec<Update>> {
        // The store can be a moment ahead of the feed.
        let unseen = self.cursor.seq.next()..self.shown.borrow().info.seq.next();
        let entries = self.session.store().entries(self.session.id, unseen, PAGE).await?;
        let Some(last) = entries.last() else {
            return Ok(vec![Update::Ended { reason: EndReason::Removed }]);
        };
        self.cursor.seq = last.seq;
        Ok(vec![Update::Events { events: entries.into_iter().map(|entry| Arc::new(entry.into())).collect() }])
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let read = if self.marks_read { self.cursor.seq } else { Seq(0) };
        self.session.journal.feed.remove_follower(self.cursor.follower, read);
        if self.marks_read {
            let store = self.session.store().clone();
            let session = self.session.id;
            tokio::spawn(async move { store.mark_read(session, read).await });
        }
    }
}

impl Cursor {
    fn ended(&self, shown: &Shown) -> Option<EndReason> {
        shown.followers.iter().find(|follower| follower.serial == self.follower)?.ended
    }

    /// Returns everything that is new, or `None` if some of it is only in the store.
    fn pull(&mut self, shown: &Shown) -> Option<Vec<Update>> {
        let ended = self.ended(shown);
        if let Some(reason @ EndReason::Unshared) = ended {
            return Some(vec![Update::Ended { reason }]);
        }
        let mut updates = Vec::new();
        if self.seq < shown.info.seq {
            let from = shown.recent.iter().position(|recent| recent.event.seq == self.seq.next())?;
            updates.push(Update::Events {
                events: shown.recent.range(from..).map(|recent| recent.event.clone()).collect(),
            });
            self.seq = shown.info.seq;
        }
        updates.extend(self.deltas(shown).into_iter().map(Update::Delta));
        if self.revision != shown.revision {
            self.revision = shown.revision;
            updates.push(Update::Status { session: Box::new(shown.status(Some(self.follower))) });
            updates.extend(ended.map(|reason| Update::Ended { reason }));
        }
        Some(updates)
    }

    fn deltas(&mut self, shown: &Shown) -> Vec<Delta> {
        let Some(positions) = &mut self.streams else { return Vec::new() };
        let is_over = |position: &mut StreamPosition| {
            shown.streams.iter().all(|stream| stream.serial != position.serial)
        };
        let cleared =
            |position: StreamPosition| Delta { source: position.source, reset: true, text: String::new() };
        let mut deltas: Vec<_> = positions.extract_if(.., is_over).map(cleared).collect();
        for stream in &shown.streams {
            let sent = positions.extract_if(.., |position| position.serial == stream.serial).next();
            let from = sent.and_then(|position| position.offset.checked_sub(stream.dropped));
            let text = &stream.text[from.unwrap_or(0)..];
            if !text.is_empty() {
                deltas.push(Delta { source: stream.source, reset: from.is_none(), text: text.to_owned() });
            }
            positions.push(StreamPosition {
                source: stream.source,
                serial: stream.serial,
                offset: stream.dropped + stream.text.len(),
            });
        }
        deltas
    }
}
