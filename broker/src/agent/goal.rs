//! Goal mode: when the agent stops, the check runs, a review judges, and the agent goes on or the goal ends.

use std::path::Path;

use anyhow::{Context, Result};
use snaga_shared::Seq;

use super::absence::Recourse;
use super::contexts::RequestPlan;
use super::conversation::Conversation;
use super::models;
use super::view::Step;
use crate::exec::FileAct;
use crate::knowledge::turns;
use crate::model::ModelError;
use crate::record::{Entry, Goal, Record, RecordKind, ToolCall, UserMessage};
use crate::services::Services;
use crate::side_calls::goal_review::{self, Finding, GoalReview};
use crate::state::{OpenTurn, State};
use crate::text;
use crate::tools::Workspace;

/// After this many rounds in a row without progress, the goal pauses.
const STALLS: u64 = 3;

/// No review has room for a longer diff.
const DIFF_BYTES: usize = 20_000;

/// So many changes to the goal are searched for the one that set it.
const LOOKBACK: usize = 10_000;

/// Runs the goal's check if that is still to do, and else has the round reviewed.
pub async fn review(
    step: Step<'_>,
    conversation: &mut Conversation,
    goal: &Goal,
    turn: &OpenTurn,
) -> Result<()> {
    if let Some(command) = goal.check.as_ref().filter(|_| turn.checks.is_empty()) {
        let check = ToolCall::check(command);
        return step.turn.commit(Record::ToolCall(check)).await;
    }
    let session = step.session();
    let plan = RequestPlan::new(session, step.view).await?;
    let context = conversation.take_context(session, &plan).await?;
    let recourse = match plan.settings.side {
        Some(_) => Recourse::of_side_model(step, &plan.state),
        None => Recourse::of_main_model(step, &plan.state),
    };
    let ask = async {
        let diff = diff_of(goal, step, &plan.state).await;
        let diff = diff.unwrap_or_else(|error| format!("[the changes cannot be shown: {error:#}]\n"));
        let retries = recourse.retries.clone();
        goal_review::review(
            &models::side_model(session, &plan.settings, retries).await?,
            goal,
            &context,
            &diff,
        )
        .await
    };
    let Some(reviewed) = step.turn.stop().run_until_cancelled(ask).await else { return Ok(()) };
    conversation.keep(context);

    // A review that could not be had says nothing about the work, so it does not count as a round.
    const NO_REVIEW: &str = "the goal could not be reviewed";
    let mut review = match reviewed.map_err(anyhow::Error::downcast::<ModelError>) {
        Ok(review) => review,
        Err(Ok(error)) => return recourse.take(step, error).await.context(NO_REVIEW),
        Err(Err(error)) => return Err(error.context(NO_REVIEW)),
    };
    if review.verdict == Finding::Met && turn.failed_check().is_some() {
        review = GoalReview { usage: review.usage, ..GoalReview::no_progress("the check does not pass") };
    }
    review.progress &= turn.has_acted;

    let mut locked = step.turn.lock().await;
    // A person may have paused or replaced the goal in the meantime.
    let present = locked.state.work.active_goal();
    if let Some(present) = present.filter(|present| present.text == goal.text && present.check == goal.check)
    {
        let records = end_round(present, review, plan.settings.round_limit.0);
        locked.commit(records).await?;
    }
    Ok(())
}

/// Returns what the session and its sub-agents have changed since the goal was set.
async fn diff_of(goal: &Goal, step: Step<'_>, state: &State) -> Result<String> {
    let session = step.session();
    let store = session.store();
    let rounds = store.latest(session.id, Seq(0)..Seq::END, &[RecordKind::Goal], LOOKBACK).await?;
    let is_this_goal =
        |entry: &&Entry| matches!(&entry.record, Record::Goal { goal: Some(it), .. } if it.text == goal.text);
    let Some(set) = rounds.iter().rev().take_while(is_this_goal).last() else { return Ok(String::new()) };
    let all = turns::turns(store, session.id, |seq| state.is_undone(seq)).await?;
    let since: Vec<_> = all.into_iter().filter_map(|turn| turn.since(set)).collect();
    let spans = turns::changes(store, session.id, &since, &state.workspace).await?.spans;
    let Workspace { folder, fence, .. } = step.view.workspace.clone();
    let diff = move |services: &Services| {
        let may_be_read = |path: &Path| fence.barriers().check(FileAct::Read, &folder.join(path)).is_ok();
        services.checkpoints.diff_where(&folder, &spans, DIFF_BYTES, may_be_read)
    };
    session.services.blocking(diff).await
}

fn end_round(goal: &Goal, review: GoalReview, round_limit: u64) -> Vec<Record> {
    let usage = review.usage;
    let rounds = goal.rounds + 1;
    let stalls = if review.progress { 0 } else { goal.stalls + 1 };
    let reason = text::preview(&review.reason, 1500);
    let why_paused = match review.verdict {
        Finding::Met => {
            let news = format!("{}, in round {rounds}: {reason}", Goal::MET);
            return vec![Record::Goal { goal: None, news, usage }];
        }
        Finding::NeedsPerson => Some("it needs you".to_owned()),
        Finding::Continue if stalls >= STALLS => Some(format!("{STALLS} rounds brought no progress")),
        Finding::Continue => {
            rounds.is_multiple_of(round_limit).then(|| "limits.rounds is reached".to_owned())
        }
    };
    let goal = Goal { rounds, stalls, verdict: text::preview(&reason, 200), ..goal.clone() };
    let Some(why) = why_paused else {
        let message = format!("Round {rounds}: the goal is not met yet. What is missing: {reason}");
        let next_round = Record::User(UserMessage::automatic(message));
        return vec![Record::Goal { goal: Some(goal), news: String::new(), usage }, next_round];
    };
    let news = format!("The goal is paused, because {why}: {reason}. /goal resume goes on");
    let goal = Goal { is_paused: true, needs_person: Some(news.clone()), ..goal };
    vec![Record::Goal { goal: Some(goal), news, usage }]
}
