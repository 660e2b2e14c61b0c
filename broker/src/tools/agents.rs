//! The tools of a lead. Each order is keyed by its call, so one that is repeated after a crash acts once.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;
use snaga_shared::Seq;

use super::action::{Action, FutureOutput};
use super::{CallContext, Effect, Output};
use crate::record::Record;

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
    pub fn into_order(self) -> Order {
        Order::Start { role: self.role, brief: self.brief, worktree: self.worktree == Some(true) }
    }
}

/// Steer a sub-agent, or give it more work.
#[derive(Deserialize, JsonSchema)]
pub struct MessageAgent {
    name: String,
    text: String,
}

impl MessageAgent {
    pub fn into_order(self) -> Order {
        Order::Message { name: self.name, text: self.text }
    }
}

/// An order is what a lead asks its session to do about a sub-agent.
#[derive(Clone)]
pub enum Order {
    Start { role: String, brief: String, worktree: bool },
    Message { name: String, text: String },
}

/// The session carries out an order through this. It returns the record to log and the text for the model.
pub type Delegate = Arc<dyn Fn(Seq, Order) -> BoxFuture<'static, Result<(Record, String)>> + Send + Sync>;

impl Action for Order {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Delegation { worktree: matches!(self, Self::Start { worktree: true, .. }) }
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move {
            let (record, text) = (context.delegate)(context.call, Arc::unwrap_or_clone(self)).await?;
            Ok(Output { records: vec![record], ..Output::ok(text) })
        })
    }

    fn recover(self: Arc<Self>, context: CallContext) -> FutureOutput {
        self.run(context)
    }
}
