//! A fork's log begins with its parent's, which is read where it is and never copied.

use std::ops::Range;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};
use snaga_shared::{Seq, SessionId};

use super::rows::{self, Page};
use crate::record::{Entry, RecordKind};

/// A part of a log, and the session under which it is stored: the log's own, or an ancestor.
pub struct Stretch {
    pub owner: SessionId,
    pub range: Range<Seq>,
}

/// Returns the stretches that make up `range` of a session's log, latest first.
pub fn stretches(db: &Connection, session: SessionId, range: Range<Seq>) -> Result<Vec<Stretch>> {
    let mut statement = db.prepare_cached("SELECT parent, fork_seq FROM sessions WHERE id = ?")?;
    let mut stretches = Vec::new();
    let mut next = Some(session);
    // A client may send any number; SQLite takes none above `Seq::END`.
    let mut end = range.end.min(Seq::END);
    while let Some(owner) = next
        && range.start < end
    {
        let row = statement.query_one([owner.0], |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
        let (parent, fork_seq): (Option<u64>, u64) = row.unwrap_or_default();
        let start = range.start.max(Seq(fork_seq + 1));
        if start < end {
            stretches.push(Stretch { owner, range: start..end });
        }
        next = parent.map(SessionId);
        end = end.min(start);
    }
    Ok(stretches)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    OldestFirst,
    LatestFirst,
}

/// Which records to read.
#[derive(Clone, Copy)]
pub enum RecordFilter {
    Any,
    Of(RecordKind),
    /// This includes every record of which [`crate::record::Record::is_lasting`] holds, and may include more.
    Lasting,
}

/// Returns the first page of the records in `range`.
pub fn read(
    db: &Connection,
    session: SessionId,
    range: Range<Seq>,
    kind: RecordFilter,
    direction: Direction,
    mut page: Page,
) -> Result<Vec<Entry>> {
    let mut stretches = stretches(db, session, range)?;
    let mut entries = Vec::new();
    if direction == Direction::OldestFirst {
        stretches.reverse();
    }
    // Left to itself, SQLite walks the whole range to find the few that are wanted.
    let (filter, kind) = match kind {
        RecordFilter::Any => ("WHERE ?2 IS NULL", None),
        RecordFilter::Of(kind) => ("INDEXED BY records_by_type WHERE type = ?2", Some(kind.name())),
        RecordFilter::Lasting => ("INDEXED BY lasting_records WHERE is_lasting AND ?2 IS NULL", None),
    };
    let order = if direction == Direction::OldestFirst { "ASC" } else { "DESC" };
    let sql = format!(
        "SELECT seq, at, data FROM records {filter} AND session = ?1 AND seq >= ?3 AND seq < ?4 ORDER BY seq {order}"
    );
    for Stretch { owner, range } in stretches {
        rows::fill_page(db, &sql, (owner.0, kind, range.start.0, range.end.0), &mut page, &mut entries)?;
    }
    Ok(entries)
}
