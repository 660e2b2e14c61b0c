//! The part of `/review` that takes judgement.

use anyhow::{Result, ensure};

use super::{SideAnswer, SideModel};
use crate::context::{Context, summary};
use crate::model::Purpose;

pub async fn write(side_model: &SideModel<'_>, context: &Context) -> Result<SideAnswer> {
    let material = format!("<record>\n{}</record>", summary::record(context, side_model.room()));
    let answer = side_model.ask(Purpose::Review, include_str!("prompts/review.md"), material).await?;
    ensure!(!answer.text.trim().is_empty(), "its answer was empty");
    Ok(answer)
}
