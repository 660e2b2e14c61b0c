//! The hooks that come before the model gets a message: those of the session's start, and of the message itself.

use anyhow::{Result, bail};
use serde_json::json;
use snaga_shared::Seq;

use super::{consult, tell};
use crate::agent::view::Step;
use crate::hooks::Invocation;
use crate::record::{Entry, HookRecord, Record, RecordKind};
use crate::settings::{HookEvent, Settings};
use crate::state::{Start, State};

/// So many records are searched for what a turn has to answer besides a message that is withheld.
const LOOKBACK: usize = 128;

pub fn is_due(state: &State, settings: &Settings) -> bool {
    !for_due_start(state, settings).is_empty() || has_unscreened_message(state, settings)
}

pub fn has_unscreened_message(state: &State, settings: &Settings) -> bool {
    unscreened(state, settings).is_some()
}

pub async fn run_next(step: Step<'_>, state: &State) -> Result<()> {
    let settings = &step.view.settings;
    let invocations = for_due_start(state, settings);
    if !invocations.is_empty() {
        let records = start(step, invocations).await?;
        return step.turn.commit(records.unwrap_or_default()).await;
    }
    match unscreened(state, settings) {
        Some(message) => screen(step, state, message).await,
        None => Ok(()),
    }
}

fn unscreened(state: &State, settings: &Settings) -> Option<Seq> {
    state.hooks.unscreened.first().copied().filter(|_| settings.hooks.has(HookEvent::UserPromptSubmit))
}

fn for_due_start(state: &State, settings: &Settings) -> Vec<Invocation> {
    let has_message = state.turn.as_ref().is_some_and(|turn| turn.has_message);
    match (state.hooks.start, &state.work.assignment) {
        _ if !has_message || settings.hooks.active.is_empty() => Vec::new(),
        (Start::FirstIsDue, Some(assignment)) => {
            Invocation::for_event(&settings.hooks, HookEvent::SubagentStart, &assignment.role, json!({}))
        }
        (Start::FirstIsDue, None) => for_start(state, settings, "startup"),
        (Start::ResumptionIsDue, _) => for_start(state, settings, "resume"),
        (Start::Done, _) => Vec::new(),
    }
}

/// A sub-agent has hooks of its own for its start, and none for any later one.
pub fn for_start(state: &State, settings: &Settings, source: &str) -> Vec<Invocation> {
    if state.work.lead().is_some() {
        return Vec::new();
    }
    Invocation::for_event(&settings.hooks, HookEvent::SessionStart, source, json!({"source": source}))
}

/// Returns the records to log, or `None` if the turn is stopped first.
pub async fn start(step: Step<'_>, invocations: Vec<Invocation>) -> Result<Option<Vec<Record>>> {
    if invocations.is_empty() {
        return Ok(Some(Vec::new()));
    }
    let Some(answers) = consult(step, invocations).await? else { return Ok(None) };
    let mut records = answers.records();
    records.push(Record::Hook(HookRecord::Started { contexts: answers.lasting_contexts() }));
    records.extend(answers.giving_up());
    Ok(Some(records))
}

async fn screen(step: Step<'_>, state: &State, message: Seq) -> Result<()> {
    let session = step.session();
    let Some(Entry { record: Record::User(said), .. }) = session.store().entry(session.id, message).await?
    else {
        bail!("record {message} should be a message")
    };
    let hooks = &step.view.settings.hooks;
    let invocations =
        Invocation::for_event(hooks, HookEvent::UserPromptSubmit, "", json!({"prompt": said.text}));
    let Some(answers) = consult(step, invocations).await? else { return Ok(()) };
    let mut records = answers.records();
    if let Some(why) = answers.objection().or(answers.halt()) {
        let ends_the_turn = !has_more_to_answer(step, state, message).await?;
        let failure = ends_the_turn.then(|| format!("a hook kept the message from the agent: {why}"));
        records.push(Record::Hook(HookRecord::Withheld { message, failure }));
        records.extend(answers.giving_up());
    } else {
        records.push(Record::Hook(HookRecord::Passed { message }));
        records.extend(answers.context().map(|text| tell(text, None)));
    }
    step.turn.commit(records).await
}

/// Says whether the turn would owe a reply if `withheld` had never been sent.
async fn has_more_to_answer(step: Step<'_>, state: &State, withheld: Seq) -> Result<bool> {
    use RecordKind::{Assistant, ToolResult, TurnEnded, User};
    let session = step.session();
    let latest = session.store().latest(
        session.id,
        Seq(0)..Seq::END,
        &[User, Assistant, ToolResult, TurnEnded],
        LOOKBACK,
    );
    let last = latest.await?.into_iter().rfind(|entry| entry.seq != withheld && !state.is_undone(entry.seq));
    Ok(match last.map(|entry| entry.record) {
        Some(Record::Assistant(reply)) => reply.partial,
        Some(Record::TurnEnded { .. }) | None => false,
        Some(_) => true,
    })
}
