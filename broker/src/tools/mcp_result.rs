//! What the model is given of an MCP server's result.

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;
use snaga_shared::ToolStatus;

use super::ToolOutput;
use crate::media::{NewAttachment, image};
use crate::settings::Settings;

struct Rendering<'a> {
    tool: &'a str,
    settings: &'a Settings,
    lines: Vec<String>,
    image: Option<NewAttachment>,
}

/// It decodes an image, so it may block.
pub fn render(result: CallToolResult, tool: &str, settings: &Settings) -> ToolOutput {
    let texts: Vec<_> = result.content.iter().filter_map(ContentBlock::as_text).map(|it| &*it.text).collect();
    let structured = result.structured_content.filter(|value| !is_repeated_by(value, &texts));

    let mut rendering = Rendering { tool, settings, lines: Vec::new(), image: None };
    for block in result.content {
        let line = rendering.describe(block);
        rendering.lines.push(line);
    }
    rendering.lines.extend(structured.as_ref().map(Value::to_string));
    let status = if result.is_error == Some(true) { ToolStatus::Error } else { ToolStatus::Ok };
    ToolOutput { image: rendering.image, ..ToolOutput::new(status, rendering.lines.join("\n")) }
}

/// Servers send their structured result as text too, and the model needs it once. The SDKs wrap a value that is
/// no object in `result`, and give each item of a list a text of its own.
fn is_repeated_by(structured: &Value, texts: &[&str]) -> bool {
    let says =
        |text: &str, value: &Value| *value == text || text.parse::<Value>().is_ok_and(|it| it == *value);
    let is_said = |value: &Value| texts.iter().any(|text| says(text, value));
    let is_listed = |items: &Vec<Value>| {
        !items.is_empty()
            && items.len() == texts.len()
            && texts.iter().zip(items).all(|(text, it)| says(text, it))
    };
    let wrapped =
        structured.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.get("result"));
    structured.is_null()
        || is_said(structured)
        || wrapped.is_some_and(|value| is_said(value) || value.as_array().is_some_and(is_listed))
}

impl Rendering<'_> {
    fn describe(&mut self, block: ContentBlock) -> String {
        match block {
            ContentBlock::Text(content) => content.text,
            ContentBlock::Image(content) => self.show(&content.data),
            ContentBlock::Audio(content) => format!("[not shown: {}]", content.mime_type),
            ContentBlock::ResourceLink(link) => format!("[a link to {}: {}]", link.name, link.uri),
            ContentBlock::Resource(embedded) => match embedded.resource {
                ResourceContents::TextResourceContents { text, .. } => text,
                ResourceContents::BlobResourceContents { mime_type: Some(kind), blob, .. }
                    if kind.starts_with("image/") =>
                {
                    self.show(&blob)
                }
                ResourceContents::BlobResourceContents { uri, .. } => format!("[not shown: {uri}]"),
                _ => "[not shown: a resource of an unknown kind]".into(),
            },
            _ => "[not shown: content of an unknown kind]".into(),
        }
    }

    fn show(&mut self, base64: &str) -> String {
        match self.prepare(base64) {
            Ok(image) => {
                self.image = Some(image);
                "[The image follows.]".into()
            }
            Err(cause) => format!("[an image is not shown: {cause:#}]"),
        }
    }

    fn prepare(&self, base64: &str) -> Result<NewAttachment> {
        ensure!(self.settings.endpoint()?.takes_images(), "you cannot be shown images");
        ensure!(self.image.is_none(), "a result carries only its first");
        let bytes = BASE64_STANDARD.decode(base64).context("it is not base64")?;
        image::prepare(bytes, &format!("from {}", self.tool), self.settings.image_tier)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_structured_result_is_left_out_only_if_the_text_says_the_same() {
        let cases: [(Value, &[&str], bool); 8] = [
            (json!({"a": 1}), &["{\n  \"a\": 1\n}"], true),
            (json!({"result": "hi"}), &["hi"], true),
            (json!({"result": 5}), &["5"], true),
            (json!({"result": ["a", {"b": 1}]}), &["a", r#"{"b":1}"#], true),
            (json!({"result": []}), &[], false),
            (json!({"a": 1}), &[], false),
            (json!({"a": 1}), &["Found one."], false),
            (json!({"result": "hi", "more": 1}), &["hi"], false),
        ];
        for (structured, texts, expected) in cases {
            assert_eq!(is_repeated_by(&structured, texts), expected, "{structured}");
        }
    }
}
