//! The SQLite file that holds the snapshots of all workspaces. It is open only during a call.

use std::ffi::OsString;
use std::fs::{DirBuilder, File};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Transaction, TransactionBehavior};
use rustc_hash::FxHashMap;

use super::scan::Stamp;
use super::tree::{Id, Tree};
use crate::record::Digest;

pub const DATABASE: &str = "checkpoints.db";
const FORMAT: u32 = 1;

/// A writer holds the database for one batch, so only a stalled disk takes this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Pruning and reverting run alone: no call loses an object that it counts on, or sees half an undo.
pub enum Access {
    Shared,
    Sole,
}

/// A folder as it was last seen.
#[derive(PartialEq)]
pub struct Stamped {
    pub tree: Id,
    /// One for each entry of the tree.
    pub stamps: Vec<Stamp>,
}

pub struct Store {
    db: Connection,
    _lock: File,
}

impl Store {
    pub fn with<T>(folder: &Path, access: Access, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let shown = folder.display();
        let store =
            Self::open(folder, access).with_context(|| format!("cannot open the checkpoints in {shown}"));
        store.and_then(|store| work(&store)).map_err(|error| {
            match error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                    anyhow!("the checkpoints are damaged; delete {shown} to start afresh")
                }
                _ => error,
            }
        })
    }

    fn open(folder: &Path, access: Access) -> Result<Self> {
        // Snapshots hold whatever secrets the workspaces do.
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let lock = File::create(folder.join("lock"))?;
        match access {
            Access::Shared => lock.lock_shared()?,
            Access::Sole => lock.lock()?,
        }
        let store = Self { db: Connection::open(folder.join(DATABASE))?, _lock: lock };
        store.prepare()?;
        Ok(store)
    }

    fn prepare(&self) -> Result<()> {
        self.db.busy_timeout(PATIENCE)?;
        if self.format()? == 0 {
            // So that pruning gives space back. It can only be chosen now.
            self.db.pragma_update(None, "auto_vacuum", "full")?;
            self.atomically(|| {
                if self.format()? == 0 {
                    self.db.execute_batch(include_str!("schema.sql"))?;
                    self.db.pragma_update(None, "user_version", FORMAT)?;
                }
                Ok(())
            })?;
        }
        // A write-ahead log would write every new object twice.
        Ok(self.db.execute_batch("PRAGMA journal_mode = truncate; PRAGMA foreign_keys = on")?)
    }

    fn format(&self) -> Result<u32> {
        let format = self.db.pragma_query_value(None, "user_version", |row| row.get(0))?;
        ensure!(
            format <= FORMAT,
            "a newer snaga wrote them (format {format}, and this one knows {FORMAT}); upgrade snaga"
        );
        Ok(format)
    }

    pub fn atomically(&self, write: impl FnOnce() -> Result<()>) -> Result<()> {
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        write()?;
        Ok(transaction.commit()?)
    }

    pub fn bytes_on_disk(folder: &Path) -> u64 {
        folder.join(DATABASE).metadata().map_or(0, |found| found.len())
    }

    /// What the file will shrink to when the current transaction ends.
    pub fn bytes_in_use(&self) -> Result<u64> {
        let pragma = |name| self.db.pragma_query_value(None, name, |row| row.get::<_, u64>(0));
        Ok((pragma("page_count")? - pragma("freelist_count")?) * pragma("page_size")?)
    }

    pub fn file(&self, id: Id) -> Result<Vec<u8>> {
        self.object(id, Id::of_file)?.context("a file in this checkpoint is missing or damaged")
    }

    pub fn tree(&self, id: Id) -> Result<Tree> {
        self.intact_tree(id)?.context("a folder in this checkpoint is missing or damaged")
    }

    pub fn intact_tree(&self, id: Id) -> Result<Option<Tree>> {
        Ok(self.object(id, Id::of_tree)?.map(|bytes| rmp_serde::from_slice(&bytes)).transpose()?)
    }

    fn object(&self, id: Id, hash: fn(&[u8]) -> Id) -> Result<Option<Vec<u8>>> {
        let mut select = self.db.prepare_cached("SELECT bytes FROM objects WHERE id = ?")?;
        let bytes: Option<Vec<u8>> = select.query_row([id.0], |row| row.get(0)).optional()?;
        Ok(bytes.filter(|bytes| hash(bytes) == id))
    }

    pub fn objects(&self) -> Result<Vec<Id>> {
        self.ids("SELECT id FROM objects")
    }

    /// Replaces a damaged copy.
    pub fn add_object(&self, id: Id, bytes: &[u8]) -> Result<()> {
        let sql =
            "INSERT INTO objects VALUES (?1, ?2) ON CONFLICT DO UPDATE SET bytes = ?2 WHERE bytes != ?2";
        self.execute(sql, (id.0, bytes))
    }

    pub fn remove_object(&self, id: Id) -> Result<()> {
        self.execute("DELETE FROM objects WHERE id = ?", [id.0])
    }

    /// The top tree of a snapshot.
    pub fn snapshot(&self, digest: &Digest) -> Result<Id> {
        let id = Id::named(digest)?;
        let is_kept = self.db.prepare_cached("SELECT 1 FROM snapshots WHERE tree = ?")?.exists([id.0])?;
        ensure!(is_kept, "checkpoint {} is no longer kept; old ones are pruned", digest.as_str());
        Ok(id)
    }

    pub fn snapshots_newest_first(&self) -> Result<Vec<Id>> {
        self.ids("SELECT tree FROM snapshots ORDER BY position DESC")
    }

    /// Writes nothing if it is the newest already.
    pub fn add_snapshot(&self, tree: Id) -> Result<()> {
        let sql = "REPLACE INTO snapshots (tree) SELECT ?1
                   WHERE ?1 IS NOT (SELECT tree FROM snapshots ORDER BY position DESC LIMIT 1)";
        self.execute(sql, [tree.0])
    }

    pub fn remove_snapshot(&self, tree: Id) -> Result<()> {
        self.execute("DELETE FROM snapshots WHERE tree = ?", [tree.0])
    }

    pub fn stamps(&self, workspace: &Path) -> Result<FxHashMap<PathBuf, Stamped>> {
        let mut select = self.db.prepare("SELECT folder, tree, stamps FROM stamps WHERE workspace = ?")?;
        let rows = select.query_map([raw(workspace)], |row| {
            let stamps = row.get_ref(2)?.as_blob()?.as_chunks().0.iter().copied().map(Stamp).collect();
            Ok((OsString::from_vec(row.get(0)?).into(), Stamped { tree: Id(row.get(1)?), stamps }))
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn set_stamps(&self, workspace: &Path, folder: &Path, seen: &Stamped) -> Result<()> {
        let stamps: Vec<u8> = seen.stamps.iter().flat_map(|stamp| stamp.0).collect();
        let row = (raw(workspace), raw(folder), seen.tree.0, stamps);
        self.execute("REPLACE INTO stamps VALUES (?, ?, ?, ?)", row)
    }

    pub fn remove_stamps(&self, workspace: &Path, folder: &Path) -> Result<()> {
        self.execute("DELETE FROM stamps WHERE workspace = ? AND folder = ?", [raw(workspace), raw(folder)])
    }

    fn ids(&self, sql: &str) -> Result<Vec<Id>> {
        Ok(self.db.prepare(sql)?.query_map([], |row| row.get(0).map(Id))?.collect::<Result<_, _>>()?)
    }

    fn execute(&self, sql: &str, values: impl rusqlite::Params) -> Result<()> {
        Ok(self.db.prepare_cached(sql)?.execute(values).map(drop)?)
    }
}

fn raw(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}
