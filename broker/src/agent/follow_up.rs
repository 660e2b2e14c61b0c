//! What happens when the model has nothing more to say, before its turn may end.

use anyhow::Result;

use super::conversation::Conversation;
use super::view::Step;
use super::{goal, team, workflow};
use crate::record::Record;
use crate::settings::Mode;

const ABOUT_THE_PLAN: &str = "/proceed accepts this plan and starts the work. A message amends it.";

#[derive(PartialEq)]
pub enum Sequel {
    GoOn,
    End,
}

pub async fn follow_up(step: Step<'_>, conversation: &mut Conversation) -> Result<Sequel> {
    let state = step.turn.state().await;
    let Some(turn) = state.turn.as_ref().filter(|turn| turn.has_message && turn.failure.is_none()) else {
        return Ok(Sequel::End);
    };
    if state.work.awaited().next().is_some() {
        team::await_reports(step.turn).await?;
    } else if let Some(run) = &state.work.run {
        workflow::advance(step.turn, run, turn).await?;
    } else if let Some(goal) = state.work.active_goal() {
        goal::review(step, conversation, goal, turn).await?;
    } else {
        if step.view.settings.mode == Mode::Plan && !turn.unattended && state.work.lead().is_none() {
            step.turn.commit(Record::Notice { text: ABOUT_THE_PLAN.into() }).await?;
        }
        return Ok(Sequel::End);
    }
    Ok(Sequel::GoOn)
}
