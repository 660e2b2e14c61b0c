//! Spares the store the files that git holds already.
//!
//! A snapshot refers to a blob only if its bytes are the file's, so no filter or line-end setting can mislead
//! it. Git may drop a blob, so a file is copied into the store as soon as a call has changed it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::blobs::{Blob, Committed, Repository};
use super::database::SnapshotDatabase;
use super::edits::Edit;
use super::tree::{Node, ObjectId, Skip};

/// Storing less than this is quicker than asking git.
const WORTH_ASKING: u64 = 256 << 10;

/// So many bytes are read from git at a time.
const BATCH_BYTES: usize = 16 << 20;

/// Returns the blobs that may stand in for files of so many bytes in all. There are none if git cannot be asked.
pub fn on_offer(workspace: &Path, bytes: u64) -> Committed {
    let repository = Repository { workspace };
    if bytes < WORTH_ASKING || repository.stamp().is_none() {
        return Committed::default();
    }
    repository.committed().unwrap_or_default()
}

/// Has the next snapshot read the files again whose blobs git has dropped. Returns whether there are any.
pub fn forget_dropped_blobs(database: &SnapshotDatabase, workspace: &Path) -> Result<bool> {
    let repository = Repository { workspace };
    let stamp = repository.stamp();
    if database.repository_stamp()? == stamp {
        return Ok(false);
    }
    let borrowed = database.all_borrowed()?;
    let names: Vec<_> = borrowed.iter().map(|(_, blob)| blob.name.as_str()).collect();
    let found = if names.is_empty() { Vec::new() } else { repository.find(&names).unwrap_or_default() };
    let dropped =
        borrowed.iter().enumerate().filter(|(index, _)| found.get(*index).is_none_or(Option::is_none));
    let dropped: Vec<_> = dropped.map(|(_, (id, _))| *id).collect();
    database.atomically(|| {
        dropped.iter().try_for_each(|id| database.remove_borrowed(*id))?;
        if !dropped.is_empty() {
            database.remove_all_stamps()?;
        }
        database.set_repository_stamp(stamp)
    })?;
    Ok(!dropped.is_empty())
}

/// Copies the files of these edits out of git. One that git has dropped is marked as not kept.
pub fn copy_out(
    database: &SnapshotDatabase,
    workspace: &Path,
    edits: &mut BTreeMap<PathBuf, Edit>,
) -> Result<()> {
    let mut files = Vec::new();
    for node in edits.values_mut().flat_map(|edit| [&mut edit.before, &mut edit.after]).flatten() {
        if let Node::File { bytes, .. } = *node {
            files.push((bytes, node));
        }
    }
    let mut batch = Vec::new();
    let mut batch_bytes = 0;
    for (id, _) in &files {
        let Some(blob) = database.borrowed(*id)? else { continue };
        batch_bytes += blob.size;
        batch.push(blob);
        if batch_bytes >= BATCH_BYTES {
            copy_batch(database, workspace, &std::mem::take(&mut batch))?;
            batch_bytes = 0;
        }
    }
    copy_batch(database, workspace, &batch)?;
    for (id, node) in files {
        if !database.has_object(id)? {
            *node = Node::Skipped { why: Skip::Dropped, size: 0, written: (0, 0) };
        }
    }
    Ok(())
}

fn copy_batch(database: &SnapshotDatabase, workspace: &Path, blobs: &[Blob]) -> Result<()> {
    if blobs.is_empty() {
        return Ok(());
    }
    let stored = Repository { workspace }.read(&Vec::from_iter(blobs)).unwrap_or_default();
    database.atomically(|| {
        stored.iter().flatten().try_for_each(|bytes| database.add_object(ObjectId::of_file(bytes), bytes))
    })
}
