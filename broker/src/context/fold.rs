//! Folds records into the messages of one epoch.

use std::collections::{HashMap, HashSet};

use anyhow::{Context as _, Result};
use serde_json::Value;
use snaga_shared::{Compaction, ContextParts, Outcome, Seq, ToolStatus};

use super::meter::weigh_message;
use super::{Briefing, Outline, aside, briefing, clip, weigh};
use crate::model::{Message, ToolSpec};
use crate::record::{
    Attachment, Bodies, Digest, Entry, Epoch, Media, Origin, Part, Record, Reply, Sight, ToolCall,
    ToolResult, Topic, UserMessage,
};
use crate::text;

const CUT_OFF: &str = "Your reply was cut off at this point.";
const INTERRUPTED: &str = "The user interrupted that turn. Do not go on with it unless asked to.";

/// Of each argument of a call whose result is a stub.
const STUB_ARGUMENT_BYTES: usize = 160;

/// Of what the agent said as it made calls that are now only listed.
const LISTED_REMARK_CHARS: usize = 60;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Opening,
    /// A message of the user's or a reply. A tail can begin at one.
    Said,
    /// Steps that have shrunk to a line for each call.
    Listed,
    /// An instruction that will expire.
    Passing,
    Other,
}

pub(super) struct Item {
    pub seq: Seq,
    pub kind: Kind,
    pub message: Message,
}

pub struct Context {
    /// The epoch's record.
    pub began: Seq,
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub outline: Outline,
    /// The next record to fold.
    pub next: Seq,
    pub(super) items: Vec<Item>,
    sight: Sight,
    open_calls: HashMap<Seq, String>,
    /// What the model is told of calls that it did not make, ahead of their results.
    asides: HashMap<Seq, String>,
    /// Images from tools and results of such calls, which wait for the last result of the step.
    held_back: Vec<Item>,
    call_ids: HashSet<String>,
}

impl Context {
    pub fn digests(epoch: &Epoch) -> Vec<Digest> {
        [vec![epoch.system.clone(), epoch.basis.tools.clone()], Outline::digests(&epoch.carry)].concat()
    }

    /// The context of a stored epoch, before any record is folded in.
    pub fn open(began: Seq, epoch: &Epoch, mut bodies: Bodies) -> Result<Self> {
        let mut take = |digest| bodies.remove(digest).context("a body that the epoch names is missing");
        let system = take(&epoch.system)?;
        let tools = serde_json::from_str(&take(&epoch.basis.tools)?)?;
        Ok(Self::new(began, system, tools, epoch.basis.sight, Outline { carry: epoch.carry.clone(), bodies }))
    }

    /// The context of an epoch that would begin after `entries`.
    pub fn draft(briefing: &Briefing, outline: Outline, entries: &[Entry]) -> Self {
        let from = entries.partition_point(|entry| entry.seq < outline.carry.tail);
        let mut context = Self::new(
            Seq::END,
            briefing.system.clone(),
            briefing.tools.clone(),
            briefing.basis.sight,
            outline,
        );
        entries[from..].iter().for_each(|entry| context.fold(entry.clone()));
        context
    }

    fn new(began: Seq, system: String, tools: Vec<ToolSpec>, sight: Sight, outline: Outline) -> Self {
        let opening = outline.texts(|_| true).join("\n");
        let opening = (!opening.is_empty()).then_some(Item {
            seq: Seq(0),
            kind: Kind::Opening,
            message: Message::User(opening),
        });
        let next = outline.carry.tail;
        let items = Vec::from_iter(opening);
        Self {
            began,
            system,
            tools,
            outline,
            next,
            items,
            sight,
            open_calls: HashMap::new(),
            asides: HashMap::new(),
            held_back: Vec::new(),
            call_ids: HashSet::new(),
        }
    }

    /// The record that begins a drafted context, and the bodies that it names.
    pub fn epoch(
        &self,
        briefing: &Briefing,
        compaction: Option<Compaction>,
        undo: Option<Seq>,
    ) -> (Epoch, Bodies) {
        let mut outline = self.outline.clone();
        let named = Outline::digests(&outline.carry);
        outline.bodies.retain(|digest, _| named.contains(digest));
        outline.keep(serde_json::json!(self.tools).to_string());
        let system = outline.keep(self.system.clone());
        let basis = briefing.basis.clone();
        let sections = briefing.told();
        (
            Epoch { basis, system, sections, carry: outline.carry, weight: self.weight(), compaction, undo },
            outline.bodies,
        )
    }

    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.items.iter().map(|item| &item.message)
    }

    pub fn weight(&self) -> u64 {
        let ContextParts { system, tools, summary, messages, tool_results, .. } = self.weights();
        system + tools + summary + messages + tool_results
    }

    /// Guides count as a part of the system prompt here.
    pub fn weights(&self) -> ContextParts {
        let system = weigh(&self.system);
        let tools = weigh(&serde_json::json!(self.tools).to_string());
        let mut parts = ContextParts { system, tools, ..ContextParts::default() };
        for Item { kind, message, .. } in &self.items {
            *match (kind, message) {
                (Kind::Opening, _) => &mut parts.summary,
                (_, Message::Result { .. }) => &mut parts.tool_results,
                _ => &mut parts.messages,
            } += weigh_message(message);
        }
        parts
    }

    pub fn fold(&mut self, Entry { seq, record, .. }: Entry) {
        self.next = seq.next();
        match record {
            Record::User(message) => self.add_message(seq, &message),
            Record::Assistant(reply) if self.is_listed(seq, &reply) => {
                self.list(seq, &text::preview(&reply.text(), LISTED_REMARK_CHARS))
            }
            Record::Assistant(reply) => self.add_reply(seq, reply),
            Record::ToolCall(call) if call.origin != Origin::Model => {
                let who = if call.origin == Origin::User { "The user ran" } else { "A check of your work" };
                self.asides.insert(seq, format!("{who}: {}", text::head(&call.subject(), 1000)));
            }
            Record::ToolCall(call) => self.add_call(seq, call),
            Record::ToolResult(result) => self.add_result(seq, result),
            Record::TurnEnded { outcome: Outcome::Interrupted, .. } => {
                self.push(seq, Kind::Other, Message::User(aside(INTERRUPTED)))
            }
            // This epoch's system prompt has taken in what earlier notes said.
            Record::Note(note) if seq > self.began => {
                let place =
                    note.before.and_then(|before| self.items.iter().position(|item| item.seq == before));
                let kind = if matches!(note.topic, Topic::Passing(_)) { Kind::Passing } else { Kind::Other };
                let item = Item { seq, kind, message: Message::User(briefing::render_note(&note)) };
                self.items.insert(place.unwrap_or(self.items.len()), item);
            }
            _ => {}
        }
    }

    fn push(&mut self, seq: Seq, kind: Kind, message: Message) {
        self.items.push(Item { seq, kind, message });
    }

    fn add_message(&mut self, seq: Seq, message: &UserMessage) {
        let mut text = self.cut(message.whole_text(), seq, seq);
        if message.automatic {
            text = aside(&text);
        }
        let media = message.attachments.iter().filter_map(Attachment::media);
        let shown: Vec<_> = media.filter_map(|media| self.show(seq, media, &mut text)).collect();
        self.push(seq, Kind::Said, Message::User(text));
        self.items.extend(shown);
    }

    /// Where it is not to be shown, a stub for it is added to `text`.
    fn show(&self, seq: Seq, media: &Media, text: &mut String) -> Option<Item> {
        let can_see = if media.is_video() { self.sight.video } else { self.sight.images };
        if can_see && seq >= self.outline.carry.media_from && self.cut_limit(seq).is_none() {
            return Some(Item { seq, kind: Kind::Other, message: Message::Media(media.clone()) });
        }
        *text += &format!("\n[{}: no longer shown]", media.label);
        None
    }

    fn cut_limit(&self, seq: Seq) -> Option<usize> {
        self.outline.carry.cut.filter(|(before, _)| seq < *before).map(|(_, limit)| limit)
    }

    /// `id` is what the model can fetch the whole text by.
    fn cut(&self, text: String, seq: Seq, id: Seq) -> String {
        clip::shorten(text, self.cut_limit(seq).unwrap_or(usize::MAX), id)
    }

    pub(super) fn is_stub(&self, call: Seq) -> bool {
        self.outline.carry.stubs.binary_search(&call).is_ok()
    }

    fn is_listed(&self, seq: Seq, reply: &Reply) -> bool {
        let mut calls = (1..=reply.call_count() as u64).map(|nth| Seq(seq.0 + nth)).peekable();
        seq < self.outline.carry.listed_before
            && calls.peek().is_some()
            && calls.all(|call| self.is_stub(call))
    }

    fn list(&mut self, seq: Seq, line: &str) {
        if self.items.last().is_none_or(|last| last.kind != Kind::Listed) {
            let heading =
                format!("<snaga>Your steps, shortened. A result: {}</snaga>", clip::pointer(seq.next(), 0));
            self.push(seq, Kind::Listed, Message::User(heading));
        }
        if let (Some(Item { message: Message::User(lines), .. }), false) =
            (self.items.last_mut(), line.is_empty())
        {
            lines.extend(["\n", line]);
        }
    }

    fn add_reply(&mut self, seq: Seq, Reply { parts, partial, .. }: Reply) {
        let shape = |part| match part {
            // A seal binds a part to its model, and a signature to everything before it too.
            Part::Text { text, .. } if seq < self.began => Some(Part::plain(self.cut(text, seq, seq))),
            Part::Thinking { .. } if seq < self.began => None,
            other => Some(other),
        };
        let parts: Vec<_> = parts.into_iter().filter_map(shape).collect();
        let says_something =
            |part: &Part| *part == Part::Call || part.text().is_some_and(|text| !text.trim().is_empty());
        if parts.iter().any(says_something) {
            self.push(seq, Kind::Said, Message::Assistant { parts, calls: Vec::new() });
            if partial {
                self.push(seq, Kind::Other, Message::User(aside(CUT_OFF)));
            }
        }
    }

    fn add_call(&mut self, seq: Seq, mut call: ToolCall) {
        let limit =
            self.is_stub(seq).then_some(STUB_ARGUMENT_BYTES).into_iter().chain(self.cut_limit(seq)).min();
        let Some(Item { seq: step, message: Message::Assistant { calls, .. }, .. }) = self.items.last_mut()
        else {
            return self.list(
                seq,
                &format!("[{seq}] {} {}", text::preview(&call.name, 20), text::preview(&call.subject(), 32)),
            );
        };
        if let (Some(limit), Ok(Value::Object(mut arguments))) =
            (limit, serde_json::from_str(&call.arguments))
        {
            for value in arguments.values_mut() {
                if let Value::String(text) = value {
                    *text = clip::shorten_argument(std::mem::take(text), limit, *step);
                }
            }
            call.arguments = Value::Object(arguments).to_string();
        } else if limit.is_some() {
            call.arguments.clear();
        }
        call.seal = call.seal.filter(|_| seq > self.began);
        // Some servers send no id, or the same one at every step.
        while call.id.is_empty() || !self.call_ids.insert(call.id.clone()) {
            call.id = format!("{}_{seq}", if call.id.is_empty() { "call" } else { &call.id });
        }
        self.open_calls.insert(seq, call.id.clone());
        calls.push(call);
    }

    fn add_result(&mut self, seq: Seq, ToolResult { call, status, text, image, .. }: ToolResult) {
        let stub = format!("[Left out. To read it, call {}]", clip::pointer(call, 0));
        let mut text =
            if self.is_stub(call) && stub.len() < text.len() { stub } else { self.cut(text, seq, call) };
        let image = image.filter(|_| !self.is_stub(call)).and_then(|image| self.show(seq, &image, &mut text));
        self.held_back.extend(image);
        if let Some(call_id) = self.open_calls.remove(&call) {
            self.push(seq, Kind::Other, Message::Result { call_id, text, failed: status != ToolStatus::Ok });
        } else if let Some(heading) = self.asides.remove(&call) {
            let message = Message::User(format!("{}\n<output>\n{text}\n</output>", aside(&heading)));
            self.held_back.push(Item { seq, kind: Kind::Other, message });
        }
        if self.open_calls.is_empty() {
            self.items.append(&mut self.held_back);
        }
    }
}
