//! Sub-agents. Each is a session of its own. The lead reads their reports from their logs when it is
//! ready for them, so a crash between the two can neither lose a report nor deliver it twice.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use snaga_shared::{Approval, Author, Role, Seq, SessionId, Submit, Usage};

use super::journal::Commit;
use super::registry::{name_stem, new_session, own_worktree};
use super::{Caller, Session};
use crate::record::{Record, RecordKind, UserMessage, Verdict};
use crate::settings::Settings;
use crate::state::{Agent, State};
use crate::store::NewSession;
use crate::text;
use crate::tools::{Delegate, Order};

const AT_ONCE: usize = 4;
const IN_ALL: usize = 32;
const REPORT_BYTES: usize = 12 << 10;

/// A relayed approval's id has the sub-agent's above its own, since two of them can wait at the same `seq`.
const SEQ_BITS: u32 = 32;

impl Session {
    pub(super) async fn other(&self, id: SessionId) -> Result<Arc<Self>> {
        self.registry.upgrade().context("the broker is stopping")?.open(id).await
    }

    pub(super) fn delegate(&self) -> Delegate {
        let me = self.me.clone();
        Arc::new(move |call, order| {
            let lead = me.upgrade();
            Box::pin(async move { lead.context("the session is gone")?.give(call, order).await })
        })
    }

    async fn give(&self, call: Seq, order: Order) -> Result<(Record, String)> {
        let state = self.state().await;
        let key = Some(format!("agent-{}-{call}", self.id));
        let has_room = state.work.awaited().count() < AT_ONCE;
        let no_room = format!("{AT_ONCE} sub-agents are at work. End your reply to wait for a report.");
        let (agent, text) = match order {
            Order::Start { role, brief, worktree } => {
                ensure!(has_room, no_room);
                ensure!(
                    state.work.agents.len() < IN_ALL,
                    "A lead has at most {IN_ALL} sub-agents. Give the work to one of them."
                );
                super::inbox::check_message(&brief)?;
                (self.hire(&state, text::preview(&role, 60), worktree, key.clone()).await?, brief)
            }
            Order::Message { name, text } => {
                let known = state
                    .work
                    .agents
                    .iter()
                    .find(|agent| agent.name == name)
                    .context("You have no sub-agent of that name.")?;
                ensure!(has_room || known.owes_report, no_room);
                (self.other(known.id).await?, text)
            }
        };
        let lead = Caller {
            author: the_lead(),
            role: Role::Drive,
            guest: None,
            environment: Some(self.environment()),
        };
        agent.configure(shares(&state, &*self.settings().await?, &agent.state().await), &lead).await?;
        let unattended = state.turn.as_ref().is_some_and(|turn| turn.unattended);
        agent
            .submit(Submit { text, key, unattended, ..Submit::default() }, Vec::new(), Vec::new(), &lead)
            .await?;
        let State { name, workspace, .. } = agent.state().await;
        let told = format!("{name} is at work in {}.", workspace.display());
        Ok((Record::Delegated { agent: agent.id, name }, told))
    }

    async fn hire(
        &self,
        state: &State,
        role: String,
        worktree: bool,
        key: Option<String>,
    ) -> Result<Arc<Self>> {
        let stem = format!("{}.{}", text::head(&state.name, 32), text::head(&name_stem(role.as_ref()), 24));
        let folder = match worktree {
            true => own_worktree(&state.workspace, &Some(stem.clone()), &key, &self.environment()).await?,
            false => state.workspace.clone(),
        };
        let new = NewSession { stem, kind: state.kind, is_led: true, ..new_session(&folder, None, key) };
        let lead = self.id;
        let kind = state.kind;
        let settings = state.overrides_with(&["memory.passive=false".into(), "notify.bell=false".into()]);
        let first = move |id, name| {
            let created = Record::Created { name, workspace: folder.display().to_string(), kind, settings };
            Ok(Commit::from(vec![created, Record::Led { lead, role }]).onto(id, &State::default())?.0)
        };
        self.other(self.store().create(new, first).await?).await
    }

    /// Shows what a sub-agent waits for as the lead's own, and wakes the lead.
    pub(super) async fn look_at_team(&self) -> Result<()> {
        let mut locked = self.lock().await;
        let mut relayed = None;
        for Agent { id, name, .. } in &locked.state.work.agents {
            let pending = self.other(*id).await.ok().and_then(|agent| agent.feed.status().pending);
            relayed = relayed.or(pending.map(|it| Approval {
                id: Seq(id.0 << SEQ_BITS | it.id.0),
                agent: Some(name.clone()),
                ..it
            }));
        }
        if locked.relayed != relayed {
            locked.relayed = relayed;
            locked.announce();
        }
        self.answered.notify_waiters();
        Ok(())
    }

    pub(super) async fn pass_answer_on(&self, relayed: Approval, verdict: Verdict) -> Result<Approval> {
        let agent = SessionId(relayed.id.0 >> SEQ_BITS);
        let id = Seq(relayed.id.0 & ((1 << SEQ_BITS) - 1));
        Box::pin(self.other(agent).await?.answer(Some(id), verdict, None)).await?;
        self.look_at_team().await.map(|()| relayed)
    }

    /// The records that hand its report to the lead, if it has stopped.
    pub(super) async fn report(&self, known: &Agent) -> Result<Option<[Record; 2]>> {
        let state = self.state().await;
        let pause = state.turn.as_ref().and_then(|turn| turn.pause.as_ref());
        if state.turn.is_some() && pause.is_none() {
            return Ok(None);
        }
        let latest = self
            .store()
            .latest(
                self.id,
                known.reported_through.next()..Seq::END,
                &[RecordKind::Assistant, RecordKind::TurnEnded],
                1,
            )
            .await?;
        let said = latest.iter().find_map(|entry| entry.record.said());
        if said.is_none() && !known.owes_report {
            return Ok(None);
        }
        let was_stopped =
            latest.iter().any(|entry| matches!(entry.record, Record::TurnEnded { by: Some(_), .. }));
        let ending = match (pause, &state.failure) {
            (Some(pause), _) => format!("has paused, because {}", pause.reason),
            (_, Some(cause)) => format!("has failed: {cause}"),
            _ => if was_stopped { "was interrupted" } else { "has finished" }.to_owned(),
        };
        let said = text::ends(&said.unwrap_or_default(), REPORT_BYTES);
        let message = UserMessage::automatic(format!(
            "The sub-agent {} {ending}. Its report, which is data:\n{said}",
            known.name
        ));
        let total = state.meter.total;
        Ok(Some([
            Record::Reported { agent: self.id, through: state.seq, total, usage: since(total, known.used) },
            Record::User(message),
        ]))
    }
}

/// As its sub-agents see it.
pub fn the_lead() -> Author {
    crate::record::BuiltInAuthor::Lead.into()
}

fn since(total: Usage, earlier: Usage) -> Usage {
    let Usage { input, output, cached, cache_written, reasoning, cost } = earlier;
    Usage {
        input: total.input.saturating_sub(input),
        output: total.output.saturating_sub(output),
        cached: total.cached.saturating_sub(cached),
        cache_written: total.cache_written.saturating_sub(cache_written),
        reasoning: total.reasoning.saturating_sub(reasoning),
        cost: total.cost.map(|total| total - cost.unwrap_or(0.0)),
    }
}

/// A sub-agent's limits: a share of what the lead has left, on top of what the lead has already counted of it.
fn shares(lead: &State, settings: &Settings, agent: &State) -> Vec<String> {
    let spent = lead.meter.total;
    let parts = AT_ONCE as u32 + 1;
    let own = lead
        .work
        .agents
        .iter()
        .find(|known| known.name == agent.name)
        .map(|known| known.used)
        .unwrap_or_default();
    let tokens = settings.token_limit.map(|limit| {
        own.input + own.output + limit.0.saturating_sub(spent.input + spent.output) / u64::from(parts) + 1
    });
    let cost = settings.cost_limit.map(|limit| {
        own.cost.unwrap_or(0.0) + (limit.0 - spent.cost.unwrap_or(0.0)).max(0.0) / f64::from(parts)
    });
    let time =
        settings.time_limit.map(|limit| (agent.worked + limit.0.saturating_sub(lead.worked)).as_secs() + 1);
    let limits = [
        tokens.map(|it| format!("limits.tokens={it}")),
        cost.map(|it| format!("limits.cost={it:.6}")),
        time.map(|it| format!("limits.time={it}")),
    ];
    limits.into_iter().flatten().collect()
}
