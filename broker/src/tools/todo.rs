//! The `todo` tool keeps the agent's to-do list.

use std::sync::Arc;

use anyhow::ensure;
use schemars::JsonSchema;
use serde::Deserialize;
use snaga_shared::Todo;

use super::action::{Action, FutureOutput};
use super::{CallContext, Effect, ToolOutput};
use crate::record::Record;
use crate::text;

const MOST_ITEMS: usize = 50;

/// Replace your to-do list, which the user sees. Keep one for work of several steps.
#[derive(Deserialize, JsonSchema)]
pub struct ReplaceTodos {
    /// lines of `- [ ] step` or `- [x] step`
    list: String,
}

fn parse_item(line: &str) -> Todo {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '-' || c == '*');
    let ticked = line.strip_prefix("[x]").or(line.strip_prefix("[X]"));
    let step = ticked.or(line.strip_prefix("[ ]")).unwrap_or(line);
    Todo { text: text::preview(step, 200), done: ticked.is_some() }
}

impl Action for ReplaceTodos {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::None
    }

    fn run(self: Arc<Self>, _: CallContext) -> FutureOutput {
        Box::pin(async move {
            let todos: Vec<_> =
                self.list.lines().map(parse_item).filter(|todo| !todo.text.is_empty()).collect();
            ensure!(todos.len() <= MOST_ITEMS, "The list holds at most {MOST_ITEMS} items.");
            let done = todos.iter().filter(|todo| todo.done).count();
            let told = format!("{done} of {} done.", todos.len());
            Ok(ToolOutput { records: vec![Record::Todos { todos }], ..ToolOutput::ok(told) })
        })
    }
}
