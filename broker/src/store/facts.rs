//! The memory stores. Each query sees one project's facts and the user's own.

use anyhow::Result;
use rusqlite::{Connection, Params, params};
use snaga_shared::{Fact, FailureCode, Scope, Timestamp};

use super::search::{queries, spaced};
use super::{Durability, Store};

pub struct NewFact {
    pub text: String,
    /// Without one: that of the fact which it replaces, or the project.
    pub scope: Option<Scope>,
    pub source: String,
    pub replaces: Option<u64>,
}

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
    Ok(db.prepare_cached(sql)?.query_map(parameters, fact)?.collect::<Result<_, _>>()?)
}

fn delete(db: &Connection, project: &str, id: u64) -> Result<Fact> {
    let sql = format!("DELETE FROM facts WHERE id = ? AND scope IN (?, '') RETURNING {COLUMNS}");
    let fact = select(db, &sql, params![id.min(i64::MAX as u64), project])?.pop();
    let fact =
        fact.ok_or_else(|| FailureCode::NotFound.because(format!("there is no fact with the id {id}")))?;
    db.execute("DELETE FROM fact_words WHERE rowid = ?", [id])?;
    Ok(fact)
}

impl Store {
    /// Latest first.
    pub async fn facts(&self, project: String, limit: usize) -> Result<Vec<Fact>> {
        let sql =
            format!("SELECT {COLUMNS} FROM facts WHERE scope IN (?, '') ORDER BY at DESC, id DESC LIMIT ?");
        self.reader.run(move |db| select(db, &sql, params![project, limit.min(i32::MAX as usize)])).await
    }

    /// Those with any of the words, best first.
    pub async fn find_facts(&self, project: String, words: &str, limit: usize) -> Result<Vec<Fact>> {
        let Some(query) = queries(words).pop() else { return Ok(Vec::new()) };
        let sql = format!(
            "SELECT {COLUMNS} FROM fact_words JOIN facts ON id = fact_words.rowid
             WHERE fact_words MATCH ? AND scope IN (?, '') ORDER BY rank LIMIT ?"
        );
        self.reader.run(move |db| select(db, &sql, params![query, project, limit])).await
    }

    /// A fact that is known already keeps its id, and gets the new date.
    pub async fn save_fact(
        &self,
        project: String,
        NewFact { text, scope, source, replaces }: NewFact,
    ) -> Result<Fact> {
        let save = move |db: &Connection| {
            let replaced = replaces.map(|id| delete(db, &project, id)).transpose()?;
            let scope = scope.or(replaced.map(|old| old.scope)).unwrap_or_default();
            let owner = if scope == Scope::User { "" } else { &project };
            let at = Timestamp::now();
            let gist =
                text.to_lowercase().trim_end_matches('.').split_whitespace().collect::<Vec<_>>().join(" ");
            let sql = "INSERT INTO facts VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO
                       UPDATE SET text = excluded.text, source = excluded.source, at = excluded.at RETURNING id";
            let id =
                db.query_one(sql, params![replaces, owner, text, gist, source, at.0], |row| row.get(0))?;
            db.execute("REPLACE INTO fact_words (rowid, text) VALUES (?, ?)", params![id, spaced(&text)])?;
            Ok(Fact { id, text, scope, source, at })
        };
        self.writer.run(Durability::Fsync, save).await
    }

    pub async fn forget_fact(&self, project: String, id: u64) -> Result<Fact> {
        self.writer.run(Durability::Fsync, move |db| delete(db, &project, id)).await
    }
}
