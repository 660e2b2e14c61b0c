//! What keeps an agent that nobody watches from spending without end.

use std::time::Duration;

use anyhow::{Result, ensure};
use snaga_shared::ToolStatus;

use crate::record::{Pause, ToolResult};
use crate::settings::Settings;
use crate::state::State;
use crate::text::grouped;

/// How often the same call may fail, with nothing changed in between, before the agent is told, and stopped.
const FAILURES_TOLD: usize = 3;
const FAILURES_STOPPED: usize = 6;

/// The limit that the session has reached, if any. It is checked before each request.
pub fn reached(state: &State, settings: &Settings) -> Option<Pause> {
    let total = state.meter.total;
    let worked = Duration::from_secs(state.worked.as_secs());
    let tokens = total.input.saturating_add(total.output);
    let over = [
        settings
            .token_limit
            .filter(|limit| tokens >= limit.0)
            .map(|_| ("tokens", format!("{} tokens", grouped(tokens)))),
        total
            .cost
            .filter(|cost| settings.cost_limit.is_some_and(|limit| *cost >= limit.0))
            .map(|cost| ("cost", format!("${cost:.2}"))),
        settings
            .time_limit
            .filter(|limit| state.worked >= limit.0)
            .map(|_| ("time", format!("{} of work", humantime::format_duration(worked)))),
    ];
    let (key, spent) = over.into_iter().flatten().next()?;
    Some(Pause {
        reason: format!("limits.{key} is reached, at {spent}; raise it with /set limits.{key}=…"),
        at_limit: true,
    })
}

pub fn unenforceable(state: &State, settings: &Settings) -> Option<String> {
    let is_blind =
        settings.cost_limit.is_some() && state.meter.requests > 0 && state.meter.total.cost.is_none();
    is_blind.then(|| {
        "limits.cost cannot apply: the provider reports no cost. Set price.input and price.output.".to_owned()
    })
}

/// Tells the model, in the result itself, that it is going round in circles.
pub fn flag_repeat(state: &State, result: &mut ToolResult) {
    let call = state.open_calls().iter().find(|call| call.seq == result.call);
    let times =
        1 + state.turn.as_ref().zip(call).map_or(0, |(turn, call)| turn.times_failed(&call.signature));
    if times >= FAILURES_TOLD && matches!(result.status, ToolStatus::Error | ToolStatus::Refused) {
        result.text += &format!(
            "\n[This same call has now failed {times} times. Do not repeat it: try another way, or tell the user what is in the way.]"
        );
    }
}

pub fn ensure_not_stuck(state: &State) -> Result<()> {
    let times =
        state.turn.iter().flat_map(|turn| turn.failures.iter().map(|call| turn.times_failed(call))).max();
    ensure!(
        times.unwrap_or(0) < FAILURES_STOPPED,
        "the agent was stopped: it made the same failing call {FAILURES_STOPPED} times"
    );
    Ok(())
}
