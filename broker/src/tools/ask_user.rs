use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::{Action, CallContext, Effect, Output, Tool, ToolName, parse};

pub const TOOL: Tool = Tool {
    name: ToolName::AskUser,
    description: "Ask the user, and wait for the answer. Only for what you cannot find out or safely assume.",
    required: &[("question", "string", "with the choices, if any")],
    optional: &[],
    parse: parse::<AskUser>,
};

#[derive(Deserialize)]
struct AskUser {
    question: String,
}

impl Action for AskUser {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Question
    }

    fn subject(&self) -> Option<String> {
        Some(crate::text::head(&self.question, 8 << 10).to_owned())
    }

    /// The answer takes the place of a run.
    fn run(self: Arc<Self>, _: CallContext) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async { Ok(Output::unknown()) })
    }
}
