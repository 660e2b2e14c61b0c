//! The blocks of a prompt, as a message.

use agent_client_protocol_schema::v1::{self as acp, ContentBlock, EmbeddedResourceResource};
use percent_encoding::percent_decode_str;
use snaga_shared::{InlineImage, prose};

use super::rpc;

/// A message needs some text.
const ONLY_IMAGES: &str = "See the attached image.";

#[derive(Default)]
pub struct Content {
    pub text: String,
    pub images: Vec<InlineImage>,
}

impl Content {
    pub fn typed(text: String) -> Self {
        Self { text, images: Vec::new() }
    }

    pub fn of(blocks: Vec<ContentBlock>) -> Result<Self, acp::Error> {
        let mut content = Self::default();
        for block in blocks {
            content.add(block)?;
        }
        if content.text.trim().is_empty() && !content.images.is_empty() {
            content.text = ONLY_IMAGES.into();
        }
        Ok(content)
    }

    fn add(&mut self, block: ContentBlock) -> Result<(), acp::Error> {
        let refusal =
            || rpc::error(acp::ErrorCode::InvalidParams, "a prompt can hold only text, links and images");
        match block {
            ContentBlock::Text(content) => self.text += &content.text,
            ContentBlock::ResourceLink(link) => {
                self.text += &format!(" {} ", reference_to(&link.uri).unwrap_or(link.uri));
            }
            ContentBlock::Image(image) => self.add_image(image.uri.as_deref(), image.data),
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(file) => {
                    self.text += &format!("\n{}\n{}\n", file.uri, prose::fenced("", &file.text));
                }
                EmbeddedResourceResource::BlobResourceContents(file)
                    if file.mime_type.as_ref().is_some_and(|kind| kind.starts_with("image/")) =>
                {
                    self.add_image(Some(&file.uri), file.blob);
                }
                _ => return Err(refusal()),
            },
            _ => return Err(refusal()),
        }
        Ok(())
    }

    fn add_image(&mut self, uri: Option<&str>, base64: String) {
        let file = uri.and_then(|uri| uri.strip_prefix("file://")?.rsplit('/').next());
        let name = file.map_or_else(|| format!("#{}", self.images.len() + 1), decoded);
        self.images.push(InlineImage { name, base64 });
    }
}

/// Returns the `@` reference for a link to a file, or to a selection in one. The broker reads it.
fn reference_to(uri: &str) -> Option<String> {
    let link = uri.strip_prefix("file://")?;
    let link = link.strip_prefix("localhost").unwrap_or(link);
    let selection = link.rsplit_once('#').and_then(|(path, fragment)| Some((path, lines_of(fragment)?)));
    let (link, lines) = selection.unwrap_or((link, String::new()));
    // A link to a symbol names it in a query.
    let path =
        decoded(link.split_once('?').filter(|(_, query)| query.contains('=')).map_or(link, |(path, _)| path));
    Some(match ['"', '\''].into_iter().find(|quote| !path.contains(*quote)) {
        Some(quote) => format!("@{quote}{path}{quote}{lines}"),
        None => format!("@{}{lines}", path.replace('\\', "\\\\").replace(' ', "\\ ")),
    })
}

/// Reads `L10:20`, `L10-L20`, `L10C2-L20C5`, `10-20` or `L10` as the range of a reference.
fn lines_of(fragment: &str) -> Option<String> {
    let (first, last) = fragment.split_once('-').or(fragment.split_once(':')).unwrap_or((fragment, fragment));
    let line = |text: &str| text.trim_start_matches('L').split(['C', ',', ':']).next()?.parse::<u64>().ok();
    let first = line(first)?.max(1);
    let last = line(last)?.max(1);
    Some(format!(":{}-{}", first.min(last), first.max(last)))
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_becomes_a_reference_with_its_selection() {
        let cases = [
            ("file:///a/my%20file", r#"@"/a/my file""#),
            ("file://localhost/a.rs#L3", r#"@"/a.rs":3-3"#),
            ("file:///a.rs#L10:20", r#"@"/a.rs":10-20"#),
            ("file:///a.rs#L10-L20", r#"@"/a.rs":10-20"#),
            ("file:///a.rs#L20C4-L10C2", r#"@"/a.rs":10-20"#),
            ("file:///a.rs?symbol=main#L1:5", r#"@"/a.rs":1-5"#),
            ("file:///C#/what?.cs", r#"@"/C#/what?.cs""#),
            ("file:///%22a%22#L2", r#"@'/"a"':2-2"#),
            ("file:///it's%20%22a%22", r#"@/it's\ "a""#),
        ];
        for (uri, reference) in cases {
            assert_eq!(reference_to(uri).as_deref(), Some(reference));
        }
        assert_eq!(reference_to("https://docs.example/a#L1"), None);
    }
}
