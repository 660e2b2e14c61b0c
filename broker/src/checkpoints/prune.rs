//! Drops the oldest snapshots, and the objects that no newer one uses.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::store::Store;
use super::tree::{Id, Node};

/// The two ends of the latest turn, which go only if they must.
const LATEST: usize = 2;

pub fn prune(store: &Store, limit: u64) -> Result<()> {
    // Room to spare, so that the next turns need not do all this again.
    let roomy = limit / 4 * 3;
    let mut unclaimed = FxHashSet::from_iter(store.objects()?);
    let mut claims = Vec::new();
    for snapshot in store.snapshots_newest_first()? {
        claims.push((snapshot, claim(store, snapshot, &mut unclaimed)?));
    }
    store.atomically(|| {
        // What was stored for snapshots that were never finished.
        unclaimed.into_iter().try_for_each(|id| store.remove_object(id))?;
        for (age, (snapshot, objects)) in claims.into_iter().enumerate().rev() {
            if store.bytes_in_use()? <= if age < LATEST { limit } else { roomy } {
                break;
            }
            store.remove_snapshot(snapshot)?;
            objects.into_iter().try_for_each(|id| store.remove_object(id))?;
        }
        Ok(())
    })
}

/// Takes what `top` uses out of `unclaimed`.
fn claim(store: &Store, top: Id, unclaimed: &mut FxHashSet<Id>) -> Result<Vec<Id>> {
    let mut claimed = Vec::new();
    let mut trees = Vec::from_iter(unclaimed.take(&top));
    while let Some(tree) = trees.pop() {
        claimed.push(tree);
        for (_, node) in store.intact_tree(tree)?.into_iter().flatten() {
            match node {
                Node::File { bytes, .. } => claimed.extend(unclaimed.take(&bytes)),
                Node::Folder { tree, .. } => trees.extend(unclaimed.take(&tree)),
                Node::Link { .. } | Node::Skipped { .. } | Node::Ignored => {}
            }
        }
    }
    Ok(claimed)
}
