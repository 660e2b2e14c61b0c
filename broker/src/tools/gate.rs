//! A workflow's gate is a call, so it waits and survives as any approval does. No model is offered it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::action::{Action, FutureOutput};
use super::{CallContext, Effect, ToolOutput};

/// Wait until a person lets the workflow go on.
#[derive(Deserialize, JsonSchema)]
pub struct PassGate {}

impl Action for PassGate {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Gate
    }

    fn run(self: Arc<Self>, _: CallContext) -> FutureOutput {
        Box::pin(async { Ok(ToolOutput::ok("The user agrees.")) })
    }
}
