//! What keeps an agent that nobody watches from spending without end.

use std::time::Duration;

use anyhow::{Result, ensure};
use snaga_shared::ToolStatus;

use crate::record::{Pause, ToolResult};
use crate::settings::Settings;
use crate::state::{OpenTurn, State};
use crate::text::grouped;

/// When the same call has failed this often, with nothing changed in between, the agent is told so.
const FAILURES_TOLD: usize = 3;
/// When it has failed this often, the turn is stopped.
const FAILURES_STOPPED: usize = 6;

/// Returns the pause for a limit that the session has reached. This is checked before each request.
pub fn reached(state: &State, settings: &Settings) -> Option<Pause> {
    let pause = |key: &str, spent: String| {
        let reason = format!("limits.{key} is reached, at {spent}; raise it with /set limits.{key}=…");
        Some(Pause { reason, at_limit: true })
    };
    let total = state.meter.total;
    let tokens = total.input.saturating_add(total.output);
    if settings.token_limit.is_some_and(|limit| tokens >= limit.0) {
        return pause("tokens", format!("{} tokens", grouped(tokens)));
    }
    if let Some(cost) = total.cost
        && settings.cost_limit.is_some_and(|limit| cost >= limit.0)
    {
        return pause("cost", format!("${cost:.2}"));
    }
    if settings.time_limit.is_some_and(|limit| state.worked >= limit.0) {
        let worked = humantime::format_duration(Duration::from_secs(state.worked.as_secs()));
        return pause("time", format!("{worked} of work"));
    }
    None
}

/// Returns a warning if a limit is set that nothing can be measured against.
pub fn unenforceable(state: &State, settings: &Settings) -> Option<String> {
    let is_blind =
        settings.cost_limit.is_some() && state.meter.requests > 0 && state.meter.total.cost.is_none();
    is_blind.then(|| {
        "limits.cost cannot apply: the provider reports no cost. Set price.input and price.output.".to_owned()
    })
}

/// Tells the model, in the result itself, that it is going round in circles.
pub fn flag_repeat(state: &State, result: &mut ToolResult) {
    let Some((turn, call)) = state.turn.as_ref().zip(state.open_call(result.call)) else { return };
    let times = 1 + turn.times_failed(&call.signature);
    if times >= FAILURES_TOLD && matches!(result.status, ToolStatus::Error | ToolStatus::Refused) {
        result.text += &format!(
            "\n[This same call has now failed {times} times. Do not repeat it: try another way, or tell the user what is in the way.]"
        );
    }
}

pub fn ensure_not_stuck(state: &State) -> Result<()> {
    ensure!(
        state.turn.as_ref().map_or(0, OpenTurn::most_failures) < FAILURES_STOPPED,
        "the agent was stopped: it made the same failing call {FAILURES_STOPPED} times"
    );
    Ok(())
}
