//! How a lead's turn hears from its sub-agents, waits for them and stops them.

use anyhow::Result;
use snaga_shared::Usage;

use super::Turn;
use crate::record::{Record, UserMessage};
use crate::session::team::the_lead;

impl Turn<'_> {
    /// Returns whether any came.
    pub async fn collect_reports(&self) -> Result<bool> {
        let state = self.session.state().await;
        let mut records = Vec::new();
        for known in
            state.work.agents.iter().filter(|_| state.turn.as_ref().is_some_and(|turn| turn.has_message))
        {
            match self.session.other(known.id).await {
                Ok(agent) => records.extend(agent.report(known).await?.into_iter().flatten()),
                Err(_) if known.owes_report => records.extend([
                    Record::Reported {
                        agent: known.id,
                        through: known.reported_through,
                        total: known.used,
                        usage: Usage::default(),
                    },
                    Record::User(UserMessage::automatic(format!(
                        "The sub-agent {} was removed.",
                        known.name
                    ))),
                ]),
                Err(_) => {}
            }
        }
        let has_any = !records.is_empty();
        self.session.commit(records).await.map(|_| has_any)
    }

    /// Returns once there is a report, a message or a chore, or the turn is stopped.
    pub async fn await_team(&self) -> Result<()> {
        self.session.look_at_team().await?;
        loop {
            let woken = self.session.answered.notified();
            if self.collect_reports().await? || self.session.state().await.has_more_to_do() {
                return Ok(());
            }
            if self.stop.run_until_cancelled(woken).await.is_none() {
                return Ok(());
            }
        }
    }

    pub async fn stop_team(&self) {
        for known in self.session.state().await.work.agents {
            if let Ok(agent) = self.session.other(known.id).await {
                drop(agent.stop_turns(&the_lead()).await);
            }
        }
    }
}
