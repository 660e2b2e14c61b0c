//! Setting, cancelling and firing timers.

use snaga_shared::FailureCode::{Conflict, Invalid, NotFound};

use super::messages::tell_agent;
use super::{Admitted, Circumstances, Decided, Then, check_message};
use crate::record::{Record, Timer, TimerRecord};
use crate::state::State;
use crate::state::timers::SetTimer;

const MOST_TIMERS: usize = 16;
const PROMPT_BYTES: usize = 16 << 10;

pub(super) fn set(state: &State, timer: Timer, now: &Circumstances) -> Decided {
    check_message(&timer.prompt)?;
    if timer.prompt.len() > PROMPT_BYTES {
        return Err(Invalid.because(format!("a timer's message has at most {} KiB", PROMPT_BYTES >> 10)));
    }
    if state.timers.all().len() >= MOST_TIMERS {
        return Err(Conflict.because(format!("{MOST_TIMERS} timers are set already; /timers cancels one")));
    }
    let set = TimerRecord::Set { number: state.timers.next_number(), timer, by: now.by.clone() };
    let reopened = state.killed.then_some(Record::Reopened);
    Ok(Admitted::log(reopened.into_iter().chain([Record::Timer(set)])).and(Then::SetAlarm))
}

/// Cancels one timer, or without a number all.
pub(super) fn cancel(state: &State, only: Option<u64>, now: &Circumstances) -> Decided {
    let numbers = state.timers.all().iter().map(|set| set.number);
    let meant = numbers.filter(|number| only.is_none_or(|only| only == *number));
    let cancelled = meant.map(|number| Record::Timer(TimerRecord::Cancelled { number, by: now.by.clone() }));
    let admitted = Admitted::log(cancelled);
    if admitted.records.is_empty() {
        return Err(NotFound.because("no such timer is set"));
    }
    Ok(admitted)
}

/// Fires the timer that is most overdue. Its message starts a turn, or steers the open one.
pub(super) fn fire(state: &State, now: &Circumstances) -> Admitted {
    let Some(SetTimer { number, timer, by, .. }) = state.next_timer().filter(|set| set.timer.due <= now.now)
    else {
        return Admitted::only(Then::Nothing);
    };
    let fired = Record::Timer(TimerRecord::Fired { number: *number });
    let text = format!("Timer {number}, which {} has set, says: {}", by.user, timer.prompt);
    tell_agent(state, text).after([fired])
}
