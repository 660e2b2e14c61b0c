//! The little that is needed from the far past. Each query is bounded, so that it costs no more in a
//! session's tenth week than in its first.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};
use snaga_shared::{Seq, SessionId, Timestamp};

use super::lineage::{self, Kind, Order};
use super::{Page, Store};
use crate::record::{Entry, RecordKind};

const LATEST: Page = Page { entries: 10_000, bytes: 32 << 20 };

/// What has happened since a person last looked. Each count stops at 999.
pub struct Unseen {
    pub since: Timestamp,
    pub turns: usize,
    pub calls: usize,
    pub compactions: usize,
    pub changed: Vec<String>,
}

impl Store {
    pub async fn unseen(&self, session: SessionId) -> Result<Option<Unseen>> {
        let query = move |db: &Connection| {
            let sql = "SELECT seq, at FROM records WHERE session = ?1 AND seq = (SELECT read_seq + 1 FROM sessions WHERE id = ?1)";
            let first = db
                .prepare_cached(sql)?
                .query_one([session.0], |row| Ok((row.get(0)?, row.get(1)?)))
                .optional()?;
            let Some((from, at)): Option<(u64, _)> = first else { return Ok(None) };
            let count = |kind: RecordKind, condition: &str| {
                let rows = format!(
                    "SELECT 1 FROM records WHERE session = ? AND type = ? AND seq >= ? AND {condition} LIMIT 999"
                );
                db.query_one(
                    &format!("SELECT count(*) FROM ({rows})"),
                    (session.0, kind.name(), from),
                    |row| row.get(0),
                )
            };
            let changed = by_file(file_uses(db, session, Seq(from), 200)?)
                .into_iter()
                .filter_map(|(path, changed)| changed.then_some(path))
                .collect();
            let turns = count(RecordKind::TurnEnded, "true")?;
            let calls = count(RecordKind::ToolCall, "true")?;
            Ok(Some(Unseen {
                since: Timestamp(at),
                turns,
                calls,
                compactions: count(RecordKind::Epoch, "data ->> 'compaction' NOT NULL")?,
                changed,
            }))
        };
        self.reader.run(query).await
    }

    pub async fn first_message(&self, session: SessionId, from: Seq) -> Result<Option<Entry>> {
        self.reader.run(move |db| first(db, session, from..Seq::END, RecordKind::User)).await
    }

    /// The ends, before `before`, of the turns that hold `records`. Both are in order.
    pub async fn turn_ends(&self, session: SessionId, records: Vec<Seq>, before: Seq) -> Result<Vec<Entry>> {
        let query = move |db: &Connection| {
            let mut ends = Vec::<Entry>::new();
            for seq in records {
                if ends.last().is_none_or(|end| end.seq < seq) {
                    let Some(end) = first(db, session, seq..before, RecordKind::TurnEnded)? else { break };
                    ends.push(end);
                }
            }
            Ok(ends)
        };
        self.reader.run(query).await
    }

    /// The last `count` records in `range` of each of these types, oldest first.
    pub async fn latest(
        &self,
        session: SessionId,
        range: Range<Seq>,
        kinds: &[RecordKind],
        count: usize,
    ) -> Result<Vec<Entry>> {
        let (mut entries, page) = (Vec::new(), Page { entries: count, ..LATEST });
        for &kind in kinds {
            entries.extend(self.latest_first(session, range.clone(), Kind::Of(kind), page).await?);
        }
        entries.sort_by_key(|entry| entry.seq);
        Ok(entries)
    }

    /// The files that tools used from `from` on, latest first, and whether each was changed.
    pub async fn files_used(
        &self,
        session: SessionId,
        from: Seq,
        is_undone: impl Fn(Seq) -> bool,
    ) -> Result<Vec<(String, bool)>> {
        let uses = self.reader.run(move |db| file_uses(db, session, from, LATEST.entries)).await?;
        Ok(by_file(uses.into_iter().filter(|used| !is_undone(used.seq))))
    }
}

fn first(db: &Connection, session: SessionId, range: Range<Seq>, kind: RecordKind) -> Result<Option<Entry>> {
    let one = Page { entries: 1, ..LATEST };
    Ok(lineage::read(db, session, range, Kind::Of(kind), Order::OldestFirst, one)?.pop())
}

struct Use {
    seq: Seq,
    path: String,
    is_change: bool,
}

/// The last `count`, latest first.
fn file_uses(db: &Connection, session: SessionId, from: Seq, count: usize) -> Result<Vec<Use>> {
    let sql = "SELECT seq, file, is_change FROM records INDEXED BY records_by_file
               WHERE file NOT NULL AND session = ? AND seq >= ? AND seq < ? ORDER BY seq DESC LIMIT ?";
    let mut statement = db.prepare_cached(sql)?;
    let mut uses = Vec::new();
    for (session, range) in lineage::stretches(db, session, from..Seq::END)? {
        let mut rows = statement.query((session.0, range.start.0, range.end.0, count - uses.len()))?;
        while let Some(row) = rows.next()? {
            uses.push(Use { seq: Seq(row.get(0)?), path: row.get(1)?, is_change: row.get(2)? });
        }
    }
    Ok(uses)
}

fn by_file(uses: impl IntoIterator<Item = Use>) -> Vec<(String, bool)> {
    let mut files = Vec::<(String, bool)>::new();
    let mut places = HashMap::new();
    for Use { path, is_change, .. } in uses {
        let place = *places.entry(path).or_insert_with_key(|path| {
            files.push((path.clone(), false));
            files.len() - 1
        });
        files[place].1 |= is_change;
    }
    files
}
