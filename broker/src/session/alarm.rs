//! Wakes a session when one of its timers is due or one of its links expires.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use snaga_shared::Timestamp;
use tokio::time::{sleep, timeout};

use super::caller::Caller;
use super::journal::Locked;
use super::{Session, standby};
use crate::record::BuiltInAuthor;
use crate::state::{Intent, State};

/// The runtime's clock stands still while the machine sleeps, so a long wait looks at the time this often.
const LONGEST_NAP: Duration = Duration::from_secs(60);

/// What could not be logged, as on a full disk, is tried again after this long.
const RETRY_PAUSE: Duration = Duration::from_secs(5);

/// Returns once the time of day has reached `due`.
pub async fn sleep_until(due: Timestamp) {
    while Timestamp::now() < due {
        sleep(due.since(Timestamp::now()).min(LONGEST_NAP)).await;
    }
}

/// Makes sure that a task looks after the session's times. That keeps the session in memory while it has any.
pub(super) fn set(session: &Arc<Session>, locked: &mut Locked) {
    if !locked.has_alarm && locked.state.has_appointments() {
        locked.has_alarm = true;
        let session = session.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = keep_appointments(&session) => {}
                never = standby::cover(&session) => match never {},
            }
        });
    }
}

async fn keep_appointments(session: &Arc<Session>) {
    loop {
        let mut locked = session.journal.lock().await;
        if locked.is_removed || !locked.state.has_appointments() {
            locked.has_alarm = false;
            return;
        }
        let next = next_due(session, &locked.state);
        drop(locked);

        let wait = next.map_or(Duration::MAX, |next| next.since(Timestamp::now()));
        if !wait.is_zero() {
            let is_unchanged = |state: &State| state.has_appointments() && next_due(session, state) == next;
            let _ = timeout(wait.min(LONGEST_NAP), session.wait_while(is_unchanged)).await;
        } else if let Err(error) = ring(session).await {
            tracing::warn!("session {}: a timer or an expiry has to wait: {error:#}", session.id);
            sleep(RETRY_PAUSE).await;
        }
    }
}

fn next_due(session: &Session, state: &State) -> Option<Timestamp> {
    let timer = state.next_timer().filter(|_| can_work(session)).map(|set| set.timer.due);
    state.guests.links().map(|link| link.expires).chain(timer).min()
}

/// After a restart, a timer waits until the session has been taken up, since its turn could reach no model.
fn can_work(session: &Session) -> bool {
    session.environment.get().is_some()
}

async fn ring(session: &Arc<Session>) -> Result<()> {
    let snaga = Caller::internal(BuiltInAuthor::Snaga);
    session.apply(Intent::ExpireLinks, None, &snaga).await?;
    if can_work(session) {
        session.apply(Intent::FireTimer, None, &snaga).await?;
    }
    Ok(())
}
