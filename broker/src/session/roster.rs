//! Notes, for each client that watches all sessions, which of them have changed since it last looked.
//!
//! A change costs one entry for each watcher, and a later change of the same session takes its place.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use snaga_shared::SessionId;
use tokio::sync::Notify;

use super::feed::Feed;
use crate::panics::lock;

/// A watcher that is behind by more sessions than these lists them all again, so a stalled one holds no more.
const MOST_NOTED: usize = 256;

#[derive(Clone, Default)]
pub struct Roster(Arc<Mutex<Vec<Weak<Notepad>>>>);

/// What one watcher has yet to look at.
#[derive(Default)]
pub(super) struct Notepad {
    noted: Mutex<Changed>,
    written: Notify,
}

pub(super) enum Changed {
    /// A session's feed outlasts it here, which spares loading it again. One that is removed has none.
    These(BTreeMap<SessionId, Option<Feed>>),
    TooMany,
}

impl Default for Changed {
    fn default() -> Self {
        Self::These(BTreeMap::new())
    }
}

impl Roster {
    /// Returns a notepad on which every change from now on is noted, until it is dropped.
    pub(super) fn enrol(&self) -> Arc<Notepad> {
        let notepad = Arc::default();
        let mut watchers = lock(&self.0);
        watchers.retain(|watcher| watcher.strong_count() > 0);
        watchers.push(Arc::downgrade(&notepad));
        notepad
    }

    pub(super) fn has_watchers(&self) -> bool {
        lock(&self.0).iter().any(|watcher| watcher.strong_count() > 0)
    }

    /// Has each change of this feed noted from now on.
    pub(super) fn follow(&self, session: SessionId, feed: &Feed) {
        let roster = self.clone();
        feed.set_observer(Arc::new(move |feed| roster.note(session, Some(feed))));
    }

    pub(super) fn note(&self, session: SessionId, feed: Option<&Feed>) {
        for notepad in lock(&self.0).iter().filter_map(Weak::upgrade) {
            notepad.note(session, feed);
        }
    }
}

impl Notepad {
    fn note(&self, session: SessionId, feed: Option<&Feed>) {
        let mut noted = lock(&self.noted);
        if let Changed::These(sessions) = &mut *noted {
            sessions.insert(session, feed.cloned());
            if sessions.len() > MOST_NOTED {
                *noted = Changed::TooMany;
            }
        }
        self.written.notify_one();
    }

    /// Waits until something has been noted, and takes it.
    pub(super) async fn take(&self) -> Changed {
        self.written.notified().await;
        std::mem::take(&mut *lock(&self.noted))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_watcher_that_falls_behind_holds_one_note_for_a_session_and_at_last_none() {
        let roster = Roster::default();
        let notepad = roster.enrol();
        for change in 0..10_000 {
            roster.note(SessionId(change % 3), None);
        }
        assert!(matches!(notepad.take().await, Changed::These(sessions) if sessions.len() == 3));
        for session in 0..10_000 {
            roster.note(SessionId(session), None);
        }
        assert!(matches!(notepad.take().await, Changed::TooMany));
    }
}
