//! Keeps the branch and its changes up to date for the clients that show them.

use std::sync::Arc;

use super::Session;
use crate::git;

/// Has git asked in the background, if anyone is attached.
pub fn refresh(session: &Arc<Session>) {
    if !session.journal.feed.has_viewer() {
        return;
    }
    let session = session.clone();
    tokio::spawn(async move {
        let Some(_running) = session.git_bar.enter().await else { return };
        let status = match session.settings().await {
            Ok(settings) if settings.git_bar => {
                git::status(&session.state().await.workspace, &session.environment()).await
            }
            _ => None,
        };
        session.journal.feed.show_git(status);
    });
}
