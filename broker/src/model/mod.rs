//! Calls a model: one request, one streamed reply. One file for each API.

mod anthropic;
mod cached;
mod chat;
mod chatgpt;
mod client;
mod error;
mod finish;
mod key;
mod lessons;
mod ollama;
mod post;
mod probe;
mod reading;
mod responses;
mod retry;
mod roles;
mod tab;
mod think_tags;
mod transport;
mod warm;
mod written_call;

use std::collections::HashMap;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use snaga_shared::{Source, Usage};

pub use cached::CachedRequest;
pub use chatgpt::{SignInAttempt, revoke};
pub use client::Client;
pub use error::{ModelError, Remedy, Trouble};
pub use finish::Finish;
pub use key::LoginsLock;
pub use probe::Probes;
pub use retry::RetryPolicy;
pub use tab::Tab;
pub use transport::builder as http_builder;

use crate::record::{Digest, Media, Part, Reply, ToolCall};
use crate::settings::Reasoning;

/// One reply holds at most this much text, thinking and arguments. That is far above any model's output cap, and small
/// enough that its events fit in a frame.
const REPLY_LIMIT: usize = 4 << 20;

/// One message of a conversation, in no provider's terms.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    User(String),
    /// This goes to the model as the user's, since not every API takes one in a result.
    Media(Media),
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
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    Turn,
    Summary,
    Memory,
    Review,
    Probe,
    Warm,
    Btw,
}

impl std::fmt::Display for Purpose {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// The bytes of images and videos, in base64.
pub type Encoded = HashMap<Digest, String>;

pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: Vec<&'a Message>,
    pub encoded: &'a Encoded,
    pub purpose: Purpose,
    pub reasoning: Option<Reasoning>,
    /// Some servers let the request choose the window.
    pub window: u64,
    pub max_output: Option<u64>,
    pub idle_timeout: Duration,
}

impl Request<'_> {
    fn base64(&self, media: &Media) -> &str {
        self.encoded.get(&media.body).map_or("", String::as_str)
    }

    fn data_url(&self, media: &Media) -> String {
        format!("data:{};base64,{}", media.mime, self.base64(media))
    }
}

#[derive(Debug, Default)]
pub struct Completion {
    pub reply: Reply,
    pub calls: Vec<ToolCall>,
    pub finish: Finish,
    /// The server said this about why the reply ended.
    pub reason: String,
}

impl Completion {
    /// Says whether the reply has no text, or only repeats what stands for a missing reply in requests.
    pub fn says_nothing(&self) -> bool {
        matches!(self.reply.text().trim(), "" | roles::NO_REPLY)
    }

    /// Says whether the model has written a call of one of `tools` into its text.
    pub fn holds_a_written_call(&self, tools: &[ToolSpec]) -> bool {
        written_call::holds_a_call(&self.reply.text(), tools)
    }

    /// Says whether there are calls, and the arguments of each have come to their end.
    pub fn has_whole_calls(&self) -> bool {
        !self.calls.is_empty() && self.calls.iter().all(|call| arguments_object(call).is_some())
    }
}

/// This gets each piece of a reply as it arrives.
pub type OnDelta<'a> = &'a mut (dyn FnMut(Source, &str) + Send);

/// Builds a completion from the events of one API's stream.
trait Assembler: Send {
    /// Takes the data of one event, or the whole body from a server that does not stream.
    fn feed(&mut self, data: &str, on_delta: OnDelta) -> Result<Flow, ModelError>;
    /// Says whether the server has said why the reply ended, so that only its usage can still be missing.
    fn is_finished(&self) -> bool;
    /// Returns the server's count so far, which is billed even if the reply goes no further.
    fn usage(&self) -> Usage;
    fn finish(self: Box<Self>) -> Result<Completion, ModelError>;
}

enum Flow {
    /// The reply grew by this many bytes.
    Grew(usize),
    Ended,
}

/// This is counted for each block or call of a reply, so that a flood of empty ones meets the limit too.
const ITEM_WEIGHT: usize = 1 << 10;

/// Chat Completions ends a stream with this, and so do gateways that translate it to another API.
fn is_done_marker(data: &str) -> bool {
    data.trim() == "[DONE]"
}

fn parse<T: DeserializeOwned>(data: &str) -> Result<T, ModelError> {
    serde_json::from_str(data).map_err(|cause| ModelError::unreadable(data, &cause))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns what stands before an image, so that the model and the user can name it.
fn caption(media: &Media) -> String {
    format!("[{}]", media.label)
}

/// Returns a call's arguments for sending back. Servers refuse a history that holds broken JSON, and the
/// call's result already tells the model what was wrong.
fn arguments_object(call: &ToolCall) -> Option<Value> {
    serde_json::from_str(&call.arguments).ok().filter(Value::is_object)
}

/// Returns an id or a tool name in the alphabet and length that every provider takes.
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
