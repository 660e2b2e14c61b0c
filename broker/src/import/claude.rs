//! Claude Code's lines.
//!
//! Each block of a reply has a line, and each result names the line of its own call as its parent. So parallel
//! calls look like branches, unless a reply with all its results is taken as one step.

use serde_json::Value;

use super::calls::Call;
use super::item::{Content, Item, Line, Parent, Piece, Place, is_element, status_of, string, tagged};

/// Claude Code adds these to what a person has written, or logs them as if a person had.
const OWN_TAGS: [&str; 6] = [
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "local-command-caveat",
    "local-command-stdout",
    "local-command-stderr",
];

#[derive(Default)]
pub struct ClaudeReader {
    /// This is the id of the reply that the latest step is, if it is one.
    open_reply: Option<String>,
}

pub fn recognises(line: &Value) -> bool {
    (line["type"] == "user" || line["type"] == "assistant") && line["message"].is_object()
}

impl ClaudeReader {
    pub fn read(&mut self, line: &Value) -> Option<Line> {
        if line["isSidechain"] == true {
            return Some(Line::default());
        }
        let id = string(&line["uuid"]);
        let after = parent_of(line);
        let content = &line["message"]["content"];
        let items = match line["type"].as_str()? {
            "user" if line["isCompactSummary"] == true => vec![Item::Summary(Content::of(content)?.text)],
            // Some versions name the session's first caveat as the parent of each later command, which is no
            // rewind. Without an id, the latest step stands in for it.
            "user" if line["isMeta"] == true && is_caveat(content) => {
                self.open_reply = None;
                return Some(Line { place: Place::Step { id: None, after }, items: Vec::new() });
            }
            "user" if line["isMeta"] != true => from_user(content)?,
            "assistant" if !is_made_up(line) => return self.read_reply(&line["message"], id, after),
            "attachment" if line["attachment"]["type"] == "queued_command" => queued(&line["attachment"])?,
            _ => Vec::new(),
        };
        let is_step = !matches!(items.first(), None | Some(Item::Result { .. } | Item::Summary(_)));
        if !is_step {
            return Some(Line { place: Place::Within { id, after }, items });
        }
        self.open_reply = None;
        Some(Line { place: Place::Step { id, after }, items })
    }

    fn read_reply(&mut self, message: &Value, id: Option<String>, after: Parent) -> Option<Line> {
        let reply = string(&message["id"]);
        let pieces = match &message["content"] {
            Value::Array(blocks) => blocks.iter().filter_map(piece_of).collect(),
            text => vec![Piece::text(text)?],
        };
        let items = pieces.into_iter().map(|piece| Item::Piece { reply: reply.clone(), piece }).collect();
        let goes_on = reply.is_some() && reply == self.open_reply;
        self.open_reply = reply;
        let place =
            if goes_on { Place::Within { id, after: Parent::Latest } } else { Place::Step { id, after } };
        Some(Line { place, items })
    }
}

/// A compaction cuts the chain of parents, and says beside it where the conversation had got to.
fn parent_of(line: &Value) -> Parent {
    let is_compaction = line["subtype"] == "compact_boundary" || line["isCompactSummary"] == true;
    if !is_compaction {
        return Parent::named_by(line.get("parentUuid"));
    }
    let last_preserved = &line["compactMetadata"]["preservedSegment"]["tailUuid"];
    let ids = [&line["parentUuid"], &line["logicalParentUuid"], last_preserved];
    Parent::Named(ids.into_iter().filter_map(string).collect())
}

/// A caveat stands before what a person's own commands print.
fn is_caveat(content: &Value) -> bool {
    content
        .as_str()
        .is_some_and(|text| text.starts_with("Caveat:") || text.starts_with("<local-command-caveat>"))
}

/// Claude Code shows its errors as replies, which no model has written.
fn is_made_up(line: &Value) -> bool {
    line["isApiErrorMessage"] == true || line["message"]["model"] == "<synthetic>"
}

fn piece_of(block: &Value) -> Option<Piece> {
    match block["type"].as_str()? {
        "text" => Piece::text(&block["text"]),
        "thinking" => Piece::thinking(&block["thinking"]),
        "tool_use" => Some(Piece::Call(Call::new(&block["id"], &block["name"], block["input"].clone()))),
        _ => None,
    }
}

fn from_user(content: &Value) -> Option<Vec<Item>> {
    let results = content.as_array().into_iter().flatten().filter(|block| block["type"] == "tool_result");
    let result = |block: &Value| Item::Result {
        id: string(&block["tool_use_id"]).unwrap_or_default(),
        content: Content::of(&block["content"]).unwrap_or_default(),
        status: status_of(block["is_error"] == true),
    };
    let mut items: Vec<_> = results.map(result).collect();
    items.extend(typed(Content::filtered(content, |_, text| !is_element(text, &OWN_TAGS))?));
    Some(items)
}

/// Tells a person's message from the other things that stand in its place.
fn typed(content: Content) -> Option<Item> {
    let text = content.text.trim_start();
    let part = |tag| tagged(text, tag).unwrap_or_default();
    if content.is_empty() {
        None
    } else if text.starts_with("[Request interrupted by user") {
        Some(Item::Interrupted)
    } else if text.starts_with("<command-name>") || text.starts_with("<command-message>") {
        let command = format!("{} {}", part("command-name"), part("command-args"));
        Some(Item::SlashCommand(command.trim().to_owned()))
    } else if text.starts_with("<bash-input>") {
        Some(Item::Command(part("bash-input").to_owned()))
    } else if text.starts_with("<bash-stdout>") || text.starts_with("<bash-stderr>") {
        let output = format!("{}\n{}", part("bash-stdout"), part("bash-stderr"));
        Some(Item::output_of_command(output.trim().to_owned(), status_of(false)))
    } else if text.starts_with("<task-notification>") {
        Some(Item::News(content.text))
    } else {
        Some(Item::Message(content))
    }
}

/// Reads a message that came while the agent was at work.
fn queued(attachment: &Value) -> Option<Vec<Item>> {
    let is_human = attachment["origin"]["kind"].as_str().is_none_or(|kind| kind == "human");
    if is_human && attachment["isMeta"] != true {
        return from_user(&attachment["prompt"]);
    }
    Some(vec![Item::News(Content::of(&attachment["prompt"])?.text)])
}
