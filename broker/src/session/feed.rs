//! What a session shows. Writers change it in place and never wait; each subscriber pulls the
//! difference from its own cursor, so a stalled one costs nothing and a slow one gets larger pieces.

use std::collections::VecDeque;
use std::sync::Arc;

use snaga_shared::{EndReason, Event, Role, SessionId, SessionInfo, Source, Viewer, frame};
use tokio::sync::watch;

use super::journal::Journal;
use crate::record::{Entry, Record};
use crate::text;

/// Bytes of the latest events that are kept for subscribers. One that needs more reads the store.
const RECENT_BYTES: usize = 64 << 10;

/// Bytes of a running command's latest output that are kept.
const OUTPUT_BYTES: usize = 16 << 10;

#[derive(Clone)]
pub struct Feed(pub(super) watch::Sender<Shown>);

#[derive(Default)]
pub struct Shown {
    pub info: SessionInfo,
    /// Counts the changes to `info` and `followers`.
    pub revision: u64,
    /// Each with its size.
    pub recent: VecDeque<(Arc<Event>, usize)>,
    pub streams: Vec<Stream>,
    pub followers: Vec<Follower>,
    serials: u64,
}

/// Text that is not yet in the log.
pub struct Stream {
    pub source: Source,
    /// Tells this stream from an earlier one of the same source.
    pub serial: u64,
    /// Bytes dropped from the front of `text`.
    pub dropped: usize,
    pub text: String,
}

pub struct Follower {
    pub serial: u64,
    pub viewer: Option<Viewer>,
    pub guest: Option<u32>,
    pub ended: Option<EndReason>,
}

impl Shown {
    pub fn serial(&mut self) -> u64 {
        self.serials += 1;
        self.serials
    }

    /// The status as the follower with this serial sees it.
    pub fn status(&self, for_follower: Option<u64>) -> SessionInfo {
        let present = self.followers.iter().filter(|follower| follower.ended.is_none());
        let viewers: Vec<_> = present
            .filter_map(|follower| {
                Some(Viewer { you: Some(follower.serial) == for_follower, ..follower.viewer.clone()? })
            })
            .collect();
        SessionInfo { clients: viewers.len(), viewers, ..self.info.clone() }
    }

    fn add(&mut self, entry: &Entry) {
        self.streams.retain(|stream| !completes(&entry.record, stream.source));
        if self.followers.is_empty() {
            return self.recent.clear();
        }
        let event = Event::from(entry.clone());
        let size = frame::encode(&event).map_or(RECENT_BYTES + 1, |frame| frame.len());
        self.recent.push_back((Arc::new(event), size));
        let mut total: usize = self.recent.iter().map(|(_, size)| size).sum();
        while total > RECENT_BYTES {
            total -= self.recent.pop_front().map_or(total, |(_, size)| size);
        }
    }
}

fn completes(record: &Record, source: Source) -> bool {
    match record {
        Record::ToolResult(result) => source == Source::Output { call: result.call },
        Record::Assistant(_) => is_from_the_model(source),
        _ => matches!(record, Record::TurnEnded { .. }),
    }
}

fn is_from_the_model(source: Source) -> bool {
    !matches!(source, Source::Output { .. })
}

impl Feed {
    pub fn new(id: SessionId, journal: &Journal) -> Self {
        let feed = Self(watch::Sender::default());
        feed.edit_status(|info| {
            info.id = id;
            journal.describe(info);
        });
        feed
    }

    pub fn status(&self) -> SessionInfo {
        self.0.borrow().status(None)
    }

    /// Events and the status that follows from them appear in the same instant.
    pub fn publish(&self, entries: &[Entry], journal: &Journal) {
        self.0.send_modify(|shown| {
            entries.iter().for_each(|entry| shown.add(entry));
            journal.describe(&mut shown.info);
            shown.revision += 1;
        });
    }

    pub fn edit_status(&self, edit: impl FnOnce(&mut SessionInfo)) {
        self.0.send_modify(|shown| {
            edit(&mut shown.info);
            shown.revision += 1;
        });
    }

    pub fn stream(&self, source: Source, more: &str) {
        if more.is_empty() {
            return;
        }
        self.0.send_modify(|shown| {
            let at = shown.streams.iter().position(|stream| stream.source == source).unwrap_or_else(|| {
                let serial = shown.serial();
                shown.streams.push(Stream { source, serial, dropped: 0, text: String::new() });
                shown.streams.len() - 1
            });
            let stream = &mut shown.streams[at];
            stream.text += more;
            if let Source::Output { .. } = source {
                let excess = stream.text.len() - text::tail(&stream.text, OUTPUT_BYTES).len();
                stream.text.drain(..excess);
                stream.dropped += excess;
            }
        });
    }

    /// The reply that is streaming, from byte `from` on.
    pub fn reply_from(&self, from: usize) -> String {
        let shown = self.0.borrow();
        let reply = shown.streams.iter().find(|stream| stream.source == Source::Reply);
        reply.and_then(|reply| reply.text.get(from..)).unwrap_or_default().to_owned()
    }

    pub fn is_replying(&self) -> bool {
        self.0.borrow().streams.iter().any(|stream| is_from_the_model(stream.source))
    }

    pub fn has_owner_attached(&self) -> bool {
        self.0.borrow().followers.iter().any(|follower| follower.viewer.is_some() && follower.guest.is_none())
    }

    pub fn has_viewer(&self) -> bool {
        self.0.borrow().followers.iter().any(|follower| follower.viewer.is_some())
    }

    pub fn is_followed(&self) -> bool {
        !self.0.borrow().followers.is_empty()
    }

    pub fn set_role(&self, guest: u32, role: Role) {
        self.0.send_modify(|shown| {
            let theirs = shown.followers.iter_mut().filter(|follower| follower.guest == Some(guest));
            theirs.filter_map(|follower| follower.viewer.as_mut()).for_each(|viewer| viewer.role = role);
            shown.revision += 1;
        });
    }

    /// Takes back what a failed request had streamed.
    pub fn discard_reply(&self) {
        self.0.send_modify(|shown| shown.streams.retain(|stream| !is_from_the_model(stream.source)));
    }

    /// Ends subscriptions, each once it has had every event; a guest who is shut out gets no more.
    pub fn end(&self, reason: EndReason, applies: impl Fn(&Follower) -> bool) {
        self.0.send_modify(|shown| {
            shown
                .followers
                .iter_mut()
                .filter(|follower| applies(follower))
                .for_each(|follower| follower.ended = Some(reason));
            shown.revision += 1;
        });
    }
}
