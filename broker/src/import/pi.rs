//! pi's lines. Each is a step, and the last is where the conversation stands.

use serde_json::Value;

use super::calls::Call;
use super::item::{Content, Item, Line, Parent, Piece, Place, status_of, string};

#[derive(Default)]
pub struct PiReader {
    /// The replies are numbered, since those of the first version have no ids.
    replies: u64,
}

pub fn recognises(line: &Value) -> bool {
    (line["type"] == "session" && line["cwd"].is_string())
        || (line["type"] == "message" && line["message"]["role"].is_string())
}

impl PiReader {
    pub fn read(&mut self, line: &Value) -> Option<Line> {
        let items = match line["type"].as_str()? {
            "session" => return Some(Line::default()),
            "message" => self.items_of(&line["message"])?,
            "compaction" => vec![Item::Summary(string(&line["summary"])?)],
            "custom_message" => vec![Item::News(Content::of(&line["content"])?.text)],
            "branch_summary" => {
                let summary = line["summary"].as_str()?;
                vec![Item::News(format!("The user came back from a branch of this conversation:\n{summary}"))]
            }
            _ => Vec::new(),
        };
        let place = Place::Step { id: string(&line["id"]), after: Parent::named_by(line.get("parentId")) };
        Some(Line { place, items })
    }

    fn items_of(&mut self, message: &Value) -> Option<Vec<Item>> {
        let content = || Content::of(&message["content"]);
        Some(match message["role"].as_str()? {
            "user" => vec![Item::Message(content()?)],
            "assistant" => self.reply(message)?,
            "toolResult" => vec![Item::Result {
                id: string(&message["toolCallId"])?,
                content: content()?,
                status: status_of(message["isError"] == true),
            }],
            "bashExecution" if message["excludeFromContext"] != true => {
                let output = string(&message["output"]).unwrap_or_default();
                let status = status_of(message["exitCode"] != 0);
                vec![Item::Command(string(&message["command"])?), Item::output_of_command(output, status)]
            }
            // The user has chosen to keep it from the model.
            "bashExecution" => Vec::new(),
            "custom" | "hookMessage" => vec![Item::News(content()?.text)],
            _ => return None,
        })
    }

    fn reply(&mut self, message: &Value) -> Option<Vec<Item>> {
        self.replies += 1;
        let pieces = message["content"].as_array()?.iter().filter_map(piece_of);
        let mut items: Vec<_> =
            pieces.map(|piece| Item::Piece { reply: Some(self.replies.to_string()), piece }).collect();
        items.extend((message["stopReason"] == "aborted").then_some(Item::Interrupted));
        Some(items)
    }
}

fn piece_of(block: &Value) -> Option<Piece> {
    match block["type"].as_str()? {
        "text" => Piece::text(&block["text"]),
        "thinking" => Piece::thinking(&block["thinking"]),
        "toolCall" => Some(Piece::Call(Call::new(&block["id"], &block["name"], block["arguments"].clone()))),
        _ => None,
    }
}
