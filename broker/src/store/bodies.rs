//! Large bodies: stored once, named by content, and read in any range.

use std::io::{Read, Seek};

use anyhow::{Context, Result};
use rusqlite::{Connection, OptionalExtension, params};
use snaga_shared::SessionId;
use tokio::task::spawn_blocking;

use super::{Durability, Store};
use crate::record::{Bodies, Digest};

const CHUNK: usize = 64 << 10;

/// How much of a body goes into one commit, so that other sessions' writes pass between them.
const SLICE: usize = 16 * CHUNK;

pub struct Chunk {
    pub bytes: Vec<u8>,
    /// Of the whole body.
    pub size: u64,
}

/// Stores `bytes`, which begin at `start` in their body, a multiple of the chunk size.
pub(super) fn put(
    db: &Connection,
    session: SessionId,
    digest: &Digest,
    start: usize,
    bytes: &[u8],
) -> Result<()> {
    db.prepare_cached("INSERT OR IGNORE INTO body_uses VALUES (?, ?)")?
        .execute(params![digest.as_str(), session.0])?;
    let mut insert = db.prepare_cached("INSERT OR IGNORE INTO chunks VALUES (?, ?, ?)")?;
    for (index, chunk) in bytes.chunks(CHUNK).enumerate() {
        insert.execute(params![digest.as_str(), start + index * CHUNK, chunk])?;
    }
    Ok(())
}

pub(super) fn get(db: &Connection, digest: &Digest, offset: u64, length: u64) -> Result<Chunk> {
    let sql = "SELECT start + length(bytes) FROM chunks WHERE digest = ? ORDER BY start DESC LIMIT 1";
    let size: u64 =
        db.prepare_cached(sql)?.query_one([digest.as_str()], |row| row.get(0)).optional()?.unwrap_or(0);
    let (offset, end) = (offset.min(size), offset.saturating_add(length).min(size));
    let first = offset - offset % CHUNK as u64;

    let sql = "SELECT bytes FROM chunks WHERE digest = ? AND start >= ? AND start < ? ORDER BY start";
    let mut statement = db.prepare_cached(sql)?;
    let mut rows = statement.query(params![digest.as_str(), first, end])?;
    let mut bytes = Vec::new();
    while let Some(row) = rows.next()? {
        bytes.extend_from_slice(row.get_ref(0)?.as_blob()?);
    }
    let wanted =
        bytes.get((offset - first) as usize..(end - first) as usize).context("a stored body has a gap")?;
    Ok(Chunk { bytes: wanted.to_vec(), size })
}

impl Store {
    /// Stores all of `source`, of any size, in bounded memory.
    pub async fn keep(
        &self,
        session: SessionId,
        mut source: impl Read + Seek + Send + 'static,
    ) -> Result<Digest> {
        let (store, runtime) = (self.clone(), tokio::runtime::Handle::current());
        let copy = move || {
            let digest = Digest::from(blake3::Hasher::new().update_reader(&mut source)?.finalize());
            source.rewind()?;
            for start in (0..).step_by(SLICE) {
                let (mut slice, digest) = (Vec::new(), digest.clone());
                if source.by_ref().take(SLICE as u64).read_to_end(&mut slice)? == 0 {
                    break;
                }
                runtime.block_on(
                    store.writer.run(Durability::Commit, move |db| put(db, session, &digest, start, &slice)),
                )?;
            }
            Ok(digest)
        };
        spawn_blocking(copy).await?
    }

    pub async fn chunk(&self, digest: Digest, offset: u64, length: u64) -> Result<Chunk> {
        self.reader.run(move |db| get(db, &digest, offset, length)).await
    }

    pub async fn bodies(&self, digests: Vec<Digest>) -> Result<Bodies> {
        let whole = |db: &Connection, digest: Digest| {
            let text = String::from_utf8(get(db, &digest, 0, u64::MAX)?.bytes)?;
            Ok((digest, text))
        };
        self.reader.run(move |db| digests.into_iter().map(|digest| whole(db, digest)).collect()).await
    }
}
