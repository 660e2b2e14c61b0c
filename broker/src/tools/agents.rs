//! A lead's tools. Each call names its request by its own record, so that doing it again after a crash is harmless.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use snaga_shared::Seq;

use super::{Action, CallContext, Effect, Output, Tool, ToolName, parse};
use crate::record::Record;

pub const START: Tool = Tool {
    name: ToolName::StartAgent,
    description: "Start a sub-agent. Its report reaches you as a message.",
    required: &[("role", "string", "a word or two"), ("brief", "string", "all that it needs to know")],
    optional: &[("worktree", "boolean", "work in a git worktree of its own, from the last commit")],
    parse: parse::<Order>,
};

pub const MESSAGE: Tool = Tool {
    name: ToolName::MessageAgent,
    description: "Steer a sub-agent, or give it more work.",
    required: &[("name", "string", ""), ("text", "string", "")],
    optional: &[],
    parse: parse::<Order>,
};

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "a role and a brief, or a name and a text")]
pub enum Order {
    Start {
        role: String,
        brief: String,
        #[serde(default)]
        worktree: bool,
    },
    Message {
        name: String,
        text: String,
    },
}

/// What a tool may ask of its session. It is told what to log, and what to say.
pub type Delegate = Arc<dyn Fn(Seq, Order) -> BoxFuture<'static, Result<(Record, String)>> + Send + Sync>;

impl Action for Order {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Delegation { worktree: matches!(self, Self::Start { worktree: true, .. }) }
    }

    fn run(self: Arc<Self>, context: CallContext) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move {
            let (record, text) = (context.delegate)(context.call, Arc::unwrap_or_clone(self)).await?;
            Ok(Output { records: vec![record], ..Output::ok(text) })
        })
    }

    fn recover(self: Arc<Self>, context: CallContext) -> BoxFuture<'static, Result<Output>> {
        self.run(context)
    }
}
