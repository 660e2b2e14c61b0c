//! Folds records into the messages of one epoch.

use std::collections::{HashMap, HashSet};

use anyhow::{Context as _, Result};
use serde_json::Value;
use snaga_shared::{Compaction, Outcome, Seq, ToolStatus};

use super::meter::weigh_message;
use super::{Briefing, Outline, aside, briefing, clip, weigh};
use crate::model::{Message, ToolSpec};
use crate::record::{
    Attachment, Bodies, Digest, Entry, Epoch, HookRecord, Media, Note, Origin, Part, Piece, Record, Reply,
    Sight, ToolCall, ToolResult, Topic, UserMessage,
};
use crate::text;

const CUT_OFF: &str = "Your reply was cut off at this point.";
const SKIPPED: &str = "The conversation began long before this point.";
const INTERRUPTED: &str = "The user interrupted that turn. Do not go on with it unless asked to.";

/// A call whose result is a stub keeps this much of each argument.
const STUB_ARGUMENT_BYTES: usize = 160;

/// A step that is only listed keeps this much of what the agent said in it, and of what each call was about.
const LISTED_REMARK_CHARS: usize = 300;
const LISTED_SUBJECT_CHARS: usize = 40;

/// Some caches match whole messages, and the user's side has no way to end one but a reply. So a list of steps
/// goes on in a new message after this many bytes, and the next round leaves the earlier ones as they are.
const LIST_BYTES: usize = 2000;
const BEFORE_A_LIST: &str = "(My next steps are listed in short.)";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ItemKind {
    /// It holds what a compaction carried over.
    Opening,
    /// It holds the ledger and the working set, where pruning has put them.
    Recap,
    /// It is a message of the user's or a reply. A tail can begin at one.
    Said,
    /// It holds steps that have shrunk to a line for each call.
    Listed,
    /// It is an instruction that will expire.
    Passing,
    Other,
}

impl ItemKind {
    /// Says whether it comes from the epoch's carry, and not from a record of the conversation.
    pub(super) fn is_carried(self) -> bool {
        matches!(self, Self::Opening | Self::Recap)
    }
}

/// One message, with the record that it comes from.
pub(super) struct ContextItem {
    pub seq: Seq,
    pub kind: ItemKind,
    pub message: Message,
}

/// What the model is sent in one epoch.
pub struct Context {
    /// This is the epoch's record.
    pub began: Seq,
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub outline: Outline,
    /// This is the next record to fold.
    pub next: Seq,
    pub(super) items: Vec<ContextItem>,
    sight: Sight,
    open_calls: HashMap<Seq, String>,
    /// The model is told this of calls that it did not make, ahead of their results.
    asides: HashMap<Seq, String>,
    /// The line of each listed call waits here for its result.
    listed_calls: HashMap<Seq, String>,
    /// The recap waits here for the step that it goes ahead of.
    recap_at: Option<Seq>,
    /// Images from tools, and the results of such calls, wait here for the last result of the step.
    held_back: Vec<ContextItem>,
    call_ids: HashSet<String>,
}

impl Context {
    /// Returns the bodies that [`Self::open`] needs.
    pub fn digests(epoch: &Epoch) -> Vec<Digest> {
        [vec![epoch.system.clone(), epoch.basis.tools.clone()], Outline::digests(&epoch.carry)].concat()
    }

    /// Returns the context of a stored epoch, before any record is folded in.
    pub fn open(began: Seq, epoch: &Epoch, mut bodies: Bodies) -> Result<Self> {
        let mut take = |digest| bodies.remove(digest).context("a body that the epoch names is missing");
        let system = take(&epoch.system)?;
        let tools = serde_json::from_str(&take(&epoch.basis.tools)?)?;
        Ok(Self::new(began, system, tools, epoch.basis.sight, Outline { carry: epoch.carry.clone(), bodies }))
    }

    /// Returns the context of an epoch that would begin after `entries`.
    pub fn planned(briefing: &Briefing, outline: Outline, entries: &[Entry]) -> Self {
        let from = entries.partition_point(|entry| entry.seq < outline.carry.tail);
        let mut context = Self::new(
            Seq::END,
            briefing.system.clone(),
            briefing.tools.clone(),
            briefing.basis.sight,
            outline,
        );
        for entry in &entries[from..] {
            context.fold(entry.clone());
        }
        context
    }

    fn new(began: Seq, system: String, tools: Vec<ToolSpec>, sight: Sight, outline: Outline) -> Self {
        let recap_at = outline.carry.recap_at;
        let opening = if outline.carry.skips_history {
            aside(SKIPPED)
        } else {
            outline.texts(|piece| recap_at.is_none() || !piece.is_recap()).join("\n")
        };
        let mut items = Vec::new();
        if !opening.is_empty() {
            items.push(ContextItem { seq: Seq(0), kind: ItemKind::Opening, message: Message::User(opening) });
        }
        let next = outline.carry.tail;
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
            listed_calls: HashMap::new(),
            recap_at,
            held_back: Vec::new(),
            call_ids: HashSet::new(),
        }
    }

    /// Returns the record that begins a planned context, and the bodies that it names.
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
        let Outline { carry, bodies } = outline;
        let basis = briefing.basis.clone();
        let sections = briefing.told();
        let epoch = Epoch { basis, system, sections, carry, weight: self.weight(), compaction, undo };
        (epoch, bodies)
    }

    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.items.iter().map(|item| &item.message)
    }

    /// Returns the calls that have no result yet, in order.
    pub fn unanswered_calls(&self) -> Vec<Seq> {
        let mut calls: Vec<_> = self.open_calls.keys().copied().collect();
        calls.sort();
        calls
    }

    pub fn weight(&self) -> u64 {
        weigh(&self.system) + self.tools_weight() + self.messages().map(weigh_message).sum::<u64>()
    }

    pub(super) fn tools_weight(&self) -> u64 {
        weigh(&serde_json::json!(self.tools).to_string())
    }

    pub fn fold(&mut self, Entry { seq, record, .. }: Entry) {
        self.next = seq.next();
        if self.recap_at.take_if(|at| seq >= *at).is_some() {
            self.add_recap(seq);
        }
        match record {
            Record::User(message) => self.add_message(seq, &message),
            Record::Assistant(reply) if self.is_listed(seq, &reply) => {
                self.end_long_message(seq);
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
                self.push(seq, ItemKind::Other, Message::User(aside(INTERRUPTED)))
            }
            // This epoch's system prompt has taken in what earlier notes said.
            Record::Note(_) if seq <= self.began => {}
            Record::Note(note) => self.add_note(seq, &note),
            Record::FilesChanged { text, .. } => self.add_news(seq, &text),
            Record::Concluded { chore, failed: false, .. } if let Some(news) = chore.news() => {
                self.push(seq, ItemKind::Other, Message::User(aside(&news)))
            }
            Record::Hook(HookRecord::Told { text, call, .. }) => self.add_word_of_hooks(seq, text, call),
            Record::Setback(setback) => {
                if let Some(text) = setback.for_the_model() {
                    self.push(seq, ItemKind::Other, Message::User(aside(text)));
                }
            }
            // The model learns of these only through one of the above, if at all.
            Record::Acknowledged
            | Record::Landing(_)
            | Record::Undo(_)
            | Record::ApprovalAnswered { .. }
            | Record::ApprovalAsked(_)
            | Record::Hook(_)
            | Record::Host(_)
            | Record::Checkpoint { .. }
            | Record::ChoreAsked { .. }
            | Record::Concluded { .. }
            | Record::ClockJumped { .. }
            | Record::Configured { .. }
            | Record::Created { .. }
            | Record::Decided { .. }
            | Record::Delegated { .. }
            | Record::Epoch(_)
            | Record::Forked { .. }
            | Record::Goal { .. }
            | Record::Imported { .. }
            | Record::Instruction { .. }
            | Record::Job(_)
            | Record::Killed { .. }
            | Record::Learned { .. }
            | Record::Led { .. }
            | Record::Link(_)
            | Record::Moved { .. }
            | Record::NotCompacted { .. }
            | Record::Notice { .. }
            | Record::Queued(_)
            | Record::Redone
            | Record::Renamed { .. }
            | Record::Reopened
            | Record::Reported { .. }
            | Record::Resumed { .. }
            | Record::Rewound { .. }
            | Record::RulesDropped { .. }
            | Record::Shared { .. }
            | Record::Snapshot { .. }
            | Record::StageBegun { .. }
            | Record::Staged { .. }
            | Record::Suggested(_)
            | Record::Suspended(_)
            | Record::TerminalEnded { .. }
            | Record::TerminalOpened(_)
            | Record::Timer(_)
            | Record::Todos { .. }
            | Record::ToolStarted { .. }
            | Record::TurnEnded { .. }
            | Record::Typed { .. }
            | Record::Unknown(_)
            | Record::Unpinned { .. }
            | Record::Visit { .. }
            | Record::WindowLearned { .. }
            | Record::Withdrawn { .. }
            | Record::WorkflowBegun(_)
            | Record::WorkflowEnded { .. } => {}
        }
    }

    fn add_recap(&mut self, seq: Seq) {
        let recap = self.outline.texts(Piece::is_recap).join("\n");
        if !recap.is_empty() {
            self.push(seq, ItemKind::Recap, Message::User(recap));
        }
    }

    fn add_note(&mut self, seq: Seq, note: &Note) {
        let place = note.before.and_then(|before| self.items.iter().position(|item| item.seq == before));
        let kind = if matches!(note.topic, Topic::Passing(_)) { ItemKind::Passing } else { ItemKind::Other };
        let item = ContextItem { seq, kind, message: Message::User(briefing::render_note(note)) };
        self.items.insert(place.unwrap_or(self.items.len()), item);
    }

    /// The news goes ahead of a message that no request has carried yet, so that the user has the last word.
    fn add_news(&mut self, seq: Seq, text: &str) {
        let is_answered = |item: &ContextItem| matches!(item.message, Message::Assistant { .. });
        let unanswered = self.items.iter().rposition(is_answered).map_or(0, |reply| reply + 1);
        let message = self.items[unanswered..].iter().rposition(|item| item.kind == ItemKind::Said);
        let place = message.map_or(self.items.len(), |message| unanswered + message);
        let item = ContextItem { seq, kind: ItemKind::Other, message: Message::User(aside(text)) };
        self.items.insert(place, item);
    }

    /// Nothing may stand between the results of one step, so it waits for the last.
    fn add_word_of_hooks(&mut self, seq: Seq, text: String, call: Option<Seq>) {
        if call.is_some_and(|call| !self.outline.carry.shows(call)) {
            return;
        }
        let text = text::ends(&text, self.cut_limit(seq).unwrap_or(usize::MAX));
        self.held_back.push(ContextItem { seq, kind: ItemKind::Other, message: Message::User(aside(&text)) });
        if self.open_calls.is_empty() {
            self.items.append(&mut self.held_back);
        }
    }

    fn push(&mut self, seq: Seq, kind: ItemKind, message: Message) {
        self.items.push(ContextItem { seq, kind, message });
    }

    fn add_message(&mut self, seq: Seq, message: &UserMessage) {
        let mut text = self.cut(message.whole_text(), seq, seq);
        if message.automatic {
            text = aside(&text);
        }
        let media = message.attachments.iter().filter_map(Attachment::media);
        let shown: Vec<_> = media.filter_map(|media| self.show(seq, media, &mut text)).collect();
        self.push(seq, ItemKind::Said, Message::User(text));
        self.items.extend(shown);
    }

    /// Returns the item that shows `media`, or else adds a stub for it to `text`.
    fn show(&self, seq: Seq, media: &Media, text: &mut String) -> Option<ContextItem> {
        let can_see = if media.is_video() { self.sight.video } else { self.sight.images };
        if can_see && seq >= self.outline.carry.media_from && self.cut_limit(seq).is_none() {
            return Some(ContextItem { seq, kind: ItemKind::Other, message: Message::Media(media.clone()) });
        }
        *text += &format!("\n[{}: no longer shown]", media.label);
        None
    }

    fn cut_limit(&self, seq: Seq) -> Option<usize> {
        self.outline.carry.cut.filter(|(before, _)| seq < *before).map(|(_, limit)| limit)
    }

    /// Shortens `text` if this epoch cuts the record `seq`. The model can fetch all of it by `id`.
    fn cut(&self, text: String, seq: Seq, id: Seq) -> String {
        clip::shorten(text, self.cut_limit(seq).unwrap_or(usize::MAX), id)
    }

    pub(super) fn is_stub(&self, call: Seq) -> bool {
        self.outline.carry.stubs.binary_search(&call).is_ok()
    }

    /// Returns whether a reply and its calls shrink to a line each.
    fn is_listed(&self, seq: Seq, reply: &Reply) -> bool {
        let mut calls = (1..=reply.call_count() as u64).map(|nth| Seq(seq.0 + nth)).peekable();
        seq < self.outline.carry.listed_before
            && calls.peek().is_some()
            && calls.all(|call| self.is_stub(call))
    }

    fn end_long_message(&mut self, seq: Seq) {
        let since_a_reply = self.items.iter().rev().map_while(|item| match &item.message {
            Message::User(text) => Some(text.len()),
            _ => None,
        });
        if since_a_reply.sum::<usize>() > LIST_BYTES {
            let parts = vec![Part::plain(BEFORE_A_LIST.to_owned())];
            self.push(seq, ItemKind::Other, Message::Assistant { parts, calls: Vec::new() });
        }
    }

    /// Adds a line to the list of shortened steps, which it begins if need be.
    fn list(&mut self, seq: Seq, line: &str) {
        if self.items.last().is_none_or(|last| last.kind != ItemKind::Listed) {
            let heading =
                format!("<snaga>Your steps, shortened. A result: {}</snaga>", clip::pointer(seq.next(), 0));
            self.push(seq, ItemKind::Listed, Message::User(heading));
        }
        if !line.is_empty()
            && let Some(ContextItem { message: Message::User(lines), .. }) = self.items.last_mut()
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
            self.push(seq, ItemKind::Said, Message::Assistant { parts, calls: Vec::new() });
            if partial {
                self.push(seq, ItemKind::Other, Message::User(aside(CUT_OFF)));
            }
        }
    }

    fn add_call(&mut self, seq: Seq, mut call: ToolCall) {
        let stub_limit = self.is_stub(seq).then_some(STUB_ARGUMENT_BYTES);
        let limit = [stub_limit, self.cut_limit(seq)].into_iter().flatten().min();
        let Some(ContextItem { seq: step, message: Message::Assistant { calls, .. }, .. }) =
            self.items.last_mut()
        else {
            // Its reply was listed, so it is too.
            let name = text::preview(&call.name, 20);
            let subject = short_subject(&call.subject());
            self.listed_calls.insert(seq, format!("[{seq}] {name} {subject}"));
            return;
        };
        if let Some(limit) = limit {
            call.arguments = shorten_arguments(&call.arguments, limit, *step);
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
        if let Some(line) = self.listed_calls.remove(&call) {
            let ending = if status == ToolStatus::Ok { "" } else { " (failed)" };
            return self.list(seq, &format!("{line}{ending}"));
        }
        let stub = format!("[Left out. To read it, call {}]", clip::pointer(call, 0));
        let mut text =
            if self.is_stub(call) && stub.len() < text.len() { stub } else { self.cut(text, seq, call) };
        let image = image.filter(|_| !self.is_stub(call)).and_then(|image| self.show(seq, &image, &mut text));
        self.held_back.extend(image);
        if let Some(call_id) = self.open_calls.remove(&call) {
            self.push(
                seq,
                ItemKind::Other,
                Message::Result { call_id, text, failed: status != ToolStatus::Ok },
            );
        } else if let Some(heading) = self.asides.remove(&call) {
            let message = Message::User(format!("{}\n<output>\n{text}\n</output>", aside(&heading)));
            self.held_back.push(ContextItem { seq, kind: ItemKind::Other, message });
        }
        if self.open_calls.is_empty() {
            self.items.append(&mut self.held_back);
        }
    }
}

/// Returns the start of a command or a query, and the end of a path.
fn short_subject(subject: &str) -> String {
    if subject.len() > LISTED_SUBJECT_CHARS && !subject.contains(char::is_whitespace) {
        format!("…{}", text::tail(subject, LISTED_SUBJECT_CHARS))
    } else {
        text::preview(subject, LISTED_SUBJECT_CHARS)
    }
}

/// Shortens each text among the arguments of a call that the reply `step` made. Arguments that are
/// not a JSON object are dropped.
fn shorten_arguments(json: &str, limit: usize, step: Seq) -> String {
    let Ok(Value::Object(mut arguments)) = serde_json::from_str(json) else { return String::new() };
    for value in arguments.values_mut() {
        if let Value::String(text) = value {
            *text = clip::shorten_argument(std::mem::take(text), limit, step);
        }
    }
    Value::Object(arguments).to_string()
}
