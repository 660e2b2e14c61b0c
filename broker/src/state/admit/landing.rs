//! The setup of a worktree, and the landing of its work.

use snaga_shared::FailureCode::{Conflict, Invalid};

use super::{Admitted, Circumstances, Decided, Then, ensure_not_interrupted};
use crate::record::{LandingOrder, LandingRecord, Record, ToolCall};
use crate::state::State;

const ORDER_BYTES: usize = 8 << 10;

/// A lead can change the script that the command runs, so a sub-agent's setup stays in the sandbox.
pub(super) fn set_up(state: &State, command: &str, unattended: bool) -> Admitted {
    let call = match state.work.lead() {
        Some(_) => ToolCall::check(command),
        None => ToolCall::owners_command(command),
    };
    let begun = Record::Landing(LandingRecord::SetupBegun { unattended });
    Admitted::log([begun, Record::ToolCall(call)]).and(Then::RunTurn)
}

pub(super) fn land(state: &State, order: LandingOrder, now: &Circumstances) -> Decided {
    if state.landing.is_some() {
        return Err(Conflict.because("its landing is under way already"));
    }
    ensure_not_interrupted(state, now)?;
    // A lead has been told how its sub-agent has ended.
    if let Some(cause) = why_unfinished(state).filter(|_| !order.force && !order.by_lead) {
        let advice = "Have it go on, or land the work as it stands with --force";
        return Err(Conflict.because(format!("its agent has not finished: {cause}. {advice}")));
    }
    if order.check.iter().chain(&order.onto).any(|text| text.trim().is_empty() || text.len() > ORDER_BYTES) {
        return Err(Invalid.because("a check or a branch takes between 1 byte and 8 KiB"));
    }
    let asked = Record::Landing(LandingRecord::Asked { order, by: now.by.clone() });
    Ok(Admitted::log([asked]).and(Then::RunTurn))
}

/// An open turn may yet finish the work, and the landing waits for that.
fn why_unfinished(state: &State) -> Option<&str> {
    let cut_short = || state.failure.as_deref().unwrap_or("it was interrupted");
    let cause = state.work.needs_person().or_else(|| state.worktree.is_half_done.then(cut_short));
    cause.filter(|_| state.turn.is_none())
}
