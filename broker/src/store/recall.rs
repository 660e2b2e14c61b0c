//! The little that is needed from the far past. Each query is bounded, so that it costs no more in a
//! session's tenth week than in its first.

use std::ops::Range;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};
use snaga_shared::{Seq, SessionId, Timestamp};

use super::lineage::{self, Order};
use super::{Page, Store};
use crate::record::Entry;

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
            let count = |kind: &str, condition: &str| {
                let rows = format!(
                    "SELECT 1 FROM records WHERE session = ? AND type = ? AND seq >= ? AND {condition} LIMIT 999"
                );
                db.query_one(&format!("SELECT count(*) FROM ({rows})"), (session.0, kind, from), |row| {
                    row.get(0)
                })
            };
            let changed = files_used(db, session, Seq(from), 200)?
                .into_iter()
                .filter_map(|(path, changed)| changed.then_some(path))
                .collect();
            let (turns, calls) = (count("turn_ended", "true")?, count("tool_call", "true")?);
            Ok(Some(Unseen {
                since: Timestamp(at),
                turns,
                calls,
                compactions: count("epoch", "data ->> 'compaction' NOT NULL")?,
                changed,
            }))
        };
        self.reader.run(query).await
    }

    /// What people said in `range`, and how their turns ended: the first message, and the latest.
    pub async fn words(&self, session: SessionId, range: Range<Seq>) -> Result<Vec<Entry>> {
        let mut entries = Vec::from_iter(
            self.first_message(session, range.start).await?.filter(|first| range.contains(&first.seq)),
        );
        let kinds = &["user", "approval_answered", "instruction", "turn_ended"];
        entries.extend(self.latest(session, range, kinds, LATEST.entries).await?);
        entries.sort_by_key(|entry| entry.seq);
        entries.dedup_by_key(|entry| entry.seq);
        Ok(entries)
    }

    pub async fn first_message(&self, session: SessionId, from: Seq) -> Result<Option<Entry>> {
        let one = Page { entries: 1, ..LATEST };
        self.reader
            .run(move |db| {
                Ok(lineage::read(db, session, from..Seq::END, Some("user"), Order::OldestFirst, one)?.pop())
            })
            .await
    }

    /// The last `count` records in `range` of each of these types, oldest first.
    pub async fn latest(
        &self,
        session: SessionId,
        range: Range<Seq>,
        kinds: &'static [&'static str],
        count: usize,
    ) -> Result<Vec<Entry>> {
        let query = move |db: &Connection| {
            let (mut entries, page) = (Vec::new(), Page { entries: count, ..LATEST });
            for kind in kinds {
                entries.extend(lineage::read(
                    db,
                    session,
                    range.clone(),
                    Some(kind),
                    Order::LatestFirst,
                    page,
                )?);
            }
            entries.sort_by_key(|entry| entry.seq);
            Ok(entries)
        };
        self.reader.run(query).await
    }

    /// The files that tools used from `from` on, latest first, and whether each was changed.
    pub async fn files_used(&self, session: SessionId, from: Seq) -> Result<Vec<(String, bool)>> {
        self.reader.run(move |db| files_used(db, session, from, LATEST.entries)).await
    }
}

/// By the latest `calls` calls.
fn files_used(db: &Connection, session: SessionId, from: Seq, calls: usize) -> Result<Vec<(String, bool)>> {
    let sql = "SELECT file ->> 'path' AS path, max(file ->> 'changed') FROM (
                   SELECT seq, data -> 'file' AS file FROM records INDEXED BY records_by_type
                   WHERE session = ? AND type = 'tool_result' AND seq >= ? AND seq < ?
                   ORDER BY seq DESC LIMIT ?
               ) WHERE file IS NOT NULL GROUP BY path ORDER BY max(seq) DESC";
    let mut statement = db.prepare_cached(sql)?;
    let mut files = Vec::<(String, bool)>::new();
    for (session, range) in lineage::stretches(db, session, from..Seq::END)? {
        let later = files.len();
        for file in statement
            .query_map((session.0, range.start.0, range.end.0, calls), |row| Ok((row.get(0)?, row.get(1)?)))?
        {
            let (path, changed): (String, bool) = file?;
            match files[..later].iter_mut().find(|known| known.0 == path) {
                Some(known) => known.1 |= changed,
                None => files.push((path, changed)),
            }
        }
    }
    Ok(files)
}
