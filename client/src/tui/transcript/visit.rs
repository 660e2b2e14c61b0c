//! Going to an event anywhere in the history, at the cost of a screenful.
//!
//! The events around it make a transcript of their own. That grows as the user scrolls, and becomes a part of the
//! latest one when they meet.

use snaga_shared::{Event, Seq};

use super::{EVENTS_AT_A_TIME, Found, Transcript};

impl Transcript {
    /// Shows the event at `seq`, with the words of `query` marked.
    pub fn visit(&mut self, seq: Seq, query: &str) {
        let bare = |word: &str| word.trim_matches(|c: char| !c.is_alphanumeric() && c != '_').to_lowercase();
        let words = query.split_whitespace().map(bare).filter(|word| !word.is_empty()).collect();
        let found = Some(Found { seq, words, is_pinned: true });
        let holds_it =
            |visited: &&mut Box<Self>| visited.span.is_some_and(|it| (it.first..=it.last).contains(&seq));
        if let Some(visited) = self.visited.as_mut().filter(holds_it) {
            visited.found = found;
            return;
        }
        self.follow();
        if self.span.is_some_and(|span| span.first <= seq) {
            self.found = found;
        } else {
            self.visited = Some(Box::new(Self { found, scene: self.scene.clone(), ..Self::default() }));
        }
    }

    /// Returns the event before which it wants a page of history, if it wants one.
    pub fn wants_page(&mut self) -> Option<Seq> {
        self.join_visited();
        let latest = self.span;
        let Some(visited) = &mut self.visited else { return self.wants_older() };
        let Some(span) = visited.span else { return visited.found.as_ref().map(|found| found.seq.next()) };
        if latest.is_some() && visited.is_near_its_end() {
            // A page is cut at its start, so a page with one new event always has that.
            let count = if visited.has_large_events { 1 } else { EVENTS_AT_A_TIME.into() };
            return Some(Seq(span.last.next().0 + count));
        }
        visited.wants_older()
    }

    /// Adds a page of history where it fits. One that was wanted earlier may fit nowhere.
    pub fn add_page(&mut self, events: Vec<Event>) {
        let Some(visited) = &mut self.visited else { return self.add_older(events) };
        let Some((first, last)) =
            events.first().zip(events.last()).map(|(first, last)| (first.seq, last.seq))
        else {
            return self.follow();
        };
        match visited.span {
            None if visited.found.as_ref().is_some_and(|found| found.seq != last) => {}
            None => events.into_iter().for_each(|event| visited.place(event)),
            Some(span) if last <= span.last => visited.add_older(events),
            Some(span) => {
                visited.has_large_events = first > span.last.next();
                if !visited.has_large_events {
                    visited.anchor = Some(visited.top());
                    events
                        .into_iter()
                        .filter(|event| event.seq > span.last)
                        .for_each(|event| visited.place(event));
                }
            }
        }
        self.join_visited();
    }

    fn join_visited(&mut self) {
        let Some(span) = &mut self.span else { return };
        let meets = |visited: &mut Box<Self>| visited.span.is_some_and(|it| it.last.next() >= span.first);
        let Some(mut visited) = self.visited.take_if(meets) else { return };
        span.include(visited.span.map_or(span.first, |visited| visited.first));
        self.anchor = Some(visited.top());
        self.found = visited.found;
        for (call, progress) in visited.calls {
            self.progress(call).merge(progress);
        }
        for (key, mut block) in visited.blocks {
            block.is_toggled ^= visited.is_unfolded != self.is_unfolded;
            block.is_stale = true;
            self.blocks.insert(key, block);
        }
    }
}
