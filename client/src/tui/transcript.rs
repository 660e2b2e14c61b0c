//! The part of a session's history that this client holds, and the window onto it. Only what is on
//! screen is laid out.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound::{Excluded, Unbounded};

use ratatui::text::Line;
use snaga_shared::{Delta, Event, EventKind, Seq, Source};

use super::wrap::Lines;
use super::{blocks, markdown};

/// While the end is on screen, older blocks than these are dropped. Scrolling pages them in again.
const BLOCKS_KEPT: usize = 500;

/// A block's place: its event, or the count of asides after that event.
type Key = (Seq, u32);

const THINKING: Key = (Seq::END, 0);
const REPLY: Key = (Seq::END, 1);
const END: Position = Position { block: (Seq::END, 2), line: 0 };

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    block: Key,
    line: usize,
}

enum Content {
    Event(EventKind),
    Aside(String),
    Thinking(String),
    /// `settled` is the bytes, and the lines made of them, that later text cannot change.
    Reply {
        text: String,
        settled: (usize, usize),
    },
}

struct Block {
    content: Content,
    lines: Lines,
    is_stale: bool,
}

/// What has happened to a call. It may arrive before the call does, when history is paged in.
#[derive(Default)]
struct Progress {
    events: BTreeMap<Seq, EventKind>,
    output: String,
}

#[derive(Default)]
pub struct Transcript {
    blocks: BTreeMap<Key, Block>,
    calls: HashMap<Seq, Progress>,
    /// The first and last event held.
    span: Option<(Seq, Seq)>,
    /// The top line on screen. `None` follows the end.
    anchor: Option<Position>,
    width: usize,
    height: usize,
}

impl Transcript {
    pub fn add(&mut self, Event { seq, kind, .. }: Event) {
        let is_newest = self.span.is_none_or(|(_, last)| seq > last);
        self.span = Some(self.span.map_or((seq, seq), |(first, last)| (first.min(seq), last.max(seq))));
        if let Some(call) = call_of(&kind) {
            let progress = self.progress(call);
            progress.output.clear();
            progress.events.insert(seq, kind);
            return;
        }
        if is_newest && matches!(kind, EventKind::Assistant { .. }) {
            self.drop_streams();
            // A reader of the streaming reply stays where they are in it.
            if let Some(anchor) = self.anchor.as_mut().filter(|anchor| anchor.block >= THINKING) {
                anchor.block = (seq, 0);
            }
        }
        self.insert((seq, 0), Content::Event(kind));
    }

    /// A page of history, unless the events after it have been dropped since it was asked for.
    pub fn add_older(&mut self, events: Vec<Event>) {
        if events.last().map(|last| last.seq.next()) == self.span.map(|(first, _)| first) {
            events.into_iter().for_each(|event| self.add(event));
        }
    }

    pub fn add_aside(&mut self, text: String) {
        let last = self.span.map_or(Seq(0), |(_, last)| last);
        let count = self.blocks.range((last, 1)..THINKING).count() as u32;
        self.insert((last, count + 1), Content::Aside(text));
        self.follow();
    }

    pub fn add_delta(&mut self, Delta { source, reset, text: more }: Delta) {
        const OUTPUT_KEPT: usize = 16 << 10;
        let (key, empty) = match source {
            Source::Reply => (REPLY, Content::Reply { text: String::new(), settled: (0, 0) }),
            Source::Thinking => (THINKING, Content::Thinking(String::new())),
            Source::Output { call } => {
                let output = &mut self.progress(call).output;
                let dropped = if reset { output.len() } else { output.len().saturating_sub(OUTPUT_KEPT) };
                output.drain(..output.ceil_char_boundary(dropped));
                return output.push_str(&more);
            }
            Source::Unknown => return,
        };
        if reset || !self.blocks.contains_key(&key) {
            self.insert(key, empty);
        }
        if let Some(Block {
            content: Content::Reply { text, .. } | Content::Thinking(text), is_stale, ..
        }) = self.blocks.get_mut(&key)
        {
            text.push_str(&more);
            *is_stale = true;
        }
    }

    pub fn drop_streams(&mut self) {
        self.blocks.split_off(&THINKING);
    }

    fn insert(&mut self, key: Key, content: Content) {
        self.blocks.insert(key, Block { content, lines: Lines::new(), is_stale: true });
    }

    fn progress(&mut self, call: Seq) -> &mut Progress {
        if let Some(block) = self.blocks.get_mut(&(call, 0)) {
            block.is_stale = true;
        }
        self.calls.entry(call).or_default()
    }

    pub fn is_following(&self) -> bool {
        self.anchor.is_none()
    }

    pub fn follow(&mut self) {
        self.anchor = None;
    }

    pub fn page(&self) -> isize {
        self.height.saturating_sub(2).max(1) as isize
    }

    /// Up if negative.
    pub fn scroll(&mut self, lines: isize) {
        let (top, last_top) = (self.top(), self.back(END, self.height).0);
        let moved = if lines < 0 {
            self.back(top, lines.unsigned_abs()).0
        } else {
            self.forward(top, lines.unsigned_abs())
        };
        self.anchor = (moved < last_top).then_some(moved);
    }

    /// The event before which more history is wanted, once less than a screenful is held above the window.
    pub fn wants_older(&mut self) -> Option<Seq> {
        let (first, top) = (self.span?.0, self.top());
        (first > Seq(1) && self.back(top, self.height).1).then_some(first)
    }

    pub fn window(&mut self, width: usize, height: usize) -> Lines {
        if width != self.width {
            for block in self.blocks.values_mut() {
                block.is_stale = true;
                if let Content::Reply { settled, .. } = &mut block.content {
                    *settled = (0, 0);
                }
            }
        }
        (self.width, self.height) = (width, height);
        let (mut window, top) = (Lines::new(), self.top());
        let (mut next, mut skip) = (self.blocks.range(top.block..).next().map(|(key, _)| *key), top.line);
        while let Some(key) = next.filter(|_| window.len() < height) {
            let room = height - window.len();
            window.extend(self.lines(key).iter().skip(skip).take(room).cloned());
            (next, skip) = (self.after(key), 0);
        }
        self.forget_far_above(top);
        window
    }

    fn forget_far_above(&mut self, top: Position) {
        if self.is_following() && self.blocks.len() > 2 * BLOCKS_KEPT {
            let needed = self.back(top, 2 * self.height).0.block;
            let kept = self.blocks.keys().rev().nth(BLOCKS_KEPT).map_or(needed, |&key| key.min(needed)).0;
            self.blocks = self.blocks.split_off(&(kept, 0));
            // An earlier call's progress is in the events that stay, and is not paged in again.
            self.calls.retain(|_, progress| progress.events.keys().any(|&seq| seq >= kept));
            self.span = self.span.map(|(first, last)| (first.max(kept), last));
        }
    }

    fn top(&mut self) -> Position {
        self.anchor.unwrap_or_else(|| self.back(END, self.height).0)
    }

    fn after(&self, key: Key) -> Option<Key> {
        self.blocks.range((Excluded(key), Unbounded)).next().map(|(key, _)| *key)
    }

    /// Also returns whether it ran out of lines.
    fn back(&mut self, mut at: Position, mut lines: usize) -> (Position, bool) {
        while lines > at.line {
            lines -= at.line;
            let Some(block) = self.blocks.range(..at.block).next_back().map(|(key, _)| *key) else {
                return (Position { line: 0, ..at }, true);
            };
            at = Position { block, line: self.lines(block).len() };
        }
        (Position { line: at.line - lines, ..at }, false)
    }

    fn forward(&mut self, from: Position, lines: usize) -> Position {
        let mut at = Position { line: from.line.saturating_add(lines), ..from };
        while let Some(line) = at.line.checked_sub(self.lines(at.block).len()) {
            let Some(block) = self.after(at.block) else { return END };
            at = Position { block, line };
        }
        at
    }

    fn lines(&mut self, key: Key) -> &[Line<'static>] {
        let Some(Block { content, lines, is_stale }) = self.blocks.get_mut(&key) else { return &[] };
        if !std::mem::take(is_stale) {
            return lines;
        }
        let width = self.width;
        match content {
            Content::Event(EventKind::ToolCall { name, subject, .. }) => {
                let progress = self.calls.get(&key.0);
                let since: Vec<_> = progress.iter().flat_map(|progress| progress.events.values()).collect();
                *lines = spaced(blocks::call(
                    name,
                    subject,
                    &since,
                    progress.map_or("", |progress| &progress.output),
                    width,
                ));
            }
            Content::Event(kind) => *lines = spaced(blocks::event(kind, width)),
            Content::Aside(text) => *lines = spaced(blocks::aside(text, width)),
            Content::Thinking(text) => *lines = spaced(blocks::thinking(text, width)),
            Content::Reply { text, settled: (bytes, count) } => {
                let newly_settled = *bytes..*bytes + markdown::settled(&text[*bytes..]);
                lines.truncate(*count);
                lines.extend(spaced(blocks::reply(&text[newly_settled.clone()], width)));
                (*bytes, *count) = (newly_settled.end, lines.len());
                lines.extend(spaced(blocks::reply(&text[*bytes..], width)));
            }
        }
        lines
    }
}

fn spaced(mut lines: Lines) -> Lines {
    lines.extend((!lines.is_empty()).then(Line::default));
    lines
}

fn call_of(event: &EventKind) -> Option<Seq> {
    match event {
        EventKind::ApprovalAsked(approval) => Some(approval.id),
        EventKind::ApprovalAnswered { id: call, .. }
        | EventKind::ToolStarted { call }
        | EventKind::ToolResult { call, .. } => Some(*call),
        _ => None,
    }
}
