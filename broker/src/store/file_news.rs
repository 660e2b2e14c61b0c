//! The changes that a session has yet to be told of, because another made them to files that it works on.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use rusqlite::{Connection, Row, params};
use snaga_shared::{Seq, SessionId, Timestamp};

use super::threads::Durability;
use super::{Store, file_uses, rows};
use crate::record::{Entry, Record};

/// A session is working on a file for this long after it has used it.
const WORKING_MILLISECONDS: u64 = 3_600_000;

const MOST_AT_ONCE: usize = 1000;

pub struct FileNews {
    /// This is the path as the session that is to be told knows it.
    pub name: String,
    /// That session last used the file in this record.
    pub used: Seq,
    /// A session that has been removed has no name.
    pub author: Option<String>,
}

/// Leaves word of the changes in a result, which is indexed already, for the sessions that they concern.
pub fn post_result(db: &Connection, author: SessionId, result: &Entry) -> Result<()> {
    post(db, author, result.seq..result.seq.next(), result.at)
}

/// Does the same for the changes that an undo takes back, or that a redo makes again.
pub fn post_reversal(db: &Connection, author: SessionId, reversal: &Entry) -> Result<()> {
    let reversed = match &reversal.record {
        Record::Rewound { gap, .. } => Some(gap.clone()),
        _ => file_uses::undone(db, author, reversal.seq)?.pop(),
    };
    reversed.map_or(Ok(()), |records| post(db, author, records, reversal.at))
}

fn post(db: &Connection, author: SessionId, records: Range<Seq>, at: Timestamp) -> Result<()> {
    let sql = "REPLACE INTO file_news
               SELECT theirs.session, theirs.name, max(theirs.seq), ?1
               FROM (
                   SELECT DISTINCT real FROM file_uses
                   WHERE session = ?1 AND seq >= ?2 AND seq < ?3 AND kind != 'read'
               ) ours CROSS JOIN file_uses theirs INDEXED BY file_uses_by_real
               WHERE theirs.real = ours.real AND theirs.at > ?4 AND theirs.session != ?1
               GROUP BY theirs.session, theirs.name";
    let working_since = at.0.saturating_sub(WORKING_MILLISECONDS);
    rows::execute(db, sql, [author.0, records.start.0, records.end.0, working_since])
}

pub fn mark_told(db: &Connection, session: SessionId, names: &[String]) -> Result<()> {
    for name in names {
        rows::execute(db, "DELETE FROM file_news WHERE session = ? AND name = ?", params![session.0, name])?;
    }
    Ok(())
}

impl Store {
    /// Leaves word that a session has changed these real paths without a call, as a landing does.
    pub async fn post_landing(&self, author: SessionId, changed: Vec<PathBuf>) -> Result<()> {
        let sql = "REPLACE INTO file_news
                   SELECT session, name, max(seq), ?1 FROM file_uses INDEXED BY file_uses_by_real
                   WHERE real = ?2 AND at > ?3 AND session != ?1 GROUP BY session, name";
        let working_since = Timestamp::now().0.saturating_sub(WORKING_MILLISECONDS);
        let post_all = move |db: &Connection| {
            let mut reals = changed.iter().map(|path| path.display().to_string());
            reals.try_for_each(|real| rows::execute(db, sql, params![author.0, real, working_since]))
        };
        self.writer.run(Durability::Commit, post_all).await
    }

    /// Returns what the session has yet to be told, beginning with the file that it used last.
    pub async fn file_news(&self, session: SessionId) -> Result<Vec<FileNews>> {
        let sql =
            "SELECT file_news.name, used, sessions.name FROM file_news LEFT JOIN sessions ON id = author
                   WHERE session = ? ORDER BY used DESC LIMIT ?";
        let news =
            |row: &Row| Ok(FileNews { name: row.get(0)?, used: Seq(row.get(1)?), author: row.get(2)? });
        self.reader.run(move |db| rows::select(db, sql, params![session.0, MOST_AT_ONCE], news)).await
    }
}
