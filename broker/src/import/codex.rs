//! Codex's lines.
//!
//! They have no parents. Each message of a person's is a step, since a rollback counts those.

use serde_json::{Value, json};
use snaga_shared::ToolStatus;

use super::calls::Call;
use super::item::{Content, Item, Line, Parent, Piece, Place, is_element, status_of, string, tagged};
use crate::text;

/// Codex sends these in the user's name. Newer files also say of each block what it is.
const OWN_TAGS: [&str; 8] = [
    "environment_context",
    "user_instructions",
    "turn_aborted",
    "skill",
    "subagent_notification",
    "user_action",
    "user_shell_command",
    "goal_context",
];
const OWN_STARTS: [&str; 4] = ["# AGENTS.md instructions", "<image>", "<image name=", "</image>"];

/// The exit status of a command stands within so many bytes from the start of its result.
const HEADER_BYTES: usize = 200;

pub fn recognises(line: &Value) -> bool {
    let kinds = ["session_meta", "turn_context", "response_item", "event_msg"];
    kinds.iter().any(|kind| line["type"] == *kind) && line["payload"].is_object()
}

pub fn read(line: &Value) -> Option<Line> {
    let payload = &line["payload"];
    let items = match (line["type"].as_str()?, payload["type"].as_str()) {
        // A model's summary is logged as a reply too, though it answers no message.
        ("response_item", _) if line["metadata"]["compaction_output"] == true => Vec::new(),
        ("response_item", kind) => items_of(kind?, payload)?,
        ("compacted", _) => Vec::from_iter(string(&payload["message"]).map(Item::Summary)),
        ("event_msg", Some("turn_aborted")) => vec![Item::Interrupted],
        ("event_msg", Some("thread_rolled_back")) => {
            return Some(Line { place: Place::TakeBack(payload["num_turns"].as_u64()?), items: Vec::new() });
        }
        _ => Vec::new(),
    };
    let place = if items.iter().any(Item::is_message) {
        Place::Step { id: None, after: Parent::Latest }
    } else {
        Place::Within { id: None, after: Parent::Latest }
    };
    Some(Line { place, items })
}

fn items_of(kind: &str, item: &Value) -> Option<Vec<Item>> {
    let call = |name: &Value, arguments| Piece::Call(Call::new(&item["call_id"], name, arguments));
    let pieces = match kind {
        "message" if item["role"] == "user" => return from_user(item),
        "function_call_output" | "custom_tool_call_output" => return Some(vec![result_of(item)?]),
        "message" if item["role"] == "assistant" => {
            Vec::from_iter(Piece::text(&Content::of(&item["content"])?.text.into()))
        }
        "message" if item["role"] != "developer" && item["role"] != "system" => return None,
        "reasoning" => {
            let summary = Content::of(&item["summary"]).unwrap_or_default();
            Vec::from_iter(Piece::thinking(&summary.text.into()))
        }
        "function_call" => {
            let written = item["arguments"].as_str()?;
            vec![call(&item["name"], serde_json::from_str(written).unwrap_or_else(|_| written.into()))]
        }
        "custom_tool_call" => vec![call(&item["name"], item["input"].clone())],
        "local_shell_call" => vec![call(&json!("shell"), item["action"].clone())],
        _ => Vec::new(),
    };
    Some(pieces.into_iter().map(|piece| Item::Piece { reply: None, piece }).collect())
}

fn from_user(message: &Value) -> Option<Vec<Item>> {
    let first = message["content"][0]["text"].as_str().unwrap_or_default();
    if is_element(first, &["user_shell_command"]) {
        let output = tagged(first, "result")?;
        let command = Item::Command(tagged(first, "command")?.to_owned());
        return Some(vec![command, Item::output_of_command(output.to_owned(), status_in(output))]);
    }
    let kinds = &message["internal_chat_message_metadata_passthrough"]["content_item_kinds"];
    let is_persons = |number: usize, text: &str| {
        kinds[number].as_str().is_none_or(|kind| kind.starts_with("user.") || kind == "unknown")
            && !is_element(text, &OWN_TAGS)
            && !OWN_STARTS.iter().any(|start| text.starts_with(start))
    };
    let content = Content::filtered(&message["content"], is_persons)?;
    Some(if content.is_empty() { Vec::new() } else { vec![Item::Message(content)] })
}

fn result_of(item: &Value) -> Option<Item> {
    let output = &item["output"];
    let mut content = Content::of(output).or_else(|| Content::of(&output["content"]))?;
    let mut status = status_in(&content.text);
    // Some tools put their output into JSON once more.
    if content.text.starts_with("{\"output\":")
        && let Ok(inner) = serde_json::from_str::<Value>(&content.text)
        && let Some((text, code)) = string(&inner["output"]).zip(inner["metadata"]["exit_code"].as_i64())
    {
        content.text = text;
        status = status_of(code != 0);
    }
    Some(Item::Result { id: string(&item["call_id"])?, content, status })
}

fn status_in(output: &str) -> ToolStatus {
    let header = text::head(output, HEADER_BYTES).lines().take_while(|line| *line != "Output:");
    let mut codes = header.filter_map(|line| {
        line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))
    });
    status_of(codes.next().is_some_and(|code| code != "0"))
}
