//! Opens the database and brings its schema up to date.

use std::path::Path;

use anyhow::{Result, ensure};
use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{M, Migrations};

/// One for each schema version, in order. A released one never changes.
const MIGRATIONS: &[M] = &[M::up(include_str!("migrations/1.sql"))];

/// The kernel caches the file too, so a large cache here would only add to the broker's memory.
const CACHE_KIB: i32 = 512;

/// A large body grows the write-ahead log; this gives the space back afterwards.
const WAL_BYTES_KEPT: i64 = 8 << 20;

pub fn open_and_migrate(path: &Path) -> Result<Connection> {
    let mut db = Connection::open(path)?;
    let version: usize = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(
        version <= MIGRATIONS.len(),
        "a newer snaga wrote it (schema {version}, and this one knows {}); upgrade snaga",
        MIGRATIONS.len()
    );
    if version == 0 {
        // So that removing a session gives its space back. It can only be chosen now.
        db.pragma_update(None, "auto_vacuum", "incremental")?;
    }
    db.pragma_update(None, "journal_mode", "wal")?;
    db.pragma_update(None, "journal_size_limit", WAL_BYTES_KEPT)?;
    db.pragma_update(None, "cache_size", -CACHE_KIB)?;
    db.set_prepared_statement_cache_capacity(32);
    Migrations::from_slice(MIGRATIONS).to_latest(&mut db)?;
    Ok(db)
}

pub fn open_for_reading(path: &Path) -> Result<Connection> {
    let db = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    db.pragma_update(None, "cache_size", -CACHE_KIB)?;
    Ok(db)
}
