//! Full-text search of what was said in a session.

use anyhow::Result;
use rusqlite::{Connection, params};
use snaga_shared::{Seq, SessionId};

use super::Store;
use super::lineage::{self, Stretch};
use super::rows::{self, Page};
use crate::record::{Entry, Record};

const TERM_LIMIT: usize = 32;

/// Numbers a record in the index, so that each session's records are one range of rows.
fn rowid(session: SessionId, seq: Seq) -> u64 {
    session.0 << 32 | seq.0.min(u32::MAX.into())
}

/// Chinese, Japanese and Thai leave no space between words, and Korean none before its endings. With
/// each character as a token, a word is found as a phrase.
pub fn spaced(text: &str) -> String {
    let stands_alone =
        |c| matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}');
    let mut spaced = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\0' => spaced.push(' '),
            _ if stands_alone(c) => spaced.extend([' ', c, ' ']),
            _ => spaced.push(c),
        }
    }
    spaced
}

/// Returns the full-text queries to try in turn: for every word of `text`, and then for any.
pub fn queries(text: &str) -> Vec<String> {
    // Quoted, a word is text and never an operator.
    let quoted = |word: &str| format!("\"{}\"", spaced(word).replace('"', "\"\""));
    let words = text.split_whitespace().filter(|word| word.contains(char::is_alphanumeric));
    let terms: Vec<_> = words.take(TERM_LIMIT).map(quoted).collect();
    [" AND ", " OR "].iter().take(terms.len()).map(|operator| terms.join(operator)).collect()
}

pub fn index(db: &Connection, session: SessionId, seq: Seq, record: &Record) -> Result<()> {
    if let Some(text) = record.said().filter(|text| !text.is_empty()) {
        let sql = "INSERT INTO said (rowid, text) VALUES (?, ?)";
        rows::execute(db, sql, params![rowid(session, seq), spaced(&text)])?;
    }
    Ok(())
}

/// Takes one message out of the index, so that no search brings it before a model.
pub fn withhold(db: &Connection, session: SessionId, message: Seq) -> Result<()> {
    rows::execute(db, "DELETE FROM said WHERE rowid = ?", [rowid(session, message)])
}

/// Takes a session's records out of the index, from `from` on.
pub fn forget(db: &Connection, session: SessionId, from: Seq) -> Result<()> {
    db.execute(
        "DELETE FROM said WHERE rowid BETWEEN ? AND ?",
        [rowid(session, from), rowid(session, Seq::END)],
    )?;
    Ok(())
}

impl Store {
    /// Searches what people and the agent said in a project's sessions. The best match comes first,
    /// and each has its session's id and name.
    pub async fn search_project(
        &self,
        project: String,
        query: &str,
        except: Option<SessionId>,
        limit: usize,
    ) -> Result<Vec<(SessionId, String, Entry)>> {
        let queries = queries(query);
        let except = except.map(|session| session.0);
        let sql = "SELECT seq, at, data, name, session FROM said
                   JOIN sessions ON sessions.id = said.rowid >> 32
                   JOIN records ON session = sessions.id AND seq = said.rowid & 0xffffffff
                   WHERE said MATCH ? AND project = ? AND name NOT NULL AND session IS NOT ?
                   AND type IN ('user', 'assistant') ORDER BY rank LIMIT ?";
        let search = move |db: &Connection| {
            let mut statement = db.prepare_cached(sql)?;
            let mut found = Vec::new();
            for query in queries {
                let mut matches = statement.query(params![query, project, except, limit])?;
                while let Some(row) = matches.next()? {
                    found.push((SessionId(row.get(4)?), row.get(3)?, rows::read_entry(row)?));
                }
                if !found.is_empty() {
                    break;
                }
            }
            Ok(found)
        };
        self.reader.run(search).await
    }

    /// Returns the best matches before `before`: those with every word of `query`, or else with any.
    pub async fn search(
        &self,
        session: SessionId,
        query: &str,
        before: Seq,
        limit: usize,
    ) -> Result<Vec<Entry>> {
        let queries = queries(query);
        let sql = "SELECT seq, at, data FROM (
                       SELECT rowid, rank FROM said WHERE said MATCH ?1 AND rowid >= ?2 AND rowid < ?3 ORDER BY rank LIMIT ?4
                   ) hit JOIN records ON session = ?5 AND seq = hit.rowid - ?2 ORDER BY hit.rank";
        let search = move |db: &Connection| {
            for query in queries {
                let mut found = Vec::new();
                for Stretch { owner, range } in lineage::stretches(db, session, Seq(0)..before)? {
                    let room = limit - found.len();
                    let values = params![query, rowid(owner, Seq(0)), rowid(owner, range.end), room, owner.0];
                    found.extend(rows::select_entries(db, sql, values, Page::ALL)?);
                }
                if !found.is_empty() {
                    return Ok(found);
                }
            }
            Ok(Vec::new())
        };
        self.reader.run(search).await
    }
}
