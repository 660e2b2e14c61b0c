//! Backups and exports. Both are one SQLite file in the database's own format, so the same
//! migrations open them in every later release.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rusqlite::Connection;
use snaga_shared::{Seq, SessionId};
use tempfile::NamedTempFile;
use tokio::task::spawn_blocking;

use super::bodies::{self, CHUNK, LARGEST_IN_DATABASE};
use super::log::{self, Append, select};
use super::{Durability, NewSession, Page, Store, lineage, schema, sessions};
use crate::record::{Digest, Entry, Record};

const PAGE: Page = Page { entries: 1024, bytes: 4 << 20 };

/// Copies a session out of the attached database. A fork becomes whole, with the records that it inherits.
fn export(copy: &Connection, session: SessionId, stretches: &[(SessionId, Range<Seq>)]) -> Result<()> {
    let sql = "INSERT INTO main.sessions (id, name, workspace, project, kind)
               SELECT id, name, workspace, project, kind FROM live.sessions WHERE id = ?";
    copy.execute(sql, [session.0])?;
    for (holder, range) in stretches {
        let sql = "INSERT INTO main.records (session, seq, at, type, data)
                   SELECT ?, seq, at, type, data FROM live.records WHERE session = ? AND seq < ?";
        copy.execute(sql, [session.0, holder.0, range.end.0])?;
        let sql =
            "INSERT OR IGNORE INTO main.body_uses SELECT digest, ? FROM live.body_uses WHERE session = ?";
        copy.execute(sql, [session.0, holder.0])?;
    }
    let sql = "INSERT INTO main.chunks SELECT * FROM live.chunks WHERE digest IN (SELECT digest FROM main.body_uses)";
    Ok(copy.execute(sql, []).map(drop)?)
}

fn text_of(path: &Path) -> Result<&str> {
    path.to_str().context("a path is not UTF-8")
}

impl Store {
    /// Writes the whole store as of one instant, or one session of it, to a file that must not exist.
    pub async fn copy_to(&self, target: PathBuf, only: Option<SessionId>) -> Result<()> {
        let store = self.clone();
        let copy = move || {
            ensure!(target.symlink_metadata().is_err(), "it exists already");
            let draft =
                NamedTempFile::with_prefix_in(".snaga-", target.parent().context("it is not a file")?)?;
            let live = schema::open_for_reading(&store.path)?;
            if only.is_none() {
                live.execute("VACUUM INTO ?", [text_of(draft.path())?])?;
            }
            let mut db = schema::open_and_migrate(draft.path(), None)?;
            db.execute("ATTACH ? AS live", [text_of(&store.path)?])?;
            let transaction = db.transaction()?;
            match only {
                Some(session) => {
                    let stretches = lineage::stretches(&live, session, Seq(0)..Seq::END)?;
                    export(&transaction, session, &stretches)?;
                    stretches
                        .iter()
                        .try_for_each(|(holder, _)| store.take_in_files(&transaction, *holder, session))?;
                }
                None => {
                    for session in sessions::ids(&transaction, "SELECT id FROM main.sessions", [])? {
                        store.take_in_files(&transaction, session, session)?;
                    }
                }
            }
            transaction.commit()?;
            db.execute_batch("DETACH live; PRAGMA journal_mode = delete")?;
            draft.as_file().sync_all()?;
            anyhow::Ok(draft.persist_noclobber(&target).map(drop)?)
        };
        spawn_blocking(copy).await?
    }

    /// Puts the bodies that live beside the database into a copy of it.
    fn take_in_files(&self, copy: &Connection, holder: SessionId, session: SessionId) -> Result<()> {
        for file in fs::read_dir(self.files_of(holder)).into_iter().flatten() {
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

    /// Adds the session of an exported file. `fold` sees each of its records, and `last` adds its own after them.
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
        let (copy, source, from) = spawn_blocking({
            let folder = self.path.with_file_name("");
            move || open_export(&file, &folder)
        })
        .await?
        .context(failure.clone())?;
        let import = move |db: &Connection| {
            let _copy = copy;
            sessions::insert(db, new, |session, name| {
                let sql = "SELECT seq, at, data FROM records WHERE session = ? AND seq >= ? ORDER BY seq";
                let mut next = Seq(1);
                while let Some(entries) =
                    Some(select(&source, sql, [from.0, next.0], PAGE)?).filter(|page| !page.is_empty())
                {
                    for entry in &entries {
                        ensure!(
                            entry.seq == next
                                && matches!(entry.record, Record::Created { .. }) == (next == Seq(1)),
                            "record {next} is missing"
                        );
                        fold(&mut state, entry);
                        log::insert(db, session, entry, None)?;
                        next = next.next();
                    }
                }
                store.import_bodies(&source, db, session)?;
                last(&mut state, session, name)
            })
        };
        self.writer.run(Durability::Fsync, import).await.context(failure)
    }

    fn import_bodies(&self, source: &Connection, db: &Connection, session: SessionId) -> Result<()> {
        for digest in source
            .prepare("SELECT DISTINCT digest FROM chunks")?
            .query_map([], |row| row.get::<_, String>(0))?
        {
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

/// A migrated copy of the file, which is itself left as it is, and the session in it.
fn open_export(file: &Path, folder: &Path) -> Result<(NamedTempFile, Connection, SessionId)> {
    let mut copy = NamedTempFile::with_prefix_in(".import-", folder)?;
    std::io::copy(&mut crate::files::open_regular(file)?, &mut copy)?;
    let source = schema::open_and_migrate(copy.path(), None)?;
    source.execute_batch("PRAGMA journal_mode = delete; PRAGMA trusted_schema = off")?;
    let found = sessions::ids(&source, "SELECT id FROM sessions", [])?;
    ensure!(found.len() == 1, "it holds {} sessions, and an export holds one", found.len());
    Ok((copy, source, found[0]))
}
