//! The names and the numbers of sessions, of which no two are the same.

use anyhow::{Result, ensure};
use rusqlite::Connection;
use snaga_shared::{FailureCode, SessionId};

use super::rows;

fn owner(db: &Connection, name: &str) -> Result<Option<SessionId>> {
    Ok(rows::select_sessions(db, "SELECT id FROM sessions WHERE name = ?", [name])?.pop())
}

/// Fails if a session other than `session` has the name.
pub fn ensure_available(db: &Connection, session: Option<SessionId>, name: &str) -> Result<()> {
    ensure!(
        owner(db, name)?.is_none_or(|owner| Some(owner) == session),
        FailureCode::Conflict.because(format!("there is already a session named `{name}`"))
    );
    Ok(())
}

/// Returns `stem` if it is available, and otherwise the next of `stem-2`, `stem-3`, ...
pub fn available(db: &Connection, stem: &str) -> Result<String> {
    if owner(db, stem)?.is_none() {
        return Ok(stem.to_owned());
    }
    // Counting the numbered ones spares trying each in turn. In ASCII, `.` follows `-`.
    let sql = "SELECT count(*) FROM sessions WHERE name > ?1 || '-' AND name < ?1 || '.'";
    let numbered: u64 = db.query_one(sql, [stem], |row| row.get(0))?;
    let mut number = numbered + 2;
    while owner(db, &format!("{stem}-{number}"))?.is_some() {
        number += 1;
    }
    Ok(format!("{stem}-{number}"))
}

/// Gives a session the lowest number that is free if it is due one and has none, or takes its number away.
pub fn settle_number(db: &Connection, session: SessionId, is_due: bool) -> Result<()> {
    let sql = "UPDATE sessions SET number = CASE WHEN ?2 THEN (
                   SELECT min(candidate)
                   FROM (SELECT 0 AS candidate UNION ALL SELECT number + 1 FROM sessions WHERE number NOT NULL)
                   WHERE NOT EXISTS (SELECT 1 FROM sessions WHERE number = candidate)
               ) END
               WHERE id = ?1 AND (number IS NULL) = ?2";
    rows::execute(db, sql, (session.0, is_due))
}
