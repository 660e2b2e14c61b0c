//! Logs what the model and people have yet to be told, ahead of a request.

mod neighbours;

use std::path::PathBuf;

use anyhow::Result;

use super::contexts::{RequestPlan, entries_from, first_carry, read_epoch};
use super::delegation;
use super::view::{Step, StepView};
use crate::record::Record;
use crate::session::Session;
use crate::state::State;

const WARNINGS_SHOWN: usize = 8;

/// Returns the plan for a request that follows at once.
pub async fn brief(step: Step<'_>) -> Result<RequestPlan> {
    let session = step.session();
    delegation::offer_roles(step).await?;
    let plan = RequestPlan::new(session, step.view).await?;
    let state = &plan.state;
    let mut warnings = warnings(step.view, &plan);
    let failures = session.services.mcp.failures(session.id, &step.view.settings);
    // The log has them masked, and only so are they found to have been told.
    warnings
        .extend(failures.iter().take(WARNINGS_SHOWN).map(|it| session.secrets().mask_text(it).into_owned()));
    let news = warnings.into_iter().filter(|text| !state.has_noticed(text));
    let mut records: Vec<_> = news.map(|text| Record::Notice { text }).collect();
    if state.epochs.continues_with(&plan.briefing) {
        let notes = plan.briefing.notes(&state.epochs.told, state.unsent());
        records.extend(notes.into_iter().map(Record::Note));
    } else {
        let carry = match state.epochs.present {
            Some(present) => read_epoch(session, present).await?.carry,
            None => first_carry(session, state).await?,
        };
        let context = plan.context_with(session, carry).await?;
        step.turn.commit(plan.begin_epoch(&context, None, state.epochs.before_compaction)).await?;
    }
    records.extend(neighbours::news(session, state).await?);
    step.turn.commit(records).await?;
    Ok(RequestPlan { state: session.state().await, ..plan })
}

/// Returns the files and folders that the new messages refer to with `@`, whose guides now apply.
pub async fn attached_paths(session: &Session, view: &StepView, state: &State) -> Result<Vec<PathBuf>> {
    let Some(unsent) = state.unsent() else { return Ok(Vec::new()) };
    let mut paths = Vec::new();
    for entry in entries_from(session, unsent, state).await? {
        if let Record::User(message) = entry.record {
            paths.extend(message.attached_paths().map(|path| view.workspace.expand(path)));
        }
    }
    Ok(paths)
}

fn warnings(view: &StepView, plan: &RequestPlan) -> Vec<String> {
    let settings = &view.settings;
    let of_settings = settings.warnings.texts();
    let of_files = [
        &of_settings,
        &view.guides.findings.problems,
        &view.skills.findings.problems,
        &view.roles.findings.problems,
        &view.workdocs.problems,
    ];
    let mut of_files = of_files.into_iter().flatten();
    let mut warnings: Vec<_> = of_files.by_ref().take(WARNINGS_SHOWN).cloned().collect();
    warnings.extend(of_files.next().map(|_| "More files have faults; `snaga doctor` lists them.".to_owned()));
    warnings.extend(plan.briefing.crowding(plan.state.meter.scale, &plan.budget));
    warnings.extend(settings.shortfalls());
    warnings
}
