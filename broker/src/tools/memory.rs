//! The tools that use the memory. People are shown each change.

use std::sync::Arc;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use snaga_shared::{Scope, Usage};

use super::action::{Action, FutureOutput};
use super::{CallContext, Effect, ToolOutput};
use crate::knowledge::memory::{self, Memory};
use crate::knowledge::past::Past;
use crate::record::Record;
use crate::store::NewFact;

/// Save one lasting fact or preference for later sessions. No secrets.
#[derive(Deserialize, JsonSchema)]
pub struct Remember {
    text: String,
    scope: Option<FactScope>,
    /// id of a fact to correct
    replaces: Option<u64>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum FactScope {
    Project,
    User,
}

impl From<FactScope> for Scope {
    fn from(scope: FactScope) -> Self {
        match scope {
            FactScope::Project => Self::Project,
            FactScope::User => Self::User,
        }
    }
}

/// Search your memory and this project's other sessions.
#[derive(Deserialize, JsonSchema)]
pub struct Recall {
    query: String,
}

/// Delete a fact from your memory.
#[derive(Deserialize, JsonSchema)]
pub struct Forget {
    id: u64,
}

fn memory_of(context: &CallContext) -> Memory<'_> {
    Memory::of(&context.services.store, &context.workspace.folder)
}

/// Guests read every result, and may see neither the memory nor other sessions.
fn ensure_not_shared(context: &CallContext) -> Result<()> {
    ensure!(!context.is_shared, "This is not available while the session is shared.");
    Ok(())
}

fn report_change(change: String) -> ToolOutput {
    let records = vec![Record::Learned { changes: vec![change], through: None, usage: Usage::default() }];
    ToolOutput { records, ..ToolOutput::ok("Done.") }
}

impl Action for Remember {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::ChangeMemory
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move {
            if self.replaces.is_some() {
                ensure_not_shared(&context)?;
            }
            let fact = NewFact {
                text: self.text.clone(),
                scope: self.scope.map(Scope::from),
                source: format!("the agent in {}", context.state.name),
                replaces: self.replaces,
            };
            let fact = memory_of(&context).save(fact).await?;
            Ok(report_change(memory::saved(&fact)))
        })
    }
}

impl Action for Recall {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::None
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move {
            ensure_not_shared(&context)?;
            let facts = memory::listing(&memory_of(&context).find(&self.query).await?, usize::MAX);
            let past = Past::of(&context.services.store, &context.workspace.folder);
            let said = past.search(&self.query, Some(context.session)).await?;
            let mut found = Vec::new();
            if !facts.is_empty() {
                found.push(format!("Memory:\n{facts}"));
            }
            if !said.is_empty() {
                found.push(format!("Other sessions:\n{said}"));
            }
            Ok(ToolOutput { recalled: true, ..ToolOutput::listing(found, usize::MAX, &context.stop) })
        })
    }
}

impl Action for Forget {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::ChangeMemory
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move {
            ensure_not_shared(&context)?;
            let fact = memory_of(&context).forget(self.id).await?;
            Ok(report_change(format!("Forgot: {}", fact.text)))
        })
    }
}
