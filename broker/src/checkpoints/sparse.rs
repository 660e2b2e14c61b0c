//! Snapshots that hold only some paths. A span between two of them changes those paths and no others.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::database::SnapshotDatabase;
use super::edits::Edit;
use super::folder::{NodeContents, OpenFolder};
use super::tree::{FileName, Node, ObjectId, Tree};
use crate::record::{Digest, Span};

/// A folder that only leads to a change has this mode on both sides, so it is never changed itself.
const PASSAGE_MODE: u32 = 0o755;

/// A snapshot that is being put together. Each folder must be added before what it holds.
#[derive(Default)]
struct SparseTree(BTreeMap<FileName, (Node, SparseTree)>);

impl SparseTree {
    /// Adds the folders that lead to `path`, as far as it is not known that they are missing.
    fn add(&mut self, path: &Path, node: Option<&Node>, is_edited: impl Fn(&Path) -> bool) {
        let mut folder = self;
        let mut reached = PathBuf::new();
        for step in path {
            reached.push(step);
            let name = FileName(step.as_bytes().to_vec());
            if reached == path {
                folder.0.extend(node.map(|node| (name, (node.clone(), Self::default()))));
                return;
            }
            if is_edited(&reached) && !folder.0.contains_key(&name) {
                return;
            }
            let passage = || (Node::bare_folder(PASSAGE_MODE), Self::default());
            folder = &mut folder.0.entry(name).or_insert_with(passage).1;
        }
    }

    fn store(self, database: &SnapshotDatabase) -> Result<ObjectId> {
        let mut entries = Tree::new();
        for (name, (mut node, below)) in self.0 {
            if let Node::Folder { tree, .. } = &mut node {
                *tree = below.store(database)?;
            }
            entries.push((name, node));
        }
        let bytes = rmp_serde::to_vec(&entries)?;
        let id = ObjectId::of_tree(&bytes);
        database.add_object(id, &bytes)?;
        Ok(id)
    }

    fn store_as_snapshot(self, database: &SnapshotDatabase) -> Result<Digest> {
        let top = self.store(database)?;
        database.add_snapshot(top)?;
        top.digest()
    }
}

/// Stores the span that makes just these edits, unless there are none. Call this within a transaction.
pub fn span(database: &SnapshotDatabase, edits: &BTreeMap<PathBuf, Edit>) -> Result<Option<Span>> {
    if edits.is_empty() {
        return Ok(None);
    }
    let mut before = SparseTree::default();
    let mut after = SparseTree::default();
    for (path, edit) in edits {
        before.add(path, edit.before.as_ref(), |folder| edits.contains_key(folder));
        after.add(path, edit.after.as_ref(), |folder| edits.contains_key(folder));
    }
    Ok(Some((before.store_as_snapshot(database)?, after.store_as_snapshot(database)?)))
}

/// Takes a snapshot of some files and of the folders that lead to them, as far as they exist.
pub fn take_files(
    database: &SnapshotDatabase,
    root: &Path,
    paths: &[PathBuf],
    file_limit: u64,
) -> Result<Digest> {
    let root = OpenFolder::open(root)?;
    let mut tree = SparseTree::default();
    let on_the_way =
        paths.iter().flat_map(|path| path.ancestors()).filter(|path| !path.as_os_str().is_empty());
    database.atomically(|| {
        // In this order each folder comes before what it holds.
        for path in BTreeSet::from_iter(on_the_way) {
            let Some(NodeContents { node, contents }) = root.look_below(path, file_limit) else { continue };
            if let Node::File { bytes, .. } = node {
                database.add_object(bytes, &contents)?;
            }
            tree.add(path, Some(&node), |_| false);
        }
        tree.store_as_snapshot(database)
    })
}
