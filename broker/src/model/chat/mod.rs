//! Chat Completions, as OpenAI and the many servers that follow it speak it.

mod stream;

use serde_json::{Value, json};
pub use stream::Stream;

use super::{CALL_ID_LENGTH, Message, Request, TOOL_NAME_LENGTH, arguments_object, caption, portable};
use crate::record::{Media, Part, ToolCall};
use crate::settings::{Dialect, Effort, Endpoint};

pub fn body(endpoint: &Endpoint, request: &Request) -> Value {
    let dialect = endpoint.dialect();
    let mut body =
        json!({"model": endpoint.model, "stream": true, "stream_options": {"include_usage": true}});
    if !request.tools.is_empty() {
        body["tools"] =
            request.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect();
    }
    if let Some(cap) = request.max_output {
        // OpenAI refuses the older name, and Ollama ignores the newer.
        let is_newer = matches!(dialect, Some(Dialect::OpenAi | Dialect::OpenRouter));
        body[if is_newer { "max_completion_tokens" } else { "max_tokens" }] = cap.into();
    }
    set_reasoning(&mut body, endpoint, request.reasoning);

    let mut messages = vec![json!({"role": "system", "content": request.system})];
    for message in &request.messages {
        match message {
            Message::User(text) => messages.push(json!({"role": "user", "content": text})),
            Message::Media(media) => add_media(&mut messages, media, dialect, request),
            Message::Assistant { parts, calls } => messages.push(assistant(parts, calls, dialect)),
            Message::Result { call_id, text, .. } => messages.push(
                json!({"role": "tool", "tool_call_id": portable(call_id, CALL_ID_LENGTH), "content": text}),
            ),
        }
    }
    body["messages"] = messages.into();
    body
}

/// A server is told not to think only where it is known to take that.
fn set_reasoning(body: &mut Value, endpoint: &Endpoint, effort: Option<Effort>) {
    if endpoint.found.thinks == Some(false) {
        return;
    }
    let thinks = effort.is_some();
    match endpoint.dialect() {
        Some(Dialect::DeepSeek) => {
            body["thinking"] = json!({"type": if thinks { "enabled" } else { "disabled" }});
            if let Some(level @ (Effort::Low | Effort::High | Effort::Max)) = effort {
                body["reasoning_effort"] = json!(level);
            }
        }
        Some(Dialect::LlamaCpp | Dialect::Vllm) => {
            body["chat_template_kwargs"] = json!({"enable_thinking": thinks})
        }
        Some(Dialect::OpenRouter) if thinks => body["reasoning"] = json!({"effort": effort}),
        Some(Dialect::Ollama) if !thinks => body["reasoning_effort"] = "none".into(),
        _ => {
            if let Some(effort) = effort {
                body["reasoning_effort"] = json!(effort.min(Effort::High));
            }
        }
    }
}

/// Adds an image or a video to the user's message before it, since some templates refuse two in a row.
fn add_media(messages: &mut Vec<Value>, media: &Media, dialect: Option<Dialect>, request: &Request) {
    let text = |text: Value| json!({"type": "text", "text": text});
    let said_before = messages.pop_if(|last| last["role"] == "user").map(|mut last| last["content"].take());
    let mut content = match said_before {
        Some(Value::Array(parts)) => parts,
        Some(said) => vec![text(said)],
        None => Vec::new(),
    };
    content.push(text(caption(media).into()));
    content.push(if !media.is_video() {
        json!({"type": "image_url", "image_url": {"url": request.data_url(media)}})
    } else if dialect == Some(Dialect::LlamaCpp) {
        json!({"type": "input_video", "input_video": {"data": request.base64(media)}})
    } else {
        json!({"type": "video_url", "video_url": {"url": request.data_url(media)}})
    });
    messages.push(json!({"role": "user", "content": content}));
}

fn assistant(parts: &[Part], calls: &[ToolCall], dialect: Option<Dialect>) -> Value {
    let text: String = parts.iter().filter_map(Part::text).collect();
    let mut message = json!({"role": "assistant", "content": text});
    // DeepSeek demands the field even of a reply that it did not write.
    if dialect == Some(Dialect::DeepSeek) && !calls.is_empty() {
        message["reasoning_content"] = "".into();
    }
    for part in parts {
        match part {
            Part::Thinking { text, seal: Some(Value::String(field)) } => {
                message[field] = text.as_str().into()
            }
            Part::Thinking { seal: Some(details), .. } => message["reasoning_details"] = details.clone(),
            _ => {}
        }
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.iter().map(tool_call).collect();
        if dialect == Some(Dialect::Gemini) && calls[0].seal.is_none() {
            let unsigned = json!({"google": {"thought_signature": "skip_thought_signature_validator"}});
            message["tool_calls"][0]["extra_content"] = unsigned;
        }
    }
    message
}

fn tool_call(call: &ToolCall) -> Value {
    let arguments = if arguments_object(call).is_some() { &call.arguments } else { "{}" };
    let function = json!({"name": portable(&call.name, TOOL_NAME_LENGTH), "arguments": arguments});
    let mut sent =
        json!({"id": portable(&call.id, CALL_ID_LENGTH), "type": "function", "function": function});
    if let Some(seal) = &call.seal {
        sent["extra_content"] = seal.clone();
    }
    sent
}
