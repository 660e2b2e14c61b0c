//! The little that is needed from the far past. Each query is bounded, so that it costs no more in a
//! session's tenth week than in its first.

use std::ops::Range;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};
use snaga_shared::{Seq, SessionId, Timestamp};

use super::lineage::{self, Direction, RecordFilter};
use super::rows::Page;
use super::{Store, file_uses};
use crate::record::{Entry, HookRecord, Record, RecordKind};

const LATEST: Page = Page { entries: 10_000, bytes: 32 << 20 };

/// So many messages are searched for the first that a model has heard.
const MESSAGES_TRIED: usize = 100;

/// What has happened since a person last looked. Each count stops at 999.
pub struct Unseen {
    pub since: Timestamp,
    pub turns: usize,
    pub calls: usize,
    pub compactions: usize,
    pub changed: Vec<String>,
}

impl Store {
    /// Returns `None` if a person has seen everything.
    pub async fn unseen(&self, session: SessionId) -> Result<Option<Unseen>> {
        self.reader.run(move |db| unseen(db, session)).await
    }

    pub async fn first_message(&self, session: SessionId, from: Seq) -> Result<Option<Entry>> {
        self.reader.run(move |db| first(db, session, from..Seq::END, RecordKind::User)).await
    }

    /// Returns the first message that the session's model has been sent.
    pub async fn first_heard_message(&self, session: SessionId) -> Result<Option<Entry>> {
        let query = move |db: &Connection| {
            let mut from = Seq(0);
            for _ in 0..MESSAGES_TRIED {
                let Some(message) = first(db, session, from..Seq::END, RecordKind::User)? else { break };
                if was_heard(db, session, message.seq)? {
                    return Ok(Some(message));
                }
                from = message.seq.next();
            }
            Ok(None)
        };
        self.reader.run(query).await
    }

    /// Returns those of a session's messages that its model has been sent.
    pub async fn heard_among(&self, session: SessionId, messages: Vec<Entry>) -> Result<Vec<Entry>> {
        let query = move |db: &Connection| {
            let mut heard = Vec::new();
            for message in messages {
                if was_heard(db, session, message.seq)? {
                    heard.push(message);
                }
            }
            Ok(heard)
        };
        self.reader.run(query).await
    }

    /// Returns the ends, before `before`, of the turns that hold `records`. Both are in order.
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

    /// Returns the last `count` records in `range` of each of these types, oldest first.
    pub async fn latest(
        &self,
        session: SessionId,
        range: Range<Seq>,
        kinds: &[RecordKind],
        count: usize,
    ) -> Result<Vec<Entry>> {
        let page = Page { entries: count, ..LATEST };
        let mut entries = Vec::new();
        for &kind in kinds {
            entries.extend(self.latest_first(session, range.clone(), RecordFilter::Of(kind), page).await?);
        }
        entries.sort_by_key(|entry| entry.seq);
        Ok(entries)
    }
}

fn unseen(db: &Connection, session: SessionId) -> Result<Option<Unseen>> {
    let sql = "SELECT seq, at FROM records
               WHERE session = ?1 AND seq = (SELECT read_seq + 1 FROM sessions WHERE id = ?1)";
    let read = |row: &rusqlite::Row| Ok((Seq(row.get(0)?), Timestamp(row.get(1)?)));
    let Some((from, since)) = db.prepare_cached(sql)?.query_one([session.0], read).optional()? else {
        return Ok(None);
    };
    let count = |kind: RecordKind, condition: &str| {
        let sql = format!(
            "SELECT count(*) FROM (
                 SELECT 1 FROM records WHERE session = ? AND type = ? AND seq >= ? AND {condition} LIMIT 999
             )"
        );
        db.query_one(&sql, (session.0, kind.name(), from.0), |row| row.get(0))
    };
    Ok(Some(Unseen {
        since,
        turns: count(RecordKind::TurnEnded, "true")?,
        calls: count(RecordKind::ToolCall, "true")?,
        compactions: count(RecordKind::Epoch, "data ->> 'compaction' NOT NULL")?,
        changed: file_uses::files_changed(db, session, from)?,
    }))
}

/// Hooks have had their say by the next reply. Before there is one, they may still withhold the message.
fn was_heard(db: &Connection, session: SessionId, message: Seq) -> Result<bool> {
    let Some(reply) = first(db, session, message..Seq::END, RecordKind::Assistant)? else { return Ok(false) };
    let of_hooks = RecordFilter::Of(RecordKind::Hook);
    let between = lineage::read(db, session, message..reply.seq, of_hooks, Direction::OldestFirst, LATEST)?;
    Ok(!between.iter().any(|entry| {
        matches!(entry.record, Record::Hook(HookRecord::Withheld { message: withheld, .. }) if withheld == message)
    }))
}

fn first(db: &Connection, session: SessionId, range: Range<Seq>, kind: RecordKind) -> Result<Option<Entry>> {
    let one = Page { entries: 1, ..LATEST };
    Ok(lineage::read(db, session, range, RecordFilter::Of(kind), Direction::OldestFirst, one)?.pop())
}
