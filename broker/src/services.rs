//! What all sessions share.

use std::sync::Arc;

use anyhow::Result;
use snaga_shared::paths::Paths;
use tokio::sync::watch;
use tokio::task::spawn_blocking;

use crate::checkpoints::Checkpoints;
use crate::files;
use crate::files::replace::Writer;
use crate::git::{DirtChecks, Queues};
use crate::mcp::Mcp;
use crate::model::Probes;
use crate::pages::Pages;
use crate::search::Indexes;
use crate::settings::Environment;
use crate::store::Store;

pub struct Services {
    pub paths: Paths,
    pub store: Store,
    pub probes: Probes,
    pub queues: Queues,
    pub dirt_checks: DirtChecks,
    pub mcp: Mcp,
    pub pages: Pages,
    pub indexes: Indexes,
    pub checkpoints: Checkpoints,
    /// This counts the changes to any session's rules and hosts, so that whatever waits can be judged again.
    pub rule_changes: watch::Sender<u64>,
}

impl Services {
    pub fn open(paths: Paths) -> Result<Self> {
        files::unfinished::finish_writes(&paths.data);
        files::batch::settle_batches(&paths.data);
        Ok(Self {
            store: Store::open(&paths.database())?,
            probes: Probes::default(),
            queues: Queues::default(),
            dirt_checks: DirtChecks::default(),
            mcp: Mcp::default(),
            pages: Pages::default(),
            indexes: Indexes::new(paths.data.join("indexes")),
            checkpoints: Checkpoints::new(
                paths.data.join("checkpoints"),
                vec![paths.data.clone(), paths.config.clone()],
            ),
            rule_changes: watch::Sender::new(0),
            paths,
        })
    }

    /// Returns the terms on which a session with this environment writes files.
    pub fn writer(&self, environment: &Environment) -> Writer<'_> {
        Writer { data: &self.paths.data, umask: environment.umask() }
    }

    pub fn announce_new_rules(&self) {
        self.rule_changes.send_modify(|count| *count += 1);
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
