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
    args: Option<String>,
}

impl Action for LoadSkill {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::None
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move {
            let skill = context.skills.asked_for(&self.name)?;
            Ok(ToolOutput::ok(skill.render(self.args.as_deref().unwrap_or_default(), context.session)?.text))
        })
    }
}
