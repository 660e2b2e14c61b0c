use std::sync::Arc;

use anyhow::{Result, ensure};
use futures_util::future::BoxFuture;
use serde::Deserialize;
use snaga_shared::Todo;

use super::{Action, CallContext, Effect, Output, Tool, ToolName, parse};
use crate::record::Record;
use crate::text;

pub const TOOL: Tool = Tool {
    name: ToolName::Todo,
    description: "Replace your to-do list, which the user sees. Keep one for work of several steps.",
    required: &[("list", "string", "lines of `- [ ] step` or `- [x] step`")],
    optional: &[],
    parse: parse::<Todos>,
};

const MOST_ITEMS: usize = 50;

#[derive(Deserialize)]
struct Todos {
    list: String,
}

fn item(line: &str) -> Todo {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '-' || c == '*');
    let done = line.strip_prefix("[x]").or(line.strip_prefix("[X]"));
    Todo { text: text::preview(done.or(line.strip_prefix("[ ]")).unwrap_or(line), 200), done: done.is_some() }
}

impl Action for Todos {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::None
    }

    fn run(self: Arc<Self>, _: CallContext) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move {
            let todos: Vec<_> = self.list.lines().map(item).filter(|todo| !todo.text.is_empty()).collect();
            ensure!(todos.len() <= MOST_ITEMS, "The list holds at most {MOST_ITEMS} items.");
            let told = format!("{} of {} done.", todos.iter().filter(|todo| todo.done).count(), todos.len());
            Ok(Output { records: vec![Record::Todos { todos }], ..Output::ok(told) })
        })
    }
}
