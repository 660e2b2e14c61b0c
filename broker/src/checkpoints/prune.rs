//! Drops the oldest snapshots, and the objects that no newer one uses.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::database::SnapshotDatabase;
use super::tree::{Node, ObjectId};

/// This many snapshots, the two ends of the latest turn, go only if they must.
const LATEST: usize = 2;

pub fn prune(database: &SnapshotDatabase, limit: u64) -> Result<()> {
    // It leaves room to spare, so that the next turns need not do all this again.
    let roomy = limit / 4 * 3;
    let mut unclaimed = FxHashSet::from_iter(database.objects()?);
    let mut claims = Vec::new();
    for snapshot in database.snapshots_newest_first()? {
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
        Ok(())
    })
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
