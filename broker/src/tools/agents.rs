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

/// Land the work of a sub-agent that has a worktree, committed or not, on your branch and in your folder.
#[derive(Deserialize, JsonSchema)]
pub struct LandAgent {
    name: String,
}

impl LandAgent {
    pub fn into_order(self) -> AgentOrder {
        AgentOrder::Land { name: self.name }
    }
}

impl AgentOrder {
    /// Adds the worktree that the file of a role asks for. Where nothing can be changed, none is needed.
    fn with_isolation(&self, context: &CallContext) -> Self {
        let mut order = self.clone();
        if let Self::Start { role, worktree, .. } = &mut order
            && let Ok(Some(defined)) = context.roles.find(role)
        {
            *worktree |= defined.wants_worktree && context.workspace.fence.read_only().is_none();
        }
        order
    }
}

impl Action for AgentOrder {
    fn effect(&self, context: &CallContext) -> Effect {
        let order = self.with_isolation(context);
        Effect::Delegation {
            worktree: matches!(order, Self::Start { worktree: true, .. } | Self::Land { .. }),
        }
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move {
            let order = self.with_isolation(&context);
            let (records, text) = (context.delegate)(context.call, order, context.stop).await?;
            Ok(ToolOutput { records, ..ToolOutput::ok(text) })
        })
    }

    fn recover(self: Arc<Self>, context: CallContext) -> FutureOutput {
        self.run(context)
    }
}
