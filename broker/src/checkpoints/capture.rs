//! Turns a listing into a snapshot, reading only the files whose stamps changed.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;
use tokio_util::sync::CancellationToken;

use super::borrowing::{self, ReadFile};
use super::database::{SnapshotDatabase, Stamped};
use super::folder::{NodeContents, OpenFolder};
use super::limits::SnapshotLimits;
use super::scan::{Listed, Listing, Stamp};
use super::tree::{FileName, Node, ObjectId, Skip, Tree};

/// Objects are committed in batches of this size, which bounds memory and the wait of other writers.
const BATCH_BYTES: usize = 16 << 20;

/// An entry of a folder on its way into a tree.
struct ListedNode {
    name: FileName,
    stamp: Stamp,
    /// This is `None` until its file has been read or recognised.
    node: Option<Node>,
}

struct Capture<'a> {
    database: &'a SnapshotDatabase,
    workspace: &'a Path,
    root: OpenFolder,
    limits: SnapshotLimits,
    stop: &'a CancellationToken,
    /// Each folder is taken out as it is reached, so what remains at the end no longer exists.
    cached: FxHashMap<PathBuf, Stamped>,
    restamped: Vec<(PathBuf, Stamped)>,
    /// A tree comes after all that it names, so the store is whole after any batch.
    batch: Batch,
}

/// The objects that are still to be stored.
#[derive(Default)]
struct Batch {
    files: Vec<ReadFile>,
    trees: Vec<(ObjectId, Vec<u8>)>,
    bytes: usize,
}

/// Stores a snapshot, and returns its top tree.
pub fn capture(
    database: &SnapshotDatabase,
    workspace: &Path,
    listing: Listing,
    limits: SnapshotLimits,
    stop: &CancellationToken,
) -> Result<ObjectId> {
    let root = OpenFolder::open(workspace)?;
    borrowing::forget_dropped_blobs(database, workspace)?;
    let cached = database.stamps(workspace)?;
    let restamped = Vec::new();
    let mut capture =
        Capture { database, workspace, root, limits, stop, cached, restamped, batch: Batch::default() };
    let top = capture.folder(PathBuf::new(), listing)?;
    capture.batch.write(database, workspace, || {
        for folder in capture.cached.keys() {
            database.remove_stamps(workspace, folder)?;
        }
        for (folder, seen) in &capture.restamped {
            database.set_stamps(workspace, folder, seen)?;
        }
        database.add_snapshot(top)
    })?;
    Ok(top)
}

impl Capture<'_> {
    /// Stores a folder with all that it holds, and returns its tree.
    fn folder(&mut self, path: PathBuf, listing: Listing) -> Result<ObjectId> {
        let entries = listing.into_iter().map(|(name, listed)| self.entry(&path, name, listed));
        let entries: Vec<_> = entries.collect::<Result<_>>()?;
        let cached = self.cached.remove(&path);
        if let Some(Stamped { tree, stamps }) = &cached
            && stamps.iter().eq(entries.iter().map(|entry| &entry.stamp))
            && !stamps.contains(&Stamp::NONE)
        {
            return Ok(*tree);
        }
        let (tree, stamps) = self.complete(&path, entries, self.vouched_for(cached.as_ref())?)?;
        let bytes = rmp_serde::to_vec(&tree)?;
        let tree = ObjectId::of_tree(&bytes);
        self.batch.bytes += bytes.len();
        self.batch.trees.push((tree, bytes));
        let seen = Stamped { tree, stamps };
        if cached.as_ref() != Some(&seen) {
            self.restamped.push((path, seen));
        }
        Ok(tree)
    }

    fn entry(&mut self, parent: &Path, name: FileName, listed: Listed) -> Result<ListedNode> {
        let node = match listed {
            Listed::Unread(stamp) => return Ok(ListedNode { name, stamp, node: None }),
            Listed::Known(node) => node,
            Listed::Folder { mode, listing } => {
                Node::Folder { mode, tree: self.folder(parent.join(name.as_os_str()), listing)? }
            }
        };
        let stamp = Stamp::of((&name, &node));
        Ok(ListedNode { name, stamp, node: Some(node) })
    }

    /// Returns the nodes that a folder had when it was last seen, by their stamps.
    fn vouched_for(&self, cached: Option<&Stamped>) -> Result<FxHashMap<Stamp, Node>> {
        let Some(Stamped { tree, stamps }) = cached else { return Ok(FxHashMap::default()) };
        let nodes = self.database.intact_tree(*tree)?.into_iter().flatten().map(|(_, node)| node);
        Ok(stamps.iter().copied().zip(nodes).filter(|(stamp, _)| *stamp != Stamp::NONE).collect())
    }

    /// Gives each entry its node, and drops those that vanished after they were listed.
    fn complete(
        &mut self,
        path: &Path,
        entries: Vec<ListedNode>,
        mut known: FxHashMap<Stamp, Node>,
    ) -> Result<(Tree, Vec<Stamp>)> {
        let folder = self.root.below(path);
        let mut tree = Tree::new();
        let mut stamps = Vec::new();
        for ListedNode { name, stamp, node } in entries {
            let mut node = node.or_else(|| known.remove(&stamp));
            if node.is_none() {
                node = match &folder {
                    Ok(Some(folder)) => self.read(folder, &name)?,
                    Ok(None) => None,
                    Err(_) => Some(Node::UNREADABLE),
                };
            }
            let Some(node) = node else { continue };
            // What kept it from being read may pass.
            stamps.push(if node.skip() == Some(Skip::Unreadable) { Stamp::NONE } else { stamp });
            tree.push((name, node));
        }
        Ok((tree, stamps))
    }

    fn read(&mut self, folder: &OpenFolder, name: &FileName) -> Result<Option<Node>> {
        ensure!(!self.stop.is_cancelled(), "the checkpoint was stopped");
        let Some(NodeContents { node, contents }) = folder.look(name.as_os_str(), self.limits.file_bytes)
        else {
            return Ok(None);
        };
        if let Node::File { bytes, .. } = node {
            self.batch.bytes += contents.len();
            self.batch.files.push(ReadFile { id: bytes, contents });
        }
        if self.batch.bytes >= BATCH_BYTES {
            std::mem::take(&mut self.batch).write(self.database, self.workspace, || Ok(()))?;
        }
        // It became a folder after it was listed, so nothing is known of what it holds.
        Ok(Some(if node.is_folder() { Node::UNREADABLE } else { node }))
    }
}

impl Batch {
    /// Stores the batch, and has `finish` write in the same transaction.
    fn write(
        self,
        database: &SnapshotDatabase,
        workspace: &Path,
        finish: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let blobs = borrowing::equal_blobs(workspace, &self.files);
        database.atomically(|| {
            for ReadFile { id, contents, .. } in self.files {
                match blobs.get(&id) {
                    Some(blob) => database.add_borrowed(id, blob)?,
                    None => database.add_object(id, &contents)?,
                }
            }
            for (id, bytes) in self.trees {
                database.add_object(id, &bytes)?;
            }
            finish()
        })
    }
}
