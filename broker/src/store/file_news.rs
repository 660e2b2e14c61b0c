//! The changes that a session has yet to be told of, because another made them to files that it works on.

use anyhow::Result;
use rusqlite::{Connection, Row, params};
use snaga_shared::{Seq, SessionId};

use super::{Store, rows};
use crate::record::Entry;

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

/// Leaves word of the changes in a record, which is indexed already, for the sessions that they concern.
pub fn post(db: &Connection, author: SessionId, entry: &Entry) -> Result<()> {
    let sql = "REPLACE INTO file_news
               SELECT theirs.session, theirs.name, max(theirs.seq), ?1
               FROM file_uses ours CROSS JOIN file_uses theirs INDEXED BY file_uses_by_real
               WHERE ours.session = ?1 AND ours.seq = ?2 AND ours.kind != 'read'
                 AND theirs.real = ours.real AND theirs.at > ours.at - ?3 AND theirs.session != ?1
               GROUP BY theirs.session, theirs.name";
    rows::execute(db, sql, params![author.0, entry.seq.0, WORKING_MILLISECONDS])
}

pub fn mark_told(db: &Connection, session: SessionId, names: &[String]) -> Result<()> {
    for name in names {
        rows::execute(db, "DELETE FROM file_news WHERE session = ? AND name = ?", params![session.0, name])?;
    }
    Ok(())
}

impl Store {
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
