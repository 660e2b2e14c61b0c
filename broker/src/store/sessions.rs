//! The index of sessions.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, Params, params};
use snaga_shared::{FailureCode, Seq, SessionId, SessionKind};

use super::log::{self, Append};
use super::{Durability, Store};

pub struct NewSession {
    /// Refused if it is taken. Without it, the session is named after `stem`.
    pub name: Option<String>,
    pub stem: String,
    pub workspace: String,
    pub project: String,
    /// It is a sub-agent, so never the session that a folder or a hint refers to.
    pub is_led: bool,
    /// The session that it is a fork of, and the last record that they share.
    pub parent: Option<(SessionId, Seq)>,
    pub kind: SessionKind,
    pub key: Option<String>,
}

/// What loading a session starts from.
pub struct Stored {
    pub snapshot: Option<String>,
    /// The last record.
    pub head: Seq,
}

fn kind_name(kind: SessionKind) -> &'static str {
    match kind {
        SessionKind::Interactive => "interactive",
        SessionKind::Oneshot => "oneshot",
        SessionKind::Ephemeral => "ephemeral",
    }
}

pub(super) fn ids(db: &Connection, sql: &str, parameters: impl Params) -> Result<Vec<SessionId>> {
    let mut statement = db.prepare_cached(sql)?;
    Ok(statement.query_map(parameters, |row| row.get(0).map(SessionId))?.collect::<Result<_, _>>()?)
}

fn named(db: &Connection, name: &str) -> Result<Option<SessionId>> {
    Ok(ids(db, "SELECT id FROM sessions WHERE name = ?", [name])?.pop())
}

pub(super) fn claim_name(db: &Connection, session: Option<SessionId>, name: &str) -> Result<()> {
    match named(db, name)? {
        Some(owner) if Some(owner) != session => {
            Err(FailureCode::Conflict.because(format!("there is already a session named `{name}`")).into())
        }
        _ => Ok(()),
    }
}

/// `stem`, or else the next in `stem-2`, `stem-3`, ...
fn free_name(db: &Connection, stem: &str) -> Result<String> {
    if named(db, stem)?.is_none() {
        return Ok(stem.to_owned());
    }
    let sql = "SELECT count(*) FROM sessions WHERE name > ?1 || '-' AND name < ?1 || '.'";
    let mut number: u64 = db.query_one(sql, [stem], |row| row.get::<_, u64>(0))? + 2;
    while named(db, &format!("{stem}-{number}"))?.is_some() {
        number += 1;
    }
    Ok(format!("{stem}-{number}"))
}

pub(super) fn insert(
    db: &Connection,
    new: NewSession,
    first: impl FnOnce(SessionId, String) -> Result<Append>,
) -> Result<SessionId> {
    if let Some(session) = ids(db, "SELECT id FROM sessions WHERE key = ?", [&new.key])?.pop() {
        return Ok(session);
    }
    let name = new.name.map_or_else(|| free_name(db, &new.stem), Ok)?;
    claim_name(db, None, &name)?;
    let sql = "INSERT INTO sessions (name, workspace, project, kind, key, parent, fork_seq, read_seq)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7) RETURNING id";
    let (parent, fork_seq) = new.parent.map_or((None, 0), |(parent, seq)| (Some(parent.0), seq.0));
    let values = params![
        name,
        new.workspace,
        new.project,
        if new.is_led { "agent" } else { kind_name(new.kind) },
        new.key,
        parent,
        fork_seq
    ];
    let session = SessionId(db.prepare_cached(sql)?.query_one(values, |row| row.get(0))?);
    log::append(db, &first(session, name)?)?;
    Ok(session)
}

impl Store {
    /// Adds a session, with the first records that `first` makes from its id and name.
    pub async fn create(
        &self,
        new: NewSession,
        first: impl FnOnce(SessionId, String) -> Result<Append> + Send + 'static,
    ) -> Result<SessionId> {
        self.writer.run(Durability::Commit, move |db| insert(db, new, first)).await
    }

    pub async fn remove(&self, session: SessionId) -> Result<()> {
        let remove = move |db: &Connection| {
            let gone = super::lineage::remove(db, session)?;
            // It frees one page for each row that is fetched.
            db.prepare("PRAGMA incremental_vacuum")?.query_map([], |_| Ok(()))?.try_for_each(|step| step)?;
            Ok(gone)
        };
        for session in self.writer.run(Durability::Fsync, remove).await? {
            // Most sessions have none.
            let _ = tokio::fs::remove_dir_all(self.files_of(session)).await;
        }
        Ok(())
    }

    /// Replaces a snapshot that an earlier version wrote.
    pub async fn save_snapshot(&self, session: SessionId, snapshot: String) -> Result<()> {
        let save = move |db: &Connection| {
            db.prepare_cached("REPLACE INTO snapshots VALUES (?, ?)")?
                .execute(params![session.0, snapshot])?;
            Ok(())
        };
        self.writer.run(Durability::Commit, save).await
    }

    pub async fn mark_read(&self, session: SessionId, through: Seq) -> Result<()> {
        let sql = "UPDATE sessions SET read_seq = ?2 WHERE id = ?1 AND read_seq < ?2";
        let mark =
            move |db: &Connection| Ok(db.prepare_cached(sql)?.execute([session.0, through.0]).map(drop)?);
        self.writer.run(Durability::Commit, mark).await
    }

    pub async fn stored(&self, session: SessionId) -> Result<Option<Stored>> {
        let sql = "SELECT (SELECT data FROM snapshots WHERE session = s.id),
                          (SELECT max(seq) FROM records WHERE session = s.id)
                   FROM sessions s WHERE id = ? AND name NOT NULL";
        let stored = |row: &rusqlite::Row| Ok(Stored { snapshot: row.get(0)?, head: Seq(row.get(1)?) });
        self.reader
            .run(move |db| {
                Ok(db.prepare_cached(sql)?.query_one([session.0.min(Seq::END.0)], stored).optional()?)
            })
            .await
    }

    /// How many replies no client has been shown. It stops at 999, so that its cost does too.
    pub async fn unread(&self, session: SessionId) -> Result<u64> {
        let sql = "SELECT count(*) FROM (SELECT 1 FROM records WHERE session = ?1 AND type = 'assistant'
                   AND seq > (SELECT read_seq FROM sessions WHERE id = ?1) LIMIT 999)";
        self.reader.run(move |db| Ok(db.prepare_cached(sql)?.query_one([session.0], |row| row.get(0))?)).await
    }

    /// Oldest first: all, or the live ones with the `latest` few, among which people's own go first.
    pub async fn sessions(&self, latest: Option<u32>) -> Result<Vec<SessionId>> {
        let sql = "SELECT id FROM sessions WHERE is_live UNION SELECT id FROM (
                       SELECT id FROM sessions WHERE name NOT NULL
                       ORDER BY kind != 'interactive', active_at DESC, id DESC LIMIT coalesce(?, -1)
                   ) ORDER BY id";
        self.reader.run(move |db| ids(db, sql, [latest])).await
    }

    /// With this account, or with any.
    pub async fn shared_with(&self, uid: Option<u32>) -> Result<Vec<SessionId>> {
        let sql = "SELECT DISTINCT session FROM guests WHERE uid = coalesce(?, uid) ORDER BY session";
        self.reader.run(move |db| ids(db, sql, [uid])).await
    }

    pub async fn name_of(&self, session: SessionId) -> Result<Option<String>> {
        let sql = "SELECT name FROM sessions WHERE id = ? AND name NOT NULL";
        self.reader.run(move |db| Ok(db.query_one(sql, [session.0], |row| row.get(0)).optional()?)).await
    }

    pub async fn live_sessions(&self) -> Result<Vec<SessionId>> {
        self.reader.run(|db| ids(db, "SELECT id FROM sessions WHERE is_live ORDER BY id", [])).await
    }

    pub async fn ephemeral_sessions(&self) -> Result<Vec<SessionId>> {
        let kind = kind_name(SessionKind::Ephemeral);
        self.reader.run(move |db| ids(db, "SELECT id FROM sessions WHERE kind = ?", [kind])).await
    }

    /// The first few sessions whose names start with `prefix`, in order of name.
    pub async fn sessions_starting(&self, prefix: String) -> Result<Vec<(SessionId, String)>> {
        let sql = "SELECT id, name FROM sessions
                   WHERE name >= ?1 AND substr(name, 1, length(?1)) = ?1 ORDER BY name LIMIT 8";
        let query = move |db: &Connection| {
            let mut statement = db.prepare_cached(sql)?;
            let rows = statement.query_map([prefix], |row| Ok((SessionId(row.get(0)?), row.get(1)?)))?;
            Ok(rows.collect::<Result<_, _>>()?)
        };
        self.reader.run(query).await
    }

    /// The names and workspaces of those that people have used lately, latest first.
    pub async fn recent_sessions(&self) -> Result<Vec<(String, String)>> {
        let sql = "SELECT name, workspace FROM sessions WHERE kind = 'interactive' ORDER BY active_at DESC LIMIT 500";
        let query = |db: &Connection| {
            Ok(db
                .prepare_cached(sql)?
                .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
                .collect::<Result<_, _>>()?)
        };
        self.reader.run(query).await
    }

    /// Those in which something was said, latest first.
    pub async fn sessions_of_project(&self, project: String, limit: usize) -> Result<Vec<SessionId>> {
        let sql = "SELECT id FROM sessions s WHERE project = ? AND kind IN ('interactive', 'oneshot')
                   AND EXISTS (SELECT 1 FROM records WHERE session = s.id AND type = 'user')
                   ORDER BY active_at DESC LIMIT ?";
        self.reader.run(move |db| ids(db, sql, params![project, limit])).await
    }

    pub async fn latest_session(&self, workspace: String, oneshots: bool) -> Result<Option<SessionId>> {
        let sql = "SELECT id FROM sessions WHERE workspace = ? AND kind IN (?, ?)
                   ORDER BY active_at DESC, id DESC LIMIT 1";
        let usual = kind_name(SessionKind::Interactive);
        let also = oneshots.then(|| kind_name(SessionKind::Oneshot));
        self.reader.run(move |db| Ok(ids(db, sql, params![workspace, usual, also])?.pop())).await
    }
}
