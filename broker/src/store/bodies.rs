//! Large bodies: stored once, named by content, and read in any range.

use std::io::SeekFrom;
use std::path::PathBuf;

use anyhow::{Context, Result};
use rusqlite::{Connection, OptionalExtension, params};
use snaga_shared::{Seq, SessionId};
use tokio::fs;
use tokio::io::{AsyncReadExt, AsyncSeekExt};

use super::threads::Durability;
use super::{Store, lineage, rows};
use crate::record::{Bodies, Digest};

pub const CHUNK: usize = 64 << 10;

/// Copying more would hold up its own session and every other's writes, so a larger body stays a file.
pub const LARGEST_IN_DATABASE: u64 = 4 << 20;

/// A range of a body.
pub struct Chunk {
    pub bytes: Vec<u8>,
    /// This is the size of the whole body.
    pub size: u64,
}

/// Stores the part of a body that begins at `start`, which is a multiple of the chunk size.
pub fn put_at(
    db: &Connection,
    session: SessionId,
    digest: &Digest,
    start: usize,
    bytes: &[u8],
) -> Result<()> {
    rows::execute(db, "INSERT OR IGNORE INTO body_uses VALUES (?, ?)", params![digest.as_str(), session.0])?;
    let mut insert = db.prepare_cached("INSERT OR IGNORE INTO chunks VALUES (?, ?, ?)")?;
    for (index, chunk) in bytes.chunks(CHUNK).enumerate() {
        insert.execute(params![digest.as_str(), start + index * CHUNK, chunk])?;
    }
    Ok(())
}

/// Reads a range of a body that is in the database. One that is not there is empty.
pub fn get(db: &Connection, digest: &Digest, offset: u64, length: u64) -> Result<Chunk> {
    let sql = "SELECT start + length(bytes) FROM chunks WHERE digest = ? ORDER BY start DESC LIMIT 1";
    let size: u64 =
        db.prepare_cached(sql)?.query_one([digest.as_str()], |row| row.get(0)).optional()?.unwrap_or(0);
    let end = offset.saturating_add(length).min(size);
    let offset = offset.min(size);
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
    pub async fn keep(&self, session: SessionId, bytes: Vec<u8>) -> Result<Digest> {
        let digest = Digest::of(&bytes);
        let keep = move |db: &Connection| {
            put_at(db, session, &digest, 0, &bytes)?;
            Ok(digest)
        };
        self.writer.run(Durability::Commit, keep).await
    }

    /// Keeps what is in a file of any size, which the caller may then delete.
    pub async fn keep_file(&self, session: SessionId, path: PathBuf) -> Result<Digest> {
        if fs::metadata(&path).await?.len() <= LARGEST_IN_DATABASE {
            return self.keep(session, fs::read(&path).await?).await;
        }
        // It is named at random, since reading it through would take seconds.
        let digest = Digest::of(fastrand::u128(..).to_le_bytes());
        fs::create_dir_all(self.files_of(session)).await?;
        fs::hard_link(path, self.files_of(session).join(digest.as_str())).await?;
        Ok(digest)
    }

    /// Returns the folder of a session's bodies that are too large for the database.
    pub(super) fn files_of(&self, session: SessionId) -> PathBuf {
        self.path.with_file_name("bodies").join(session.to_string())
    }

    /// Reads up to `length` bytes of a body, from `offset` on.
    pub async fn chunk(&self, session: SessionId, digest: Digest, offset: u64, length: u64) -> Result<Chunk> {
        let stretches = self.reader.run(move |db| lineage::stretches(db, session, Seq(0)..Seq::END)).await?;
        let mut paths = stretches.iter().map(|stretch| self.files_of(stretch.owner).join(digest.as_str()));
        let Some(path) = paths.find(|path| path.exists()) else {
            return self.reader.run(move |db| get(db, &digest, offset, length)).await;
        };
        let mut file = fs::File::open(path).await?;
        let size = file.metadata().await?.len();
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(offset.min(size))).await?;
        file.take(length).read_to_end(&mut bytes).await?;
        Ok(Chunk { bytes, size })
    }

    pub async fn bodies(&self, digests: Vec<Digest>) -> Result<Bodies> {
        let whole = |db: &Connection, digest: Digest| {
            let text = String::from_utf8(get(db, &digest, 0, u64::MAX)?.bytes)?;
            Ok((digest, text))
        };
        self.reader.run(move |db| digests.into_iter().map(|digest| whole(db, digest)).collect()).await
    }
}
