//! The `search_code` tool asks the code index.

use std::sync::Arc;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::action::{Action, FutureOutput, blocking};
use super::{CallContext, Effect, ToolOutput, Workspace};
use crate::search::{Indexes, Query, within_budget};

const MOST_HITS: usize = 8;
const MOST_BYTES: usize = 16 << 10;

/// Find code by what it does, when you do not know its name. Takes words, an error or a stack trace.
#[derive(Deserialize, JsonSchema)]
pub struct SearchCode {
    query: String,
}

impl Action for SearchCode {
    fn effect(&self, context: &CallContext) -> Effect {
        Effect::Read(context.workspace.folder.clone())
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        blocking(move || {
            let on_progress =
                |done, total| (context.on_output)(&format!("indexed {done} of {total} files\n"));
            let CallContext { services, workspace, result_limit, stop, .. } = &context;
            passages(&services.indexes, workspace, &self.query, *result_limit, &on_progress, stop)
                .map(ToolOutput::ok)
        })
    }
}

/// Returns the best matches that the agent may read, in at most `bytes`.
pub fn passages(
    indexes: &Indexes,
    workspace: &Workspace,
    text: &str,
    bytes: usize,
    on_progress: &(dyn Fn(usize, usize) + Sync),
    stop: &CancellationToken,
) -> Result<String> {
    let mut hits = indexes.search(&workspace.folder, &Query { text, limit: MOST_HITS, on_progress, stop })?;
    hits.retain(|hit| workspace.fence.may_read(hit.path.as_ref()).is_ok());
    Ok(if hits.is_empty() { "Nothing matches.".into() } else { within_budget(&hits, bytes.min(MOST_BYTES)) })
}
