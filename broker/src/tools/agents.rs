//! The tools of a lead. Each order is keyed by its call, so one that is repeated after a crash acts once.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::action::{Action, FutureOutput};
use super::{AgentOrder, CallContext, Effect, ToolOutput};

/// Start a sub-agent. Its report reaches you as a message.
#[derive(Deserialize, JsonSchema)]
pub struct StartAgent {
    /// a word or two
    role: String,
    /// all that it needs to know
    brief: String,
    /// work in a git worktree of its own, from the last commit
    worktree: Option<bool>,
}

impl StartAgent {
    pub fn into_order(self) -> AgentOrder {
        AgentOrder::Start { role: self.role, brief: self.brief, worktree: self.worktree == Some(true) }
    }
}

/// Steer a sub-agent, or give it more work.
#[derive(Deserialize, JsonSchema)]
pub struct MessageAgent {
    name: String,
    text: String,
}

impl MessageAgent {
    pub fn into_order(self) -> AgentOrder {
        AgentOrder::Message { name: self.name, text: self.text }
    }
}

impl Action for AgentOrder {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Delegation { worktree: matches!(self, Self::Start { worktree: true, .. }) }
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move {
            let (record, text) = (context.delegate)(context.call, Arc::unwrap_or_clone(self)).await?;
            Ok(ToolOutput { records: vec![record], ..ToolOutput::ok(text) })
        })
    }

    fn recover(self: Arc<Self>, context: CallContext) -> FutureOutput {
        self.run(context)
    }
}
