use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use snaga_shared::Seq;

use super::{Action, Effect, Output, Tool, Workbench, parse};
use crate::context::clip;
use crate::record::{Entry, Record};
use crate::text;

pub const TOOL: Tool = Tool {
    name: "search_history",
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
    fn effect(&self, _: &Workbench) -> Effect {
        Effect::None
    }

    fn run(self: Arc<Self>, bench: Workbench) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move {
            let found = bench.services.store.search(bench.session, &self.query, bench.call, 2 * HITS).await?;
            let mut hits = Vec::new();
            for Entry { seq, record, .. } in found {
                let (who, id) = match &record {
                    _ if bench.state.is_undone(seq) => continue,
                    Record::ToolCall(call) if call.name == TOOL.name => continue,
                    Record::ToolCall(call) => {
                        (format!("Your {} call", call.name), step_of(&bench, seq).await?)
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
            Ok(Output { recalled: true, ..Output::listing(hits, HITS, &bench.stop) })
        })
    }
}

/// The reply that made a call. Its id gives the arguments, where the call's own gives the result.
async fn step_of(bench: &Workbench, mut call: Seq) -> Result<Seq> {
    while let Some(Entry { record: Record::ToolCall(_), .. }) =
        bench.services.store.entry(bench.session, call).await?
    {
        call = call.back(1);
    }
    Ok(call)
}
