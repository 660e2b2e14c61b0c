//! The little that a compaction needs from the far past. Each query is bounded, so that compacting
//! costs no more in a session's tenth week than in its first.

use std::ops::Range;

use anyhow::Result;
use rusqlite::Connection;
use snaga_shared::{Seq, SessionId};

use super::log::select;
use super::{Page, Store};
use crate::record::Entry;

const LATEST: Page = Page { entries: 10_000, bytes: 32 << 20 };

impl Store {
    /// What people said in `range`, and how their turns ended: the first message, and the latest.
    pub async fn words(&self, session: SessionId, range: Range<Seq>) -> Result<Vec<Entry>> {
        let query = move |db: &Connection| {
            let of_type = |kind: &str, order: &str, page| {
                let sql = format!(
                    "SELECT seq, at, data FROM records WHERE session = ? AND type = ? AND seq >= ? AND seq < ? ORDER BY seq {order}"
                );
                select(db, &sql, (session.0, kind, range.start.0, range.end.0), page)
            };
            let mut entries = of_type("user", "ASC", Page { entries: 1, ..LATEST })?;
            for kind in ["user", "approval_answered", "instruction", "turn_ended"] {
                entries.extend(of_type(kind, "DESC", LATEST)?);
            }
            entries.sort_by_key(|entry| entry.seq);
            entries.dedup_by_key(|entry| entry.seq);
            Ok(entries)
        };
        self.reader.run(query).await
    }

    /// The files that tools used from `from` on, latest first, and whether each was changed.
    pub async fn files_used(&self, session: SessionId, from: Seq) -> Result<Vec<(String, bool)>> {
        let sql = "SELECT file ->> 'path' AS path, max(file ->> 'changed') FROM (
                       SELECT seq, data -> 'file' AS file FROM records
                       WHERE session = ? AND type = 'tool_result' AND seq >= ? ORDER BY seq DESC LIMIT ?
                   ) WHERE file IS NOT NULL GROUP BY path ORDER BY max(seq) DESC";
        let query = move |db: &Connection| {
            let mut statement = db.prepare_cached(sql)?;
            let rows = statement
                .query_map((session.0, from.0, LATEST.entries), |row| Ok((row.get(0)?, row.get(1)?)))?;
            Ok(rows.collect::<Result<_, _>>()?)
        };
        self.reader.run(query).await
    }
}
