use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::{Action, CallContext, Effect, Output, Tool, ToolName, parse};

pub const TOOL: Tool = Tool {
    name: ToolName::Skill,
    description: "Load the instructions of a listed skill.",
    required: &[("name", "string", "")],
    optional: &[],
    parse: parse::<LoadSkill>,
};

#[derive(Deserialize)]
struct LoadSkill {
    name: String,
}

impl Action for LoadSkill {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::None
    }

    fn run(self: Arc<Self>, context: CallContext) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move { Ok(Output::ok(context.skills.named(&self.name)?.render())) })
    }
}
