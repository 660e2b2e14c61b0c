//! What a line of a session file says, in terms that the three agents have in common.

use serde_json::Value;
use snaga_shared::ToolStatus;

use super::calls::Call;
use crate::record::Part;

#[derive(Default)]
pub struct Line {
    pub place: Place,
    pub items: Vec<Item>,
}

/// Where a line stands in the tree of a session's branches. Later lines name it by its `id`.
#[derive(Default)]
pub enum Place {
    /// It is no part of the conversation.
    #[default]
    Outside,
    /// It takes the conversation a step further.
    Step { id: Option<String>, after: Parent },
    /// It belongs to the step that it follows, and stays or goes with that.
    Within { id: Option<String>, after: Parent },
    /// It takes back so many steps.
    TakeBack(u64),
}

pub enum Parent {
    /// The conversation begins anew.
    Nothing,
    /// It is the latest step.
    Latest,
    /// It is the latest of the lines with these ids. If they are all lost, the latest step stands in.
    Named(Vec<String>),
}

impl Parent {
    /// Reads a field that names the parent. A file that has no such field has no branches.
    pub fn named_by(field: Option<&Value>) -> Self {
        match field {
            Some(Value::String(id)) => Self::Named(vec![id.clone()]),
            Some(Value::Null) => Self::Nothing,
            _ => Self::Latest,
        }
    }
}

pub enum Item {
    /// A person has said this to the agent.
    Message(Content),
    /// A person has typed this. It was a message only if a reply follows.
    SlashCommand(String),
    /// The other agent's program has told its model this.
    News(String),
    /// The other agent has put this in place of all that came before.
    Summary(String),
    /// This is a piece of a reply. Where the file tells replies apart, `reply` is the same for all pieces of one.
    Piece {
        reply: Option<String>,
        piece: Piece,
    },
    /// A person has run a command. Its output is a result with the id [`OWN_COMMAND`].
    Command(String),
    Result {
        id: String,
        content: Content,
        status: ToolStatus,
    },
    Interrupted,
}

pub const OWN_COMMAND: &str = "!";

impl Item {
    pub fn is_message(&self) -> bool {
        matches!(self, Self::Message(_))
    }

    pub fn output_of_command(text: String, status: ToolStatus) -> Self {
        Self::Result { id: OWN_COMMAND.into(), content: Content { text, images: Vec::new() }, status }
    }
}

pub enum Piece {
    Words(Part),
    Call(Call),
}

impl Piece {
    pub fn text(text: &Value) -> Option<Self> {
        Some(Self::Words(Part::plain(text.as_str()?.into())))
    }

    /// Its signature is not kept, since it holds only for the request that it was made in.
    pub fn thinking(text: &Value) -> Option<Self> {
        Some(Self::Words(Part::Thinking { text: text.as_str()?.into(), seal: None }))
    }
}

#[derive(Default)]
pub struct Content {
    pub text: String,
    /// Each is in base64.
    pub images: Vec<String>,
}

impl Content {
    /// Reads a string or a list of blocks.
    pub fn of(content: &Value) -> Option<Self> {
        Self::filtered(content, |_, _| true)
    }

    /// Does the same, with only the texts that `is_wanted` accepts. It is given the number of their block too.
    pub fn filtered(content: &Value, is_wanted: impl Fn(usize, &str) -> bool) -> Option<Self> {
        let blocks = match content {
            Value::Array(blocks) => blocks.as_slice(),
            Value::String(_) => std::slice::from_ref(content),
            _ => return None,
        };
        let mut texts = Vec::new();
        let mut images = Vec::new();
        for (number, block) in blocks.iter().enumerate() {
            if let Some(text) = block.as_str().or(block["text"].as_str()) {
                texts.extend(is_wanted(number, text).then_some(text));
            } else if block["type"] == "image" || block["type"] == "input_image" {
                let in_url = block["image_url"].as_str().and_then(|url| Some(url.split_once(";base64,")?.1));
                let data = block["source"]["data"].as_str().or(block["data"].as_str()).or(in_url);
                images.push(data.unwrap_or_default().to_owned());
            } else if block["type"] == "document" {
                texts.push("[A document stood here, and was not imported.]");
            }
        }
        Some(Self { text: texts.join("\n"), images })
    }

    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.images.is_empty()
    }
}

pub fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

pub fn status_of(has_failed: bool) -> ToolStatus {
    if has_failed { ToolStatus::Error } else { ToolStatus::Ok }
}

/// Returns what stands between `<tag>` and `</tag>`.
pub fn tagged<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.rsplit_once(&format!("</{tag}>"))?.0.trim())
}

/// Says whether `text` is nothing but an element with one of these tags.
pub fn is_element(text: &str, tags: &[&str]) -> bool {
    let text = text.trim();
    let opening = text.strip_prefix('<').and_then(|rest| rest.split_once('>'));
    opening.is_some_and(|(tag, _)| tags.contains(&tag) && text.ends_with(&format!("</{tag}>")))
}
