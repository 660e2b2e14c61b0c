//! The `skill` tool loads a skill.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::action::{Action, FutureOutput};
use super::{CallContext, Effect, ToolOutput};

/// Load the instructions of a listed skill.
#[derive(Deserialize, JsonSchema)]
pub struct LoadSkill {
    name: String,
}

impl Action for LoadSkill {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::None
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move { Ok(ToolOutput::ok(context.skills.named(&self.name)?.render())) })
    }
}
