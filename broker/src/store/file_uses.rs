//! The index of the files that sessions have read and changed. No list here holds what was undone.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, Row, params};
use snaga_shared::{Seq, SessionId, Timestamp};

use super::Store;
use super::lineage::{self, Direction, RecordFilter, Stretch};
use super::rows::{self, Page};
use crate::record::{Entry, HookRecord, Parts, Record, RecordKind, Sighting};

/// One record adds no more rows, so that it does not hold up other sessions' writes.
const MOST_OF_A_RECORD: usize = 10_000;
const MOST_LISTED: usize = 30_000;
const MOST_RECALLED: usize = 128;

/// A command that changes more files has generated or unpacked them, and they are listed last.
const BULK: usize = 20;

#[derive(Clone, Copy, Default, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum UseKind {
    #[default]
    Read,
    Changed,
}

/// What one record says of one file.
pub struct StoredUse {
    pub seq: Seq,
    pub at: Timestamp,
    pub name: String,
    pub kind: UseKind,
    pub sighting: Option<Sighting>,
}

/// A change that another session has made to a file.
pub struct ForeignChange {
    /// A session that has been removed has no name.
    pub author: Option<String>,
    pub at: Timestamp,
    pub sighting: Option<Sighting>,
}

#[derive(Default)]
struct NewUse {
    kind: UseKind,
    sighting: Option<Sighting>,
}

fn uses_in(record: &Record) -> BTreeMap<&str, NewUse> {
    let mut uses = BTreeMap::<_, NewUse>::new();
    if let Record::User(message) = record {
        for (name, text) in message.attached_files() {
            uses.entry(name).or_default().sighting = Some(Sighting::new(name, text, Parts::all_of(text)));
        }
    }
    if let Record::ToolResult(result) = record {
        for change in result.changes.iter().take(MOST_OF_A_RECORD) {
            uses.entry(&change.path).or_default().kind = UseKind::Changed;
        }
        if let Some(file) = &result.file {
            uses.entry(&file.path).or_default().kind =
                if file.changed { UseKind::Changed } else { UseKind::Read };
        }
        for sighting in &result.seen {
            uses.entry(&sighting.path).or_default().sighting = Some(sighting.clone());
        }
    }
    if let Record::Hook(HookRecord::Told { seen, .. }) = record {
        for sighting in seen {
            uses.insert(&sighting.path, NewUse { kind: UseKind::Changed, sighting: Some(sighting.clone()) });
        }
    }
    uses
}

/// Where the work that a record tells of was done.
#[derive(Clone, Copy, PartialEq)]
pub enum Provenance {
    Here,
    /// Its files are not the ones that other sessions work on.
    Imported,
}

pub fn index(db: &Connection, session: SessionId, entry: &Entry, provenance: Provenance) -> Result<()> {
    let uses = uses_in(&entry.record);
    if uses.is_empty() {
        return Ok(());
    }
    let sql = "SELECT workspace FROM sessions WHERE id = ?";
    let workspace: String = db.prepare_cached(sql)?.query_one([session.0], |row| row.get(0))?;
    let mut insert = db.prepare_cached("INSERT INTO file_uses VALUES (?, ?, ?, ?, ?, ?, ?)")?;
    for (name, NewUse { kind, sighting }) in uses {
        let outside = sighting.as_ref().and_then(|sighting| sighting.real.clone());
        let real = outside.unwrap_or_else(|| Path::new(&workspace).join(name).display().to_string());
        let real = (provenance == Provenance::Here).then_some(real);
        let kind: &str = kind.into();
        let sighting = sighting.as_ref().map(serde_json::to_string).transpose()?;
        insert.execute(params![session.0, entry.seq.0, name, real, entry.at.0, kind, sighting])?;
    }
    Ok(())
}

/// Returns the records of a session that were undone just ahead of `before`, without a fold of its log.
pub fn undone(db: &Connection, session: SessionId, before: Seq) -> Result<Vec<Range<Seq>>> {
    let mut entries = Vec::new();
    for kind in [RecordKind::Rewound, RecordKind::Redone] {
        let filter = RecordFilter::Of(kind);
        let range = Seq(0)..before;
        entries.extend(lineage::read(db, session, range, filter, Direction::OldestFirst, Page::ALL)?);
    }
    entries.sort_by_key(|entry| entry.seq);
    let mut gaps = Vec::new();
    for entry in entries {
        match entry.record {
            Record::Rewound { gap, .. } => gaps.push(gap),
            _ => drop(gaps.pop()),
        }
    }
    Ok(gaps)
}

/// Which uses to read.
enum UseFilter<'a> {
    Any,
    Of(&'a str),
    WithSighting,
}

/// Returns those of the last `count` uses from `from` on that are not undone, latest first.
fn read(
    db: &Connection,
    session: SessionId,
    from: Seq,
    filter: UseFilter,
    count: usize,
) -> Result<Vec<StoredUse>> {
    let (filter, name) = match filter {
        UseFilter::Any => ("WHERE ?2 IS NULL", None),
        UseFilter::Of(name) => ("INDEXED BY file_uses_by_name WHERE name = ?2", Some(name)),
        UseFilter::WithSighting => ("INDEXED BY sightings WHERE sighting NOT NULL AND ?2 IS NULL", None),
    };
    let sql = format!(
        "SELECT seq, at, name, kind, sighting FROM file_uses {filter}
         AND session = ?1 AND seq >= ?3 AND seq < ?4 ORDER BY seq DESC LIMIT ?5"
    );
    let mut uses = Vec::new();
    for Stretch { owner, range } in lineage::stretches(db, session, from..Seq::END)? {
        let parameters = (owner.0, name, range.start.0, range.end.0, count - uses.len());
        uses.extend(rows::select(db, &sql, parameters, read_use)?);
    }
    let gaps = undone(db, session, Seq::END)?;
    uses.retain(|used| !gaps.iter().any(|gap| gap.contains(&used.seq)));
    Ok(uses)
}

fn read_use(row: &Row) -> rusqlite::Result<StoredUse> {
    Ok(StoredUse {
        seq: Seq(row.get(0)?),
        at: Timestamp(row.get(1)?),
        name: row.get(2)?,
        kind: row.get::<_, String>(3)?.parse().unwrap_or_default(),
        sighting: read_sighting(row.get(4)?),
    })
}

fn read_sighting(json: Option<String>) -> Option<Sighting> {
    serde_json::from_str(&json?).ok()
}

/// Returns each file that was used from `from` on, latest first, and whether any use changed it.
pub fn files_used(db: &Connection, session: SessionId, from: Seq) -> Result<Vec<(String, bool)>> {
    let uses = read(db, session, from, UseFilter::Any, MOST_LISTED)?;
    let mut by_record: Vec<_> = uses.chunk_by(|a, b| a.seq == b.seq).collect();
    by_record.sort_by_key(|uses| uses.len() > BULK);

    let mut files = Vec::<(String, bool)>::new();
    let mut places = HashMap::new();
    for StoredUse { name, kind, .. } in by_record.into_iter().flat_map(|uses| uses.iter().rev()) {
        let place = *places.entry(name).or_insert_with(|| {
            files.push((name.clone(), false));
            files.len() - 1
        });
        let (_, is_changed) = &mut files[place];
        *is_changed |= *kind != UseKind::Read;
    }
    Ok(files)
}

/// Returns the files that were changed from `from` on, latest first.
pub fn files_changed(db: &Connection, session: SessionId, from: Seq) -> Result<Vec<String>> {
    let files = files_used(db, session, from)?;
    Ok(files.into_iter().filter_map(|(path, is_changed)| is_changed.then_some(path)).collect())
}

impl Store {
    /// Returns the files that were used from `from` on, latest first, and whether each was changed.
    pub async fn files_used(&self, session: SessionId, from: Seq) -> Result<Vec<(String, bool)>> {
        self.reader.run(move |db| files_used(db, session, from)).await
    }

    /// Returns the files that the session's tools and commands have changed, latest first.
    pub async fn files_changed(&self, session: SessionId) -> Result<Vec<String>> {
        self.reader.run(move |db| files_changed(db, session, Seq(0))).await
    }

    /// Returns the last uses of one file from `from` on, latest first.
    pub async fn uses_of(&self, session: SessionId, name: String, from: Seq) -> Result<Vec<StoredUse>> {
        self.reader.run(move |db| read(db, session, from, UseFilter::Of(&name), MOST_RECALLED)).await
    }

    /// Returns the last uses in which the model saw something of a file, latest first.
    pub async fn sightings(&self, session: SessionId, from: Seq) -> Result<Vec<StoredUse>> {
        self.reader.run(move |db| read(db, session, from, UseFilter::WithSighting, MOST_RECALLED)).await
    }

    /// Returns the latest change that any session but `session` has made at a real path.
    pub async fn foreign_change(&self, session: SessionId, real: &Path) -> Result<Option<ForeignChange>> {
        let real = real.display().to_string();
        let sql = "SELECT sessions.name, at, sighting FROM file_uses JOIN sessions ON id = session
                   WHERE real = ? AND session != ? AND file_uses.kind != 'read' ORDER BY at DESC LIMIT 1";
        let change = |row: &Row| {
            let sighting = read_sighting(row.get(2)?);
            Ok(ForeignChange { author: row.get(0)?, at: Timestamp(row.get(1)?), sighting })
        };
        self.reader
            .run(move |db| Ok(db.prepare_cached(sql)?.query_one((real, session.0), change).optional()?))
            .await
    }
}
