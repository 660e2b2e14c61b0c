//! The agent's use of the memory stores. People are shown each change.

use std::sync::Arc;

use anyhow::{Result, ensure};
use futures_util::future::BoxFuture;
use serde::Deserialize;
use snaga_shared::{Scope, Usage};

use super::{Action, Effect, Output, Tool, Workbench, parse};
use crate::knowledge::memory::{self, Memory};
use crate::knowledge::past::Past;
use crate::record::Record;
use crate::store::NewFact;

pub const REMEMBER: Tool = Tool {
    name: "remember",
    description: "Save one lasting fact or preference for later sessions. No secrets.",
    required: &[("text", "string", "")],
    optional: &[
        ("scope", "string", "project (default) or user"),
        ("replaces", "integer", "id of a fact to correct"),
    ],
    parse: parse::<Remember>,
};

pub const RECALL: Tool = Tool {
    name: "recall",
    description: "Search your memory and this project's other sessions.",
    required: &[("query", "string", "")],
    optional: &[],
    parse: parse::<Recall>,
};

pub const FORGET: Tool = Tool {
    name: "forget",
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

fn memory(bench: &Workbench) -> Memory<'_> {
    Memory::of(&bench.services.store, &bench.workspace.folder)
}

/// Guests read every result, and may see neither the memory nor other sessions.
fn check_privacy(bench: &Workbench) -> Result<()> {
    ensure!(bench.state.guests.is_empty(), "This is not available while the session is shared.");
    Ok(())
}

fn changed(change: String) -> Output {
    let records = vec![Record::Learned { changes: vec![change], through: None, usage: Usage::default() }];
    Output { records, ..Output::ok("Done.") }
}

impl Action for Remember {
    fn effect(&self, _: &Workbench) -> Effect {
        Effect::None
    }

    fn run(self: Arc<Self>, bench: Workbench) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move {
            self.replaces.map_or(Ok(()), |_| check_privacy(&bench))?;
            let source = format!("the agent in {}", bench.state.name);
            let fact = memory(&bench)
                .save(NewFact { text: self.text.clone(), scope: self.scope, source, replaces: self.replaces })
                .await?;
            Ok(changed(memory::saved(&fact)))
        })
    }
}

impl Action for Recall {
    fn effect(&self, _: &Workbench) -> Effect {
        Effect::None
    }

    fn run(self: Arc<Self>, bench: Workbench) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move {
            check_privacy(&bench)?;
            let facts = memory::listing(&memory(&bench).find(&self.query).await?, usize::MAX);
            let said = Past::of(&bench.services.store, &bench.workspace.folder)
                .search(&self.query, Some(bench.session))
                .await?;
            let found = [("Memory", facts), ("Other sessions", said)]
                .into_iter()
                .filter(|(_, text)| !text.is_empty());
            let found = found.map(|(heading, text)| format!("{heading}:\n{text}")).collect();
            Ok(Output { recalled: true, ..Output::listing(found, usize::MAX, &bench.stop) })
        })
    }
}

impl Action for Forget {
    fn effect(&self, _: &Workbench) -> Effect {
        Effect::None
    }

    fn run(self: Arc<Self>, bench: Workbench) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move {
            check_privacy(&bench)?;
            Ok(changed(format!("Forgot: {}", memory(&bench).forget(self.id).await?.text)))
        })
    }
}
