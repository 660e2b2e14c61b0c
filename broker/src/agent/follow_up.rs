//! What happens when the model has nothing more to say, before its turn may end.

use anyhow::Result;

use super::conversation::Conversation;
use super::landing::{self, Lander};
use super::view::Step;
use super::{calls, goal, hooks, jobs, team, workflow};
use crate::record::{Record, Setback};
use crate::settings::Mode;
use crate::state::{PLAN_NOTICE, State};
use crate::text;

pub enum Sequel {
    GoOn,
    End,
}

pub async fn follow_up(
    step: Step<'_>,
    conversation: &mut Conversation,
    lander: &mut Lander,
) -> Result<Sequel> {
    let state = step.turn.state().await;
    let Some(turn) = &state.turn else { return Ok(Sequel::End) };
    let is_at_work = turn.has_message && turn.failure.is_none();
    if is_at_work && state.work.awaited().next().is_some() {
        team::await_reports(step.turn).await?;
    } else if is_at_work && let Some(run) = &state.work.run {
        workflow::advance(step.turn, run, turn).await?;
    } else if is_at_work && let Some(goal) = state.work.active_goal() {
        goal::review(step, conversation, goal, turn).await?;
    } else if is_at_work && let Some(reminder) = reminder_of_todos(step, &state) {
        step.turn.commit(reminder).await?;
    } else if is_at_work && hooks::is_stop_unjudged(&state, &step.view.settings) {
        hooks::judge_stop(step, calls::call_context(step, state.seq, &state).await).await?;
    } else if let Some(landing) = &state.landing {
        // Work that has stopped short of its goal or of its last stage is not finished.
        match turn.failure.as_deref().or(state.work.needs_person().filter(|_| turn.has_message)) {
            Some(cause) if landing.departure.is_none() => landing::give_up(step.turn, cause).await?,
            _ => {
                // What lands must not be half of what a command writes.
                jobs::stop_overdue(step.turn).await?;
                lander.advance(step, landing).await?;
            }
        }
    } else {
        let has_planned = is_at_work && step.view.settings.mode == Mode::Plan;
        if has_planned && !turn.unattended && state.work.lead().is_none() {
            step.turn.commit(Record::Notice { text: PLAN_NOTICE.into() }).await?;
        }
        return Ok(Sequel::End);
    }
    Ok(Sequel::GoOn)
}

/// Returns the records that remind the model of the to-dos that it has made in this turn, and left open.
fn reminder_of_todos(step: Step, state: &State) -> Option<Vec<Record>> {
    let open: Vec<_> = state.todos.iter().filter(|todo| !todo.done).map(|todo| format!("- {todo}")).collect();
    let may_remind = state.turn.as_ref().is_some_and(|turn| turn.setbacks.may_remind_of_todos());
    // The to-dos of a plan are meant to stay open, and so are those of work that has stopped for a person.
    let is_due = step.view.settings.mode == Mode::Execute && state.work.needs_person().is_none();
    if open.is_empty() || !may_remind || !is_due {
        return None;
    }
    let notice = format!("The agent is reminded of {}.", text::counted(open.len(), "open to-do"));
    let text = format!(
        "Your to-do list still has open items:\n{}\nDo them now, tick those that are done, or say why they stay \
         open. Then give your whole answer, since only your last reply is passed on.",
        open.join("\n")
    );
    Some(vec![Record::Notice { text: notice }, Record::Setback(Setback::Reminded { text })])
}
