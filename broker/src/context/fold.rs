//! Folds records into the messages of one epoch.

use std::collections::{HashMap, HashSet};

use anyhow::{Context as _, Result};
use snaga_shared::{Outcome, Seq, ToolStatus};

use super::{aside, briefing};
use crate::model::{Message, ToolSpec};
use crate::record::{Bodies, Digest, Entry, Epoch, Part, Record, Reply, ToolCall};

const CUT_OFF: &str = "Your reply was cut off at this point.";
const INTERRUPTED: &str = "The user interrupted that turn. Do not go on with it unless asked to.";

struct Item {
    seq: Seq,
    message: Message,
}

pub struct Context {
    /// The epoch's record.
    pub began: Seq,
    pub system: String,
    pub tools: Vec<ToolSpec>,
    /// The next record to fold.
    pub next: Seq,
    items: Vec<Item>,
    open_calls: HashMap<Seq, String>,
    call_ids: HashSet<String>,
}

impl Context {
    pub fn bodies_of(epoch: &Epoch) -> Vec<Digest> {
        vec![epoch.system.clone(), epoch.basis.tools.clone()]
    }

    /// The context before any record is folded in.
    pub fn open(began: Seq, epoch: &Epoch, bodies: &Bodies) -> Result<Self> {
        let body = |digest| bodies.get(digest).context("a body that the epoch names is missing");
        Ok(Self {
            began,
            system: body(&epoch.system)?.clone(),
            tools: serde_json::from_str(body(&epoch.basis.tools)?)?,
            next: epoch.carry.tail,
            items: Vec::new(),
            open_calls: HashMap::new(),
            call_ids: HashSet::new(),
        })
    }

    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.items.iter().map(|item| &item.message)
    }

    pub fn fold(&mut self, Entry { seq, record, .. }: Entry) {
        self.next = seq.next();
        let carried = seq < self.began;
        match record {
            Record::User(message) => self.push(seq, Message::User(message.text)),
            Record::Assistant(reply) => self.add_reply(seq, reply, carried),
            Record::ToolCall(call) => self.add_call(seq, call),
            Record::ToolResult(result) => {
                if let Some(call_id) = self.open_calls.remove(&result.call) {
                    let failed = result.status != ToolStatus::Ok;
                    self.push(seq, Message::Result { call_id, text: result.text, failed });
                }
            }
            Record::TurnEnded { outcome: Outcome::Interrupted, .. } => {
                self.push(seq, Message::User(aside(INTERRUPTED)))
            }
            // This epoch's system prompt has taken in what earlier notes said.
            Record::Note(note) if !carried => {
                let place =
                    note.before.and_then(|before| self.items.iter().rposition(|item| item.seq == before));
                let item = Item { seq, message: Message::User(briefing::render_note(&note)) };
                self.items.insert(place.unwrap_or(self.items.len()), item);
            }
            _ => {}
        }
    }

    fn push(&mut self, seq: Seq, message: Message) {
        self.items.push(Item { seq, message });
    }

    fn add_reply(&mut self, seq: Seq, Reply { mut parts, partial, .. }: Reply, carried: bool) {
        if carried {
            // A signature binds thinking to its model and to everything before it.
            parts.retain(|part| part.thinking().is_none());
        }
        let says_something =
            |part: &Part| *part == Part::Call || part.text().is_some_and(|text| !text.trim().is_empty());
        if parts.iter().any(says_something) {
            self.push(seq, Message::Assistant { parts, calls: Vec::new() });
            if partial {
                self.push(seq, Message::User(aside(CUT_OFF)));
            }
        }
    }

    fn add_call(&mut self, seq: Seq, mut call: ToolCall) {
        let Some(Item { message: Message::Assistant { calls, .. }, .. }) = self.items.last_mut() else {
            return;
        };
        // Some servers send no id, or the same one at every step.
        while call.id.is_empty() || !self.call_ids.insert(call.id.clone()) {
            call.id = format!("{}_{seq}", if call.id.is_empty() { "call" } else { &call.id });
        }
        self.open_calls.insert(seq, call.id.clone());
        calls.push(call);
    }
}
