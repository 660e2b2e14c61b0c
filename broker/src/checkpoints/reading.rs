//! Reads the files that a draft lacks: several at a time if they are many, while the caller's thread stores them.

use std::path::Path;
use std::sync::{Mutex, PoisonError, mpsc};

use anyhow::{Result, anyhow, ensure};
use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use super::blobs::{Blob, Committed};
use super::borrowing;
use super::database::SnapshotDatabase;
use super::draft::{ChangedFolder, Content, Entry};
use super::folder::{NodeContents, OpenFolder};
use super::pool::LazyPool;
use super::scan::Scope;
use super::tree::{Node, ObjectId};
use crate::panics::lock;

/// Files are committed in batches of this size, which bounds memory and the wait of other writers.
const BATCH_BYTES: usize = 8 << 20;

/// One thread reads so many files of a folder in a row. Fewer than this in all are worth no second thread.
const FILES_IN_A_ROW: usize = 64;

/// Files that have been read, and are still to be stored.
#[derive(Default)]
pub struct Batch {
    files: Vec<(ObjectId, Kept)>,
    bytes: usize,
}

enum Kept {
    Copy(Vec<u8>),
    Borrowed(Blob),
}

/// Some unread entries of one folder.
struct Row<'a> {
    folder: &'a Path,
    entries: Vec<&'a mut Entry>,
}

#[derive(Default)]
struct Unread<'a> {
    rows: Vec<Row<'a>>,
    files: usize,
    bytes: u64,
}

struct Reader<'a> {
    root: OpenFolder,
    file_limit: u64,
    committed: Committed,
    stop: &'a CancellationToken,
    batch: Mutex<Batch>,
}

/// Leaves no entry unread. It stores each full batch, and returns the last one.
pub fn read_files(
    top: &mut ChangedFolder,
    scope: &Scope,
    database: &SnapshotDatabase,
    pool: &LazyPool,
    stop: &CancellationToken,
) -> Result<Batch> {
    let mut unread = Unread::default();
    unread.gather(top);
    let reader = Reader {
        root: OpenFolder::open(&scope.root)?,
        file_limit: scope.limits.file_bytes,
        committed: borrowing::on_offer(&scope.root, unread.bytes),
        stop,
        batch: Mutex::default(),
    };
    let store = |batch: Batch| database.atomically(|| batch.store(database));
    if unread.files < FILES_IN_A_ROW {
        unread.rows.into_iter().try_for_each(|row| reader.read(row, store))?;
    } else {
        let (full, batches) = mpsc::sync_channel(0);
        let mut read = Ok(());
        pool.get()?.in_place_scope(|threads| {
            threads.spawn(|_| {
                let hand_over = move |batch| full.send(batch).map_err(|_| anyhow!("nothing more is stored"));
                read = unread.rows.into_par_iter().try_for_each(|row| reader.read(row, &hand_over));
            });
            batches.into_iter().try_for_each(store)
        })?;
        read?;
    }
    Ok(reader.batch.into_inner().unwrap_or_else(PoisonError::into_inner))
}

impl<'a> Unread<'a> {
    fn gather(&mut self, folder: &'a mut ChangedFolder) {
        let mut own = Vec::new();
        for entry in &mut folder.entries {
            match entry.content {
                Content::Unread { bytes } => {
                    self.files += 1;
                    self.bytes += bytes;
                    own.push(entry);
                }
                Content::Folder { ref mut folder, .. } => self.gather(folder),
                Content::Known(_) | Content::Gone => {}
            }
        }
        while !own.is_empty() {
            let entries = own.split_off(own.len().saturating_sub(FILES_IN_A_ROW));
            self.rows.push(Row { folder: &folder.path, entries });
        }
    }
}

impl Reader<'_> {
    fn read(&self, row: Row, hand_over: impl Fn(Batch) -> Result<()>) -> Result<()> {
        let folder = self.root.below(row.folder);
        for entry in row.entries {
            ensure!(!self.stop.is_cancelled(), "the checkpoint was stopped");
            let found = match &folder {
                Ok(Some(folder)) => folder.look(entry.name.as_os_str(), self.file_limit),
                Ok(None) => None,
                Err(_) => Some(Node::UNREADABLE.into()),
            };
            entry.content = match found {
                None => Content::Gone,
                // It became a folder after it was listed, so nothing is known of what it holds.
                Some(NodeContents { node: Node::Folder { .. }, .. }) => Content::Known(Node::UNREADABLE),
                Some(NodeContents { node, contents }) => {
                    if let Node::File { bytes, .. } = node {
                        self.keep(bytes, contents).map_or(Ok(()), &hand_over)?;
                    }
                    Content::Known(node)
                }
            };
        }
        Ok(())
    }

    /// Returns the batch if it is now full.
    fn keep(&self, id: ObjectId, contents: Vec<u8>) -> Option<Batch> {
        let bytes = contents.len();
        let kept = self.committed.blob_holding(&contents).map_or(Kept::Copy(contents), Kept::Borrowed);
        let mut batch = lock(&self.batch);
        batch.files.push((id, kept));
        batch.bytes += bytes;
        (batch.bytes >= BATCH_BYTES).then(|| std::mem::take(&mut *batch))
    }
}

impl Batch {
    /// Call this within a transaction.
    pub fn store(mut self, database: &SnapshotDatabase) -> Result<()> {
        // In this order each page of an index is written once.
        self.files.sort_unstable_by_key(|(id, _)| id.0);
        self.files.iter().try_for_each(|(id, kept)| match kept {
            Kept::Copy(contents) => database.add_object(*id, contents),
            Kept::Borrowed(blob) => database.add_borrowed(*id, blob),
        })
    }
}
