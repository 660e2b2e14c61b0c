//! The hooks around a compaction and `/clear`. A pruning has none.

use anyhow::Result;
use serde_json::json;
use snaga_shared::{CompactionKind, Trigger};

use super::{consult, opening, runner};
use crate::agent::view::Step;
use crate::hooks::Invocation;
use crate::record::{Entry, HookOccasion, HookRecord, Record};
use crate::settings::{HookEvent, Settings};
use crate::state::State;

fn trigger_name(was_asked_for: bool) -> &'static str {
    if was_asked_for { "manual" } else { "auto" }
}

/// Runs the hooks before a compaction. The inner error says why they do not want it.
pub async fn may_compact(
    step: Step<'_>,
    trigger: Trigger,
    focus: Option<&str>,
) -> Result<Result<(), String>> {
    let trigger = trigger_name(trigger == Trigger::Asked);
    let fields = json!({"trigger": trigger, "custom_instructions": focus.unwrap_or_default()});
    let invocations =
        Invocation::for_event(&step.view.settings.hooks, HookEvent::PreCompact, trigger, fields);
    if invocations.is_empty() {
        return Ok(Ok(()));
    }
    let Some(answers) = consult(step, invocations).await? else {
        return Ok(Err("it was interrupted".into()));
    };
    let mut records = answers.records();
    records.extend(answers.giving_up());
    step.turn.commit(records).await?;
    Ok(answers.objection().or(answers.halt()).map_or(Ok(()), Err))
}

/// Returns the record that has hooks follow a new epoch of this kind, if there may be any.
pub fn due_after_compaction(kind: CompactionKind, trigger: Trigger, settings: &Settings) -> Option<Record> {
    let (occasion, event) = match kind {
        CompactionKind::Deep => {
            (HookOccasion::Compaction { was_asked_for: trigger == Trigger::Asked }, HookEvent::PostCompact)
        }
        CompactionKind::Clear => (HookOccasion::Clearing, HookEvent::SessionEnd),
        CompactionKind::Shallow | CompactionKind::Undo => return None,
    };
    let is_due = settings.hooks.has(event) || settings.hooks.has(HookEvent::SessionStart);
    is_due.then_some(Record::Hook(HookRecord::Due { occasion }))
}

pub async fn after(step: Step<'_>, state: &State, was_asked_for: bool) -> Result<()> {
    let trigger = trigger_name(was_asked_for);
    let fields = json!({"trigger": trigger, "compact_summary": summary(step, state).await?});
    let invocations =
        Invocation::for_event(&step.view.settings.hooks, HookEvent::PostCompact, trigger, fields);
    let Some(answers) = consult(step, invocations).await? else { return Ok(()) };
    let mut records = answers.records();
    records.extend(answers.giving_up());
    start_anew(step, state, "compact", records).await
}

pub async fn after_clearing(step: Step<'_>, state: &State) -> Result<()> {
    let has_ended = state.hooks.is_under_way && state.work.lead().is_none();
    let records = if has_ended { runner(step).end_session("clear").await? } else { Vec::new() };
    start_anew(step, state, "clear", records).await
}

async fn start_anew(step: Step<'_>, state: &State, source: &str, mut records: Vec<Record>) -> Result<()> {
    if let Some(started) =
        opening::start(step, opening::for_start(state, &step.view.settings, source)).await?
    {
        records.extend(started);
        records.push(Record::Hook(HookRecord::Done));
    }
    step.turn.commit(records).await
}

async fn summary(step: Step<'_>, state: &State) -> Result<String> {
    let session = step.session();
    let epoch = session.store().entry(session.id, state.epochs.present.unwrap_or_default()).await?;
    let Some(Entry { record: Record::Epoch(epoch), .. }) = epoch else { return Ok(String::new()) };
    Ok(session.store().bodies(Vec::from_iter(epoch.carry.summary)).await?.into_values().collect())
}
