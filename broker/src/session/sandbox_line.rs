//! Tells the clients of a new session what will confine its commands.

use std::sync::Arc;

use anyhow::Result;
use snaga_shared::Seq;

use super::Session;
use crate::exec::Fence;
use crate::services::Services;

/// Finds it out in the background, since the first time takes the sandbox's self-test.
pub fn refresh(session: &Arc<Session>) {
    if !session.journal.feed.has_viewer() {
        return;
    }
    let session = session.clone();
    tokio::spawn(async move {
        let line = describe(&session).await.unwrap_or_default();
        session.journal.feed.show_sandbox(line);
    });
}

async fn describe(session: &Session) -> Result<Option<String>> {
    let state = session.state().await;
    // Only the first screen names it, and no other attach is to pay for that.
    if state.last_said != Seq(0) {
        return Ok(None);
    }
    let settings = session.settings().await?;
    let environment = session.environment();
    let id = session.id;
    let look = move |Services { paths, .. }: &Services| {
        let fence = Fence::new(&settings, &state.workspace, paths, id, &environment);
        if let Some(why) = fence.unenforced() {
            return Ok(Some(format!("off: {why}")));
        }
        let files = if fence.read_only().is_some() { "change nothing" } else { "write in this folder" };
        Ok(Some(format!(
            "on: commands {files}, network {}",
            if fence.is_offline() { "restricted" } else { "open" }
        )))
    };
    session.services.blocking(look).await
}
