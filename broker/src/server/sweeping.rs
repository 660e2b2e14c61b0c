//! Clears away what crashes and departed clients have left in the data folder.
//!
//! It runs when the broker starts, and then as clients come and go, so an idle broker never wakes for it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use crate::services::Services;
use crate::{commands, exec};

const INTERVAL: Duration = Duration::from_hours(1);

#[derive(Default)]
pub struct Sweeper {
    last: Option<Instant>,
}

impl Sweeper {
    pub fn sweep_if_due(&mut self, services: &Arc<Services>) {
        if self.last.is_some_and(|last| last.elapsed() < INTERVAL) {
            return;
        }
        self.last = Some(Instant::now());
        let services = services.clone();
        tokio::spawn(async move {
            if let Err(error) = sweep(&services).await {
                tracing::warn!("cannot sweep the data folder: {error:#}");
            }
        });
    }
}

async fn sweep(services: &Arc<Services>) -> Result<()> {
    // These are listed first, so that a session which is made meanwhile is not taken for one that is gone.
    let with_files = services.blocking(|it| Ok(exec::Holder::with_files(&it.paths))).await?;
    let mut in_use = exec::Holder::running(&services.paths).await;
    in_use.extend(services.store.live_sessions().await?);
    let sessions = services.store.sessions(None).await?;
    let clear = move |Services { paths, store, .. }: &Services| {
        exec::end_strays(&paths.data);
        commands::sweep_uploads(paths);
        for id in with_files.into_iter().filter(|id| !in_use.contains(id)) {
            let holder = exec::Holder::of(paths, id);
            if sessions.binary_search(&id).is_err() || holder.is_long_unused() {
                holder.drop_files();
            }
        }
        store.keep_reserve();
        Ok(())
    };
    services.blocking(clear).await
}
