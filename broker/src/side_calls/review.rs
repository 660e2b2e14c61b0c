//! The part of `/review` that takes judgement.

use anyhow::{Result, ensure};
use snaga_shared::Usage;

use super::SideModel;
use crate::context::{Context, summary};
use crate::model::Purpose;

pub async fn write(side_model: &SideModel<'_>, context: &Context) -> Result<(String, Usage)> {
    let material = format!("<record>\n{}</record>", summary::record(context, side_model.room()));
    let (text, usage) = side_model.ask(Purpose::Review, include_str!("prompts/review.md"), material).await?;
    ensure!(!text.trim().is_empty(), "its answer was empty");
    Ok((text, usage))
}
