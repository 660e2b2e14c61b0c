//! Full-text search of what was said in a session.

use anyhow::Result;
use rusqlite::{Connection, params};
use snaga_shared::{Seq, SessionId};

use super::log::select;
use super::{Page, Store};
use crate::record::{Entry, Record};

const TERM_LIMIT: usize = 32;

fn row(session: SessionId, seq: Seq) -> u64 {
    session.0 << 32 | seq.0.min(u32::MAX.into())
}

/// Chinese, Japanese and Thai leave no space between words, and Korean none before its endings. With
/// each character as a token, a word is found as a phrase.
fn spaced(text: &str) -> String {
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

pub(super) fn index(db: &Connection, session: SessionId, seq: Seq, record: &Record) -> Result<()> {
    if let Some(text) = record.said().filter(|text| !text.is_empty()) {
        db.prepare_cached("INSERT INTO said (rowid, text) VALUES (?, ?)")?
            .execute(params![row(session, seq), spaced(&text)])?;
    }
    Ok(())
}

pub(super) fn forget(db: &Connection, session: SessionId) -> Result<()> {
    db.execute(
        "DELETE FROM said WHERE rowid BETWEEN ? AND ?",
        [row(session, Seq(0)), row(session, Seq::END)],
    )?;
    Ok(())
}

impl Store {
    /// The best matches before `before`: those with every word of `query`, or else with any.
    pub async fn search(
        &self,
        session: SessionId,
        query: &str,
        before: Seq,
        limit: usize,
    ) -> Result<Vec<Entry>> {
        // Quoted, a word is text and never an operator.
        let quoted = |word: &str| format!("\"{}\"", spaced(word).replace('"', "\"\""));
        let words = query.split_whitespace().filter(|word| word.contains(char::is_alphanumeric));
        let terms: Vec<_> = words.take(TERM_LIMIT).map(quoted).collect();
        let sql = "SELECT seq, at, data FROM (
                       SELECT rowid, rank FROM said WHERE said MATCH ?1 AND rowid >= ?2 AND rowid < ?3 ORDER BY rank LIMIT ?4
                   ) hit JOIN records ON session = ?5 AND seq = hit.rowid - ?2 ORDER BY hit.rank";
        let search = move |db: &Connection| {
            for operator in [" AND ", " OR "].into_iter().filter(|_| !terms.is_empty()) {
                let values = params![
                    terms.join(operator),
                    row(session, Seq(0)),
                    row(session, before),
                    limit,
                    session.0
                ];
                let found = select(db, sql, values, Page::ALL)?;
                if !found.is_empty() {
                    return Ok(found);
                }
            }
            Ok(Vec::new())
        };
        self.reader.run(search).await
    }
}
