//! Keeps the branch and its changes up to date for the clients that show them.

use std::sync::Arc;

use tokio::sync::Mutex;

use super::Session;
use crate::git;

/// However often a refresh is asked for, one runs and one more waits.
#[derive(Default)]
pub struct GitBar {
    waiting: Mutex<()>,
    running: Mutex<()>,
}

/// Has git asked in the background, if anyone is attached.
pub fn refresh(session: &Arc<Session>) {
    if !session.journal.feed.has_follower(|follower| follower.viewer.is_some()) {
        return;
    }
    let session = session.clone();
    tokio::spawn(async move {
        let Ok(waiting) = session.git_bar.waiting.try_lock() else { return };
        let _running = session.git_bar.running.lock().await;
        drop(waiting);
        let status = match session.settings().await {
            Ok(settings) if settings.git_bar => {
                git::status(&session.state().await.workspace, &session.environment()).await
            }
            _ => None,
        };
        session.journal.feed.show_git(status);
    });
}
