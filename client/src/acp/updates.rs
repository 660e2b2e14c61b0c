//! Snaga's events and messages in ACP's terms, and back.

use serde_json::{Value, json};
use snaga_shared::{Approval, Event, EventKind, MenuItem, Todo, ToolStatus};

use crate::narration;

pub fn chunk(kind: &str, text: &str) -> Value {
    json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}})
}

pub fn aside(text: &str) -> Value {
    chunk("agent_message_chunk", &format!("\n\n{text}\n\n"))
}

fn block(language: &str, text: &str) -> Value {
    json!([{"type": "content", "content": {"type": "text", "text": crate::text::fenced(language, text)}}])
}

/// For all but the text of messages and replies.
pub fn of(Event { seq, kind, .. }: &Event) -> Option<Value> {
    Some(match kind {
        EventKind::ToolCall { name, arguments, subject } => {
            let kind = match name.as_str() {
                "shell" | "terminal" => "execute",
                "write_file" | "edit_file" => "edit",
                "read_file" | "read_tool_result" => "read",
                "grep" | "find_files" | "search_code" | "search_history" | "recall" => "search",
                _ => "other",
            };
            let title = crate::text::fit(&format!("{name} {subject}"), 200);
            let input = serde_json::from_str::<Value>(arguments).ok();
            json!({"sessionUpdate": "tool_call", "toolCallId": seq.to_string(), "title": title, "kind": kind, "status": "pending", "rawInput": input})
        }
        EventKind::ToolStarted { call } => {
            json!({"sessionUpdate": "tool_call_update", "toolCallId": call.to_string(), "status": "in_progress"})
        }
        EventKind::ToolResult { call, status, text, diff, .. } => {
            let status = if *status == ToolStatus::Ok { "completed" } else { "failed" };
            let content = diff.as_ref().map_or_else(|| block("text", text), |diff| block("diff", diff));
            json!({"sessionUpdate": "tool_call_update", "toolCallId": call.to_string(), "status": status, "content": content})
        }
        EventKind::Todos { todos } => {
            let entry = |Todo { text, done }: &Todo| json!({"content": text, "priority": "medium", "status": if *done { "completed" } else { "pending" }});
            json!({"sessionUpdate": "plan", "entries": todos.iter().map(entry).collect::<Vec<_>>()})
        }
        EventKind::ApprovalAnswered { .. } | EventKind::Configured { .. } => return None,
        other => aside(&narration::of(other)?.text),
    })
}

pub fn commands(items: Vec<MenuItem>) -> Value {
    let command = |MenuItem { text, label, help, .. }| {
        let input = label.split_once(' ').map(|(_, hint)| json!({"hint": hint}));
        json!({"name": text.trim().trim_start_matches('/'), "description": help, "input": input})
    };
    json!({"sessionUpdate": "available_commands_update", "availableCommands": items.into_iter().map(command).collect::<Vec<_>>()})
}

pub fn permission(session: &str, approval @ Approval { id, subject, why, diff, .. }: &Approval) -> Value {
    let content = diff.as_ref().map_or_else(|| block("text", subject), |diff| block("diff", diff));
    let options =
        [("allow_once", "Allow"), ("allow_always", "Always allow exactly this"), ("reject_once", "Deny")];
    json!({
        "sessionId": session,
        "toolCall": {"toolCallId": id.to_string(), "title": format!("{approval} ({why})"), "content": content},
        "options": options.map(|(kind, name)| json!({"optionId": kind, "kind": kind, "name": name})),
    })
}

/// A link to a file becomes a reference, which the broker reads.
pub fn message(prompt: &Value) -> anyhow::Result<String> {
    let part = |block: &Value| match (block["text"].as_str(), block["uri"].as_str(), &block["resource"]) {
        (Some(text), ..) => Ok(text.to_owned()),
        (_, Some(uri), _) if block["type"] == "resource_link" => Ok(match uri.strip_prefix("file://") {
            Some(path) => {
                format!(" @\"{}\" ", percent_encoding::percent_decode_str(path).decode_utf8_lossy())
            }
            None => format!(" {uri} "),
        }),
        (.., resource) if resource["text"].is_string() => {
            let [uri, text] = ["uri", "text"].map(|key| resource[key].as_str().unwrap_or_default());
            Ok(format!("\n{uri}\n{}\n", crate::text::fenced("", text)))
        }
        _ => Err(anyhow::anyhow!("a prompt cannot hold a block of the type {}", block["type"])),
    };
    prompt.as_array().into_iter().flatten().map(part).collect()
}
