//! Keeps a value for each session, and drops it when nobody has held it for a while.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use snaga_shared::SessionId;
use tokio::runtime::Handle;
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use crate::panics;

/// Servers outlast their last use by this long, since they may be slow to start and hold state.
const KEPT_UNUSED: Duration = Duration::from_secs(3600);

/// A map in which each value is either held or has a timer running, so that none stays for ever.
pub struct ExpiringMap<T> {
    slots: Mutex<HashMap<SessionId, ExpiringValue<T>>>,
}

struct ExpiringValue<T> {
    value: Option<T>,
    holds: usize,
    expiry: Option<Expiry>,
}

struct Expiry {
    at: Instant,
    _timer: AbortOnDropHandle<()>,
}

/// A guard that keeps a session's value from expiring. The wait starts anew when the last one drops.
#[must_use]
pub struct Hold<T: Send + 'static> {
    map: Arc<ExpiringMap<T>>,
    session: SessionId,
}

impl<T> Default for ExpiringMap<T> {
    fn default() -> Self {
        Self { slots: Mutex::default() }
    }
}

impl<T: Send + 'static> ExpiringMap<T> {
    pub fn get(&self, session: SessionId) -> Option<T>
    where
        T: Clone,
    {
        self.lock().get(&session)?.value.clone()
    }

    /// Replaces the session's value with what `next` makes of it, and starts the wait anew.
    pub fn update(self: &Arc<Self>, session: SessionId, next: impl FnOnce(Option<T>) -> Option<T>) {
        self.edit(session, |slot| slot.value = next(slot.value.take()));
    }

    /// Keeps the session's value, also one that is put in later, until the guard drops.
    pub fn hold(self: &Arc<Self>, session: SessionId) -> Hold<T> {
        self.edit(session, |slot| slot.holds += 1);
        Hold { map: self.clone(), session }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<SessionId, ExpiringValue<T>>> {
        panics::lock(&self.slots)
    }

    /// Changes a slot. Afterwards it is held, or has its timer running, or is empty and gone.
    fn edit(self: &Arc<Self>, session: SessionId, change: impl FnOnce(&mut ExpiringValue<T>)) {
        let mut slots = self.lock();
        let slot = slots.entry(session).or_insert(ExpiringValue { value: None, holds: 0, expiry: None });
        change(slot);
        if slot.holds > 0 {
            slot.expiry = None;
        } else if slot.value.is_some() {
            slot.expiry = self.start_timer(session, Instant::now() + KEPT_UNUSED);
        } else {
            slots.remove(&session);
        }
    }

    /// Returns `None` if the runtime is gone, as it is when a guard drops while the broker exits.
    fn start_timer(self: &Arc<Self>, session: SessionId, at: Instant) -> Option<Expiry> {
        let map = Arc::downgrade(self);
        let timer = Handle::try_current().ok()?.spawn(async move {
            sleep_until(at).await;
            let Some(map) = map.upgrade() else { return };
            let mut slots = map.lock();
            // An abort comes too late for a timer that already waits for the lock.
            let expiry = slots.get(&session).and_then(|slot| slot.expiry.as_ref());
            if expiry.is_some_and(|expiry| expiry.at == at) {
                tracing::debug!("session {session}: stopping its unused MCP servers");
                slots.remove(&session);
            }
        });
        Some(Expiry { at, _timer: AbortOnDropHandle::new(timer) })
    }
}

impl<T: Send + 'static> Drop for Hold<T> {
    fn drop(&mut self) {
        self.map.edit(self.session, |slot| slot.holds -= 1);
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    const SESSION: SessionId = SessionId(1);

    #[derive(Clone, Copy, Debug)]
    enum Step {
        Start,
        Stop,
        Hold,
        Release,
        Minutes(u64),
        Runs,
        IsGone,
    }
    use Step::*;

    /// Takes the steps. Once everything is released and expired, no slot and no task may be left.
    async fn check(steps: &[Step]) {
        let map = Arc::new(ExpiringMap::default());
        let tasks = || Handle::current().metrics().num_alive_tasks();
        let mut holds = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            match *step {
                Start => map.update(SESSION, |_| Some(())),
                Stop => map.update(SESSION, |_| None),
                Hold => holds.push(map.hold(SESSION)),
                Release => holds.truncate(holds.len() - 1),
                Minutes(count) => sleep(Duration::from_secs(60 * count)).await,
                Runs => assert!(map.get(SESSION).is_some(), "step {index} of {steps:?}"),
                IsGone => assert!(map.get(SESSION).is_none(), "step {index} of {steps:?}"),
            }
            sleep(Duration::from_millis(1)).await;
            assert!(tasks() <= 1, "step {index} of {steps:?}");
        }
        assert!(map.lock().is_empty(), "{steps:?}");
        assert_eq!(tasks(), 0, "{steps:?}");
    }

    #[tokio::test(start_paused = true)]
    async fn a_value_goes_after_an_hour_in_which_nobody_held_it() {
        check(&[Start, Minutes(59), Runs, Minutes(2), IsGone]).await;
        check(&[Start, Minutes(59), Start, Minutes(59), Runs, Minutes(2), IsGone]).await;
        check(&[Start, Hold, Minutes(500), Runs, Release, Minutes(59), Runs, Minutes(2), IsGone]).await;
        check(&[Hold, Start, Minutes(500), Runs, Release, Minutes(61), IsGone]).await;
        check(&[Start, Hold, Hold, Release, Minutes(500), Runs, Release, Minutes(61), IsGone]).await;
        check(&[Start, Hold, Release, Hold, Release, Hold, Release, Runs, Minutes(61), IsGone]).await;
    }

    #[tokio::test(start_paused = true)]
    async fn a_stop_leaves_nothing_behind_and_a_hold_outlasts_it() {
        check(&[Start, Stop, IsGone]).await;
        check(&[Hold, Release, IsGone]).await;
        check(&[Start, Hold, Stop, IsGone, Release]).await;
        check(&[Start, Hold, Stop, Start, Minutes(500), Runs, Release, Stop]).await;
    }
}
