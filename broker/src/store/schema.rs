//! Opens the database and brings its schema up to date.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{M, Migrations};

/// There is one for each schema version, in order. A released one never changes.
const MIGRATIONS: &[M] = &[
    M::up(include_str!("migrations/1.sql")),
    M::up(include_str!("migrations/2.sql")),
    M::up(include_str!("migrations/3.sql")),
];

/// The kernel caches the file too, so a large cache here would only add to the broker's memory.
const CACHE_KIB: i32 = 512;

/// A large body grows the write-ahead log; this gives the space back afterwards.
const WAL_BYTES_KEPT: i64 = 8 << 20;

/// Opens a database for writing. With `backup_suffix`, one that needs a migration is first copied to
/// a file beside it.
pub fn open_and_migrate(path: &Path, backup_suffix: Option<&str>) -> Result<Connection> {
    migrate(path, backup_suffix, MIGRATIONS)
}

fn migrate(path: &Path, backup_suffix: Option<&str>, migrations: &[M]) -> Result<Connection> {
    let mut db = Connection::open(path)?;
    // Until it is known to be ours and whole, not even closing it may write.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let version: usize = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let known = migrations.len();
    ensure!(
        version <= known,
        "a newer snaga wrote it (schema {version}, and this one knows {known}); upgrade snaga"
    );
    let has_tables = db.prepare("SELECT 1 FROM sqlite_schema")?.exists([])?;
    ensure!(has_tables == (version > 0), "it is not a database of snaga's");
    if version == 0 {
        // So that removing a session gives its space back. It can only be chosen now.
        db.pragma_update(None, "auto_vacuum", "incremental")?;
    } else if let Some(suffix) = backup_suffix.filter(|_| version < known) {
        let backup = path.with_extension(format!("schema-{version}.{suffix}"));
        let temporary = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
        db.execute("VACUUM INTO ?", [temporary.path().to_string_lossy()])
            .context("cannot back it up before its migration")?;
        temporary.as_file().sync_all()?;
        temporary.persist(backup)?;
    }
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    // On macOS a plain fsync leaves the data in the drive's cache. Elsewhere this changes nothing.
    db.pragma_update(None, "fullfsync", true)?;
    db.pragma_update(None, "journal_mode", "wal")?;
    db.pragma_update(None, "journal_size_limit", WAL_BYTES_KEPT)?;
    db.pragma_update(None, "cache_size", -CACHE_KIB)?;
    db.set_prepared_statement_cache_capacity(32);
    // Otherwise SQLite plans many a statement anew for each set of values.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Migrations::from_slice(migrations).to_latest(&mut db)?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_migration_is_preceded_by_a_backup_and_changes_nothing_if_it_fails() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("snaga.db");
        open_and_migrate(&path, None)
            .unwrap()
            .execute("INSERT INTO trusted_projects VALUES ('kept')", [])
            .unwrap();
        let with = |next| migrate(&path, Some("backup"), &[MIGRATIONS, &[M::up(next)]].concat());
        let rows = |db: Connection| {
            db.query_one("SELECT count(*) FROM trusted_projects", [], |row| row.get::<_, u64>(0)).unwrap()
        };

        assert!(with("DELETE FROM trusted_projects; SELECT nonsense").is_err());
        assert_eq!(rows(open_and_migrate(&path, None).unwrap()), 1);
        assert_eq!(rows(with("DELETE FROM trusted_projects").unwrap()), 0);
        let backup = path.with_extension(format!("schema-{}.backup", MIGRATIONS.len()));
        assert_eq!(rows(open_and_migrate(&backup, None).unwrap()), 1);
    }
}
