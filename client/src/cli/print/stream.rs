//! Messages in the shape that Claude Code prints, so that the scripts written for it can read snaga.

use serde_json::{Value, json};
use snaga_shared::{ContextReport, Event, EventKind, Seq, SessionInfo, ToolStatus, Usage, VERSION};

use crate::cli::turn::arguments_object;

/// Turns the events of a turn into messages. As there, each block of a reply is a message under the reply's id.
pub struct MessageStream {
    session_name: String,
    model: String,
    reply: Seq,
    reply_usage: Usage,
}

impl MessageStream {
    /// Also returns the first line.
    pub fn begin(session: &SessionInfo, ContextReport { model, tools, .. }: ContextReport) -> (Self, Value) {
        let init = json!({
            "type": "system",
            "subtype": "init",
            "session_id": session.name,
            "cwd": session.workspace,
            "tools": tools,
            "model": model,
            "snaga_version": VERSION,
        });
        let session_name = session.name.clone();
        (Self { session_name, model, reply: Seq(0), reply_usage: Usage::default() }, init)
    }

    pub fn lines_for(&mut self, event: &Event) -> Vec<Value> {
        match &event.kind {
            EventKind::Assistant { text, thinking, usage, .. } => {
                self.reply = event.seq;
                self.reply_usage = *usage;
                let blocks = [
                    (!thinking.is_empty())
                        .then(|| json!({"type": "thinking", "thinking": thinking, "signature": ""})),
                    (!text.is_empty()).then(|| json!({"type": "text", "text": text})),
                ];
                blocks.into_iter().flatten().map(|block| self.of_assistant(block)).collect()
            }
            EventKind::ToolCall { name, arguments, .. } => {
                let input = arguments_object(arguments);
                vec![self.of_assistant(
                    json!({"type": "tool_use", "id": call_id(event.seq), "name": name, "input": input}),
                )]
            }
            EventKind::ToolResult { call, status, text, .. } => {
                let is_error = *status != ToolStatus::Ok;
                let id = call_id(*call);
                vec![self.of_user(
                    json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}),
                )]
            }
            EventKind::User { text, .. } => vec![self.of_user(json!({"type": "text", "text": text}))],
            EventKind::Epoch { model } => {
                self.model.clone_from(model);
                Vec::new()
            }
            _ => Vec::new(),
        }
    }

    pub fn of_user(&self, block: Value) -> Value {
        self.line("user", json!({"role": "user", "content": [block]}))
    }

    fn of_assistant(&self, block: Value) -> Value {
        let message = json!({
            "id": format!("msg_{}", self.reply),
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [block],
            "usage": tokens(self.reply_usage),
        });
        self.line("assistant", message)
    }

    fn line(&self, kind: &str, message: Value) -> Value {
        json!({"type": kind, "message": message, "parent_tool_use_id": null, "session_id": self.session_name})
    }
}

pub fn call_id(call: Seq) -> String {
    format!("call_{call}")
}

/// Anthropic's count of the input leaves out what went through the cache, where snaga's includes it.
pub fn tokens(Usage { input, cached, cache_written, output, .. }: Usage) -> Value {
    json!({
        "input_tokens": input.saturating_sub(cached).saturating_sub(cache_written),
        "cache_creation_input_tokens": cache_written,
        "cache_read_input_tokens": cached,
        "output_tokens": output,
    })
}
