//! What clients are shown of a session's state.

use snaga_shared::{Appearance, Attention, SessionInfo, SessionState, Timestamp};

use crate::context::Budget;
use crate::settings::{Mode, Permission, Settings};
use crate::state::State;

const RESTARTED: &str = "the broker stopped in mid-turn";

/// How the open turn is doing, which the log cannot say.
#[derive(Clone, Copy)]
pub struct Liveness<'a> {
    /// A task runs the turn.
    pub is_running: bool,
    /// Why the turn does not go on, where the log could not take the reason.
    pub stalled: Option<&'a str>,
}

/// The part of the settings that clients see.
#[derive(PartialEq)]
pub struct ShownSettings {
    model: String,
    fallback_for: Option<String>,
    budget: Budget,
    permission: Permission,
    mode: Mode,
    bell: bool,
    appearance: Appearance,
}

impl ShownSettings {
    /// Returns `None` if the settings lead to no model.
    pub fn of(settings: &Settings, state: &State) -> Option<Self> {
        Some(Self {
            model: settings.endpoint().ok()?.model.clone(),
            fallback_for: settings.stands_in_for.clone(),
            budget: state.budget(settings),
            permission: settings.permission,
            mode: settings.mode,
            bell: settings.bell,
            appearance: settings.appearance(),
        })
    }
}

/// Writes all of `info` that follows from the state. The rest belongs to the feed.
pub fn describe(info: &mut SessionInfo, state: &State, liveness: Liveness, settings: Option<&ShownSettings>) {
    let Standing { state: standing, problem } = standing(state, liveness);
    info.state = standing;
    info.attention = attention(state, standing);
    info.problem = problem.map(str::to_owned);
    info.name.clone_from(&state.name);
    info.title.clone_from(&state.title);
    info.workspace = state.workspace.display().to_string();
    info.oneshot = state.is_scripted();
    info.last_activity = state.active_at;
    info.turn_began = state.turn.as_ref().map(|turn| turn.began);
    info.turns_done = state.turns_done;
    info.seq = state.seq;
    info.pending = state.pending_approvals().next().cloned();
    info.queued.clone_from(&state.inbox.queued);
    info.suggestions.clone_from(&state.inbox.suggestions);
    info.staged = state.inbox.staged.iter().map(|staged| staged.shown.clone()).collect();
    info.guests = state.guests.grants();
    info.todos.clone_from(&state.todos);
    info.todos_current = state.turn.as_ref().is_some_and(|turn| turn.setbacks.has_made_todos());
    info.terminals.clone_from(&state.terminals);
    info.timers = state.timers.shown();
    info.multi = state.work.is_multi;
    info.lead = state.work.lead();
    info.progress = state.progress();
    info.unlanded.clone_from(&state.worktree.unlanded);

    let Some(settings) = settings else {
        info.model = state.epochs.basis.as_ref().map(|basis| basis.model.clone());
        return;
    };
    info.model = Some(settings.model.clone());
    info.fallback_for.clone_from(&settings.fallback_for);
    info.permission = Some(settings.permission.to_string());
    info.mode = Some(settings.mode.to_string());
    info.bell = settings.bell;
    info.appearance = settings.appearance.clone();
    info.context = Some(settings.budget.gauge(state.meter.used(), &state.epochs.pressure, Timestamp::now()));
}

fn attention(state: &State, standing: SessionState) -> Option<Attention> {
    // Whoever has started a one-shot or a sub-agent hears how it has ended.
    let is_a_persons = !state.is_scripted() && state.work.lead().is_none();
    let pending = state.pending_approvals().next();
    match standing {
        SessionState::Stopped => None,
        SessionState::Interrupted => Some(Attention::Interrupted),
        _ if let Some(pending) = pending => Some(Attention::of(pending)),
        SessionState::Waiting if state.is_paused() => Some(Attention::Limit),
        SessionState::Waiting if state.turn.is_none() => Some(Attention::Goal),
        SessionState::Waiting => Some(Attention::Disk),
        SessionState::Failed if is_a_persons => Some(Attention::Failed),
        _ if !state.inbox.suggestions.is_empty() => Some(Attention::Suggestion),
        SessionState::Idle if is_a_persons && state.has_open_plan() => Some(Attention::Plan),
        _ => None,
    }
}

struct Standing<'a> {
    state: SessionState,
    problem: Option<&'a str>,
}

fn standing<'a>(state: &'a State, liveness: Liveness<'a>) -> Standing<'a> {
    let plain = |state| Standing { state, problem: None };
    let because = |state, problem| Standing { state, problem: Some(problem) };
    let Some(turn) = &state.turn else {
        return if state.killed {
            plain(SessionState::Stopped)
        } else if let Some(failure) = &state.failure {
            because(SessionState::Failed, failure)
        } else if let Some(need) = state.work.needs_person() {
            because(SessionState::Waiting, need)
        } else if state.pending_approvals().next().is_some() {
            plain(SessionState::Waiting)
        } else {
            plain(SessionState::Idle)
        };
    };
    if liveness.is_running {
        return match liveness.stalled {
            Some(cause) => because(SessionState::Waiting, cause),
            None if state.is_held_up() => plain(SessionState::Waiting),
            None => plain(SessionState::Working),
        };
    }
    match (&turn.pause, liveness.stalled) {
        (Some(pause), _) if pause.at_limit => because(SessionState::Waiting, &pause.reason),
        (_, Some(cause)) => because(SessionState::Interrupted, cause),
        (Some(pause), None) => because(SessionState::Interrupted, &pause.reason),
        (None, None) => because(SessionState::Interrupted, RESTARTED),
    }
}
