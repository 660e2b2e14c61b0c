//! Sums of the bill.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, Row};
use snaga_shared::{
    CacheMisses, Grouping, MissCause, SessionId, Spending, Timestamp, UsageQuery, UsageReport, UsageRow,
};

use crate::store::{Store, rows};

/// Any more rows are summed into one, so that a report fits in a frame.
const MOST_ROWS: usize = 10_000;

/// These are the columns of `spending`, computed from `requests`.
const SUMS: &str =
    "sum(input), sum(cached), sum(cache_written), sum(output), sum(reasoning), sum(cost), count(*),
                    sum(stage = 'counted' AND cost IS NULL), sum(stage = 'uncounted')";

/// Reads a row that has a name and then the sums.
fn read_spending(row: &Row) -> rusqlite::Result<Spending> {
    let unpriced = row.get(8)?;
    let uncounted = row.get(9)?;
    Ok(Spending {
        input: row.get(1)?,
        cached: row.get(2)?,
        cache_written: row.get(3)?,
        output: row.get(4)?,
        reasoning: row.get(5)?,
        cost: row.get(6)?,
        partial: unpriced > 0 || uncounted > 0,
        requests: row.get(7)?,
        unpriced,
        uncounted,
    })
}

fn report(db: &Connection, query: UsageQuery, session: Option<SessionId>) -> Result<UsageReport> {
    let whose = if session.is_some() { "(session = ?2 OR lead = ?2)" } else { "?2 IS NULL" };
    let chosen = format!("FROM requests WHERE stage != 'sent' AND ended >= ?1 AND {whose}");
    let values = (query.since.0.min(i64::MAX as u64), session.map(|id| id.0));
    let name = match query.by {
        Grouping::Day => "date(ended / 1000, 'unixepoch', 'localtime')",
        Grouping::Session => {
            "iif(session IS NULL, '(none)', coalesce((SELECT name FROM sessions WHERE id = session), '(removed)'))"
        }
        Grouping::Model => "model",
        Grouping::Project => "coalesce(project, '(none)')",
        Grouping::Purpose => "purpose",
    };
    let order = if query.by == Grouping::Day { "1" } else { "sum(cost) DESC, sum(input) DESC, 1" };
    let sql = format!("SELECT {name}, {SUMS} {chosen} GROUP BY 1 ORDER BY {order}");
    let read = |row: &Row| Ok(UsageRow { name: row.get(0)?, spent: read_spending(row)? });
    let mut rows = rows::select(db, &sql, values, read)?;
    let total = sum(&rows);
    if rows.len() > MOST_ROWS {
        let spent = sum(&rows.split_off(MOST_ROWS));
        rows.push(UsageRow { name: "(others)".into(), spent });
    }

    let sql = format!(
        "SELECT miss, count(*), sum(missed), sum(miss_cost) {chosen} AND miss NOT NULL GROUP BY 1 ORDER BY 3 DESC"
    );
    let read = |row: &Row| {
        let cause = row.get::<_, String>(0)?.parse().unwrap_or(MissCause::Provider);
        Ok(CacheMisses { cause, requests: row.get(1)?, tokens: row.get(2)?, cost: row.get(3)? })
    };
    Ok(UsageReport { total, rows, cache_misses: rows::select(db, &sql, values, read)? })
}

fn sum(rows: &[UsageRow]) -> Spending {
    let mut total = Spending::default();
    for row in rows {
        total += row.spent;
    }
    total
}

impl Store {
    /// Reports on all requests, or on those of one session and its sub-agents.
    pub async fn usage(&self, query: UsageQuery, session: Option<SessionId>) -> Result<UsageReport> {
        self.reader.run(move |db| report(db, query, session)).await
    }

    /// Returns all that a session and its sub-agents have spent.
    pub async fn spending(&self, session: SessionId) -> Result<Spending> {
        let sql = "SELECT * FROM spending WHERE session = ?";
        let query = move |db: &Connection| {
            Ok(db.prepare_cached(sql)?.query_one([session.0], read_spending).optional()?)
        };
        Ok(self.reader.run(query).await?.unwrap_or_default())
    }

    /// Returns what they have spent on the requests that ended after `since`.
    pub async fn spending_since(&self, session: SessionId, since: Timestamp) -> Result<Spending> {
        let sql = format!(
            "SELECT '', {SUMS} FROM requests
             WHERE stage != 'sent' AND (session = ?1 AND ended > ?2 OR lead = ?1 AND ended > ?2) GROUP BY 1"
        );
        let query = move |db: &Connection| {
            Ok(db.prepare_cached(&sql)?.query_one([session.0, since.0], read_spending).optional()?)
        };
        Ok(self.reader.run(query).await?.unwrap_or_default())
    }

    /// Returns what they have spent since the last record that a person has seen.
    pub async fn spending_unseen(&self, session: SessionId) -> Result<Spending> {
        let sql = "SELECT at + 1 FROM records WHERE session = ?1 AND seq = (SELECT read_seq FROM sessions WHERE id = ?1)";
        let query = move |db: &Connection| {
            let since = db.query_one(sql, [session.0], |row| row.get(0)).optional()?.unwrap_or(0);
            let unseen = UsageQuery { since: Timestamp(since), by: Grouping::Purpose };
            Ok(report(db, unseen, Some(session))?.total)
        };
        self.reader.run(query).await
    }
}
