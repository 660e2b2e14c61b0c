//! The `search_history` tool searches the session's own log.

use std::sync::Arc;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use snaga_shared::Seq;

use super::action::{Action, FutureOutput};
use super::{CallContext, Effect, ToolOutput};
use crate::context::clip;
use crate::record::ToolName;
use crate::record::{Entry, Record};
use crate::text;

const MOST_HITS: usize = 8;
const EXCERPT_BYTES: usize = 400;

/// Find earlier messages, calls and results of this session by their words, also those that have left your
/// context.
#[derive(Deserialize, JsonSchema)]
pub struct SearchHistory {
    query: String,
}

impl Action for SearchHistory {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::None
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move {
            let found = context
                .services
                .store
                .search(context.session, &self.query, context.call, 2 * MOST_HITS)
                .await?;
            let mut hits = Vec::new();
            for Entry { seq, record, .. } in found {
                let (speaker, id) = match &record {
                    _ if context.state.is_undone(seq) => continue,
                    Record::ToolCall(call) if call.name == ToolName::SearchHistory.as_str() => continue,
                    Record::ToolCall(call) => {
                        (format!("Your {} call", call.name), reply_that_made(&context, seq).await?)
                    }
                    Record::ToolResult(result) => ("A result".to_owned(), result.call),
                    Record::User(_) => ("The user".to_owned(), seq),
                    _ => ("You".to_owned(), seq),
                };
                let said = record.said().unwrap_or_default();
                hits.push(format!(
                    "{speaker}, {}:\n{}\n",
                    clip::pointer(id, 0),
                    text::around(&said, &self.query, EXCERPT_BYTES)
                ));
            }
            hits.truncate(MOST_HITS);
            Ok(ToolOutput { recalled: true, ..ToolOutput::listing(hits, MOST_HITS, &context.stop) })
        })
    }
}

/// Finds the reply that made a call. The reply's id gives the arguments, where the call's own gives the result.
async fn reply_that_made(context: &CallContext, mut call: Seq) -> Result<Seq> {
    while let Some(Entry { record: Record::ToolCall(_), .. }) =
        context.services.store.entry(context.session, call).await?
    {
        call = call.back(1);
    }
    Ok(call)
}
