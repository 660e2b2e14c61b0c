//! The append-only log, and the draft of the reply that is streaming.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use rusqlite::{Connection, OptionalExtension, Params, params};
use snaga_shared::{Seq, SessionId, Timestamp};

use super::lineage::{self, Kind, Order};
use super::{Durability, Store, bodies, search, sessions};
use crate::record::{Bodies, Entry, Record};

/// Everything that one commit changes.
pub struct Append {
    pub session: SessionId,
    pub entries: Arc<Vec<Entry>>,
    pub bodies: Bodies,
    /// The client's key, and the entry that it is kept with.
    pub key: Option<(Seq, String)>,
    pub snapshot: Option<String>,
    pub is_live: bool,
}

/// How much to read at once. The first entry is read whatever its size.
#[derive(Clone, Copy)]
pub struct Page {
    pub entries: usize,
    pub bytes: usize,
}

impl Page {
    pub const ALL: Self = Self { entries: usize::MAX, bytes: usize::MAX };
}

pub(super) fn append(db: &Connection, change: &Append) -> Result<()> {
    let session = change.session.0;
    for (digest, text) in &change.bodies {
        bodies::put_at(db, change.session, digest, 0, text.as_bytes())?;
    }
    for entry in change.entries.iter() {
        let key = change.key.as_ref().filter(|(seq, _)| *seq == entry.seq);
        insert(db, change.session, entry, key.map(|(_, key)| key.as_str()))?;
        match &entry.record {
            Record::Shared { uid, role: Some(_), .. } => {
                db.execute("REPLACE INTO guests VALUES (?, ?)", (uid, session))?;
            }
            Record::Shared { uid, role: None, .. } => {
                db.execute("DELETE FROM guests WHERE uid = ? AND session = ?", (uid, session))?;
            }
            Record::Renamed { name, .. } => {
                sessions::claim_name(db, Some(change.session), name)?;
                db.execute("UPDATE sessions SET name = ? WHERE id = ?", params![name, session])?;
            }
            Record::Moved { workspace, project, .. } => {
                let sql = "UPDATE sessions SET workspace = ?, project = ? WHERE id = ?";
                db.execute(sql, params![workspace, project, session])?;
            }
            Record::Assistant(_) | Record::TurnEnded { .. } => drop_partial_reply(db, change.session)?,
            _ => {}
        }
    }
    if let Some(snapshot) = &change.snapshot {
        db.prepare_cached("REPLACE INTO snapshots VALUES (?, ?)")?.execute(params![session, snapshot])?;
    }
    let at = change.entries.iter().rfind(|entry| entry.record.is_activity()).map(|entry| entry.at.0);
    let sql = "UPDATE sessions SET is_live = ?, active_at = coalesce(?, active_at) WHERE id = ?";
    db.prepare_cached(sql)?.execute(params![change.is_live, at, session])?;
    Ok(())
}

pub(super) fn insert(
    db: &Connection,
    session: SessionId,
    Entry { seq, at, record }: &Entry,
    key: Option<&str>,
) -> Result<()> {
    let sql = "INSERT INTO records (session, seq, at, key, data, type, file, is_change, is_lasting)
               VALUES (?1, ?2, ?3, ?4, ?5, ?5 ->> 'type', ?6, ?7, ?8)";
    let data = record.to_json()?;
    let is_lasting = record.is_lasting();
    let file = if let Record::ToolResult(result) = record { result.file.as_ref() } else { None };
    let (path, is_change) = file.map(|file| (&file.path, file.changed)).unzip();
    db.prepare_cached(sql)?
        .execute(params![session.0, seq.0, at.0, key, data, path, is_change, is_lasting])?;
    search::index(db, session, *seq, record)
}

fn drop_partial_reply(db: &Connection, session: SessionId) -> Result<()> {
    Ok(db.prepare_cached("DELETE FROM drafts WHERE session = ?")?.execute([session.0]).map(drop)?)
}

/// Runs a query for `seq, at, data`.
pub(super) fn select(
    db: &Connection,
    sql: &str,
    parameters: impl Params,
    mut page: Page,
) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    select_into(db, sql, parameters, &mut page, &mut entries).map(|()| entries)
}

/// Leaves in `page` the room that is left.
pub(super) fn select_into(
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
        *page = Page { entries: page.entries - 1, bytes: page.bytes.saturating_sub(size) };
        entries.push(entry(row)?);
    }
    Ok(())
}

pub(super) fn entry(row: &rusqlite::Row) -> Result<Entry> {
    let seq = Seq(row.get(0)?);
    let data = row.get_ref(2)?.as_str()?;
    let record = Record::from_json(data).with_context(|| format!("record {seq} is unreadable"))?;
    Ok(Entry { seq, at: Timestamp(row.get(1)?), record })
}

impl Store {
    pub async fn append(&self, change: Append) -> Result<()> {
        let fsync = change.entries.iter().any(|entry| entry.record.needs_fsync());
        let durability = if fsync { Durability::Fsync } else { Durability::Commit };
        self.writer.run(durability, move |db| append(db, &change)).await
    }

    /// The first entries in `range`.
    pub async fn entries(&self, session: SessionId, range: Range<Seq>, page: Page) -> Result<Vec<Entry>> {
        self.reader
            .run(move |db| lineage::read(db, session, range, Kind::Any, Order::OldestFirst, page))
            .await
    }

    pub async fn latest_first(
        &self,
        session: SessionId,
        range: Range<Seq>,
        kind: Kind,
        page: Page,
    ) -> Result<Vec<Entry>> {
        self.reader.run(move |db| lineage::read(db, session, range, kind, Order::LatestFirst, page)).await
    }

    /// The last entries before `before`, oldest first.
    pub async fn entries_before(&self, session: SessionId, before: Seq, page: Page) -> Result<Vec<Entry>> {
        let mut entries = self.latest_first(session, Seq(0)..before, Kind::Any, page).await?;
        entries.reverse();
        Ok(entries)
    }

    pub async fn entry(&self, session: SessionId, seq: Seq) -> Result<Option<Entry>> {
        Ok(self.entries(session, seq..seq.next(), Page::ALL).await?.pop())
    }

    pub async fn result_of(&self, session: SessionId, call: Seq) -> Result<Option<Entry>> {
        let sql = "SELECT seq, at, data FROM records
                   WHERE session = ?1 AND type = 'tool_result' AND seq > ?2 AND data ->> 'call' = ?2
                   ORDER BY seq LIMIT 1";
        let query = move |db: &Connection| {
            for (holder, range) in lineage::stretches(db, session, call..Seq::END)? {
                let found = select(db, sql, [holder.0, call.0], Page::ALL)?.pop();
                if let Some(entry) = found.filter(|entry| range.contains(&entry.seq)) {
                    return Ok(Some(entry));
                }
            }
            Ok(None)
        };
        self.reader.run(query).await
    }

    /// The record that an earlier request with this key wrote.
    pub async fn written_by(&self, session: SessionId, key: String) -> Result<Option<Seq>> {
        let query = move |db: &Connection| {
            let mut statement = db.prepare_cached("SELECT seq FROM records WHERE session = ? AND key = ?")?;
            Ok(statement.query_one(params![session.0, key], |row| row.get(0).map(Seq)).optional()?)
        };
        self.reader.run(query).await
    }

    pub async fn extend_partial_reply(&self, session: SessionId, text: String) -> Result<()> {
        let extend = move |db: &Connection| {
            let mut statement = db.prepare_cached("INSERT INTO drafts (session, text) VALUES (?, ?)")?;
            Ok(statement.execute(params![session.0, text]).map(drop)?)
        };
        self.writer.run(Durability::Commit, extend).await
    }

    pub async fn drop_partial_reply(&self, session: SessionId) -> Result<()> {
        self.writer.run(Durability::Commit, move |db| drop_partial_reply(db, session)).await
    }

    pub async fn partial_reply(&self, session: SessionId) -> Result<Option<String>> {
        let sql = "SELECT group_concat(text, '' ORDER BY id) FROM drafts WHERE session = ?";
        self.reader.run(move |db| Ok(db.query_one(sql, [session.0], |row| row.get(0))?)).await
    }
}
