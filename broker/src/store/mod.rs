//! SQLite. One thread writes, with group commit, and one reads, so that no fsync delays an attach.

mod bodies;
mod log;
mod recall;
mod schema;
mod search;
mod sessions;
mod threads;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

pub use bodies::Chunk;
pub use log::{Append, Page};
pub use sessions::NewSession;
use threads::{Durability, Reader, Writer};

#[derive(Clone)]
pub struct Store {
    writer: Writer,
    reader: Reader,
    /// The folder of the bodies that are too large for the database.
    files: Arc<Path>,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let writer = Writer::start(schema::open_and_migrate(path)?)?;
            anyhow::Ok(Self {
                writer,
                reader: Reader::start(schema::open_for_reading(path)?)?,
                files: path.with_file_name("bodies").into(),
            })
        };
        open().with_context(|| format!("cannot open the database {}", path.display()))
    }

    /// Returns once every earlier write is committed.
    pub async fn flush(&self) -> Result<()> {
        self.writer.run(Durability::Commit, |_| Ok(())).await
    }

    pub async fn trust(&self, root: &Path) -> Result<()> {
        let root = root.to_string_lossy().into_owned();
        let sql = "INSERT OR IGNORE INTO trusted_projects VALUES (?)";
        self.writer.run(Durability::Fsync, move |db| Ok(db.execute(sql, [root]).map(drop)?)).await
    }

    pub async fn is_trusted(&self, root: &Path) -> Result<bool> {
        let root = root.to_string_lossy().into_owned();
        let sql = "SELECT 1 FROM trusted_projects WHERE root = ?";
        self.reader.run(move |db| Ok(db.prepare_cached(sql)?.exists([root])?)).await
    }
}
