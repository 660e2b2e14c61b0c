//! Anthropic Messages.

use serde_json::{Value, json};
use snaga_shared::{Source, Usage};

use super::{
    Assembler, CALL_ID_LENGTH, Completion, Finish, Flow, Message, ModelError, OnDelta, Request,
    TOOL_NAME_LENGTH, arguments_object, portable,
};
use crate::record::{Part, Reply, ToolCall};
use crate::settings::Endpoint;

/// The version that Anthropic and every compatible server accept.
pub const VERSION: &str = "2023-06-01";

/// The API demands a cap.
pub const DEFAULT_MAX_OUTPUT: u64 = 16_384;

pub fn body(endpoint: &Endpoint, request: &Request) -> Value {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in &request.messages {
        let (role, blocks) = blocks(message);
        match turns.last_mut() {
            Some((last, content)) if *last == role => content.extend(blocks),
            _ if blocks.is_empty() => {}
            _ => turns.push((role, blocks)),
        }
    }
    // The last marker writes the cache. The one before it is where the previous request ended, and
    // finds that entry even past the 20 blocks that a marker searches back.
    let user_turns = turns.iter_mut().rev().filter(|(role, _)| *role == "user");
    for block in user_turns.take(2).filter_map(|(_, content)| content.last_mut()) {
        block["cache_control"] = cache_marker();
    }

    let mut body = json!({
        "model": endpoint.model,
        "stream": true,
        "max_tokens": request.max_output.unwrap_or(DEFAULT_MAX_OUTPUT),
        "system": [{"type": "text", "text": request.system, "cache_control": cache_marker()}],
    });
    if !request.tools.is_empty() {
        let tools = request.tools.iter();
        body["tools"] = tools
            .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters}))
            .collect();
    }
    body["messages"] =
        turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect();
    body
}

fn cache_marker() -> Value {
    json!({"type": "ephemeral"})
}

/// The API refuses a block of blank text, though it may send one.
fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

fn blocks(message: &Message) -> (&'static str, Vec<Value>) {
    match message {
        Message::User(text) => ("user", text_block(text).into_iter().collect()),
        Message::Result { call_id, text, failed } => {
            let id = portable(call_id, CALL_ID_LENGTH);
            (
                "user",
                vec![json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed})],
            )
        }
        Message::Assistant { parts, calls } => {
            let mut calls = calls.iter();
            let block = |part: &Part| match part {
                Part::Text { text } => text_block(text),
                Part::Thinking { text, seal: Some(Value::String(signature)) } => {
                    Some(json!({"type": "thinking", "thinking": text, "signature": signature}))
                }
                // A redacted block is kept whole.
                Part::Thinking { seal, .. } => seal.clone(),
                Part::Call => calls.next().map(tool_use),
            };
            ("assistant", parts.iter().filter_map(block).collect())
        }
    }
}

fn tool_use(call: &ToolCall) -> Value {
    json!({
        "type": "tool_use",
        "id": portable(&call.id, CALL_ID_LENGTH),
        "name": portable(&call.name, TOOL_NAME_LENGTH),
        "input": arguments_object(call).unwrap_or_else(|| json!({})),
    })
}

enum Block {
    Text(String),
    Thinking {
        text: String,
        signature: String,
    },
    Redacted(Value),
    /// `whole` is the input that came with the block's start, for servers that send no pieces.
    Call {
        call: ToolCall,
        whole: Option<String>,
    },
    Other,
}

#[derive(Default)]
pub struct Stream {
    blocks: Vec<(Option<u64>, Block)>,
    /// Anthropic counts cached tokens beside the input, not within it.
    uncached: u64,
    usage: Usage,
    stop_reason: Option<String>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Assembler for Stream {
    fn feed(&mut self, data: &str, on_delta: OnDelta) -> Result<Flow, ModelError> {
        /// Counted for each block, so that a flood of empty ones meets the limit too.
        const BLOCK_WEIGHT: usize = 1 << 10;
        let event: Value =
            serde_json::from_str(data).map_err(|cause| ModelError::unreadable(data, &cause))?;
        if !event["error"].is_null() {
            return Err(ModelError::from_stream(data));
        }
        match text(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => {
                self.blocks.push((event["index"].as_u64(), open(&event["content_block"], on_delta)));
                return Ok(Flow::Grew(data.len() + BLOCK_WEIGHT));
            }
            "content_block_delta" => return Ok(Flow::Grew(self.extend(&event, on_delta))),
            "message_delta" => {
                self.count(&event["usage"]);
                self.stop_reason =
                    event["delta"]["stop_reason"].as_str().map(str::to_owned).or(self.stop_reason.take());
            }
            "message_stop" => return Ok(Flow::Ended),
            _ => {}
        }
        Ok(Flow::Grew(0))
    }

    fn finish(self: Box<Self>) -> Result<Completion, ModelError> {
        let finish = match self.stop_reason.as_deref().ok_or_else(ModelError::cut_short)? {
            "max_tokens" | "model_context_window_exceeded" => Finish::Length,
            "refusal" => Finish::Refused,
            "schema_enforcement_failed" => return Err(ModelError::passing("the server discarded the reply")),
            _ => Finish::Complete,
        };
        let mut calls = Vec::new();
        let part = |(_, block)| match block {
            Block::Text(text) => Some(Part::Text { text }),
            Block::Thinking { text, signature } => {
                Some(Part::Thinking { text, seal: (!signature.is_empty()).then(|| signature.into()) })
            }
            Block::Redacted(block) => Some(Part::Thinking { text: String::new(), seal: Some(block) }),
            Block::Call { mut call, whole } => {
                if call.arguments.is_empty() {
                    call.arguments = whole.unwrap_or_default();
                }
                calls.push(call);
                Some(Part::Call)
            }
            Block::Other => None,
        };
        let parts = self.blocks.into_iter().filter_map(part).collect();
        let input = self.uncached.saturating_add(self.usage.cached).saturating_add(self.usage.cache_written);
        Ok(Completion {
            reply: Reply { parts, usage: Usage { input, ..self.usage }, partial: false },
            calls,
            finish,
        })
    }
}

fn open(block: &Value, on_delta: OnDelta) -> Block {
    let field = |name: &str| text(&block[name]).to_owned();
    match text(&block["type"]) {
        "text" => {
            on_delta(Source::Reply, text(&block["text"]));
            Block::Text(field("text"))
        }
        "thinking" => Block::Thinking { text: field("thinking"), signature: field("signature") },
        "redacted_thinking" => Block::Redacted(block.clone()),
        "tool_use" => Block::Call {
            call: ToolCall { id: field("id"), name: field("name"), ..ToolCall::default() },
            whole: block.get("input").map(Value::to_string),
        },
        _ => Block::Other,
    }
}

impl Stream {
    /// Returns how many bytes it added.
    fn extend(&mut self, event: &Value, on_delta: OnDelta) -> usize {
        let (index, delta) = (event["index"].as_u64(), &event["delta"]);
        let Some((_, block)) = self.blocks.iter_mut().rfind(|(own, _)| *own == index) else { return 0 };
        let (target, field, source) = match (block, text(&delta["type"])) {
            (Block::Text(text), "text_delta") => (text, "text", Some(Source::Reply)),
            (Block::Thinking { text, .. }, "thinking_delta") => (text, "thinking", Some(Source::Thinking)),
            (Block::Thinking { signature, .. }, "signature_delta") => (signature, "signature", None),
            (Block::Call { call, .. }, "input_json_delta") => (&mut call.arguments, "partial_json", None),
            _ => return 0,
        };
        let more = text(&delta[field]);
        *target += more;
        if let Some(source) = source {
            on_delta(source, more);
        }
        more.len()
    }

    /// Later counts are cumulative, so they replace earlier ones.
    fn count(&mut self, usage: &Value) {
        let counts = [
            ("input_tokens", &mut self.uncached),
            ("output_tokens", &mut self.usage.output),
            ("cache_read_input_tokens", &mut self.usage.cached),
            ("cache_creation_input_tokens", &mut self.usage.cache_written),
        ];
        for (name, count) in counts {
            *count = usage[name].as_u64().unwrap_or(*count);
        }
    }
}
