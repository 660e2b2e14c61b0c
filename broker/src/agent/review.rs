//! `/review`. The requests and the changes come from the log, so they are there whatever the model says.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use snaga_shared::Usage;

use super::contexts::RequestPlan;
use super::models;
use super::view::Step;
use crate::knowledge::past;
use crate::record::{Chore, Record};
use crate::side_calls::{self, SideAnswer};

pub async fn review(step: Step<'_>, plan: &RequestPlan, save: Option<PathBuf>) -> Result<()> {
    let session = step.session();
    let context = plan.present_context(session, None).await?;
    let write = async {
        let retries = models::shown_in(step.turn.feed(), models::dispensable_retries(&plan.settings));
        side_calls::review::write(&models::side_model(session, &plan.settings, retries).await?, &context)
            .await
    };
    let Some(written) = step.turn.stop().run_until_cancelled(write).await else { return Ok(()) };
    let judged = written.unwrap_or_else(|error| SideAnswer {
        text: format!("The model gave no review of decisions and open work: {error:#}."),
        usage: Usage::default(),
    });
    let state = &plan.state;
    let mut messages = past::latest_messages(session.store(), session.id).await?;
    messages.retain(|entry| !state.is_undone(entry.seq));
    let facts = past::outline(session.store(), session.id, &state.name, &messages).await?;
    let mut text = format!("{facts}\n{}\n", judged.text.trim());
    if let Some(path) = &save {
        let saved = File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
        saved.with_context(|| format!("cannot write {}", path.display()))?;
        text += &format!("\nSaved as `{}`.", step.view.workspace.show(path));
    }
    step.turn
        .commit(Record::Concluded { chore: Chore::Review { save }, text, failed: false, usage: judged.usage })
        .await
}
