//! One `session/prompt`, from its content to its response.

use agent_client_protocol_schema::v1::{self as acp, ContentBlock, EmbeddedResourceResource, StopReason};
use snaga_shared::{Seq, prose};

use super::rpc::{self, Responder};

/// Joins a prompt's blocks into the text of a message.
pub fn to_message(blocks: Vec<ContentBlock>) -> Result<String, acp::Error> {
    let refusal = || rpc::error(acp::ErrorCode::InvalidParams, "a prompt can hold only text and links");
    blocks.into_iter().map(|block| text_of(block).ok_or_else(refusal)).collect()
}

fn text_of(block: ContentBlock) -> Option<String> {
    match block {
        ContentBlock::Text(content) => Some(content.text),
        // A link to a file becomes a reference, which the broker reads.
        ContentBlock::ResourceLink(link) => Some(match link.uri.strip_prefix("file://") {
            Some(path) => {
                format!(" @\"{}\" ", percent_encoding::percent_decode_str(path).decode_utf8_lossy())
            }
            None => format!(" {} ", link.uri),
        }),
        ContentBlock::Resource(embedded) => match embedded.resource {
            EmbeddedResourceResource::TextResourceContents(file) => {
                Some(format!("\n{}\n{}\n", file.uri, prose::fenced("", &file.text)))
            }
            _ => None,
        },
        _ => None,
    }
}

/// A prompt that the editor waits for the end of.
pub struct Prompt {
    responder: Responder,
    /// The editor has cancelled it, so it ends as `cancelled` whatever happens to its turn.
    pub is_cancelled: bool,
}

impl Prompt {
    pub fn new(responder: Responder) -> Self {
        Self { responder, is_cancelled: false }
    }

    pub fn end(self, reason: StopReason) {
        let reason = if self.is_cancelled { StopReason::Cancelled } else { reason };
        self.responder.respond(acp::PromptResponse::new(reason));
    }

    pub fn fail(self, cause: &impl std::fmt::Display) {
        if self.is_cancelled { self.end(StopReason::Cancelled) } else { self.responder.fail(cause) }
    }
}

/// A prompt whose message is in the log.
pub struct StoredPrompt {
    pub prompt: Prompt,
    pub seq: Seq,
    /// The message has left the queue, so the next end of a turn is its own.
    pub is_delivered: bool,
}
