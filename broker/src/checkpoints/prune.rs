//! Drops the oldest snapshots of a workspace, and the stores that have long been unused.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::connection;
use super::database::{LOCK, SnapshotDatabase};
use super::tree::{Node, ObjectId};
use crate::record::Digest;

/// This many snapshots go only if they must: the two ends of the latest call, and the one that the next builds on.
const LATEST: usize = 3;

/// A store that was used within this time is never dropped to make room for another.
const IN_USE: Duration = Duration::from_hours(7 * 24);

/// The snapshots `in_use` stay whatever their size, and so does the last listing, whose stamps spare the next.
pub fn prune(database: &SnapshotDatabase, root: &Path, in_use: &[Digest], limit: u64) -> Result<()> {
    // It leaves room to spare, so that the next turns need not do all this again.
    let roomy = limit / 4 * 3;
    let mut needed = in_use.iter().map(ObjectId::named).collect::<Result<Vec<_>>>()?;
    needed.extend(database.stamps(root, Path::new(""))?.map(|top| top.tree));
    let mut unclaimed = FxHashSet::from_iter(database.objects()?);
    for &snapshot in &needed {
        claim(database, snapshot, &mut unclaimed)?;
    }
    let mut claims = Vec::new();
    for snapshot in database.snapshots_newest_first()?.into_iter().filter(|it| !needed.contains(it)) {
        claims.push((snapshot, claim(database, snapshot, &mut unclaimed)?));
    }
    database.atomically(|| {
        // These were stored for snapshots that were never finished.
        for id in unclaimed {
            database.remove_object(id)?;
        }
        for (age, (snapshot, objects)) in claims.into_iter().enumerate().rev() {
            let goal = if age < LATEST { limit } else { roomy };
            if database.bytes_in_use()? <= goal {
                break;
            }
            database.remove_snapshot(snapshot)?;
            for id in objects {
                database.remove_object(id)?;
            }
        }
        anyhow::Ok(())
    })?;
    database.shrink()
}

/// Drops what was stored for snapshots that were never finished. `store` is the database's folder.
pub fn drop_unfinished(database: &SnapshotDatabase, root: &Path, store: &Path) -> Result<()> {
    if database.snapshots_newest_first()?.is_empty() {
        return Ok(connection::remove(store)?);
    }
    prune(database, root, &[], u64::MAX)
}

/// Drops the stores below `folder` that have long been unused, oldest first, while all take more than `limit`.
pub fn drop_unused_stores(folder: &Path, limit: u64) -> Result<()> {
    let folders = fs::read_dir(folder)?.flatten().map(|entry| entry.path()).chain([folder.to_owned()]);
    let mut stores = Vec::new();
    for store in folders {
        if let Some(written) = connection::last_written(&store) {
            stores.push((written, connection::bytes_on_disk(&store), store));
        }
    }
    stores.sort();
    let mut total: u64 = stores.iter().map(|(_, bytes, _)| bytes).sum();
    for (written, bytes, store) in stores {
        if total <= limit || written.elapsed().unwrap_or_default() < IN_USE {
            break;
        }
        // The lock's file stays, since someone may be about to wait for it.
        let lock = File::create(store.join(LOCK))?;
        if lock.try_lock().is_ok() {
            connection::remove(&store)?;
            total -= bytes;
        }
    }
    Ok(())
}

/// Takes what `top` uses out of `unclaimed`, and returns it.
fn claim(
    database: &SnapshotDatabase,
    top: ObjectId,
    unclaimed: &mut FxHashSet<ObjectId>,
) -> Result<Vec<ObjectId>> {
    let mut claimed = Vec::new();
    let mut trees = Vec::from_iter(unclaimed.take(&top));
    while let Some(tree) = trees.pop() {
        claimed.push(tree);
        for (_, node) in database.intact_tree(tree)?.into_iter().flatten() {
            match node {
                Node::File { bytes, .. } => claimed.extend(unclaimed.take(&bytes)),
                Node::Folder { tree, .. } => trees.extend(unclaimed.take(&tree)),
                Node::Link { .. } | Node::Skipped { .. } | Node::Ignored => {}
            }
        }
    }
    Ok(claimed)
}
