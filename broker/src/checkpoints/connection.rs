//! Opens a store's SQLite file, and keeps it open between calls, so that a commit costs one fsync.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, Transaction, TransactionBehavior};

use super::stamp::Stamp;
use crate::panics::lock;

pub const DATABASE: &str = "checkpoints.db";
const LOG: &str = "checkpoints.db-wal";
const LOG_INDEX: &str = "checkpoints.db-shm";
const FORMAT: u32 = 1;

/// A writer holds the database for one batch, so only a stalled disk takes this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// A log that a large batch has grown is cut back to this.
const LOG_BYTES: u32 = 4 << 20;

/// The place for one connection that no call is using.
#[derive(Default)]
pub struct Parking(Mutex<Option<Parked>>);

struct Parked {
    db: Connection,
    /// SQLite would not notice if the file were deleted or overwritten.
    file: Stamp,
}

impl Parking {
    /// Returns the parked connection, or else a new one.
    pub fn take(&self, folder: &Path) -> Result<Connection> {
        let parked = lock(&self.0).take();
        if let Some(Parked { db, file }) = parked {
            if stamp(folder) == Some(file) {
                ensure_known(&db)?;
                return Ok(db);
            }
            // Closing must not write to a file that may now be another.
            db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        }
        open(folder)
    }

    pub fn park(&self, folder: &Path, db: Connection) {
        // The first snapshot, which is the large one, goes without a log, since that writes each object twice.
        // A switch that another connection is in the way of is made after a later call.
        let _ = db.execute_batch("PRAGMA journal_mode = wal; PRAGMA cache_size = -256");
        // A file that has been deleted keeps its room for as long as it is open.
        *lock(&self.0) = stamp(folder).map(|file| Parked { db, file });
    }
}

fn open(folder: &Path) -> Result<Connection> {
    let db = Connection::open(folder.join(DATABASE))?;
    db.busy_timeout(PATIENCE)?;
    db.set_prepared_statement_cache_capacity(32);
    if ensure_known(&db)? == 0 {
        // This lets pruning give space back. It can only be chosen now.
        db.pragma_update(None, "auto_vacuum", "full")?;
        let transaction = Transaction::new_unchecked(&db, TransactionBehavior::Immediate)?;
        if ensure_known(&db)? == 0 {
            db.execute_batch(include_str!("schema.sql"))?;
            db.pragma_update(None, "user_version", FORMAT)?;
        }
        transaction.commit()?;
    }
    db.pragma_update(None, "journal_size_limit", LOG_BYTES)?;
    db.execute_batch("PRAGMA synchronous = full; PRAGMA foreign_keys = on")?;
    Ok(db)
}

/// Returns the file's format, which is 0 for a new one.
fn ensure_known(db: &Connection) -> Result<u32> {
    let format = db.prepare_cached("PRAGMA user_version")?.query_one([], |row| row.get(0))?;
    ensure!(
        format <= FORMAT,
        "a newer snaga wrote them (format {format}, and this one knows {FORMAT}); upgrade snaga"
    );
    Ok(format)
}

fn stamp(folder: &Path) -> Option<Stamp> {
    let found = folder.join(DATABASE).metadata().ok()?;
    Some(Stamp::of((found.ino(), found.len(), found.ctime(), found.ctime_nsec())))
}

fn files(folder: &Path) -> impl Iterator<Item = Metadata> {
    [DATABASE, LOG].into_iter().filter_map(|name| folder.join(name).metadata().ok())
}

pub fn bytes_on_disk(folder: &Path) -> u64 {
    files(folder).map(|file| file.len()).sum()
}

/// Returns `None` if the folder holds no database.
pub fn last_written(folder: &Path) -> Option<SystemTime> {
    files(folder).filter_map(|file| file.modified().ok()).max()
}

/// Deletes the database. Unlike a deletion within the file, this needs no room.
pub fn remove(folder: &Path) -> io::Result<()> {
    fs::remove_file(folder.join(DATABASE))?;
    for name in [LOG, LOG_INDEX] {
        // They are there only while a connection is open, or after a crash.
        let _ = fs::remove_file(folder.join(name));
    }
    Ok(())
}
