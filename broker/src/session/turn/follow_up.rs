//! What happens when the model has nothing more to say, before its turn may end.

use anyhow::Result;

use super::Turn;
use crate::record::{Origin, Record, ToolCall};
use crate::settings::Mode;
use crate::state::State;

const ABOUT_THE_PLAN: &str = "/proceed accepts this plan and starts the work. A message amends it.";

impl Turn<'_> {
    /// Returns whether there is more to do.
    pub async fn follow_up(&mut self) -> Result<bool> {
        let state = self.session.state().await;
        let Some(turn) = state.turn.as_ref().filter(|turn| turn.has_message) else { return Ok(false) };
        if state.work.awaited().next().is_some() {
            return self.await_team().await.map(|()| true);
        }
        if let Some(run) = &state.work.run {
            return self.advance(run, turn).await.map(|()| true);
        }
        if let Some(goal) = state.work.active_goal() {
            return self.judge(goal, turn).await.map(|()| true);
        }
        if self.desk.settings.mode == Mode::Plan && !turn.unattended && state.work.lead.is_none() {
            self.session.commit(Record::Notice { text: ABOUT_THE_PLAN.into() }).await?;
        }
        Ok(false)
    }

    pub async fn run_check(&self, tool: &str, arguments: serde_json::Value) -> Result<()> {
        self.session.commit(Record::ToolCall(ToolCall::aside(Origin::Check, tool, arguments))).await.map(drop)
    }

    /// Commits `records` unless a person has changed the work in the meantime.
    pub async fn conclude(
        &self,
        records: Vec<Record>,
        is_current: impl FnOnce(&State) -> bool,
    ) -> Result<()> {
        let mut locked = self.session.lock().await;
        if is_current(&locked.state) {
            locked.commit(records).await?;
        }
        Ok(())
    }
}
