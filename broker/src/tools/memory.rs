//! The agent's use of the memory stores. People are shown each change.

use std::sync::Arc;

use anyhow::{Result, ensure};
use futures_util::future::BoxFuture;
use serde::Deserialize;
use snaga_shared::{Scope, Usage};

use super::{Action, CallContext, Effect, Output, Tool, ToolName, parse};
use crate::knowledge::memory::{self, Memory};
use crate::knowledge::past::Past;
use crate::record::Record;
use crate::store::NewFact;

pub const REMEMBER: Tool = Tool {
    name: ToolName::Remember,
    description: "Save one lasting fact or preference for later sessions. No secrets.",
    required: &[("text", "string", "")],
    optional: &[
        ("scope", "string", "project (default) or user"),
        ("replaces", "integer", "id of a fact to correct"),
    ],
    parse: parse::<Remember>,
};

pub const RECALL: Tool = Tool {
    name: ToolName::Recall,
    description: "Search your memory and this project's other sessions.",
    required: &[("query", "string", "")],
    optional: &[],
    parse: parse::<Recall>,
};

pub const FORGET: Tool = Tool {
    name: ToolName::Forget,
    description: "Delete a fact from your memory.",
    required: &[("id", "integer", "")],
    optional: &[],
    parse: parse::<Forget>,
};

#[derive(Deserialize)]
struct Remember {
    text: String,
    scope: Option<Scope>,
    replaces: Option<u64>,
}

#[derive(Deserialize)]
struct Recall {
    query: String,
}

#[derive(Deserialize)]
struct Forget {
    id: u64,
}

fn memory(context: &CallContext) -> Memory<'_> {
    Memory::of(&context.services.store, &context.workspace.folder)
}

/// Guests read every result, and may see neither the memory nor other sessions.
fn check_privacy(context: &CallContext) -> Result<()> {
    ensure!(context.state.guests.is_empty(), "This is not available while the session is shared.");
    Ok(())
}

fn changed(change: String) -> Output {
    let records = vec![Record::Learned { changes: vec![change], through: None, usage: Usage::default() }];
    Output { records, ..Output::ok("Done.") }
}

impl Action for Remember {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::ChangeMemory
    }

    fn run(self: Arc<Self>, context: CallContext) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move {
            self.replaces.map_or(Ok(()), |_| check_privacy(&context))?;
            let source = format!("the agent in {}", context.state.name);
            let fact = memory(&context)
                .save(NewFact { text: self.text.clone(), scope: self.scope, source, replaces: self.replaces })
                .await?;
            Ok(changed(memory::saved(&fact)))
        })
    }
}

impl Action for Recall {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::None
    }

    fn run(self: Arc<Self>, context: CallContext) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move {
            check_privacy(&context)?;
            let facts = memory::listing(&memory(&context).find(&self.query).await?, usize::MAX);
            let said = Past::of(&context.services.store, &context.workspace.folder)
                .search(&self.query, Some(context.session))
                .await?;
            let found = [("Memory", facts), ("Other sessions", said)]
                .into_iter()
                .filter(|(_, text)| !text.is_empty());
            let found = found.map(|(heading, text)| format!("{heading}:\n{text}")).collect();
            Ok(Output { recalled: true, ..Output::listing(found, usize::MAX, &context.stop) })
        })
    }
}

impl Action for Forget {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::ChangeMemory
    }

    fn run(self: Arc<Self>, context: CallContext) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move {
            check_privacy(&context)?;
            Ok(changed(format!("Forgot: {}", memory(&context).forget(self.id).await?.text)))
        })
    }
}
