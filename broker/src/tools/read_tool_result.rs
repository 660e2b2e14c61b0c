//! The `read_tool_result` tool pages through what was clipped from the context.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use snaga_shared::{Seq, SessionId};

use super::action::{Action, FutureOutput};
use super::{CallContext, Effect, ToolOutput};
use crate::context::clip;
use crate::record::{Parts, Record, Sighting, ToolResult};
use crate::store::{Chunk, Page, Store};
use crate::text::{self, grouped};

/// Read text that was left out of an earlier result or message.
#[derive(Deserialize, JsonSchema)]
pub struct ReadToolResult {
    // Models send the number with or without quotes.
    #[schemars(with = "String")]
    id: Value,
    /// first byte
    offset: Option<u64>,
}

impl Action for ReadToolResult {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::None
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move {
            let unknown = || {
                format!(
                    "Nothing is stored under the id {}. Copy it from the note that says what was left out.",
                    self.id
                )
            };
            let id = self.id.as_u64().or_else(|| self.id.as_str()?.trim().parse().ok());
            let id = id.map(Seq).filter(|id| !context.state.hooks.withholds(*id)).with_context(unknown)?;
            let offset = self.offset.unwrap_or(0);
            let limit = context.result_limit;
            let stored =
                read_stored(&context.services.store, context.session, id, offset, limit as u64).await?;
            let Chunk { bytes, size } = stored.with_context(unknown)?;
            ensure!(offset < size || offset == 0, "The text has only {} bytes.", grouped(size));

            let is_last = offset + bytes.len() as u64 == size;
            let page = decode_page(&bytes, limit, is_last);
            let end = offset + page.bytes_used as u64;
            let footer = (end < size).then(|| {
                format!("{} bytes follow. To read on, call {}", grouped(size - end), clip::pointer(id, end))
            });
            let seen = Vec::from_iter(file_seen(id, offset as usize..end as usize, &context).await?);
            Ok(ToolOutput { footer, seen, recalled: true, ..ToolOutput::ok(page.text) })
        })
    }
}

/// Returns what a page shows of a file, if the call `id` was a read of it that was clipped.
async fn file_seen(id: Seq, page: Range<usize>, context: &CallContext) -> Result<Option<Sighting>> {
    let store = &context.services.store;
    let record = store.result_of(context.session, id).await?.map(|entry| entry.record);
    let Some(Record::ToolResult(ToolResult { whole: Some(_), file: Some(_), mut seen, .. })) = record else {
        return Ok(None);
    };
    let Some(read) = seen.pop() else { return Ok(None) };
    // A look back at an old version does not make the model forget a later one.
    let uses = store.uses_of(context.session, read.path.clone(), id).await?;
    let is_latest = uses.iter().flat_map(|used| &used.sighting).all(|later| later.version == read.version);
    let start = read.parts.ranges().next().map_or(0, |first| first.start);
    let parts = Parts::one(start.saturating_add(page.start)..start.saturating_add(page.end));
    Ok(is_latest.then_some(Sighting { parts, ..read }))
}

struct DecodedPage {
    text: String,
    /// The text stands for this many stored bytes, which differs from its length where they are not UTF-8.
    bytes_used: usize,
}

/// Decodes at most `limit` bytes of text. A character that the page cuts in two is left for the next.
fn decode_page(bytes: &[u8], limit: usize, is_last: bool) -> DecodedPage {
    let mut page = String::new();
    let mut taken = 0;
    for chunk in bytes.utf8_chunks() {
        let valid = text::head(chunk.valid(), limit - page.len());
        page += valid;
        taken += valid.len();
        let is_cut = !is_last && taken + chunk.invalid().len() == bytes.len();
        if is_cut || chunk.invalid().is_empty() || page.len() + char::MAX_LEN_UTF8 > limit {
            break;
        }
        page.push(char::REPLACEMENT_CHARACTER);
        taken += chunk.invalid().len();
    }
    DecodedPage { text: page, bytes_used: taken }
}

/// Reads a range of the whole text of a message, of a reply with its calls' arguments, or of a call's result.
pub async fn read_stored(
    store: &Store,
    session: SessionId,
    id: Seq,
    offset: u64,
    length: u64,
) -> Result<Option<Chunk>> {
    let mut entry = store.entry(session, id).await?;
    if entry.as_ref().is_some_and(|entry| matches!(entry.record, Record::ToolCall(_))) {
        entry = store.result_of(session, id).await?;
    }
    let text = match entry.map(|entry| entry.record) {
        Some(Record::ToolResult(ToolResult { whole: Some(digest), .. })) => {
            return store.chunk(session, digest, offset, length).await.map(Some);
        }
        Some(Record::ToolResult(result)) => result.text,
        Some(Record::User(message)) => message.whole_text(),
        Some(Record::Assistant(reply)) => {
            let calls = store
                .entries(session, id.next()..Seq(id.0 + 1 + reply.call_count() as u64), Page::ALL)
                .await?;
            [reply.text()]
                .into_iter()
                .chain(calls.iter().filter_map(|call| call.record.said()))
                .collect::<Vec<_>>()
                .join("\n")
        }
        _ => return Ok(None),
    };
    let bytes = text.bytes().skip(offset as usize).take(length as usize).collect();
    Ok(Some(Chunk { bytes, size: text.len() as u64 }))
}
