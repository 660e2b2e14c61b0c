//! Runs statements, and reads the two kinds of row that many queries return: entries and session ids.

use anyhow::{Context, Result};
use rusqlite::{Connection, Params, Row};
use snaga_shared::{Seq, SessionId, Timestamp};

use crate::record::{Entry, Record};

/// How much to read at once. The first entry is read whatever its size.
#[derive(Clone, Copy)]
pub struct Page {
    pub entries: usize,
    pub bytes: usize,
}

impl Page {
    pub const ALL: Self = Self { entries: usize::MAX, bytes: usize::MAX };
}

/// Runs a statement that returns no rows, and keeps it prepared.
pub fn execute(db: &Connection, sql: &str, parameters: impl Params) -> Result<()> {
    db.prepare_cached(sql)?.execute(parameters)?;
    Ok(())
}

/// Runs a query, and returns what `read` makes of each row.
pub fn select<T>(
    db: &Connection,
    sql: &str,
    parameters: impl Params,
    read: impl FnMut(&Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    let mut statement = db.prepare_cached(sql)?;
    let rows = statement.query_map(parameters, read)?;
    Ok(rows.collect::<Result<_, _>>()?)
}

pub fn select_sessions(db: &Connection, sql: &str, parameters: impl Params) -> Result<Vec<SessionId>> {
    select(db, sql, parameters, |row| row.get(0).map(SessionId))
}

/// Runs a query for `seq, at, data`, and returns one page of it.
pub fn select_entries(
    db: &Connection,
    sql: &str,
    parameters: impl Params,
    mut page: Page,
) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    fill_page(db, sql, parameters, &mut page, &mut entries)?;
    Ok(entries)
}

/// Adds the rows of a query for `seq, at, data` to `entries`, and leaves in `page` the room that is left.
pub fn fill_page(
    db: &Connection,
    sql: &str,
    parameters: impl Params,
    page: &mut Page,
    entries: &mut Vec<Entry>,
) -> Result<()> {
    let mut statement = db.prepare_cached(sql)?;
    let mut rows = statement.query(parameters)?;
    while page.entries > 0
        && let Some(row) = rows.next()?
    {
        let size = row.get_ref(2)?.as_bytes()?.len();
        if size > page.bytes && !entries.is_empty() {
            page.entries = 0;
            break;
        }
        page.entries -= 1;
        page.bytes = page.bytes.saturating_sub(size);
        entries.push(read_entry(row)?);
    }
    Ok(())
}

/// Reads a row that begins with `seq, at, data`.
pub fn read_entry(row: &Row) -> Result<Entry> {
    let seq = Seq(row.get(0)?);
    let data = row.get_ref(2)?.as_str()?;
    let record = Record::from_json(data).with_context(|| format!("record {seq} is unreadable"))?;
    Ok(Entry { seq, at: Timestamp(row.get(1)?), record })
}
