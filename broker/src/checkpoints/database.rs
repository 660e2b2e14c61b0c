//! The SQLite file that holds the snapshots of one workspace.
//!
//! Earlier versions kept those of all workspaces in one file, in the folder above. It is still read.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::fs::{DirBuilder, File};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Transaction, TransactionBehavior};

use super::blobs::Blob;
use super::connection::{DATABASE, Parking};
use super::stamp::Stamp;
use super::tree::{ObjectId, Tree};
use crate::record::Digest;

pub const LOCK: &str = "lock";

/// Pruning runs alone, so that no call loses an object that it counts on.
pub enum LockMode {
    Shared,
    Exclusive,
}

/// A folder as it was last seen.
pub struct Stamped {
    pub tree: ObjectId,
    /// There is one for each entry of the tree.
    pub stamps: Vec<Stamp>,
}

pub struct SnapshotDatabase {
    db: Connection,
    released: OnceCell<Option<Connection>>,
    folder: PathBuf,
    _lock: File,
}

impl SnapshotDatabase {
    /// Has the database in `folder` for the length of `work`.
    pub fn with<T>(
        folder: &Path,
        parking: &Parking,
        access: LockMode,
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let shown = folder.display();
        let opened = Self::open(folder, parking, access);
        let done =
            opened.with_context(|| format!("cannot open the checkpoints in {shown}")).and_then(|database| {
                let done = work(&database)?;
                parking.park(folder, database.db);
                Ok(done)
            });
        done.map_err(|error| match error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                anyhow!("the checkpoints are damaged; delete {shown} to start afresh")
            }
            _ => error,
        })
    }

    fn open(folder: &Path, parking: &Parking, access: LockMode) -> Result<Self> {
        // Snapshots hold whatever secrets the workspaces do.
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let lock = File::options().append(true).create(true).open(folder.join(LOCK))?;
        match access {
            LockMode::Shared => lock.lock_shared()?,
            LockMode::Exclusive => lock.lock()?,
        }
        Ok(Self {
            db: parking.take(folder)?,
            released: OnceCell::new(),
            folder: folder.to_owned(),
            _lock: lock,
        })
    }

    pub fn atomically<T>(&self, write: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        let written = write()?;
        transaction.commit()?;
        Ok(written)
    }

    /// Returns the first value that a query finds, here or else in the file of an earlier version.
    fn find(&self, sql: &str, id: ObjectId) -> Result<Option<Vec<u8>>> {
        let query = |db: &Connection| db.prepare_cached(sql)?.query_row([id.0], |row| row.get(0)).optional();
        if let Some(found) = query(&self.db)? {
            return Ok(Some(found));
        }
        let path = self.folder.with_file_name(DATABASE);
        let open = || Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE).ok();
        Ok(self.released.get_or_init(open).as_ref().and_then(|released| query(released).ok()?))
    }

    /// Moves all from the write-ahead log into the file, which gives back the room of what was removed.
    pub fn shrink(&self) -> Result<()> {
        Ok(self.db.execute_batch("PRAGMA wal_checkpoint(truncate)")?)
    }

    /// Returns the size that the file will shrink to when the current transaction ends.
    pub fn bytes_in_use(&self) -> Result<u64> {
        let pragma = |name| self.db.pragma_query_value(None, name, |row| row.get::<_, u64>(0));
        Ok((pragma("page_count")? - pragma("freelist_count")?) * pragma("page_size")?)
    }

    pub fn file(&self, id: ObjectId) -> Result<Vec<u8>> {
        self.object(id, ObjectId::of_file)?.context("a file in this checkpoint is missing or damaged")
    }

    pub fn tree(&self, id: ObjectId) -> Result<Tree> {
        self.intact_tree(id)?.context("a folder in this checkpoint is missing or damaged")
    }

    /// Returns `None` if the tree is missing or damaged.
    pub fn intact_tree(&self, id: ObjectId) -> Result<Option<Tree>> {
        Ok(self.object(id, ObjectId::of_tree)?.map(|bytes| rmp_serde::from_slice(&bytes)).transpose()?)
    }

    fn object(&self, id: ObjectId, hash: fn(&[u8]) -> ObjectId) -> Result<Option<Vec<u8>>> {
        Ok(self.find("SELECT bytes FROM objects WHERE id = ?", id)?.filter(|bytes| hash(bytes) == id))
    }

    pub fn objects(&self) -> Result<Vec<ObjectId>> {
        self.ids("SELECT id FROM objects UNION ALL SELECT id FROM borrowed")
    }

    /// Adds an object, or replaces a damaged copy of it.
    pub fn add_object(&self, id: ObjectId, bytes: &[u8]) -> Result<()> {
        let sql =
            "INSERT INTO objects VALUES (?1, ?2) ON CONFLICT DO UPDATE SET bytes = ?2 WHERE bytes != ?2";
        self.execute(sql, (id.0, bytes))?;
        self.remove_borrowed(id)
    }

    pub fn has_object(&self, id: ObjectId) -> Result<bool> {
        Ok(self.find("SELECT id FROM objects WHERE id = ?", id)?.is_some())
    }

    /// Notes that git holds a file, unless the store does.
    pub fn add_borrowed(&self, id: ObjectId, blob: &Blob) -> Result<()> {
        let sql =
            "REPLACE INTO borrowed SELECT ?1, ?2, ?3 WHERE NOT EXISTS (SELECT 1 FROM objects WHERE id = ?1)";
        self.execute(sql, (id.0, &blob.name, blob.size))
    }

    pub fn borrowed(&self, id: ObjectId) -> Result<Option<Blob>> {
        let mut select = self.db.prepare_cached("SELECT blob, size FROM borrowed WHERE id = ?")?;
        Ok(select.query_row([id.0], blob).optional()?)
    }

    pub fn all_borrowed(&self) -> Result<Vec<(ObjectId, Blob)>> {
        let mut select = self.db.prepare("SELECT blob, size, id FROM borrowed")?;
        let rows = select.query_map([], |row| Ok((ObjectId(row.get(2)?), blob(row)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn remove_borrowed(&self, id: ObjectId) -> Result<()> {
        self.execute("DELETE FROM borrowed WHERE id = ?", [id.0])
    }

    pub fn repository_stamp(&self) -> Result<Option<Stamp>> {
        Ok(self
            .db
            .prepare_cached("SELECT stamp FROM repository")?
            .query_row([], |row| row.get(0).map(Stamp))
            .optional()?)
    }

    pub fn set_repository_stamp(&self, stamp: Option<Stamp>) -> Result<()> {
        self.execute("DELETE FROM repository", [])?;
        stamp.map_or(Ok(()), |stamp| self.execute("INSERT INTO repository VALUES (?)", [stamp.0]))
    }

    pub fn remove_object(&self, id: ObjectId) -> Result<()> {
        self.remove_borrowed(id)?;
        self.execute("DELETE FROM objects WHERE id = ?", [id.0])
    }

    /// Returns the top tree of a snapshot.
    pub fn snapshot(&self, digest: &Digest) -> Result<ObjectId> {
        let id = ObjectId::named(digest)?;
        let is_kept = self.find("SELECT tree FROM snapshots WHERE tree = ?", id)?.is_some();
        ensure!(is_kept, "checkpoint {} is no longer kept; old ones are pruned", digest.as_str());
        Ok(id)
    }

    pub fn has_snapshot(&self, tree: ObjectId) -> Result<bool> {
        Ok(self.db.prepare_cached("SELECT 1 FROM snapshots WHERE tree = ?")?.exists([tree.0])?)
    }

    pub fn snapshots_newest_first(&self) -> Result<Vec<ObjectId>> {
        self.ids("SELECT tree FROM snapshots ORDER BY position DESC")
    }

    /// Makes `tree` the newest snapshot, and writes nothing if it is that already.
    pub fn add_snapshot(&self, tree: ObjectId) -> Result<()> {
        let sql = "REPLACE INTO snapshots (tree) SELECT ?1
                   WHERE ?1 IS NOT (SELECT tree FROM snapshots ORDER BY position DESC LIMIT 1)";
        self.execute(sql, [tree.0])
    }

    pub fn remove_snapshot(&self, tree: ObjectId) -> Result<()> {
        self.execute("DELETE FROM snapshots WHERE tree = ?", [tree.0])
    }

    /// Returns how a folder of `workspace` was last listed.
    pub fn stamps(&self, workspace: &Path, folder: &Path) -> Result<Option<Stamped>> {
        let sql = "SELECT tree, stamps FROM stamps WHERE workspace = ? AND folder = ?";
        let found = self.db.prepare_cached(sql)?.query_row([raw(workspace), raw(folder)], |row| {
            let stamps = row.get_ref(1)?.as_blob()?.as_chunks().0.iter().copied().map(Stamp).collect();
            Ok(Stamped { tree: ObjectId(row.get(0)?), stamps })
        });
        Ok(found.optional()?)
    }

    pub fn stamped_folders(&self, workspace: &Path) -> Result<Vec<PathBuf>> {
        let mut select = self.db.prepare_cached("SELECT folder FROM stamps WHERE workspace = ?")?;
        let rows = select.query_map([raw(workspace)], |row| Ok(OsString::from_vec(row.get(0)?).into()))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn set_stamps(&self, workspace: &Path, folder: &Path, seen: &Stamped) -> Result<()> {
        let stamps: Vec<u8> = seen.stamps.iter().flat_map(|stamp| stamp.0).collect();
        let sql = "INSERT INTO stamps VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT DO UPDATE SET tree = ?3, stamps = ?4 WHERE tree != ?3 OR stamps != ?4";
        self.execute(sql, (raw(workspace), raw(folder), seen.tree.0, stamps))
    }

    pub fn remove_stamps(&self, workspace: &Path, folder: &Path) -> Result<()> {
        self.execute("DELETE FROM stamps WHERE workspace = ? AND folder = ?", [raw(workspace), raw(folder)])
    }

    pub fn remove_all_stamps(&self) -> Result<()> {
        self.execute("DELETE FROM stamps", [])
    }

    fn ids(&self, sql: &str) -> Result<Vec<ObjectId>> {
        Ok(self.db.prepare(sql)?.query_map([], |row| row.get(0).map(ObjectId))?.collect::<Result<_, _>>()?)
    }

    fn execute(&self, sql: &str, values: impl rusqlite::Params) -> Result<()> {
        self.db.prepare_cached(sql)?.execute(values)?;
        Ok(())
    }
}

fn blob(row: &rusqlite::Row) -> rusqlite::Result<Blob> {
    Ok(Blob { name: row.get(0)?, size: row.get(1)? })
}

fn raw(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}
