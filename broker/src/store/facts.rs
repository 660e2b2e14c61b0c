//! The memory stores. Each query sees one project's facts and the user's own.

use anyhow::Result;
use rusqlite::{Connection, Params, params};
use snaga_shared::{Fact, FailureCode, Scope, Timestamp};

use super::search::{queries, spaced};
use super::threads::Durability;
use super::{Store, rows};

pub struct NewFact {
    pub text: String,
    /// The default is the scope of the fact that it replaces, or else the project.
    pub scope: Option<Scope>,
    pub source: String,
    pub replaces: Option<u64>,
}

/// The user's own facts have an empty scope, and a project's have its path.
const COLUMNS: &str = "id, facts.text, scope = '', source, at";

fn select(db: &Connection, sql: &str, parameters: impl Params) -> Result<Vec<Fact>> {
    let fact = |row: &rusqlite::Row| {
        let scope = if row.get(2)? { Scope::User } else { Scope::Project };
        Ok(Fact {
            id: row.get(0)?,
            text: row.get(1)?,
            scope,
            source: row.get(3)?,
            at: Timestamp(row.get(4)?),
        })
    };
    rows::select(db, sql, parameters, fact)
}

fn delete(db: &Connection, project: &str, id: u64) -> Result<Fact> {
    let sql = format!("DELETE FROM facts WHERE id = ? AND scope IN (?, '') RETURNING {COLUMNS}");
    let fact = select(db, &sql, params![id.min(i64::MAX as u64), project])?.pop();
    let fact =
        fact.ok_or_else(|| FailureCode::NotFound.because(format!("there is no fact with the id {id}")))?;
    db.execute("DELETE FROM fact_words WHERE rowid = ?", [id])?;
    Ok(fact)
}

/// Returns the form in which two wordings of one fact are equal.
fn gist(text: &str) -> String {
    text.to_lowercase().trim_end_matches('.').split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Store {
    /// Returns the facts, latest first.
    pub async fn facts(&self, project: String, limit: usize) -> Result<Vec<Fact>> {
        let sql =
            format!("SELECT {COLUMNS} FROM facts WHERE scope IN (?, '') ORDER BY at DESC, id DESC LIMIT ?");
        self.reader.run(move |db| select(db, &sql, params![project, limit.min(i32::MAX as usize)])).await
    }

    /// Returns the facts with any of the words, best first.
    pub async fn find_facts(&self, project: String, words: &str, limit: usize) -> Result<Vec<Fact>> {
        let Some(query) = queries(words).pop() else { return Ok(Vec::new()) };
        let sql = format!(
            "SELECT {COLUMNS} FROM fact_words JOIN facts ON id = fact_words.rowid
             WHERE fact_words MATCH ? AND scope IN (?, '') ORDER BY rank LIMIT ?"
        );
        self.reader.run(move |db| select(db, &sql, params![query, project, limit])).await
    }

    /// Saves a fact. One that is known already keeps its id, and gets the new date.
    pub async fn save_fact(&self, project: String, new: NewFact) -> Result<Fact> {
        let NewFact { text, scope, source, replaces } = new;
        let save = move |db: &Connection| {
            let replaced = replaces.map(|id| delete(db, &project, id)).transpose()?;
            let scope = scope.or(replaced.map(|old| old.scope)).unwrap_or_default();
            let owner = if scope == Scope::User { "" } else { &project };
            let at = Timestamp::now();
            let sql = "INSERT INTO facts VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO
                       UPDATE SET text = excluded.text, source = excluded.source, at = excluded.at RETURNING id";
            let id = db.query_one(sql, params![replaces, owner, text, gist(&text), source, at.0], |row| {
                row.get(0)
            })?;
            db.execute("REPLACE INTO fact_words (rowid, text) VALUES (?, ?)", params![id, spaced(&text)])?;
            Ok(Fact { id, text, scope, source, at })
        };
        self.writer.run(Durability::Fsync, save).await
    }

    pub async fn forget_fact(&self, project: String, id: u64) -> Result<Fact> {
        self.writer.run(Durability::Fsync, move |db| delete(db, &project, id)).await
    }
}
