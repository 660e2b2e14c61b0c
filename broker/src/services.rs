//! What all sessions share.

use std::sync::Arc;

use anyhow::Result;
use snaga_shared::paths::Paths;
use tokio::task::spawn_blocking;

use crate::checkpoints::Checkpoints;
use crate::files;
use crate::git::Queues;
use crate::mcp::Mcp;
use crate::model::Probes;
use crate::search::Indexes;
use crate::store::Store;

pub struct Services {
    pub paths: Paths,
    pub store: Store,
    pub probes: Probes,
    pub queues: Queues,
    pub mcp: Mcp,
    pub indexes: Indexes,
    pub checkpoints: Checkpoints,
}

impl Services {
    pub fn open(paths: Paths) -> Result<Self> {
        files::unfinished::finish_writes(&paths.data);
        Ok(Self {
            store: Store::open(&paths.database())?,
            probes: Probes::default(),
            queues: Queues::default(),
            mcp: Mcp::default(),
            indexes: Indexes::new(paths.data.join("indexes")),
            checkpoints: Checkpoints::new(
                paths.data.join("checkpoints"),
                vec![paths.data.clone(), paths.config.clone()],
            ),
            paths,
        })
    }

    /// Runs work that blocks off the threads that serve sessions.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let services = self.clone();
        spawn_blocking(move || work(&services)).await?
    }
}
