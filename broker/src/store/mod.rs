//! SQLite. One thread writes, with group commit, and one reads, so that no fsync delays an attach.

mod bill;
mod bodies;
mod facts;
mod fault;
mod file_news;
mod file_uses;
mod lineage;
mod log;
mod names;
mod recall;
mod room;
mod rows;
mod saved_rules;
mod schema;
mod search;
mod sessions;
mod staging;
mod threads;
mod transfer;
mod trust;
mod whereabouts;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

pub use bill::Payer;
pub use bodies::Chunk;
pub use facts::NewFact;
pub use fault::Fault;
pub use file_news::FileNews;
pub use file_uses::{StoredUse, UseKind};
pub use lineage::RecordFilter;
pub use log::Append;
pub use recall::Unseen;
pub use rows::Page;
pub use sessions::{Indexed, NewSession};
pub use staging::ImportBatch;
use threads::{Damage, ReadThread, WriteThread};
use whereabouts::Whereabouts;

/// The database of sessions and facts. Each file of this module adds the methods for its tables.
#[derive(Clone)]
pub struct Store {
    writer: WriteThread,
    reader: ReadThread,
    path: Arc<Path>,
    pub whereabouts: Arc<Whereabouts>,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let explained = |error| Fault::behind(&error).map_or(error, Into::into);
        Self::start_threads(path)
            .map_err(explained)
            .with_context(|| format!("cannot open {}", path.display()))
    }

    fn start_threads(path: &Path) -> Result<Self> {
        let damage = Damage::default();
        let db = schema::open_and_migrate(path, Some("backup"))?;
        // Sessions must open on a full disk too, and the next broker tries again.
        let _ = bill::close_abandoned(&db);
        let whereabouts = Arc::new(Whereabouts::of(path));
        let writer = WriteThread::start(db, damage.clone(), whereabouts.clone())?;
        let reader = ReadThread::start(schema::open_for_reading(path)?, damage)?;
        Ok(Self { writer, reader, path: path.into(), whereabouts })
    }

    /// Commits what is waiting, and refuses every later write.
    pub async fn close(&self) {
        self.writer.close().await;
    }
}
