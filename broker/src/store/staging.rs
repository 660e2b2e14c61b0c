//! Takes a long log in a batch at a time, so that other sessions' writes get in between.
//!
//! Until its last commit the session has no name, and no query finds one of those.

use anyhow::Result;
use rusqlite::{Connection, params};
use snaga_shared::{Seq, SessionId};

use super::file_uses::{self, Provenance};
use super::log::{self, Append};
use super::rows::select_sessions;
use super::sessions::{self, NewSession};
use super::threads::Durability;
use super::{Store, bodies, names, search};
use crate::record::{Digest, Entry};

/// An import that is given up loses this many records in each commit.
const DISCARDED_AT_A_TIME: u64 = 256;

#[derive(Default)]
pub struct ImportBatch {
    pub entries: Vec<Entry>,
    pub bodies: Vec<(Digest, Vec<u8>)>,
}

impl Store {
    /// Returns the session that an earlier request with this key has made.
    pub async fn created_with(&self, key: Option<String>) -> Result<Option<SessionId>> {
        self.reader.run(move |db| sessions::created_with(db, key.as_deref())).await
    }

    /// Fails at once if the name that it is to get is taken.
    pub async fn begin_import(&self, new: &NewSession) -> Result<SessionId> {
        let name = new.name.clone();
        let place = (new.workspace.clone(), new.project.clone());
        let begin = move |db: &Connection| {
            name.map_or(Ok(()), |name| names::ensure_available(db, None, &name))?;
            let sql =
                "INSERT INTO sessions (workspace, project, kind) VALUES (?, ?, 'importing') RETURNING id";
            Ok(SessionId(db.query_one(sql, place, |row| row.get(0))?))
        };
        self.writer.run(Durability::Commit, begin).await
    }

    pub async fn extend_import(&self, session: SessionId, batch: ImportBatch) -> Result<()> {
        let extend = move |db: &Connection| {
            for (digest, bytes) in &batch.bodies {
                bodies::put_at(db, session, digest, 0, bytes)?;
            }
            for entry in &batch.entries {
                log::insert(db, session, entry, None)?;
                file_uses::index(db, session, entry, Provenance::Imported)?;
            }
            Ok(())
        };
        self.writer.run(Durability::Commit, extend).await
    }

    /// Makes the session appear, with the last records that `last` makes from its name. Returns another
    /// session instead if a request with the same key has finished first.
    pub async fn finish_import(
        &self,
        session: SessionId,
        new: NewSession,
        last: impl FnOnce(String) -> Result<Append> + Send + 'static,
    ) -> Result<SessionId> {
        let finish = move |db: &Connection| {
            if let Some(other) = sessions::created_with(db, new.key.as_deref())? {
                return Ok(other);
            }
            let name = sessions::name_for(db, &new)?;
            // The person has read it all in the other agent.
            let sql = "UPDATE sessions SET name = ?2, key = ?3, kind = 'interactive',
                       read_seq = (SELECT max(seq) FROM records WHERE session = ?1) WHERE id = ?1";
            db.execute(sql, params![session.0, name, new.key])?;
            log::append(db, &last(name)?)?;
            Ok(session)
        };
        self.writer.run(Durability::Fsync, finish).await
    }

    pub async fn discard_import(&self, session: SessionId) -> Result<()> {
        let discard_latest = move |db: &Connection| {
            let sql = "SELECT coalesce(max(seq), 0) FROM records WHERE session = ?";
            let kept = Seq(db.query_one(sql, [session.0], |row| row.get(0))?).back(DISCARDED_AT_A_TIME);
            search::forget(db, session, kept.next())?;
            db.execute("DELETE FROM records WHERE session = ? AND seq > ?", [session.0, kept.0])?;
            sessions::shrink_file(db)?;
            Ok(kept)
        };
        while self.writer.run(Durability::Commit, discard_latest).await? > Seq(0) {}
        self.remove(session).await
    }

    pub async fn unfinished_imports(&self) -> Result<Vec<SessionId>> {
        let sql = "SELECT id FROM sessions WHERE name IS NULL AND kind = 'importing'";
        self.reader.run(move |db| select_sessions(db, sql, [])).await
    }
}
