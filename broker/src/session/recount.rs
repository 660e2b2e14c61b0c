//! Keeps the count of a worktree's changed lines fresh during a long turn. Only its end logs the count.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::sleep;

use super::{Session, worktrees};

/// A change is counted this much later, together with those that follow it. So a short turn costs nothing.
const DELAY: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(10);

/// This is held while a count is due.
#[derive(Default)]
pub struct Recount(Arc<Mutex<()>>);

/// Has git count again in a while, if someone watches the sessions then.
pub fn schedule(session: &Arc<Session>) {
    if session.status().unlanded.is_none() {
        return;
    }
    let Ok(due) = session.recount.0.clone().try_lock_owned() else { return };
    let session = Arc::downgrade(session);
    tokio::spawn(async move {
        sleep(DELAY).await;
        drop(due);
        if let Some(session) = session.upgrade() {
            count(&session).await;
        }
    });
}

async fn count(session: &Session) {
    let state = session.state().await;
    let is_watched = session.registry().is_ok_and(|registry| registry.roster.has_watchers());
    // A landing moves the worktree's branch, and may remove its folder.
    if let Some(turn) = state.turn.as_ref().filter(|_| is_watched && state.landing.is_none())
        && let Some(unlanded) =
            worktrees::measure(state.workspace.clone(), session.environment(), PATIENCE).await
    {
        session.journal.feed.show_unlanded(turn.began, unlanded);
    }
}
