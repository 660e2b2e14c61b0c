//! The part of a session's history that this client holds. Only what is on screen is laid out.

mod blocks;
mod call;
mod scene;
mod stream;
mod visit;
mod window;

use std::collections::{BTreeMap, HashMap};

use snaga_shared::{Delta, Event, EventKind, Seq, SessionInfo, Source};

use self::blocks::LayoutOptions;
use self::call::{Call, CallProgress};
use self::scene::Scene;
use self::stream::StreamingReply;
use super::block_key::BlockKey;
use super::event_span::EventSpan;
use super::render::{Row, Rows};

/// A page of this many events fills about one screen.
pub const EVENTS_AT_A_TIME: u32 = 60;

/// Text that only this client shows, such as a slash command's answer.
pub struct Aside {
    /// The command that it answers, if the user typed one.
    pub command: Option<String>,
    pub text: String,
}

enum Content {
    Event(EventKind),
    Aside(Aside),
    Thinking(String),
    Reply(StreamingReply),
    Calls(String),
}

struct Block {
    content: Content,
    rows: Rows,
    is_stale: bool,
    /// The block is folded the other way than the rest.
    is_toggled: bool,
}

impl Block {
    fn new(content: Content) -> Self {
        Self { content, rows: Rows::new(), is_stale: true, is_toggled: false }
    }

    fn lay_out_anew(&mut self) {
        self.is_stale = true;
        if let Content::Reply(stream) = &mut self.content {
            stream.unsettle();
        }
    }

    fn can_fold(&self) -> bool {
        self.is_step() || matches!(self.content, Content::Event(EventKind::User { .. }))
    }

    /// Says whether it is a step of the agent's work, of which many follow each other.
    fn is_step(&self) -> bool {
        matches!(
            self.content,
            Content::Thinking(_) | Content::Event(EventKind::ToolCall { .. } | EventKind::Todos { .. })
        )
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RowPosition {
    block: BlockKey,
    row: usize,
}

/// An event that a search has found.
struct Found {
    seq: Seq,
    /// These are in lower case.
    words: Vec<String>,
    /// The window stays on it, until the user scrolls.
    is_pinned: bool,
}

#[derive(Default)]
pub struct Transcript {
    blocks: BTreeMap<BlockKey, Block>,
    calls: HashMap<Seq, CallProgress>,
    /// The events that it holds.
    span: Option<EventSpan>,
    /// The top row on screen. `None` follows the end.
    anchor: Option<RowPosition>,
    /// The lowest block on screen.
    bottom: BlockKey,
    is_unfolded: bool,
    scene: Scene,
    options: LayoutOptions,
    height: usize,
    found: Option<Found>,
    /// An earlier stretch of the history that is on screen instead, without the events in between.
    visited: Option<Box<Transcript>>,
    /// The last page that was to follow its events was too large to reach back to them.
    has_large_events: bool,
}

impl Transcript {
    pub fn set_status(&mut self, session: &SessionInfo) {
        self.scene.follow(session);
    }

    /// Adds the next event of a subscription. A reply takes the place of the text that was streaming.
    pub fn add(&mut self, event: Event) {
        let seq = event.seq;
        let mut was_toggled = false;
        if matches!(event.kind, EventKind::Assistant { .. }) {
            was_toggled = self.blocks.get(&BlockKey::STREAMS).is_some_and(|thinking| thinking.is_toggled);
            self.drop_streams();
            // A reader of the streaming reply stays where they are in it.
            if let Some(anchor) = self.anchor.as_mut().filter(|anchor| anchor.block >= BlockKey::STREAMS) {
                anchor.block.seq = seq;
            }
        }
        self.place(event);
        self.blocks.entry(BlockKey::thinking(seq)).and_modify(|thinking| thinking.is_toggled = was_toggled);
    }

    /// Adds an event from anywhere in the history.
    fn place(&mut self, Event { seq, mut kind, .. }: Event) {
        self.span.get_or_insert(EventSpan::of(seq)).include(seq);
        if let Some(call) = call::of(&kind) {
            return self.progress(call).add(seq, kind);
        }
        if let EventKind::Assistant { thinking, .. } = &mut kind
            && !thinking.is_empty()
        {
            self.insert(BlockKey::thinking(seq), Content::Thinking(std::mem::take(thinking)));
        }
        if let EventKind::User { author, .. } = &kind {
            self.scene.note_message(author);
        }
        if !blocks::is_silent(&kind) {
            self.insert(BlockKey::body(seq), Content::Event(kind));
        }
    }

    /// Adds a page of history, unless the events after it have been dropped since it was asked for.
    fn add_older(&mut self, events: Vec<Event>) {
        if events.last().map(|last| last.seq.next()) == self.span.map(|span| span.first) {
            for event in events {
                self.place(event);
            }
        }
    }

    /// Adds an aside at the end, and scrolls there. A long answer to a command is shown from its start.
    pub fn add_aside(&mut self, aside: Aside) {
        let last = self.last().unwrap_or_default();
        let earlier = self.blocks.range(BlockKey::below(last, 0)..BlockKey::STREAMS).count();
        let key = BlockKey::below(last, earlier as u32);
        let is_answer = aside.command.is_some();
        self.insert(key, Content::Aside(aside));
        if is_answer { self.reveal(key) } else { self.follow() }
    }

    pub fn add_delta(&mut self, Delta { source, reset, text: more }: Delta) {
        let block = match source {
            Source::Thinking => {
                self.stream(BlockKey::thinking(Seq::END), Content::Thinking(String::new()), reset)
            }
            Source::Reply => {
                self.stream(BlockKey::body(Seq::END), Content::Reply(StreamingReply::default()), reset)
            }
            Source::Calls => self.stream(BlockKey::below(Seq::END, 0), Content::Calls(String::new()), reset),
            Source::Output { call } => return self.progress(call).add_output(reset, &more),
            Source::Unknown => return,
        };
        block.is_stale = true;
        match &mut block.content {
            Content::Reply(stream) => stream.push(&more),
            Content::Thinking(text) | Content::Calls(text) => text.push_str(&more),
            Content::Event(_) | Content::Aside(_) => {}
        }
    }

    /// Returns the block that a delta adds to, which starts as `empty`.
    fn stream(&mut self, key: BlockKey, empty: Content, reset: bool) -> &mut Block {
        if reset {
            self.blocks.remove(&key);
        }
        self.blocks.entry(key).or_insert_with(|| Block::new(empty))
    }

    pub fn drop_streams(&mut self) {
        self.blocks.split_off(&BlockKey::STREAMS);
    }

    pub fn last(&self) -> Option<Seq> {
        self.span.map(|span| span.last)
    }

    pub fn last_reply(&self) -> Option<String> {
        self.replies().next().map(str::to_owned)
    }

    /// Returns the replies as the model wrote them, from the bottom of the screen upwards.
    pub fn replies(&self) -> impl Iterator<Item = &str> {
        let shown = self.visited.as_deref().unwrap_or(self);
        let texts = shown.blocks.range(..=shown.bottom).rev().filter_map(|(_, block)| match &block.content {
            Content::Event(EventKind::Assistant { text, .. }) => Some(text.as_str()),
            Content::Reply(stream) => Some(stream.text()),
            _ => None,
        });
        texts.filter(|text| !text.trim().is_empty())
    }

    fn insert(&mut self, key: BlockKey, content: Content) {
        self.blocks.insert(key, Block::new(content));
    }

    fn progress(&mut self, call: Seq) -> &mut CallProgress {
        if let Some(block) = self.blocks.get_mut(&BlockKey::body(call)) {
            block.is_stale = true;
        }
        self.calls.entry(call).or_default()
    }

    /// Returns the transcript that is on screen: this one, or the stretch that is visited.
    fn shown(&mut self) -> &mut Self {
        match self.visited {
            Some(ref mut visited) => visited,
            None => self,
        }
    }

    /// Returns a block's rows. A step of one row has no blank row below it if another step follows.
    fn rows(&mut self, key: BlockKey) -> &[Row] {
        let mut from_here = self.blocks.range(key..).map(|(_, block)| block.is_step());
        let is_between_steps = from_here.next().zip(from_here.next()) == Some((true, true));
        match self.spaced_rows(key) {
            rows @ [_, _blank] if is_between_steps => &rows[..1],
            rows => rows,
        }
    }

    /// Lays a block's rows out if they are stale.
    fn spaced_rows(&mut self, key: BlockKey) -> &[Row] {
        let Some(Block { content, rows, is_stale, is_toggled }) = self.blocks.get_mut(&key) else {
            return &[];
        };
        if !*is_stale {
            return rows;
        }
        *is_stale = false;
        let options = &self.options;
        let is_unfolded = self.is_unfolded != *is_toggled;
        *rows = blocks::spaced(match content {
            Content::Event(EventKind::ToolCall { name, subject, kind, .. }) => {
                let nothing = CallProgress::default();
                self.calls.get(&key.seq).unwrap_or(&nothing).rows(
                    Call { name, subject, kind: *kind },
                    options,
                    is_unfolded,
                )
            }
            Content::Event(kind) => blocks::event(kind, options, is_unfolded),
            Content::Calls(arguments) => call::being_written(arguments, options.width),
            Content::Aside(aside) => blocks::aside(aside.command.as_deref(), &aside.text, options.width),
            Content::Thinking(text) if key == BlockKey::STREAMS => {
                blocks::thinking(text, options, is_unfolded)
            }
            Content::Thinking(text) => blocks::thought(text, options, is_unfolded),
            Content::Reply(stream) => {
                stream.lay_out(rows, options.width);
                return rows;
            }
        });
        rows
    }
}
