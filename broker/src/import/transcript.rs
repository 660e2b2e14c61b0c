//! Makes a valid log of the items of a conversation, whatever is missing among them.
//!
//! Each call gets exactly one result, each result a call, and each turn an end. So nothing is left to run.

use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use snaga_shared::{Author, Outcome, Seq, Timestamp, Todo, ToolStatus};

use super::calls::{self, Call};
use super::item::{Content, Item, OWN_COMMAND, Piece};
use crate::context::clip;
use crate::media::{NewAttachment, image};
use crate::record::{
    Attachment, Digest, Entry, Origin, Part, Record, Reply, ToolCall, ToolName, ToolResult, UserMessage,
};
use crate::secrets::{Mask, Secrets};
use crate::settings::ImageTier;
use crate::store::ImportBatch;
use crate::text::{self, counted};

/// Other sessions' writes wait for one batch, so it is small.
const BATCH_BYTES: usize = 256 << 10;
const BYTES_OF_ANY_RECORD: usize = 512;

/// An event must fit in a frame, so a longer text keeps only its ends, and a longer reply is split.
const TEXT_BYTES: usize = 4 << 20;

/// A longer result is stored beside the log, and its record holds `CLIPPED_BYTES` of it.
const RESULT_BYTES: usize = 1 << 20;
const CLIPPED_BYTES: usize = 64_000;

/// No model makes more calls at once. Finding the one that a result answers takes a search among them.
const MOST_CALLS: usize = 256;

const NO_START: &str = "The start of this conversation is missing.";
const NO_RESULT: &str = "The imported conversation holds no result for this call.";
const NO_IMAGE: &str = "\n[An image stood here, and was not imported.]";

/// The session that a conversation is to go on in.
pub struct Destination<'a> {
    /// This is the first record of its log.
    pub created: Record,
    pub workspace: &'a Path,
    /// The person's messages get this author.
    pub author: Author,
    pub secrets: &'a Secrets,
    pub image_tier: ImageTier,
}

pub struct Transcript {
    author: Author,
    mask: Arc<Mask>,
    image_tier: ImageTier,
    folder: Option<PathBuf>,
    batch: ImportBatch,
    batch_bytes: usize,
    last: Seq,
    now: Timestamp,
    turn: TurnStage,
    step: OpenStep,
    slash_command: Option<String>,
    todos: Vec<Todo>,
    texts_cut: usize,
    images_lost: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum TurnStage {
    BeforeTheFirst,
    Ended,
    OwesReply,
    /// The turn ends here, unless the model goes on.
    Answered,
}

/// A reply and its results, which are logged together.
#[derive(Default)]
struct OpenStep {
    reply: Option<String>,
    at: Timestamp,
    parts: Vec<Part>,
    calls: Vec<PendingCall>,
    bytes: usize,
}

struct PendingCall {
    id: String,
    call: ToolCall,
    result: Option<(Content, ToolStatus)>,
}

pub struct Ending {
    pub batch: ImportBatch,
    pub has_conversation: bool,
    pub omissions: Vec<String>,
}

impl OpenStep {
    /// Says whether the next piece of `reply` is one of this step's.
    fn takes_piece_of(&self, reply: Option<&str>) -> bool {
        let has_room = self.bytes < TEXT_BYTES && self.calls.len() < MOST_CALLS;
        // Claude Code logs a quick call's result before the rest of the reply.
        let may_go_on = reply.is_some() || self.calls.iter().all(|call| call.result.is_none());
        !self.parts.is_empty() && self.reply.as_deref() == reply && has_room && may_go_on
    }
}

impl Transcript {
    /// The conversation took place in `folder`.
    pub fn new(destination: Destination, folder: Option<PathBuf>, began: Timestamp) -> Self {
        let mut transcript = Self {
            author: destination.author,
            mask: destination.secrets.mask(),
            image_tier: destination.image_tier,
            folder,
            batch: ImportBatch::default(),
            batch_bytes: 0,
            last: Seq(0),
            now: began,
            turn: TurnStage::BeforeTheFirst,
            step: OpenStep::default(),
            slash_command: None,
            todos: Vec::new(),
            texts_cut: 0,
            images_lost: 0,
        };
        transcript.log(destination.created, began, 0);
        transcript
    }

    pub fn add(&mut self, items: Vec<Item>, at: Option<Timestamp>) {
        self.now = at.unwrap_or(self.now);
        for item in items {
            match item {
                Item::Message(content) => self.add_message(content),
                Item::SlashCommand(command) => self.slash_command = Some(command),
                Item::News(text) => self.add_news(text),
                Item::Summary(text) if self.turn == TurnStage::BeforeTheFirst => self.add_news(text),
                // The log has all that it sums up.
                Item::Summary(_) => {}
                Item::Piece { reply, piece } => self.add_piece(reply, piece),
                Item::Command(command) => self.add_command(command),
                Item::Result { id, content, status } => self.add_result(id, content, status),
                Item::Interrupted => self.end_turn(Outcome::Interrupted),
            }
        }
    }

    pub fn take_full_batch(&mut self) -> Option<ImportBatch> {
        (self.batch_bytes >= BATCH_BYTES).then(|| {
            self.batch_bytes = 0;
            take(&mut self.batch)
        })
    }

    pub fn finish(mut self) -> Ending {
        self.end_turn_if_answered();
        self.end_turn(Outcome::Interrupted);
        if self.todos.iter().any(|todo| !todo.done) {
            let todos = take(&mut self.todos);
            self.log(Record::Todos { todos }, self.now, 0);
        }
        let mut omissions = Vec::new();
        if self.texts_cut > 0 {
            let texts = counted(self.texts_cut, "text");
            omissions.push(format!("Kept only the ends of {texts} of more than {} MiB.", TEXT_BYTES >> 20));
        }
        if self.images_lost > 0 {
            let images = counted(self.images_lost, "image");
            omissions.push(format!("Left out {images}: unreadable, or not the first of a tool's result."));
        }
        Ending { batch: self.batch, has_conversation: self.turn != TurnStage::BeforeTheFirst, omissions }
    }

    fn add_message(&mut self, content: Content) {
        if content.is_empty() {
            return;
        }
        self.slash_command = None;
        let mut text = self.fit(content.text);
        let attachments: Vec<_> =
            content.images.iter().filter_map(|data| self.image(data, &mut text)).collect();
        if text.trim().is_empty() {
            text = counted(attachments.len(), "image");
        }
        self.say(UserMessage { text, attachments, author: self.author.clone(), ..UserMessage::default() });
    }

    fn add_news(&mut self, text: String) {
        if !text.trim().is_empty() {
            let text = self.fit(text);
            self.say(UserMessage::automatic(text));
        }
    }

    fn say(&mut self, message: UserMessage) {
        self.end_turn_if_answered();
        let bytes = message.text.len();
        self.log(Record::User(message), self.now, bytes);
        self.turn = TurnStage::OwesReply;
    }

    fn add_piece(&mut self, reply: Option<String>, piece: Piece) {
        if matches!(&piece, Piece::Words(Part::Text { text, .. } | Part::Thinking { text, .. }) if text.is_empty())
        {
            return;
        }
        if let Some(text) = self.slash_command.take() {
            self.add_message(Content { text, images: Vec::new() });
        }
        // A request cannot begin with a reply.
        if self.turn == TurnStage::BeforeTheFirst {
            self.add_news(NO_START.into());
        }
        if !self.step.takes_piece_of(reply.as_deref()) {
            self.close_step();
            self.step = OpenStep { reply, at: self.now, ..OpenStep::default() };
        }
        match piece {
            Piece::Words(mut part) => {
                if let Part::Text { text, .. } | Part::Thinking { text, .. } = &mut part {
                    *text = self.fit(take(text));
                    self.step.bytes += text.len();
                }
                self.step.parts.push(part);
            }
            Piece::Call(call) => self.add_call(call),
        }
        self.step.bytes += BYTES_OF_ANY_RECORD;
    }

    fn add_call(&mut self, mut call: Call) {
        if let Some(folder) = &self.folder {
            call.leave_folder(folder);
        }
        let mut arguments = Value::Object(call.arguments).to_string();
        if arguments.len() > TEXT_BYTES {
            arguments = json!({"input": text::ends(&self.fit(arguments), TEXT_BYTES / 4)}).to_string();
        }
        self.mask.apply(&mut arguments);
        self.step.bytes += arguments.len();
        self.step.parts.push(Part::Call);
        let stored = ToolCall { name: self.fit(call.name), arguments, ..ToolCall::default() };
        self.step.calls.push(PendingCall { id: call.id, call: stored, result: None });
    }

    fn add_command(&mut self, command: String) {
        self.slash_command = None;
        self.end_turn_if_answered();
        let call = ToolCall::aside(Origin::User, ToolName::Shell, json!({"command": self.fit(command)}));
        self.step.at = self.now;
        self.step.calls.push(PendingCall { id: OWN_COMMAND.into(), call, result: None });
    }

    fn add_result(&mut self, id: String, content: Content, status: ToolStatus) {
        let is_awaited = |call: &PendingCall| call.id == id && call.result.is_none();
        if !self.step.calls.iter().any(is_awaited) {
            // The line with its call is lost, which is no reason to lose this one.
            let call = Call::new(&id.as_str().into(), &Value::Null, Value::Null);
            let has_room = self.step.calls.len() < MOST_CALLS;
            let reply = self.step.reply.clone().filter(|_| has_room);
            self.add_piece(reply, Piece::Call(call));
        }
        if let Some(call) = self.step.calls.iter_mut().find(|call| is_awaited(call)) {
            call.result = Some((content, status));
        }
        if self.step.calls.iter().all(|call| call.result.is_some()) {
            self.close_step();
        }
    }

    fn close_step(&mut self) {
        let OpenStep { at, parts, calls, bytes, .. } = take(&mut self.step);
        if !parts.is_empty() {
            self.log(Record::Assistant(Reply { parts, ..Reply::default() }), at, bytes);
            self.turn = if calls.is_empty() { TurnStage::Answered } else { TurnStage::OwesReply };
        } else if !calls.is_empty() && self.turn != TurnStage::OwesReply {
            // A person's command is a turn of its own.
            self.turn = TurnStage::Answered;
        }
        let mut results = Vec::new();
        for PendingCall { mut call, result, .. } in calls {
            let seq = self.last.next();
            // The other agent's ids need not be unique, nor fit for another provider.
            call.id = format!("call_{seq}");
            let mut result = match result {
                Some((content, status)) => self.result(seq, content, status),
                None => ToolResult::new(seq, ToolStatus::Interrupted, NO_RESULT),
            };
            calls::note_files(&call, &mut result, self.folder.as_deref());
            if let Some(todos) = calls::todos_in(&call).filter(|_| result.status == ToolStatus::Ok) {
                self.todos = todos;
            }
            results.push(result);
            self.log(Record::ToolCall(call), at, 0);
        }
        for result in results {
            let bytes = result.text.len();
            self.log(Record::ToolResult(result), self.now, bytes);
        }
    }

    fn result(&mut self, call: Seq, Content { mut text, images }: Content, status: ToolStatus) -> ToolResult {
        self.mask.apply(&mut text);
        let mut result = ToolResult::new(call, status, text);
        if result.text.len() > RESULT_BYTES {
            let whole = take(&mut result.text);
            result.text = clip::ends(&whole, &whole, whole.len() as u64, CLIPPED_BYTES, call);
            result.whole = Some(self.keep(whole.into_bytes()));
        }
        let image = images.first().and_then(|data| self.image(data, &mut result.text));
        result.image = image.as_ref().and_then(Attachment::media).cloned();
        self.images_lost += images.len().saturating_sub(1);
        result
    }

    /// Returns the image as an attachment, or else says in `text` that there was one.
    fn image(&mut self, data: &str, text: &mut String) -> Option<Attachment> {
        let bytes = BASE64_STANDARD.decode(data).unwrap_or_default();
        let Ok(NewAttachment { attachment, body }) = image::prepare(bytes, "(imported)", self.image_tier)
        else {
            self.images_lost += 1;
            text.push_str(NO_IMAGE);
            return None;
        };
        self.keep(body?);
        Some(attachment)
    }

    fn end_turn_if_answered(&mut self) {
        self.close_step();
        if self.turn == TurnStage::Answered {
            self.end_turn(Outcome::Done);
        }
    }

    fn end_turn(&mut self, outcome: Outcome) {
        self.close_step();
        if matches!(self.turn, TurnStage::OwesReply | TurnStage::Answered) {
            let at = self.batch.entries.last().map_or(self.now, |last| last.at);
            self.log(Record::TurnEnded { outcome, error: None, by: None, tally: None }, at, 0);
            self.turn = TurnStage::Ended;
        }
    }

    /// Masks a text, and then cuts it if it is too long, which could otherwise part a secret.
    fn fit(&mut self, mut text: String) -> String {
        self.mask.apply(&mut text);
        if text.len() <= TEXT_BYTES {
            return text;
        }
        self.texts_cut += 1;
        text::ends(&text, TEXT_BYTES)
    }

    fn keep(&mut self, body: Vec<u8>) -> Digest {
        let digest = Digest::of(&body);
        self.batch_bytes += body.len();
        self.batch.bodies.push((digest.clone(), body));
        digest
    }

    fn log(&mut self, record: Record, at: Timestamp, bytes: usize) {
        self.last = self.last.next();
        self.batch_bytes += BYTES_OF_ANY_RECORD + bytes;
        self.batch.entries.push(Entry { seq: self.last, at, record });
    }
}
