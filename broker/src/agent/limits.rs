//! What keeps an agent that nobody watches from spending without end.

use std::time::Duration;

use anyhow::{Result, bail};
use snaga_shared::Timestamp;

use crate::clock;
use crate::record::{Pause, ToolResult};
use crate::session::Session;
use crate::settings::Settings;
use crate::state::State;
use crate::text::grouped;

/// Returns the pause for a limit that the session has reached. This is checked before each request.
pub fn reached(session: &Session, state: &State, settings: &Settings) -> Option<Pause> {
    let worked = worked_until_now(state);
    let out_of_time = settings.time_limit.filter(|limit| worked >= limit.0).map(|_| {
        let worked = humantime::format_duration(Duration::from_secs(worked.as_secs()));
        pause_at("time", format!("{worked} of work"))
    });
    spent(session, settings).or(out_of_time)
}

/// Returns the pause for a limit on tokens or on cost.
pub fn spent(session: &Session, settings: &Settings) -> Option<Pause> {
    let total = session.spent();
    let tokens = total.tokens();
    if settings.token_limit.is_some_and(|limit| tokens >= limit.0) {
        return Some(pause_at("tokens", format!("{} tokens", grouped(tokens))));
    }
    let cost = total.cost.filter(|cost| settings.cost_limit.is_some_and(|limit| *cost >= limit.0))?;
    Some(pause_at("cost", snaga_shared::dollars(cost)))
}

fn pause_at(key: &str, spent: String) -> Pause {
    let reason = format!("limits.{key} is reached, at {spent}; raise it with /set limits.{key}=…");
    Pause { reason, at_limit: true }
}

/// Returns how long a request that begins now may keep the turn waiting. What a person has asked for by
/// hand, such as a compaction, is done even past the limit.
pub fn time_left(state: &State, settings: &Settings) -> Option<Duration> {
    // The log counts whole milliseconds, and must find the limit reached when this time is over.
    const ROUNDING: Duration = Duration::from_millis(2);
    let limit = settings.time_limit.filter(|_| state.chore.is_none())?;
    Some(limit.0.saturating_sub(worked_until_now(state)) + ROUNDING)
}

/// The state counts up to its last record, and the turn has been at work since.
fn worked_until_now(state: &State) -> Duration {
    state.worked.saturating_add(clock::passed_since(state.active_at))
}

/// Returns a pause if `limits.cost` is set and the next request would not count toward it.
pub fn unenforceable(session: &Session, settings: &Settings) -> Option<Pause> {
    let was_unpriced = session.tab.take_unpriced_reply() && settings.cost_limit.is_some();
    let reason = match settings.check_cost_limit() {
        Err(cause) => cause.message,
        Ok(()) if was_unpriced => {
            "limits.cost cannot apply, because the server did not say what its last reply used".into()
        }
        Ok(()) => return None,
    };
    Some(Pause { reason, at_limit: true })
}

/// Tells the model, in the result itself, that it is going round in circles.
pub fn flag_repeat(state: &State, result: &mut ToolResult) {
    if let Some(circle) = state.turn.as_ref().and_then(|turn| turn.circle_after(result, Timestamp::now())) {
        result.text += &circle.warning();
    }
}

/// Fails if another request would lead nowhere.
pub fn ensure_not_stuck(state: &State) -> Result<()> {
    let Some(turn) = &state.turn else { return Ok(()) };
    if let Some(why) = &turn.setbacks.gave_up {
        bail!("{why}");
    }
    if let Some(why) = turn.repeats.reason_to_stop() {
        bail!("the agent was stopped: {why}");
    }
    Ok(())
}
