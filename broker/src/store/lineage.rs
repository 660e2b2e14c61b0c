//! A fork's log begins with its parent's, which is read where it is and never copied.

use std::ops::Range;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};
use snaga_shared::{Seq, SessionId};

use super::log::{Page, select_into};
use super::search;
use crate::record::{Entry, RecordKind};

/// The sessions that hold the records of `range`, each with its part, latest first.
pub(super) fn stretches(
    db: &Connection,
    session: SessionId,
    range: Range<Seq>,
) -> Result<Vec<(SessionId, Range<Seq>)>> {
    let mut statement = db.prepare_cached("SELECT parent, fork_seq FROM sessions WHERE id = ?")?;
    // A client may send any number; SQLite takes none above `Seq::END`.
    let mut stretches = Vec::new();
    let mut next = Some(session);
    let mut end = range.end.min(Seq::END);
    while let Some(session) = next.filter(|_| range.start < end) {
        let row = statement.query_one([session.0], |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
        let (parent, fork_seq): (Option<u64>, u64) = row.unwrap_or_default();
        let start = range.start.max(Seq(fork_seq + 1));
        stretches.extend((start < end).then_some((session, start..end)));
        next = parent.map(SessionId);
        end = end.min(start);
    }
    Ok(stretches)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    OldestFirst,
    LatestFirst,
}

/// Which records to read.
#[derive(Clone, Copy)]
pub enum Kind {
    Any,
    Of(RecordKind),
    /// At least those of which [`crate::record::Record::is_lasting`] holds.
    Lasting,
}

/// The first page of the records in `range`.
pub(super) fn read(
    db: &Connection,
    session: SessionId,
    range: Range<Seq>,
    kind: Kind,
    order: Order,
    mut page: Page,
) -> Result<Vec<Entry>> {
    let mut stretches = stretches(db, session, range)?;
    let mut entries = Vec::new();
    if order == Order::OldestFirst {
        stretches.reverse();
    }
    // Left to itself, SQLite walks the whole range to find the few that are wanted.
    let (filter, kind) = match kind {
        Kind::Any => ("WHERE ?2 IS NULL", None),
        Kind::Of(kind) => ("INDEXED BY records_by_type WHERE type = ?2", Some(kind.name())),
        Kind::Lasting => ("INDEXED BY lasting_records WHERE is_lasting AND ?2 IS NULL", None),
    };
    let direction = if order == Order::OldestFirst { "ASC" } else { "DESC" };
    let sql = format!(
        "SELECT seq, at, data FROM records {filter} AND session = ?1 AND seq >= ?3 AND seq < ?4 ORDER BY seq {direction}"
    );
    for (session, range) in stretches {
        select_into(db, &sql, (session.0, kind, range.start.0, range.end.0), &mut page, &mut entries)?;
    }
    Ok(entries)
}

/// Deletes all of a session that no fork reads, and the same of removed ancestors. Returns those that are gone.
pub(super) fn remove(db: &Connection, session: SessionId) -> Result<Vec<SessionId>> {
    db.execute(
        "UPDATE sessions SET name = NULL, key = NULL, kind = 'removed', is_live = 0 WHERE id = ?",
        [session.0],
    )?;
    for table in ["guests", "snapshots", "drafts"] {
        db.execute(&format!("DELETE FROM {table} WHERE session = ?"), [session.0])?;
    }
    let sql = "SELECT parent, (SELECT max(fork_seq) FROM sessions WHERE parent = ?1)
               FROM sessions WHERE id = ?1 AND name IS NULL";
    let mut gone = Vec::new();
    let mut next = Some(session.0);
    while let Some(id) = next
        && let Some((parent, needed)) =
            db.query_one(sql, [id], |row| Ok((row.get(0)?, row.get::<_, Option<u64>>(1)?))).optional()?
    {
        search::forget(db, SessionId(id), Seq(needed.unwrap_or(0)).next())?;
        db.execute("DELETE FROM records WHERE session = ? AND seq > ?", [id, needed.unwrap_or(0)])?;
        if needed.is_none() {
            db.execute("DELETE FROM sessions WHERE id = ?", [id])?;
            gone.push(SessionId(id));
        }
        next = parent;
    }
    Ok(gone)
}
