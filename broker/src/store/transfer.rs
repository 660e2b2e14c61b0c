//! Backups and exports. Both are one SQLite file in the database's own format, so the same
//! migrations open them in every later release.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rusqlite::Connection;
use snaga_shared::{Seq, SessionId};
use tempfile::NamedTempFile;
use tokio::task::spawn_blocking;

use super::bodies::{self, CHUNK, LARGEST_IN_DATABASE};
use super::file_uses::{self, Provenance};
use super::lineage::{self, Stretch};
use super::log::{self, Append};
use super::rows::{self, Page};
use super::sessions::{self, NewSession};
use super::threads::Durability;
use super::{Store, schema};
use crate::files::DRAFT_PREFIX;
use crate::record::{Digest, Entry, Record};

const PAGE: Page = Page { entries: 1024, bytes: 4 << 20 };

/// Copies a session out of the attached database. A fork becomes whole, with the records that it inherits.
fn export(copy: &Connection, session: SessionId, stretches: &[Stretch]) -> Result<()> {
    let sql = "INSERT INTO main.sessions (id, name, workspace, project, kind)
               SELECT id, name, workspace, project, kind FROM live.sessions WHERE id = ?";
    copy.execute(sql, [session.0])?;
    for Stretch { owner, range } in stretches {
        let sql = "INSERT INTO main.records (session, seq, at, type, data)
                   SELECT ?, seq, at, type, data FROM live.records WHERE session = ? AND seq < ?";
        copy.execute(sql, [session.0, owner.0, range.end.0])?;
        let sql =
            "INSERT OR IGNORE INTO main.body_uses SELECT digest, ? FROM live.body_uses WHERE session = ?";
        copy.execute(sql, [session.0, owner.0])?;
    }
    let sql = "INSERT INTO main.chunks SELECT * FROM live.chunks WHERE digest IN (SELECT digest FROM main.body_uses)";
    copy.execute(sql, [])?;
    Ok(())
}

fn text_of(path: &Path) -> Result<&str> {
    path.to_str().context("a path is not UTF-8")
}

impl Store {
    /// Writes the whole store as of one instant, or one session of it, to a file that must not exist.
    pub async fn copy_to(&self, target: PathBuf, only: Option<SessionId>) -> Result<()> {
        let store = self.clone();
        spawn_blocking(move || store.write_copy(&target, only)).await?
    }

    fn write_copy(&self, target: &Path, only: Option<SessionId>) -> Result<()> {
        ensure!(target.symlink_metadata().is_err(), "it exists already");
        let temporary =
            NamedTempFile::with_prefix_in(DRAFT_PREFIX, target.parent().context("it is not a file")?)?;
        let live = schema::open_for_reading(&self.path)?;
        if only.is_none() {
            live.execute("VACUUM INTO ?", [text_of(temporary.path())?])?;
        }
        let mut copy = schema::open_and_migrate(temporary.path(), None)?;
        copy.execute("ATTACH ? AS live", [text_of(&self.path)?])?;
        let transaction = copy.transaction()?;
        match only {
            Some(session) => {
                let stretches = lineage::stretches(&live, session, Seq(0)..Seq::END)?;
                export(&transaction, session, &stretches)?;
                for stretch in &stretches {
                    self.take_in_files(&transaction, stretch.owner, session)?;
                }
            }
            None => {
                for session in rows::select_sessions(&transaction, "SELECT id FROM main.sessions", [])? {
                    self.take_in_files(&transaction, session, session)?;
                }
            }
        }
        transaction.commit()?;
        copy.execute_batch("DETACH live; PRAGMA journal_mode = delete")?;
        temporary.as_file().sync_all()?;
        temporary.persist_noclobber(target)?;
        Ok(())
    }

    /// Puts the bodies that `owner` has beside the database into a copy of it, as those of `session`.
    fn take_in_files(&self, copy: &Connection, owner: SessionId, session: SessionId) -> Result<()> {
        for file in fs::read_dir(self.files_of(owner)).into_iter().flatten() {
            let file = file?;
            let mut chunk = Vec::new();
            let digest = Digest::named(&file.file_name().to_string_lossy())?;
            let mut body = File::open(file.path())?;
            for start in (0..).step_by(CHUNK) {
                chunk.clear();
                if Read::by_ref(&mut body).take(CHUNK as u64).read_to_end(&mut chunk)? == 0 {
                    break;
                }
                bodies::put_at(copy, session, &digest, start, &chunk)?;
            }
        }
        Ok(())
    }

    /// Adds the session of an exported file. `fold` sees each of its records, and `last` adds its own
    /// after them.
    pub async fn import<S: Send + 'static>(
        &self,
        file: PathBuf,
        new: NewSession,
        mut state: S,
        fold: fn(&mut S, &Entry),
        last: impl FnOnce(&mut S, SessionId, String) -> Result<Append> + Send + 'static,
    ) -> Result<SessionId> {
        let store = self.clone();
        let failure = format!("cannot import {}", file.display());
        let folder = self.path.with_file_name("");
        let opened = spawn_blocking(move || ExportFile::open(&file, &folder)).await?;
        let export = opened.context(failure.clone())?;
        let import = move |db: &Connection| {
            sessions::insert(db, new, |session, name| {
                export.for_each_entry(|entry| {
                    fold(&mut state, entry);
                    log::insert(db, session, entry, None)?;
                    file_uses::index(db, session, entry, Provenance::Imported)
                })?;
                store.import_bodies(&export.db, db, session)?;
                last(&mut state, session, name)
            })
        };
        self.writer.run(Durability::Fsync, import).await.context(failure)
    }

    fn import_bodies(&self, source: &Connection, db: &Connection, session: SessionId) -> Result<()> {
        let mut statement = source.prepare("SELECT DISTINCT digest FROM chunks")?;
        for digest in statement.query_map([], |row| row.get::<_, String>(0))? {
            let digest = Digest::named(&digest?)?;
            let start = bodies::get(source, &digest, 0, 4 * LARGEST_IN_DATABASE)?;
            // Sessions share a body by its name, so one that does not match its name stays this session's own.
            if Digest::of(&start.bytes) == digest {
                bodies::put_at(db, session, &digest, 0, &start.bytes)?;
                continue;
            }
            fs::create_dir_all(self.files_of(session))?;
            let mut file = File::create(self.files_of(session).join(digest.as_str()))?;
            for offset in (0..start.size).step_by(LARGEST_IN_DATABASE as usize) {
                file.write_all(&bodies::get(source, &digest, offset, LARGEST_IN_DATABASE)?.bytes)?;
            }
        }
        Ok(())
    }
}

/// A migrated copy of an exported file, which is itself left as it is.
struct ExportFile {
    db: Connection,
    session: SessionId,
    _copy: NamedTempFile,
}

impl ExportFile {
    /// Makes the copy in `folder`.
    fn open(file: &Path, folder: &Path) -> Result<Self> {
        let mut copy = NamedTempFile::with_prefix_in(".import-", folder)?;
        std::io::copy(&mut crate::files::open_regular(file)?, &mut copy)?;
        let db = schema::open_and_migrate(copy.path(), None)?;
        db.execute_batch("PRAGMA journal_mode = delete; PRAGMA trusted_schema = off")?;
        let found = rows::select_sessions(&db, "SELECT id FROM sessions", [])?;
        ensure!(found.len() == 1, "it holds {} sessions, and an export holds one", found.len());
        Ok(Self { db, session: found[0], _copy: copy })
    }

    /// Visits the entries in order, and fails unless they are a whole log.
    fn for_each_entry(&self, mut visit: impl FnMut(&Entry) -> Result<()>) -> Result<()> {
        let sql = "SELECT seq, at, data FROM records WHERE session = ? AND seq >= ? ORDER BY seq";
        let mut next = Seq(1);
        loop {
            let entries = rows::select_entries(&self.db, sql, [self.session.0, next.0], PAGE)?;
            if entries.is_empty() {
                return Ok(());
            }
            for entry in &entries {
                let is_creation = matches!(entry.record, Record::Created { .. });
                ensure!(entry.seq == next && is_creation == (next == Seq(1)), "record {next} is missing");
                visit(entry)?;
                next = next.next();
            }
        }
    }
}
