//! The `ask_user` tool puts a question to a person.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::action::{Action, FutureOutput};
use super::{CallContext, Effect, ToolOutput};
use crate::text;

const LONGEST_QUESTION: usize = 8 << 10;

/// Ask the user, and wait for the answer. Only for what you cannot find out or safely assume.
#[derive(Deserialize, JsonSchema)]
pub struct AskUser {
    /// with the choices, if any
    question: String,
}

impl Action for AskUser {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Question
    }

    fn subject(&self) -> Option<String> {
        Some(text::head(&self.question, LONGEST_QUESTION).to_owned())
    }

    /// The answer takes the place of a run.
    fn run(self: Arc<Self>, _: CallContext) -> FutureOutput {
        Box::pin(async { Ok(ToolOutput::unknown()) })
    }
}
