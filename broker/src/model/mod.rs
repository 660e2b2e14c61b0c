//! Calls a model: one request, one streamed reply. One file for each API.

mod anthropic;
mod chat;
mod error;
mod transport;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use snaga_shared::Source;

pub use anthropic::DEFAULT_MAX_OUTPUT as ANTHROPIC_MAX_OUTPUT;
pub use error::{ModelError, Remedy};
pub use transport::Client;

use crate::record::{Part, Reply, ToolCall};

/// Bytes of text, thinking and arguments in one reply: far above any model's output cap, and small
/// enough that its events fit in a frame.
const REPLY_LIMIT: usize = 4 << 20;

/// One message of a conversation, in no provider's terms.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    User(String),
    /// Each [`Part::Call`] stands for the next of `calls`.
    Assistant {
        parts: Vec<Part>,
        calls: Vec<ToolCall>,
    },
    Result {
        call_id: String,
        text: String,
        failed: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

/// What the tokens are spent on, for a gateway's accounts.
#[derive(Clone, Copy)]
pub enum Purpose {
    Turn,
    Summary,
}

pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: Vec<&'a Message>,
    pub purpose: Purpose,
    pub max_output: Option<u64>,
    pub idle_timeout: Duration,
}

#[derive(Debug, Default)]
pub struct Completion {
    pub reply: Reply,
    pub calls: Vec<ToolCall>,
    pub finish: Finish,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Finish {
    #[default]
    Complete,
    /// The output limit cut it off, so none of its calls may run.
    Length,
    /// The provider withheld or rejected the rest, so none of its calls may run.
    Refused,
}

/// Gets each piece of a reply as it arrives.
pub type OnDelta<'a> = &'a mut (dyn FnMut(Source, &str) + Send);

/// Builds a completion from the events of one API's stream.
trait Assembler: Send {
    /// Takes the data of one event.
    fn feed(&mut self, data: &str, on_delta: OnDelta) -> Result<Flow, ModelError>;
    fn finish(self: Box<Self>) -> Result<Completion, ModelError>;
}

enum Flow {
    /// The reply grew by this many bytes.
    Grew(usize),
    Ended,
}

/// A call's arguments for sending back. Servers refuse a history that holds broken JSON, and the
/// call's result already tells the model what was wrong.
fn arguments_object(call: &ToolCall) -> Option<Value> {
    serde_json::from_str(&call.arguments).ok().filter(Value::is_object)
}

/// An id or a tool name in the alphabet and length that every provider takes.
fn portable(name: &str, length: usize) -> String {
    let is_portable = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if (1..=length).contains(&name.len()) && name.chars().all(is_portable) {
        return name.to_owned();
    }
    // The digest keeps apart two names that differ only in what is dropped.
    let readable: String = name.chars().filter(|&c| is_portable(c)).take(length - 9).collect();
    format!("{readable}_{}", &crate::record::Digest::of(name).as_str()[..8])
}

const TOOL_NAME_LENGTH: usize = 64;
const CALL_ID_LENGTH: usize = 40;
