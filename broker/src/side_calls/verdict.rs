//! The review that decides whether a goal is met.

use anyhow::Result;
use serde::Deserialize;
use snaga_shared::Usage;

use super::{SideModel, json_in};
use crate::context::{Context, summary};
use crate::model::Purpose;
use crate::record::Goal;

#[derive(Deserialize)]
pub struct Review {
    pub verdict: Finding,
    #[serde(default)]
    pub progress: bool,
    #[serde(default)]
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Met,
    Continue,
    NeedsPerson,
}

/// `None` if the answer cannot be understood. The record ends with the check's output.
pub async fn review(
    side_model: &SideModel<'_>,
    goal: &Goal,
    context: &Context,
) -> Result<(Option<Review>, Usage)> {
    let record = summary::record(context, side_model.room());
    let earlier = if goal.verdict.is_empty() { "none" } else { &goal.verdict };
    let material =
        format!("<record>\n{record}</record>\nThe goal: {}\nThe previous verdict: {earlier}", goal.text);
    let (answer, usage) =
        side_model.ask(Purpose::Review, include_str!("prompts/verdict.md"), material).await?;
    Ok((json_in(&answer, '{'), usage))
}
