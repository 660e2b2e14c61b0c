//! How a lead starts sub-agents and gives them work. Each is a session of its own.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use snaga_shared::Seq;

use crate::record::{BuiltInAuthor, Record};
use crate::session::{Caller, Session, creation};
use crate::settings::Settings;
use crate::state::{Intent, NewMessage, State, check_message};
use crate::text;
use crate::tools::{AgentOrder, Delegate};

const AT_ONCE: usize = 4;
const IN_ALL: usize = 32;

/// Returns what the tools for sub-agents call.
pub fn delegate(lead: &Arc<Session>, settings: &Arc<Settings>) -> Delegate {
    let lead = lead.clone();
    let settings = settings.clone();
    Arc::new(move |call, order| Box::pin(give(lead.clone(), settings.clone(), call, order)))
}

/// The call's own record makes the key, so giving an order again after a crash is harmless.
async fn give(
    lead: Arc<Session>,
    settings: Arc<Settings>,
    call: Seq,
    order: AgentOrder,
) -> Result<(Record, String)> {
    let state = lead.state().await;
    let key = format!("agent-{}-{call}", lead.id);
    let has_room = state.work.awaited().count() < AT_ONCE;
    let no_room = format!("{AT_ONCE} sub-agents are at work. End your reply to wait for a report.");
    let (agent, text) = match order {
        AgentOrder::Start { role, brief, worktree } => {
            ensure!(has_room, no_room);
            ensure!(
                state.work.agents.len() < IN_ALL,
                "A lead has at most {IN_ALL} sub-agents. Give the work to one of them."
            );
            check_message(&brief)?;
            (creation::hire(&lead, text::preview(&role, 60), worktree, key.clone()).await?, brief)
        }
        AgentOrder::Message { name, text } => {
            let known = state.work.agents.iter().find(|agent| agent.name == name);
            let known = known.context("You have no sub-agent of that name.")?;
            ensure!(has_room || known.owes_report, no_room);
            (lead.registry()?.open(known.id).await?, text)
        }
    };

    let caller = Caller { environment: Some(lead.environment()), ..Caller::internal(BuiltInAuthor::Lead) };
    let agents_state = agent.state().await;
    agent.apply(Intent::Configure(limits_for(&agents_state, &state, &settings)), None, &caller).await?;
    let message = NewMessage { text, attachments: Vec::new(), unattended: state.is_unattended() };
    agent.apply(Intent::Prompt(message), Some(key), &caller).await?;
    let name = agents_state.name.clone();
    let told = format!("{name} is at work in {}.", agents_state.workspace.display());
    Ok((Record::Delegated { agent: agent.id, name }, told))
}

/// A sub-agent gets a share of what the lead has left, on top of what the lead has already counted of it.
fn limits_for(agent: &State, lead: &State, settings: &Settings) -> Vec<String> {
    let shares = AT_ONCE as u32 + 1;
    let spent = lead.meter.total;
    let known = lead.work.agents.iter().find(|known| known.name == agent.name);
    let counted = known.map(|known| known.used).unwrap_or_default();
    let mut limits = Vec::new();
    if let Some(limit) = settings.token_limit {
        let share = limit.0.saturating_sub(spent.input + spent.output) / u64::from(shares);
        limits.push(format!("limits.tokens={}", counted.input + counted.output + share + 1));
    }
    if let Some(limit) = settings.cost_limit {
        let share = (limit.0 - spent.cost.unwrap_or(0.0)).max(0.0) / f64::from(shares);
        limits.push(format!("limits.cost={:.6}", counted.cost.unwrap_or(0.0) + share));
    }
    if let Some(limit) = settings.time_limit {
        let left = limit.0.saturating_sub(lead.worked);
        limits.push(format!("limits.time={}", (agent.worked + left).as_secs() + 1));
    }
    limits
}
