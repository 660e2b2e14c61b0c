use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::{Action, Effect, Output, Tool, Workbench, parse};

pub const TOOL: Tool = Tool {
    name: "skill",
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
    fn effect(&self, _: &Workbench) -> Effect {
        Effect::None
    }

    fn run(self: Arc<Self>, bench: Workbench) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move { Ok(Output::ok(bench.skills.named(&self.name)?.render())) })
    }
}
