//! The messages that were sent to a session. They come from its log, as far back as anyone looks.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::rc::Rc;

use snaga_shared::{Event, EventKind, Seq};

/// As new ones come, older ones than these are dropped. They are paged in again on demand.
const KEPT: usize = 1000;

/// A message's event, or the count of what this client sent after that event.
pub type Place = (Seq, u32);

#[derive(Default)]
pub struct History {
    entries: BTreeMap<Place, Rc<str>>,
    /// The first and last event seen.
    span: Option<(Seq, Seq)>,
    sent: u32,
}

impl History {
    /// Takes the session's latest events, in order.
    pub fn add(&mut self, event: &Event) {
        let first = self.span.map_or(event.seq, |(first, _)| first);
        // After a visit to another session, what lies between is unknown.
        let has_gap = self.span.is_some_and(|(_, last)| event.seq > last.next());
        self.span = Some((if has_gap { event.seq } else { first.min(event.seq) }, event.seq));
        self.note(event);
        if self.entries.len() > KEPT
            && matches!(event.kind, EventKind::User { .. })
            && let Some(((dropped, _), _)) = self.entries.pop_first()
        {
            self.span = Some((first.max(dropped.next()), event.seq));
        }
    }

    pub fn add_older(&mut self, events: &[Event]) {
        events.iter().for_each(|event| self.note(event));
        // An empty page means that there is nothing older.
        let first = events.first().map_or(Seq(1), |event| event.seq);
        self.span = self.span.map(|(_, last)| (first, last));
    }

    /// Slash commands and refused messages are in no event.
    pub fn add_sent(&mut self, text: &str) {
        self.sent += 1;
        self.insert((self.span.map_or(Seq(0), |(_, last)| last), self.sent), text);
    }

    fn note(&mut self, event: &Event) {
        if let EventKind::User { text, .. } = &event.kind {
            self.insert((event.seq, 0), text);
        }
    }

    /// A text is held once, at its latest place.
    fn insert(&mut self, place: Place, text: &str) {
        let twin = self.entries.iter().find(|(_, entry)| ***entry == *text).map(|(place, _)| *place);
        twin.and_then(|twin| self.entries.remove(&twin));
        self.entries.insert(twin.map_or(place, |twin| twin.max(place)), text.into());
    }

    /// The event before which there are messages that have not been seen.
    pub fn unseen_before(&self) -> Option<Seq> {
        self.span.map(|(first, _)| first).filter(|&first| first > Seq(1))
    }

    pub fn before(&self, place: Option<Place>) -> Option<(Place, &str)> {
        let mut older = self.entries.range((Unbounded, place.map_or(Unbounded, Excluded)));
        older.next_back().map(|(place, entry)| (*place, &**entry))
    }

    pub fn after(&self, place: Place) -> Option<(Place, &str)> {
        self.entries.range((Excluded(place), Unbounded)).next().map(|(place, entry)| (*place, &**entry))
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &Rc<str>> {
        self.entries.values().rev()
    }
}
