//! How a lead starts sub-agents and gives them work. Each is a session of its own.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use snaga_shared::Seq;
use tokio_util::sync::CancellationToken;

use super::view::{Step, StepView};
use crate::knowledge::roles::Roles;
use crate::knowledge::skills::Skills;
use crate::media::NewAttachment;
use crate::record::{BuiltInAuthor, LandingOrder, LandingRecord, Record, RecordKind};
use crate::session::{Caller, Session, creation, worktrees};
use crate::settings::Settings;
use crate::state::{Intent, NewMessage, State, SubAgent, check_message};
use crate::text;
use crate::tools::{AgentOrder, Delegate};

const AT_ONCE: usize = 4;
const IN_ALL: usize = 32;

/// No landing logs more records of its own than this.
const LANDING_STEPS_READ: usize = 100;

/// What the lead's step has read of its files.
#[derive(Clone)]
struct LeadFiles {
    settings: Arc<Settings>,
    skills: Arc<Skills>,
    roles: Arc<Roles>,
}

/// Returns what the tools for sub-agents call.
pub fn delegate(lead: &Arc<Session>, view: &StepView) -> Delegate {
    let lead = lead.clone();
    let files =
        LeadFiles { settings: view.settings.clone(), skills: view.skills.clone(), roles: view.roles.clone() };
    Arc::new(move |call, order, stop| Box::pin(give(lead.clone(), files.clone(), call, order, stop)))
}

/// Gives the session the tools of a lead if there are roles, unless a person has chosen its type.
pub async fn offer_roles(step: Step<'_>) -> Result<()> {
    if step.view.roles.all().next().is_some() && step.turn.state().await.work.is_open_to_roles() {
        step.turn.commit(Record::Typed { multi: true, for_roles: true }).await?;
    }
    Ok(())
}

/// The call's own record makes the key, so giving an order again after a crash is harmless.
async fn give(
    lead: Arc<Session>,
    LeadFiles { settings, skills, roles }: LeadFiles,
    call: Seq,
    order: AgentOrder,
    stop: CancellationToken,
) -> Result<(Vec<Record>, String)> {
    let state = lead.state().await;
    let key = format!("agent-{}-{call}", lead.id);
    let caller = Caller { environment: Some(lead.environment()), ..Caller::internal(BuiltInAuthor::Lead) };
    let has_room = state.work.awaited().count() < AT_ONCE;
    let no_room = format!("{AT_ONCE} sub-agents are at work. End your reply to wait for a report.");
    let mut attachments = Vec::new();
    let (agent, text) = match order {
        AgentOrder::Start { role, brief, worktree } => {
            ensure!(has_room, no_room);
            ensure!(
                state.work.agents.len() < IN_ALL,
                "A lead has at most {IN_ALL} sub-agents. Give the work to one of them."
            );
            check_message(&brief)?;
            // A worktree can outlive the store, so its key must differ from that of any earlier lead with this id.
            let began = state.turn.as_ref().map(|turn| turn.began.0).unwrap_or_default();
            let key = if worktree { format!("{key}-{began}") } else { key.clone() };
            // A broken file is an error, or the sub-agent would have the tools that it was to lack.
            let defined = roles.find(&role)?;
            let agent = creation::hire(&lead, text::preview(&role, 60), defined, worktree, key).await?;
            for name in defined.iter().flat_map(|role| &role.skills) {
                let text = skills.asked_for(name)?.render("", agent.id)?.text;
                attachments.push(NewAttachment::text(format!("skill {name}"), text).attachment);
            }
            (agent, brief)
        }
        AgentOrder::Message { name, text } => {
            let known = find(&state, &name)?;
            ensure!(has_room || known.owes_report, no_room);
            (lead.registry()?.open(known.id).await?, text)
        }
        AgentOrder::Land { name } => {
            let agent = lead.registry()?.open(find(&state, &name)?.id).await?;
            let told = land(&agent, state.is_unattended(), key, &caller, &stop).await?;
            return Ok((Vec::new(), told));
        }
    };

    let agents_state = agent.state().await;
    agent.apply(Intent::Configure(limits_for(&agent, &lead, &settings).await), None, &caller).await?;
    let message =
        NewMessage { text, attachments, unattended: state.is_unattended(), ..NewMessage::default() };
    agent.apply(Intent::Prompt(message), Some(key), &caller).await?;
    let name = agents_state.name.clone();
    let told = format!("{name} is at work in {}.", agents_state.workspace.display());
    Ok((vec![Record::Delegated { agent: agent.id, name }], told))
}

fn find<'a>(lead: &'a State, name: &str) -> Result<&'a SubAgent> {
    lead.work.agents.iter().find(|agent| agent.name == name).context("You have no sub-agent of that name.")
}

/// Has a sub-agent land, and waits for that. The ending is read from its log, so a crash does not lose it.
async fn land(
    agent: &Arc<Session>,
    unattended: bool,
    key: String,
    caller: &Caller,
    stop: &CancellationToken,
) -> Result<String> {
    // Without a worktree of its own, it would land the lead's.
    let has_worktree = agent.state().await.work.worktree.is_some();
    ensure!(
        has_worktree || agent.written_by(Some(&key)).await?.is_some(),
        "It works in your folder, so there is nothing to land."
    );
    let order = LandingOrder { unattended, by_lead: true, ..LandingOrder::default() };
    let asked = worktrees::ask_to_land(agent, order, &[], Some(key), caller).await?;
    let is_at_it = |state: &State| state.is_landing(asked) && !state.is_paused();
    if stop.run_until_cancelled(agent.wait_while(is_at_it)).await.is_none() {
        agent.apply(Intent::StopWork, None, caller).await?;
    }
    let steps =
        agent.store().latest(agent.id, asked..Seq::END, &[RecordKind::Landing], LANDING_STEPS_READ).await?;
    for entry in steps {
        if let Record::Landing(LandingRecord::Ended { landed, news }) = entry.record {
            ensure!(landed, news);
            return Ok(news);
        }
    }
    bail!("Not landed yet: the sub-agent has paused, and lands when the user resumes it.")
}

/// A sub-agent gets a share of what the lead has left, on top of what it has spent so far.
async fn limits_for(agent: &Session, lead: &Session, settings: &Settings) -> Vec<String> {
    let shares = AT_ONCE as u32 + 1;
    let spent = lead.spent();
    let counted = agent.spent();
    let mut limits = Vec::new();
    if let Some(limit) = settings.token_limit {
        let share = limit.0.saturating_sub(spent.tokens()) / u64::from(shares);
        limits.push(format!("limits.tokens={}", counted.tokens() + share + 1));
    }
    if let Some(limit) = settings.cost_limit {
        let share = (limit.0 - spent.cost.unwrap_or(0.0)).max(0.0) / f64::from(shares);
        limits.push(format!("limits.cost={:.6}", counted.cost.unwrap_or(0.0) + share));
    }
    if let Some(limit) = settings.time_limit {
        let left = limit.0.saturating_sub(lead.state().await.worked);
        limits.push(format!("limits.time={}", (agent.state().await.worked + left).as_secs() + 1));
    }
    limits
}
