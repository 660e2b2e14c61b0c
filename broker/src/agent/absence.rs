//! What a turn does when its model cannot be had: it goes on with the fallback, sleeps, or fails.
//!
//! To fall back is to log that the main model is absent. The session's settings then have the fallback in its
//! place, so the window, the prices and the epoch follow as they do after `/model`.

use std::time::Duration;

use anyhow::{Result, bail};
use snaga_shared::{Retry, Timestamp};
use tokio::time::sleep;

use super::view::Step;
use super::{limits, models};
use crate::model::{ModelError, Remedy, RetryPolicy, Trouble};
use crate::record::{Absence, Record, Setback};
use crate::session::sleep_until;
use crate::state::State;
use crate::text;

/// A switch costs the cache, so a short outage is waited out even where there is a fallback.
const RETRIES_BEFORE_FALLBACK: u64 = 3;
const LONGEST_WAIT_BEFORE_FALLBACK: Duration = Duration::from_secs(20);

/// The main model is left alone at least this long after an outage.
const ABSENCE_AFTER_OUTAGE: Duration = Duration::from_secs(10 * 60);

/// It is left alone this long after a usage limit whose end is not known.
const ABSENCE_AFTER_LIMIT: Duration = Duration::from_secs(60 * 60);

/// A reset that has passed by this machine's clock may not have by the server's.
const SHORTEST_SLEEP: Duration = Duration::from_secs(1);

/// What else there is, should a request find its model absent.
pub struct Recourse {
    /// This is how the request is tried until then.
    pub retries: RetryPolicy,
    fallback: Option<Fallback>,
    /// The request is to the fallback, and the main model is expected back at this time.
    main_returns: Option<Timestamp>,
    /// A turn sleeps at most this often in a row, and not past this time.
    most_sleeps: Option<u64>,
    latest_waking: Timestamp,
}

struct Fallback {
    from: String,
    to: String,
}

impl Recourse {
    /// Returns the recourse of a request to the side model, for which nothing stands in.
    pub fn of_side_model(step: Step, state: &State) -> Self {
        let retries = models::essential_retries(step, state);
        let out_since = state.turn.as_ref().and_then(|turn| turn.setbacks.out_since);
        Self {
            fallback: None,
            main_returns: None,
            most_sleeps: (!retries.waits_out_outages).then_some(retries.retries),
            latest_waking: out_since.unwrap_or_else(Timestamp::now).plus(retries.patience),
            retries,
        }
    }

    pub fn of_main_model(step: Step, state: &State) -> Self {
        let mut recourse = Self::of_side_model(step, state);
        let settings = &step.view.settings;
        let retries = &mut recourse.retries;
        let now = Timestamp::now();
        if settings.stands_in_for.is_some() {
            let expected = state.absence.as_ref().filter(|absence| absence.will_return);
            let is_worth_waiting =
                |until: &Timestamp| retries.waits_out_outages && *until <= recourse.latest_waking;
            recourse.main_returns = expected.map(|absence| absence.until).filter(is_worth_waiting);
            if let Some(until) = recourse.main_returns {
                retries.patience = until.since(now);
            }
        } else if let (Ok(main), Some(fallback)) = (&settings.main, &settings.fallback)
            // Otherwise these settings were read before the fallback took over, and cannot be read again.
            && state.absent_model(now) != Some(&main.model)
        {
            recourse.fallback = Some(Fallback { from: main.model.clone(), to: fallback.model.clone() });
            retries.retries = retries.retries.min(RETRIES_BEFORE_FALLBACK);
            retries.longest_wait = LONGEST_WAIT_BEFORE_FALLBACK;
            retries.waits_out_outages = false;
        }
        recourse
    }

    /// Returns once the request is worth planning anew, or fails with the error if nothing can help.
    pub async fn take(self, step: Step<'_>, error: ModelError) -> Result<()> {
        if !error.is_unavailability() {
            bail!(error);
        }
        if let Some(fallback) = self.fallback {
            return fall_back(step, fallback, &error).await;
        }
        let state = step.turn.state().await;
        let reset = error.asked_wait().map(|wait| Timestamp::now().plus(wait.max(SHORTEST_SLEEP)));
        let own_return = reset.filter(|_| error.trouble == Trouble::UsageLimit);
        let earliest = own_return.into_iter().chain(self.main_returns).min();
        let sleeps = state.turn.as_ref().map_or(0, |turn| turn.setbacks.sleeps);
        let may_sleep = self.most_sleeps.is_none_or(|most| sleeps < most);
        match (earliest.filter(|until| may_sleep && *until <= self.latest_waking), reset) {
            (Some(until), _) => wait_out(step, until, sleeps, &error).await,
            (None, Some(reset)) if reset > self.latest_waking => {
                bail!("{error} (that lasts until {}, which is past provider.patience)", text::when(reset))
            }
            (None, _) => bail!(error),
        }
    }
}

/// Has the fallback take over, if there is one and `error` of a side call shows that the main model is out.
/// Returns whether it has.
pub async fn fall_back_for_side_call(step: Step<'_>, error: &ModelError) -> Result<bool> {
    let is_main_out = error.is_unavailability() && step.view.settings.side.is_none();
    let fallback = Recourse::of_main_model(step, &*step.turn.state().await).fallback;
    let Some(fallback) = fallback.filter(|_| is_main_out) else { return Ok(false) };
    fall_back(step, fallback, error).await?;
    Ok(true)
}

async fn fall_back(step: Step<'_>, Fallback { from, to }: Fallback, error: &ModelError) -> Result<()> {
    let length = match (error.trouble, error.asked_wait()) {
        (Trouble::UsageLimit, wait) => wait.unwrap_or(ABSENCE_AFTER_LIMIT),
        (_, wait) => wait.unwrap_or_default().max(ABSENCE_AFTER_OUTAGE),
    };
    let until = Timestamp::now().plus(length);
    let text = format!("Going on with the fallback model {to}, until {}. {error}", text::when(until));
    let absence = Absence { model: from, until, will_return: error.remedy != Remedy::None };
    step.turn.commit(vec![Record::Notice { text }, Record::Setback(Setback::FellBack(absence))]).await
}

/// A change to the session's settings ends the sleep, since it may name another model.
async fn wait_out(step: Step<'_>, until: Timestamp, sleeps: u64, error: &ModelError) -> Result<()> {
    let what =
        if error.trouble == Trouble::UsageLimit { "A usage limit is reached" } else { "No model answers" };
    let text = format!("{what}, so the turn sleeps until {}. {error}", text::when(until));
    step.turn.commit(vec![Record::Notice { text }, Record::Setback(Setback::Slept)]).await?;

    let state = step.turn.state().await;
    let waking = until.max(Timestamp::now().plus(SHORTEST_SLEEP));
    let time_left = limits::time_left(&state, &step.view.settings).unwrap_or(Duration::MAX);
    let attempt = u32::try_from(sleeps + 1).unwrap_or(u32::MAX);
    let feed = step.turn.feed();
    feed.show_retry(Some(Retry { at: until, attempt, cause: format!("{}: {error}", what.to_lowercase()) }));
    let woken = tokio::select! {
        () = step.turn.stop().cancelled() => Ok(()),
        () = reconfigured_while_waiting(step) => Ok(()),
        // A limit resets by the time of day, which goes on while the machine sleeps.
        () = sleep_until(waking) => Ok(()),
        () = sleep(time_left) => Err(ModelError::overdue().into()),
    };
    feed.show_retry(None);
    woken
}

/// Returns when a retry is being waited for, and the session's own settings are no longer those of the step.
pub async fn reconfigured_while_waiting(step: Step<'_>) {
    let feed = step.turn.feed();
    let mut changes = feed.changes();
    while !feed.shows_retry() || step.view.is_for(&*step.turn.state().await) {
        changes.next().await;
    }
}

/// Tells people when the main model's time has come again.
pub async fn note_return(step: Step<'_>, state: &State) -> Result<()> {
    let settings = &step.view.settings;
    let is_over = settings.stands_in_for.is_none() && state.absent_model(Timestamp::now()).is_none();
    if state.absence.is_none() || !is_over {
        return Ok(());
    }
    let text = format!("Going back from the fallback model to {}.", settings.endpoint()?.model);
    step.turn.commit(vec![Record::Notice { text }, Record::Setback(Setback::Returned)]).await
}
