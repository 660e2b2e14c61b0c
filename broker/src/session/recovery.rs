//! Takes over what earlier brokers have left.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use snaga_shared::SessionId;
use tokio::sync::Mutex;
use tokio::time::sleep;

use super::caller::Caller;
use super::registry::Registry;
use super::{Session, terminals};
use crate::record::BuiltInAuthor;
use crate::state::{CallStage, Intent, OpenCall};
use crate::text;

/// The client of an ephemeral session has this long to reconnect, and to finish with it.
const RECONNECT_GRACE: Duration = Duration::from_secs(10);

pub struct Recovery {
    registry: Arc<Registry>,
    /// The sessions that have an open turn or a terminal, and wait for a client's environment.
    orphans: Mutex<Vec<SessionId>>,
}

impl Recovery {
    pub async fn start(registry: Arc<Registry>) -> Result<Self> {
        let store = &registry.services.store;
        let orphans = Mutex::new(store.live_sessions().await?);
        let ephemeral = store.ephemeral_sessions().await?;
        let recovery = Self { registry, orphans };
        // In an upgrade the environments have been handed over, so no client is needed.
        recovery.take_up_orphans(&Caller::internal(BuiltInAuthor::Snaga)).await;
        for id in ephemeral {
            tokio::spawn(remove_when_abandoned(recovery.registry.clone(), id));
        }
        Ok(recovery)
    }

    /// Takes up each session that has an environment, or that can work with the caller's.
    pub async fn take_up_orphans(&self, caller: &Caller) {
        let mut orphans = self.orphans.lock().await;
        for id in std::mem::take(&mut *orphans) {
            let Ok(session) = self.registry.open(id).await else { continue };
            if let Err(error) = take_up(&session, caller).await {
                let cause = text::preview(&format!("{error:#}"), 200);
                tracing::info!("session {id} waits for another client: {cause}");
                orphans.push(id);
            }
        }
    }
}

async fn take_up(session: &Arc<Session>, caller: &Caller) -> Result<()> {
    let state = session.state().await;
    let is_running =
        |call: &OpenCall| matches!(call.stage, CallStage::Started) && session.holder().is_running(call.seq);
    let has_running_command = state.open_calls().iter().any(is_running);
    session.apply(Intent::Recover { has_running_command }, None, caller).await?;
    for terminal in &state.terminals {
        terminals::log_end_of(session, terminal.id);
    }
    Ok(())
}

async fn remove_when_abandoned(registry: Arc<Registry>, id: SessionId) -> Result<()> {
    sleep(RECONNECT_GRACE).await;
    while registry.open(id).await?.journal.feed.has_follower(|_| true) {
        sleep(RECONNECT_GRACE).await;
    }
    registry.remove(id, &Caller::internal(BuiltInAuthor::Snaga)).await
}
