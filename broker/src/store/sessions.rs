//! The index of sessions.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, Row, params};
use snaga_shared::{Seq, SessionId, SessionKind};

use super::log::{self, Append};
use super::rows::{self, select_sessions};
use super::threads::Durability;
use super::{Store, names, search};
use crate::record::Guest;

/// The room of fewer pages than these comes back by and by.
const PAGES_WORTH_A_WAIT: u64 = 256;

/// What the index needs to know of a session that is being created.
pub struct NewSession {
    /// A name that is taken is refused. Without it, the session is named after `stem`.
    pub name: Option<String>,
    pub stem: String,
    pub workspace: String,
    pub project: String,
    /// It is a sub-agent, so never the session that a folder or a hint refers to.
    pub is_led: bool,
    /// This is the session that it is a fork of, and the last record that they share.
    pub parent: Option<(SessionId, Seq)>,
    pub kind: SessionKind,
    pub key: Option<String>,
}

/// What loading a session starts from.
pub struct StoredSession {
    pub snapshot: Option<String>,
    /// This is the number of the last record.
    pub head: Seq,
}

/// What the index knows of a session, and its log does not.
pub struct Indexed {
    pub name: String,
    pub number: Option<u64>,
    /// The replies that no client has been shown. The count stops at 999, so that its cost does too.
    pub unread: u64,
}

fn kind_name(kind: SessionKind) -> &'static str {
    match kind {
        SessionKind::Interactive => "interactive",
        SessionKind::Oneshot => "oneshot",
        SessionKind::Ephemeral => "ephemeral",
    }
}

pub fn created_with(db: &Connection, key: Option<&str>) -> Result<Option<SessionId>> {
    Ok(select_sessions(db, "SELECT id FROM sessions WHERE key = ?", [key])?.pop())
}

pub fn name_for(db: &Connection, new: &NewSession) -> Result<String> {
    let name = match &new.name {
        Some(name) => name.clone(),
        None => names::available(db, &new.stem)?,
    };
    names::ensure_available(db, None, &name)?;
    Ok(name)
}

/// Adds a session, unless one was created with the same key, and returns it.
pub fn insert(
    db: &Connection,
    new: NewSession,
    first: impl FnOnce(SessionId, String) -> Result<Append>,
) -> Result<SessionId> {
    if let Some(session) = created_with(db, new.key.as_deref())? {
        return Ok(session);
    }
    let name = name_for(db, &new)?;
    let sql = "INSERT INTO sessions (name, workspace, project, kind, key, parent, fork_seq, read_seq)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7) RETURNING id";
    let kind = if new.is_led { "agent" } else { kind_name(new.kind) };
    let parent = new.parent.map(|(parent, _)| parent.0);
    let fork_seq = new.parent.map_or(0, |(_, seq)| seq.0);
    let values = params![name, new.workspace, new.project, kind, new.key, parent, fork_seq];
    let session = SessionId(db.prepare_cached(sql)?.query_one(values, |row| row.get(0))?);
    log::append(db, &first(session, name)?)?;
    Ok(session)
}

/// Deletes all of a session that no fork reads, and the same of its removed ancestors. Returns the
/// sessions of which nothing is left.
fn delete(db: &Connection, session: SessionId) -> Result<Vec<SessionId>> {
    let sql = "UPDATE sessions SET name = NULL, key = NULL, kind = 'removed', is_live = 0 WHERE id = ?";
    db.execute(sql, [session.0])?;
    names::settle_number(db, session, false)?;
    for table in ["guests", "snapshots", "drafts"] {
        db.execute(&format!("DELETE FROM {table} WHERE session = ?"), [session.0])?;
    }
    let sql = "SELECT parent, (SELECT max(fork_seq) FROM sessions WHERE parent = ?1)
               FROM sessions WHERE id = ?1 AND name IS NULL";
    let mut gone = Vec::new();
    let mut next = Some(session.0);
    while let Some(id) = next {
        let removed = db.query_one(sql, [id], |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
        let Some((parent, last_shared)): Option<(Option<u64>, Option<u64>)> = removed else { break };
        let last_kept = Seq(last_shared.unwrap_or(0));
        search::forget(db, SessionId(id), last_kept.next())?;
        db.execute("DELETE FROM records WHERE session = ? AND seq > ?", [id, last_kept.0])?;
        if last_shared.is_none() {
            db.execute("DELETE FROM sessions WHERE id = ?", [id])?;
            gone.push(SessionId(id));
        }
        next = parent;
    }
    Ok(gone)
}

/// Gives the pages that are no longer used back to the file system.
pub fn shrink_file(db: &Connection) -> Result<()> {
    let mut statement = db.prepare("PRAGMA incremental_vacuum")?;
    let mut steps = statement.query([])?;
    // It frees one page for each row that is fetched.
    while steps.next()?.is_some() {}
    Ok(())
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
            let gone = delete(db, session)?;
            Ok((gone, db.pragma_query_value(None, "freelist_count", |row| row.get::<_, u64>(0))?))
        };
        let (gone, free_pages) = self.writer.run(Durability::Fsync, remove).await?;
        for session in gone {
            // Most sessions have none.
            let _ = tokio::fs::remove_dir_all(self.files_of(session)).await;
        }
        // To shrink takes room itself, so the session is gone whether or not this works.
        let durability =
            if free_pages >= PAGES_WORTH_A_WAIT { Durability::Shrink } else { Durability::Commit };
        let _ = self.writer.run(durability, shrink_file).await;
        Ok(())
    }

    pub async fn mark_read(&self, session: SessionId, through: Seq) -> Result<()> {
        let sql = "UPDATE sessions SET read_seq = ?2 WHERE id = ?1 AND read_seq < ?2";
        self.writer.run(Durability::Commit, move |db| rows::execute(db, sql, [session.0, through.0])).await
    }

    /// Returns `None` if there is no such session.
    pub async fn stored(&self, session: SessionId) -> Result<Option<StoredSession>> {
        let sql = "SELECT (SELECT data FROM snapshots WHERE session = s.id),
                          (SELECT max(seq) FROM records WHERE session = s.id)
                   FROM sessions s WHERE id = ? AND name NOT NULL";
        let stored = |row: &Row| Ok(StoredSession { snapshot: row.get(0)?, head: Seq(row.get(1)?) });
        // A client may send any number; SQLite takes none above `Seq::END`.
        let id = session.0.min(Seq::END.0);
        self.reader.run(move |db| Ok(db.prepare_cached(sql)?.query_one([id], stored).optional()?)).await
    }

    /// Returns `None` if there is no such session. The replies up to `read` count as read in any case.
    pub async fn indexed(&self, session: SessionId, read: Seq) -> Result<Option<Indexed>> {
        let sql = "SELECT name, number, (SELECT count(*) FROM (
                       SELECT 1 FROM records WHERE session = ?1 AND type = 'assistant'
                       AND seq > (SELECT max(read_seq, ?2) FROM sessions WHERE id = ?1) LIMIT 999
                   )) FROM sessions WHERE id = ?1 AND name NOT NULL";
        let indexed = |row: &Row| Ok(Indexed { name: row.get(0)?, number: row.get(1)?, unread: row.get(2)? });
        let values = [session.0, read.0];
        self.reader.run(move |db| Ok(db.prepare_cached(sql)?.query_one(values, indexed).optional()?)).await
    }

    /// Returns all sessions, oldest first. With `latest`, it returns only the live ones and that many
    /// of the most recently active, for which people's own are preferred.
    pub async fn sessions(&self, latest: Option<u32>) -> Result<Vec<SessionId>> {
        let sql = "SELECT id FROM sessions WHERE is_live UNION SELECT id FROM (
                       SELECT id FROM sessions WHERE name NOT NULL
                       ORDER BY kind != 'interactive', active_at DESC, id DESC LIMIT coalesce(?, -1)
                   ) ORDER BY id";
        self.reader.run(move |db| select_sessions(db, sql, [latest])).await
    }

    /// Returns the sessions that are shared with `guest`, or with any account.
    pub async fn shared_with(&self, guest: Option<Guest>) -> Result<Vec<SessionId>> {
        let uid = match guest {
            // Its connection lasts no longer than the link.
            Some(Guest::Link { session, .. }) => return Ok(vec![session]),
            Some(Guest::Account(uid)) => Some(uid),
            None => None,
        };
        let sql = "SELECT DISTINCT session FROM guests WHERE uid = coalesce(?, uid) ORDER BY session";
        self.reader.run(move |db| select_sessions(db, sql, [uid])).await
    }

    pub async fn name_of(&self, session: SessionId) -> Result<Option<String>> {
        let sql = "SELECT name FROM sessions WHERE id = ? AND name NOT NULL";
        self.reader.run(move |db| Ok(db.query_one(sql, [session.0], |row| row.get(0)).optional()?)).await
    }

    pub async fn live_sessions(&self) -> Result<Vec<SessionId>> {
        self.reader
            .run(|db| select_sessions(db, "SELECT id FROM sessions WHERE is_live ORDER BY id", []))
            .await
    }

    pub async fn ephemeral_sessions(&self) -> Result<Vec<SessionId>> {
        let kind = kind_name(SessionKind::Ephemeral);
        self.reader.run(move |db| select_sessions(db, "SELECT id FROM sessions WHERE kind = ?", [kind])).await
    }

    /// Returns the first few sessions whose names start with `prefix`, in order of name.
    pub async fn sessions_starting(&self, prefix: String) -> Result<Vec<(SessionId, String)>> {
        let sql = "SELECT id, name FROM sessions
                   WHERE name >= ?1 AND substr(name, 1, length(?1)) = ?1 ORDER BY name LIMIT 8";
        let read = |row: &Row| Ok((SessionId(row.get(0)?), row.get(1)?));
        self.reader.run(move |db| rows::select(db, sql, [prefix], read)).await
    }

    /// Returns the names and workspaces of the sessions that people have used lately, latest first.
    pub async fn recent_sessions(&self) -> Result<Vec<(String, String)>> {
        let sql = "SELECT name, workspace FROM sessions WHERE kind = 'interactive' ORDER BY active_at DESC LIMIT 500";
        self.reader.run(move |db| rows::select(db, sql, [], |row| Ok((row.get(0)?, row.get(1)?)))).await
    }

    /// Returns a project's sessions in which something was said, latest first.
    pub async fn sessions_of_project(&self, project: String, limit: usize) -> Result<Vec<SessionId>> {
        let sql = "SELECT id FROM sessions s WHERE project = ? AND kind IN ('interactive', 'oneshot')
                   AND EXISTS (SELECT 1 FROM records WHERE session = s.id AND type = 'user')
                   ORDER BY active_at DESC LIMIT ?";
        self.reader.run(move |db| select_sessions(db, sql, params![project, limit])).await
    }

    /// Returns the sessions of a project, oldest first. `latest` means what it does for [`Self::sessions`].
    pub async fn sessions_in_project(&self, project: String, latest: Option<u32>) -> Result<Vec<SessionId>> {
        let sql = "SELECT id FROM sessions WHERE project = ?1 AND is_live UNION SELECT id FROM (
                       SELECT id FROM sessions WHERE project = ?1 AND name NOT NULL
                       ORDER BY kind != 'interactive', active_at DESC, id DESC LIMIT coalesce(?2, -1)
                   ) ORDER BY id";
        self.reader.run(move |db| select_sessions(db, sql, params![project, latest])).await
    }

    /// Returns the session that a client last started or wrote to, of `rival` and those below `folder`.
    pub async fn last_addressed(
        &self,
        folder: String,
        rival: Option<SessionId>,
    ) -> Result<Option<SessionId>> {
        // In ASCII, `0` follows `/`. What snaga itself tells the agent has no key.
        let sql = "SELECT id FROM sessions s
                   WHERE id = ?2 OR (workspace > ?1 || '/' AND workspace < ?1 || '0' AND kind = 'interactive')
                   ORDER BY (
                       SELECT max(at) FROM records WHERE session = s.id
                       AND type IN ('created', 'forked', 'user', 'queued')
                       AND (key NOT NULL OR type IN ('created', 'forked'))
                   ) DESC, id DESC LIMIT 1";
        let rival = rival.map(|session| session.0);
        self.reader.run(move |db| Ok(select_sessions(db, sql, params![folder, rival])?.pop())).await
    }

    /// Returns the session that was last active in `workspace`.
    pub async fn latest_session(&self, workspace: String, oneshots: bool) -> Result<Option<SessionId>> {
        let sql = "SELECT id FROM sessions WHERE workspace = ? AND kind IN (?, ?)
                   ORDER BY active_at DESC, id DESC LIMIT 1";
        let usual = kind_name(SessionKind::Interactive);
        let also = oneshots.then(|| kind_name(SessionKind::Oneshot));
        self.reader.run(move |db| Ok(select_sessions(db, sql, params![workspace, usual, also])?.pop())).await
    }
}
