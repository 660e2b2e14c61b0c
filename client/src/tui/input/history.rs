//! The messages that were sent to a session. They come from its log, as far back as anyone looks.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::rc::Rc;

use snaga_shared::{Event, EventKind, Seq};

use crate::tui::event_span::EventSpan;

/// As new messages come, older ones than these are dropped. They are paged in again on demand.
const KEPT: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct HistoryKey {
    /// The message's event, or the last event before this client sent it.
    seq: Seq,
    /// This is 0 for an event, and counts the texts that this client sent otherwise.
    serial: u32,
}

pub struct SentMessage {
    pub key: HistoryKey,
    pub text: Rc<str>,
}

#[derive(Default)]
pub struct History {
    entries: BTreeMap<HistoryKey, Rc<str>>,
    /// The events whose messages it holds.
    span: Option<EventSpan>,
    sent: u32,
}

impl History {
    /// Adds the next event of the session's subscription.
    pub fn add(&mut self, event: &Event) {
        self.note(event);
        let mut span = match self.span {
            // After a visit to another session, what lies between is unknown.
            Some(span) if event.seq <= span.last.next() => {
                EventSpan { first: span.first.min(event.seq), last: event.seq }
            }
            _ => EventSpan::of(event.seq),
        };
        if self.entries.len() > KEPT
            && matches!(event.kind, EventKind::User { .. })
            && let Some((dropped, _)) = self.entries.pop_first()
        {
            span.first = span.first.max(dropped.seq.next());
        }
        self.span = Some(span);
    }

    pub fn add_older(&mut self, events: &[Event]) {
        for event in events {
            self.note(event);
        }
        if let Some(span) = &mut self.span {
            // An empty page means that there is nothing older.
            span.first = events.first().map_or(Seq(1), |event| event.seq);
        }
    }

    /// Adds a text as it is sent, since slash commands and refused messages are in no event.
    pub fn add_sent(&mut self, text: &str) {
        self.sent += 1;
        let seq = self.span.map_or(Seq(0), |span| span.last);
        self.insert(HistoryKey { seq, serial: self.sent }, text);
    }

    fn note(&mut self, event: &Event) {
        if let EventKind::User { text, .. } = &event.kind {
            self.insert(HistoryKey { seq: event.seq, serial: 0 }, text);
        }
    }

    /// Holds each text once, at its latest place.
    fn insert(&mut self, mut key: HistoryKey, text: &str) {
        if let Some((twin, _)) = self.entries.extract_if(.., |_, entry| **entry == *text).next() {
            key = key.max(twin);
        }
        self.entries.insert(key, text.into());
    }

    /// Returns the event before which there may be messages that it has not seen.
    pub fn unseen_before(&self) -> Option<Seq> {
        self.span?.older_than()
    }

    /// Returns the message before `key`, or without a key the latest.
    pub fn before(&self, key: Option<HistoryKey>) -> Option<SentMessage> {
        let (key, text) = self.entries.range((Unbounded, key.map_or(Unbounded, Excluded))).next_back()?;
        Some(SentMessage { key: *key, text: text.clone() })
    }

    pub fn after(&self, key: HistoryKey) -> Option<SentMessage> {
        let (key, text) = self.entries.range((Excluded(key), Unbounded)).next()?;
        Some(SentMessage { key: *key, text: text.clone() })
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &Rc<str>> {
        self.entries.values().rev()
    }
}
