use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use snaga_shared::Seq;

use super::{Action, CallContext, Effect, Output, Tool, ToolName, parse};
use crate::context::clip;
use crate::record::{Entry, Record};
use crate::text;

pub const TOOL: Tool = Tool {
    name: ToolName::SearchHistory,
    description: "Find earlier messages, calls and results of this session by their words, also those that have left your context.",
    required: &[("query", "string", "")],
    optional: &[],
    parse: parse::<SearchHistory>,
};

const HITS: usize = 8;
const EXCERPT_BYTES: usize = 400;

#[derive(Deserialize)]
struct SearchHistory {
    query: String,
}

impl Action for SearchHistory {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::None
    }

    fn run(self: Arc<Self>, context: CallContext) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move {
            let found =
                context.services.store.search(context.session, &self.query, context.call, 2 * HITS).await?;
            let mut hits = Vec::new();
            for Entry { seq, record, .. } in found {
                let (who, id) = match &record {
                    _ if context.state.is_undone(seq) => continue,
                    Record::ToolCall(call) if call.name == ToolName::SearchHistory.as_str() => continue,
                    Record::ToolCall(call) => {
                        (format!("Your {} call", call.name), step_of(&context, seq).await?)
                    }
                    Record::ToolResult(result) => ("A result".to_owned(), result.call),
                    Record::User(_) => ("The user".to_owned(), seq),
                    _ => ("You".to_owned(), seq),
                };
                let said = record.said().unwrap_or_default();
                hits.push(format!(
                    "{who}, {}:\n{}\n",
                    clip::pointer(id, 0),
                    text::around(&said, &self.query, EXCERPT_BYTES)
                ));
            }
            hits.truncate(HITS);
            Ok(Output { recalled: true, ..Output::listing(hits, HITS, &context.stop) })
        })
    }
}

/// The reply that made a call. Its id gives the arguments, where the call's own gives the result.
async fn step_of(context: &CallContext, mut call: Seq) -> Result<Seq> {
    while let Some(Entry { record: Record::ToolCall(_), .. }) =
        context.services.store.entry(context.session, call).await?
    {
        call = call.back(1);
    }
    Ok(call)
}
