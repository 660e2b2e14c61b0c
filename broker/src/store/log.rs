//! The append-only log, and the reply that is still streaming, which the table `drafts` holds.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};
use snaga_shared::{Seq, SessionId};

use super::file_uses::{self, Provenance};
use super::lineage::{self, Direction, RecordFilter, Stretch};
use super::rows::{self, Page};
use super::threads::Durability;
use super::{Store, bodies, file_news, names, saved_rules, search};
use crate::record::{Bodies, Entry, HookRecord, HostRecord, Record};

/// Everything that one commit changes.
pub struct Append {
    pub session: SessionId,
    pub entries: Arc<Vec<Entry>>,
    pub bodies: Bodies,
    /// This is the client's key, with the entry that it is kept with.
    pub key: Option<(Seq, String)>,
    pub snapshot: Option<String>,
    pub is_live: bool,
    pub is_numbered: bool,
}

pub fn append(db: &Connection, change: &Append) -> Result<()> {
    let session = change.session;
    for (digest, text) in &change.bodies {
        bodies::put_at(db, session, digest, 0, text.as_bytes())?;
    }
    for entry in change.entries.iter() {
        let key = change.key.as_ref().filter(|(seq, _)| *seq == entry.seq);
        insert(db, session, entry, key.map(|(_, key)| key.as_str()))?;
        file_uses::index(db, session, entry, Provenance::Here)?;
        update_other_tables(db, session, entry)?;
    }
    if let Some(snapshot) = &change.snapshot {
        save_snapshot(db, session, snapshot)?;
    }
    names::settle_number(db, session, change.is_numbered)?;
    let active_at = change.entries.iter().rfind(|entry| entry.record.is_activity()).map(|entry| entry.at.0);
    // It becomes the latest of its project even if the clock has been set back.
    let sql = "UPDATE sessions AS own SET is_live = ?, active_at = coalesce(
                   max(?, 1 + (SELECT max(active_at) FROM sessions WHERE project = own.project)), active_at
               ) WHERE id = ?";
    rows::execute(db, sql, params![change.is_live, active_at, session.0])
}

/// Keeps the tables that can be read without a fold in step with the log.
fn update_other_tables(db: &Connection, session: SessionId, entry: &Entry) -> Result<()> {
    match &entry.record {
        Record::Shared { uid, role: Some(_), .. } => {
            db.execute("REPLACE INTO guests VALUES (?, ?)", (uid, session.0))?;
        }
        Record::Shared { uid, role: None, .. } => {
            db.execute("DELETE FROM guests WHERE uid = ? AND session = ?", (uid, session.0))?;
        }
        Record::Renamed { name, .. } => {
            names::ensure_available(db, Some(session), name)?;
            db.execute("UPDATE sessions SET name = ? WHERE id = ?", params![name, session.0])?;
        }
        Record::Moved { workspace, project, .. } => {
            let sql = "UPDATE sessions SET workspace = ?, project = ? WHERE id = ?";
            db.execute(sql, params![workspace, project, session.0])?;
        }
        Record::Assistant(_) | Record::TurnEnded { .. } => drop_partial_reply(db, session)?,
        Record::Hook(HookRecord::Withheld { message, .. }) => search::withhold(db, session, *message)?,
        Record::ToolResult(_) => file_news::post_result(db, session, entry)?,
        Record::Rewound { .. } | Record::Redone => file_news::post_reversal(db, session, entry)?,
        Record::FilesChanged { paths, .. } => file_news::mark_told(db, session, paths)?,
        Record::Host(HostRecord::Decided { decision, .. }) => saved_rules::save_host(db, session, decision)?,
        Record::Acknowledged
        | Record::Landing(_)
        | Record::Undo(_)
        | Record::ApprovalAnswered { .. }
        | Record::ApprovalAsked(_)
        | Record::Checkpoint { .. }
        | Record::ChoreAsked { .. }
        | Record::Concluded { .. }
        | Record::ClockJumped { .. }
        | Record::Configured { .. }
        | Record::Created { .. }
        | Record::Decided { .. }
        | Record::Delegated { .. }
        | Record::Epoch(_)
        | Record::Forked { .. }
        | Record::Goal { .. }
        | Record::Hook(_)
        | Record::Host(_)
        | Record::Imported { .. }
        | Record::Instruction { .. }
        | Record::Job(_)
        | Record::Killed { .. }
        | Record::Learned { .. }
        | Record::Led { .. }
        | Record::Link(_)
        | Record::NotCompacted { .. }
        | Record::Note(_)
        | Record::Notice { .. }
        | Record::Queued(_)
        | Record::Reopened
        | Record::Reported { .. }
        | Record::Resumed { .. }
        | Record::RulesDropped { .. }
        | Record::Snapshot { .. }
        | Record::Setback(_)
        | Record::StageBegun { .. }
        | Record::Staged { .. }
        | Record::Suggested(_)
        | Record::Suspended(_)
        | Record::TerminalEnded { .. }
        | Record::TerminalOpened(_)
        | Record::Timer(_)
        | Record::Todos { .. }
        | Record::ToolCall(_)
        | Record::ToolStarted { .. }
        | Record::Typed { .. }
        | Record::Unknown(_)
        | Record::Unpinned { .. }
        | Record::User(_)
        | Record::Visit { .. }
        | Record::WindowLearned { .. }
        | Record::Withdrawn { .. }
        | Record::WorkflowBegun(_)
        | Record::WorkflowEnded { .. } => {}
    }
    Ok(())
}

/// Adds one entry to the log and to the full-text index, and changes no other table.
pub fn insert(db: &Connection, session: SessionId, entry: &Entry, key: Option<&str>) -> Result<()> {
    let Entry { seq, at, record } = entry;
    let sql = "INSERT INTO records (session, seq, at, key, data, type, is_lasting)
               VALUES (?1, ?2, ?3, ?4, ?5, ?5 ->> 'type', ?6)";
    let data = record.to_json()?;
    rows::execute(db, sql, params![session.0, seq.0, at.0, key, data, record.is_lasting()])?;
    search::index(db, session, *seq, record)
}

fn save_snapshot(db: &Connection, session: SessionId, snapshot: &str) -> Result<()> {
    rows::execute(db, "REPLACE INTO snapshots VALUES (?, ?)", params![session.0, snapshot])
}

fn drop_partial_reply(db: &Connection, session: SessionId) -> Result<()> {
    rows::execute(db, "DELETE FROM drafts WHERE session = ?", [session.0])
}

impl Store {
    pub async fn append(&self, change: Append) -> Result<()> {
        let fsync = change.entries.iter().any(|entry| entry.record.needs_fsync());
        let durability = if fsync { Durability::Fsync } else { Durability::Commit };
        self.writer.run(durability, move |db| append(db, &change)).await
    }

    /// Replaces a snapshot that an earlier version wrote.
    pub async fn save_snapshot(&self, session: SessionId, snapshot: String) -> Result<()> {
        self.writer.run(Durability::Commit, move |db| save_snapshot(db, session, &snapshot)).await
    }

    /// Returns the first entries in `range`.
    pub async fn entries(&self, session: SessionId, range: Range<Seq>, page: Page) -> Result<Vec<Entry>> {
        self.reader
            .run(move |db| lineage::read(db, session, range, RecordFilter::Any, Direction::OldestFirst, page))
            .await
    }

    /// Returns the last entries of `kind` in `range`, latest first.
    pub async fn latest_first(
        &self,
        session: SessionId,
        range: Range<Seq>,
        kind: RecordFilter,
        page: Page,
    ) -> Result<Vec<Entry>> {
        self.reader.run(move |db| lineage::read(db, session, range, kind, Direction::LatestFirst, page)).await
    }

    /// Returns the last entries before `before`, oldest first.
    pub async fn entries_before(&self, session: SessionId, before: Seq, page: Page) -> Result<Vec<Entry>> {
        let mut entries = self.latest_first(session, Seq(0)..before, RecordFilter::Any, page).await?;
        entries.reverse();
        Ok(entries)
    }

    pub async fn entry(&self, session: SessionId, seq: Seq) -> Result<Option<Entry>> {
        Ok(self.entries(session, seq..seq.next(), Page::ALL).await?.pop())
    }

    pub async fn result_of(&self, session: SessionId, call: Seq) -> Result<Option<Entry>> {
        let sql = "SELECT seq, at, data FROM records
                   WHERE session = ?1 AND type = 'tool_result' AND seq > ?2 AND data ->> 'call' = ?2
                   ORDER BY seq LIMIT 1";
        let query = move |db: &Connection| {
            for Stretch { owner, range } in lineage::stretches(db, session, call..Seq::END)? {
                let found = rows::select_entries(db, sql, [owner.0, call.0], Page::ALL)?.pop();
                if let Some(entry) = found.filter(|entry| range.contains(&entry.seq)) {
                    return Ok(Some(entry));
                }
            }
            Ok(None)
        };
        self.reader.run(query).await
    }

    /// Returns the record that an earlier request with this key wrote.
    pub async fn written_by(&self, session: SessionId, key: String) -> Result<Option<Seq>> {
        let query = move |db: &Connection| {
            let mut statement = db.prepare_cached("SELECT seq FROM records WHERE session = ? AND key = ?")?;
            Ok(statement.query_one(params![session.0, key], |row| row.get(0).map(Seq)).optional()?)
        };
        self.reader.run(query).await
    }

    pub async fn extend_partial_reply(&self, session: SessionId, text: String) -> Result<()> {
        let sql = "INSERT INTO drafts (session, text) VALUES (?, ?)";
        self.writer.run(Durability::Commit, move |db| rows::execute(db, sql, params![session.0, text])).await
    }

    pub async fn drop_partial_reply(&self, session: SessionId) -> Result<()> {
        self.writer.run(Durability::Commit, move |db| drop_partial_reply(db, session)).await
    }

    pub async fn partial_reply(&self, session: SessionId) -> Result<Option<String>> {
        let sql = "SELECT group_concat(text, '' ORDER BY id) FROM drafts WHERE session = ?";
        self.reader.run(move |db| Ok(db.query_one(sql, [session.0], |row| row.get(0))?)).await
    }
}
