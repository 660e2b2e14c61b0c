//! What all sessions share.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use snaga_shared::Hit;
use snaga_shared::paths::Paths;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use crate::knowledge::code::{Indexes, Query};
use crate::model::Probes;
use crate::store::Store;

pub struct Services {
    pub paths: Paths,
    pub store: Store,
    pub probes: Probes,
    pub indexes: Arc<Indexes>,
}

impl Services {
    pub fn open(paths: Paths) -> Result<Self> {
        Ok(Self {
            store: Store::open(&paths.database())?,
            probes: Probes::default(),
            indexes: Arc::new(Indexes::new(paths.data.join("indexes"))),
            paths,
        })
    }

    pub async fn search_code(
        &self,
        folder: PathBuf,
        text: String,
        limit: usize,
        stop: CancellationToken,
    ) -> Result<Vec<Hit>> {
        let indexes = self.indexes.clone();
        spawn_blocking(move || {
            indexes.search(&folder, &Query { text: &text, limit, on_progress: &|_, _| {}, stop: &stop })
        })
        .await?
    }
}
