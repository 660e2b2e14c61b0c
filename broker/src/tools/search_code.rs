use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{Action, CallContext, Effect, Output, Tool, ToolName, Workspace, blocking, parse};
use crate::search::{Indexes, Query, within_budget};

pub const TOOL: Tool = Tool {
    name: ToolName::SearchCode,
    description: "Find code by what it does, when you do not know its name. Takes words, an error or a stack trace.",
    required: &[("query", "string", "")],
    optional: &[],
    parse: parse::<SearchCode>,
};

const HITS: usize = 8;
const MOST_BYTES: usize = 16 << 10;

#[derive(Deserialize)]
struct SearchCode {
    query: String,
}

impl Action for SearchCode {
    fn effect(&self, context: &CallContext) -> Effect {
        Effect::Read(context.workspace.folder.clone())
    }

    fn run(self: Arc<Self>, context: CallContext) -> BoxFuture<'static, Result<Output>> {
        blocking(move || {
            let on_progress =
                |done, total| (context.on_output)(&format!("indexed {done} of {total} files\n"));
            let CallContext { services, workspace, result_limit, stop, .. } = &context;
            passages(&services.indexes, workspace, &self.query, *result_limit, &on_progress, stop)
                .map(Output::ok)
        })
    }
}

/// The best matches that the agent may read, in at most `bytes`.
pub fn passages(
    indexes: &Indexes,
    workspace: &Workspace,
    text: &str,
    bytes: usize,
    on_progress: &(dyn Fn(usize, usize) + Sync),
    stop: &CancellationToken,
) -> Result<String> {
    let mut hits = indexes.search(&workspace.folder, &Query { text, limit: HITS, on_progress, stop })?;
    hits.retain(|hit| workspace.fence.may_read(hit.path.as_ref()).is_ok());
    Ok(if hits.is_empty() { "Nothing matches.".into() } else { within_budget(&hits, bytes.min(MOST_BYTES)) })
}
