//! The part of a session's history that this client holds. Only what is on screen is laid out.

mod blocks;
mod call;
mod stream;
mod window;

use std::collections::{BTreeMap, HashMap};

use snaga_shared::{Delta, Event, EventKind, Seq, Source};

use self::blocks::Look;
use self::call::Progress;
use self::stream::Stream;
use self::window::Position;
use super::render::{Row, Rows};

/// A block's place: its event, and which part of that it is. Asides count on from the last part.
pub type BlockKey = (Seq, u32);

const THOUGHT: u32 = 0;
const BODY: u32 = 1;

/// What is still streaming stands after every event.
const STREAMS: BlockKey = (Seq::END, THOUGHT);

enum Content {
    Event(EventKind),
    Aside {
        /// The command that it answers.
        typed: Option<String>,
        text: String,
    },
    Thinking(String),
    Reply(Stream),
    Calls(String),
}

struct Block {
    content: Content,
    rows: Rows,
    is_stale: bool,
    /// It is folded the other way than the rest.
    is_toggled: bool,
}

impl Block {
    fn lay_out_anew(&mut self) {
        self.is_stale = true;
        if let Content::Reply(stream) = &mut self.content {
            stream.unsettle();
        }
    }

    fn can_fold(&self) -> bool {
        matches!(
            self.content,
            Content::Thinking(_) | Content::Event(EventKind::ToolCall { .. } | EventKind::User { .. })
        )
    }
}

#[derive(Default)]
pub struct Transcript {
    blocks: BTreeMap<BlockKey, Block>,
    calls: HashMap<Seq, Progress>,
    /// The first and last event held.
    span: Option<(Seq, Seq)>,
    /// The top row on screen. `None` follows the end.
    anchor: Option<Position>,
    /// The lowest block on screen.
    bottom: BlockKey,
    is_unfolded: bool,
    look: Look,
    height: usize,
}

impl Transcript {
    /// The next event of a subscription. A reply takes the place of the text that was streaming.
    pub fn add(&mut self, event: Event) {
        let seq = event.seq;
        let mut was_toggled = false;
        if matches!(event.kind, EventKind::Assistant { .. }) {
            was_toggled = self.blocks.get(&STREAMS).is_some_and(|thinking| thinking.is_toggled);
            self.drop_streams();
            // A reader of the streaming reply stays where they are in it.
            if let Some(anchor) = self.anchor.as_mut().filter(|anchor| anchor.block >= STREAMS) {
                anchor.block.0 = seq;
            }
        }
        self.place(event);
        self.blocks.entry((seq, THOUGHT)).and_modify(|thinking| thinking.is_toggled = was_toggled);
    }

    /// An event from anywhere in the history.
    pub fn place(&mut self, Event { seq, mut kind, .. }: Event) {
        self.span = Some(self.span.map_or((seq, seq), |(first, last)| (first.min(seq), last.max(seq))));
        if let Some(call) = call::of(&kind) {
            return self.progress(call).add(seq, kind);
        }
        if let EventKind::Assistant { thinking, .. } = &mut kind
            && !thinking.is_empty()
        {
            self.insert((seq, THOUGHT), Content::Thinking(std::mem::take(thinking)));
        }
        self.insert((seq, BODY), Content::Event(kind));
    }

    /// A page of history, unless the events after it have been dropped since it was asked for.
    pub fn add_older(&mut self, events: Vec<Event>) {
        if events.last().map(|last| last.seq.next()) == self.span.map(|(first, _)| first) {
            events.into_iter().for_each(|event| self.place(event));
        }
    }

    pub fn add_aside(&mut self, text: String) {
        self.insert_aside(None, text);
        self.follow();
    }

    /// One that is longer than the screen is read from its start.
    pub fn add_answer(&mut self, typed: String, text: String) {
        let key = self.insert_aside(Some(typed), text);
        self.reveal(key);
    }

    fn insert_aside(&mut self, typed: Option<String>, text: String) -> BlockKey {
        let last = self.last().unwrap_or_default();
        let key = (last, BODY + 1 + self.blocks.range((last, BODY + 1)..STREAMS).count() as u32);
        self.insert(key, Content::Aside { typed, text });
        key
    }

    pub fn add_delta(&mut self, Delta { source, reset, text: more }: Delta) {
        let (key, empty) = match source {
            Source::Reply => ((Seq::END, BODY), Content::Reply(Stream::default())),
            Source::Thinking => ((Seq::END, THOUGHT), Content::Thinking(String::new())),
            Source::Calls => ((Seq::END, BODY + 1), Content::Calls(String::new())),
            Source::Output { call } => return self.progress(call).add_output(reset, &more),
            Source::Unknown => return,
        };
        if reset || !self.blocks.contains_key(&key) {
            self.insert(key, empty);
        }
        let Some(block) = self.blocks.get_mut(&key) else { return };
        block.is_stale = true;
        match &mut block.content {
            Content::Reply(stream) => stream.push(&more),
            Content::Thinking(text) | Content::Calls(text) => text.push_str(&more),
            Content::Event(_) | Content::Aside { .. } => {}
        }
    }

    pub fn drop_streams(&mut self) {
        self.blocks.split_off(&STREAMS);
    }

    pub fn last(&self) -> Option<Seq> {
        self.span.map(|(_, last)| last)
    }

    pub fn last_reply(&self) -> Option<String> {
        self.replies().next().map(str::to_owned)
    }

    /// As the model wrote them, from the bottom of the screen upwards.
    pub fn replies(&self) -> impl Iterator<Item = &str> {
        let texts = self.blocks.range(..=self.bottom).rev().filter_map(|(_, block)| match &block.content {
            Content::Event(EventKind::Assistant { text, .. }) => Some(text.as_str()),
            Content::Reply(stream) => Some(stream.text()),
            _ => None,
        });
        texts.filter(|text| !text.trim().is_empty())
    }

    fn insert(&mut self, key: BlockKey, content: Content) {
        self.blocks.insert(key, Block { content, rows: Rows::new(), is_stale: true, is_toggled: false });
    }

    fn progress(&mut self, call: Seq) -> &mut Progress {
        if let Some(block) = self.blocks.get_mut(&(call, BODY)) {
            block.is_stale = true;
        }
        self.calls.entry(call).or_default()
    }

    fn rows(&mut self, key: BlockKey) -> &[Row] {
        let Some(Block { content, rows, is_stale, is_toggled }) = self.blocks.get_mut(&key) else {
            return &[];
        };
        if !std::mem::take(is_stale) {
            return rows;
        }
        let look = &self.look;
        let is_unfolded = self.is_unfolded != *is_toggled;
        *rows = blocks::spaced(match content {
            Content::Event(EventKind::ToolCall { name, subject, .. }) => {
                let nothing = Progress::default();
                self.calls.get(&key.0).unwrap_or(&nothing).rows(name, subject, look, is_unfolded)
            }
            Content::Event(kind) => blocks::event(kind, look, is_unfolded),
            Content::Calls(arguments) => call::being_written(arguments, look.width),
            Content::Aside { typed, text } => blocks::aside(typed.as_deref(), text, look.width),
            Content::Thinking(text) if key == STREAMS => blocks::thinking(text, look, is_unfolded),
            Content::Thinking(text) => blocks::thought(text, look, is_unfolded),
            Content::Reply(stream) => {
                stream.lay_out(rows, look.width);
                return rows;
            }
        });
        rows
    }
}
