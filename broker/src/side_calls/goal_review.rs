//! The review that decides whether a goal is met.

use anyhow::Result;
use serde::Deserialize;
use snaga_shared::Usage;

use super::{SideModel, json_in};
use crate::context::{Context, summary};
use crate::model::Purpose;
use crate::record::Goal;
use crate::text;

#[derive(Deserialize)]
pub struct GoalReview {
    pub verdict: Finding,
    #[serde(default)]
    pub progress: bool,
    #[serde(default)]
    pub reason: String,
    #[serde(skip)]
    pub usage: Usage,
}

impl GoalReview {
    pub fn no_progress(reason: &str) -> Self {
        Self { verdict: Finding::Continue, progress: false, reason: reason.into(), usage: Usage::default() }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Met,
    Continue,
    NeedsPerson,
}

/// The record that the reviewer reads ends with the check's output. `diff` takes at most a third of the room.
pub async fn review(
    side_model: &SideModel<'_>,
    goal: &Goal,
    context: &Context,
    diff: &str,
) -> Result<GoalReview> {
    let diff = text::ends(diff, side_model.room() / 3);
    let record = summary::record(context, side_model.room().saturating_sub(diff.len()));
    let changes = if diff.is_empty() { String::new() } else { format!("<diff>\n{diff}</diff>\n") };
    let earlier = if goal.verdict.is_empty() { "none" } else { &goal.verdict };
    let material = format!(
        "{changes}<record>\n{record}</record>\nThe goal: {}\nThe previous verdict: {earlier}",
        goal.text
    );
    let answer = side_model.ask(Purpose::Review, include_str!("prompts/goal_review.md"), material).await?;
    let review = json_in(&answer.text, '{')
        .unwrap_or_else(|| GoalReview::no_progress("the review could not be understood"));
    Ok(GoalReview { usage: answer.usage, ..review })
}
