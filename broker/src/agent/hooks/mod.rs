//! The moments of a turn at which hooks run, and what comes of their answers.
//!
//! The state says which are due, and an answer is logged before it is acted on. So a turn that a new broker takes
//! up runs every hook that had not answered.

mod after_calls;
mod compaction;
mod opening;
pub mod screening;
mod stopping;
mod watching;

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;
use snaga_shared::Seq;
use tokio_util::sync::CancellationToken;

pub use self::after_calls::due_after;
pub use self::compaction::{due_after_compaction, may_compact};
pub use self::opening::has_unscreened_message;
pub use self::stopping::{is_stop_unjudged, judge_stop};
use super::view::Step;
use crate::hooks::{Answers, Invocation};
use crate::record::{Digest, HookOccasion, HookRecord, Record};
use crate::session::HookRunner;
use crate::settings::{HookEvent, Settings};
use crate::state::State;
use crate::tools::CallContext;

/// Says whether hooks must run before the model is asked, or a chore is done.
pub fn are_due(state: &State, settings: &Settings) -> bool {
    !state.hooks.due.is_empty() || opening::is_due(state, settings)
}

/// Runs the first of the hooks that are due. `context` serves to show the model the files that they change.
pub async fn run_due(step: Step<'_>, context: CallContext) -> Result<()> {
    let state = context.state.clone();
    match state.hooks.due.first().copied() {
        Some(HookOccasion::Call { call, screened, was_harmless }) => {
            after_calls::run(step, call, screened, was_harmless, context).await
        }
        Some(HookOccasion::Compaction { was_asked_for }) => {
            compaction::after(step, &state, was_asked_for).await
        }
        Some(HookOccasion::Clearing) => compaction::after_clearing(step, &state).await,
        None => opening::run_next(step, &state).await,
    }
}

/// Runs the hooks of a turn that was interrupted, and of the end of a script's session.
pub async fn close_turn(step: Step<'_>, is_script_over: bool) -> Result<()> {
    let state = step.turn.state().await;
    let hooks = &step.view.settings.hooks;
    if state.work.lead().is_some() || !state.turn.as_ref().is_some_and(|turn| turn.has_message) {
        return Ok(());
    }
    let runner = runner(step);
    if step.turn.stop().is_cancelled() {
        let invocations = Invocation::for_event(hooks, HookEvent::Interrupt, "", json!({}));
        step.turn.commit(runner.run(invocations, &CancellationToken::new()).await?.records()).await?;
    }
    if is_script_over && state.hooks.is_under_way && hooks.has(HookEvent::SessionEnd) {
        let mut records = runner.end_session("other").await?;
        records.push(Record::Hook(HookRecord::Ended));
        step.turn.commit(records).await?;
    }
    Ok(())
}

/// Returns what the hooks of the session's start have said, as far as they are still there.
pub fn lasting_context(state: &State, settings: &Settings) -> String {
    let is_active =
        |digest: &Digest| settings.hooks.active.iter().any(|hook| Digest::of(&hook.command) == *digest);
    let contexts = state.hooks.contexts.iter().filter(|context| is_active(&context.hook));
    contexts.map(|context| context.text.as_str()).collect::<Vec<_>>().join("\n\n")
}

fn runner(step: Step) -> HookRunner {
    HookRunner {
        session: Arc::clone(step.turn.session()),
        settings: step.view.settings.clone(),
        workspace: step.view.workspace.clone(),
        environment: step.session().environment(),
    }
}

/// Returns `None` if the turn is stopped first. The runs are then logged, and have decided nothing.
async fn consult(step: Step<'_>, invocations: Vec<Invocation>) -> Result<Option<Answers>> {
    let answers = runner(step).run(invocations, step.turn.stop()).await?;
    if step.turn.stop().is_cancelled() {
        step.turn.commit(answers.records()).await?;
        return Ok(None);
    }
    Ok(Some(answers))
}

fn tell(text: String, call: Option<Seq>) -> Record {
    Record::Hook(HookRecord::Told { text, call, seen: Vec::new() })
}
