//! A workflow's human gate. It is a call, so it waits and survives as any approval does; no model is offered it.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::{Action, CallContext, Effect, Output, Tool, ToolName, parse};

pub const TOOL: Tool =
    Tool { name: ToolName::Gate, description: "", required: &[], optional: &[], parse: parse::<Gate> };

#[derive(Deserialize)]
struct Gate {}

impl Action for Gate {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Gate
    }

    fn run(self: Arc<Self>, _: CallContext) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async { Ok(Output::ok("The user agrees.")) })
    }
}
