//! Turns a listing into a snapshot, reading only the files whose stamps changed.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;
use tokio_util::sync::CancellationToken;

use super::folder::{Folder, Found};
use super::limits::Limits;
use super::scan::{Listed, Listing, Stamp};
use super::store::{Stamped, Store};
use super::tree::{Id, Name, Node, Skip, Tree};

/// Objects are committed in batches of this size, which bounds memory and the wait of other writers.
const BATCH_BYTES: usize = 16 << 20;

/// A node is `None` until its file has been read or recognised.
type Entry = (Name, Stamp, Option<Node>);

struct Capture<'a> {
    store: &'a Store,
    root: Folder,
    limits: Limits,
    stop: &'a CancellationToken,
    /// Each folder is taken out as it is reached, so what remains at the end no longer exists.
    cached: FxHashMap<PathBuf, Stamped>,
    restamped: Vec<(PathBuf, Stamped)>,
    /// A tree comes after all that it names, so the store is whole after any batch.
    batch: Vec<(Id, Vec<u8>)>,
    batch_bytes: usize,
}

pub fn capture(
    store: &Store,
    workspace: &Path,
    listing: Listing,
    limits: Limits,
    stop: &CancellationToken,
) -> Result<Id> {
    let root = Folder::open(workspace)?;
    let cached = store.stamps(workspace)?;
    let restamped = Vec::new();
    let batch = Vec::new();
    let mut capture = Capture { store, root, limits, stop, cached, restamped, batch, batch_bytes: 0 };
    let top = capture.folder(PathBuf::new(), listing)?;
    store.atomically(|| {
        capture.write_batch()?;
        capture.cached.keys().try_for_each(|folder| store.remove_stamps(workspace, folder))?;
        capture.restamped.iter().try_for_each(|(folder, seen)| store.set_stamps(workspace, folder, seen))?;
        store.add_snapshot(top)
    })?;
    Ok(top)
}

impl Capture<'_> {
    fn folder(&mut self, path: PathBuf, listing: Listing) -> Result<Id> {
        let entries = listing.into_iter().map(|(name, listed)| self.entry(&path, name, listed));
        let entries: Vec<_> = entries.collect::<Result<_>>()?;
        let cached = self.cached.remove(&path);
        if let Some(Stamped { tree, stamps }) = &cached
            && stamps.iter().eq(entries.iter().map(|(_, stamp, _)| stamp))
            && !stamps.contains(&Stamp::NONE)
        {
            return Ok(*tree);
        }
        let (tree, stamps) = self.complete(&path, entries, self.vouched_for(cached.as_ref())?)?;
        let bytes = rmp_serde::to_vec(&tree)?;
        let tree = Id::of_tree(&bytes);
        self.add(tree, bytes)?;
        let seen = Stamped { tree, stamps };
        if cached.as_ref() != Some(&seen) {
            self.restamped.push((path, seen));
        }
        Ok(tree)
    }

    fn entry(&mut self, parent: &Path, name: Name, listed: Listed) -> Result<Entry> {
        let node = match listed {
            Listed::Unread(stamp) => return Ok((name, stamp, None)),
            Listed::Known(node) => node,
            Listed::Folder { mode, listing } => {
                Node::Folder { mode, tree: self.folder(parent.join(name.as_os_str()), listing)? }
            }
        };
        let stamp = Stamp::of((&name, &node));
        Ok((name, stamp, Some(node)))
    }

    fn vouched_for(&self, cached: Option<&Stamped>) -> Result<FxHashMap<Stamp, Node>> {
        let Some(Stamped { tree, stamps }) = cached else { return Ok(FxHashMap::default()) };
        let nodes = self.store.intact_tree(*tree)?.into_iter().flatten().map(|(_, node)| node);
        Ok(stamps.iter().copied().zip(nodes).filter(|(stamp, _)| *stamp != Stamp::NONE).collect())
    }

    /// Gives each entry its node, and drops those that vanished after they were listed.
    fn complete(
        &mut self,
        path: &Path,
        entries: Vec<Entry>,
        mut known: FxHashMap<Stamp, Node>,
    ) -> Result<(Tree, Vec<Stamp>)> {
        let folder = self.root.below(path);
        let mut tree = Tree::new();
        let mut stamps = Vec::new();
        for (name, stamp, node) in entries {
            let node = match (node.or_else(|| known.remove(&stamp)), &folder) {
                (Some(node), _) => Some(node),
                (None, Ok(Some(folder))) => self.read(folder, &name)?,
                (None, Ok(None)) => None,
                (None, Err(_)) => Some(Node::UNREADABLE),
            };
            let Some(node) = node else { continue };
            // What kept it from being read may pass.
            stamps.push(if node.skip() == Some(Skip::Unreadable) { Stamp::NONE } else { stamp });
            tree.push((name, node));
        }
        Ok((tree, stamps))
    }

    fn read(&mut self, folder: &Folder, name: &Name) -> Result<Option<Node>> {
        ensure!(!self.stop.is_cancelled(), "the checkpoint was stopped");
        let Some(Found { node, contents }) = folder.look(name.as_os_str(), self.limits.file_bytes) else {
            return Ok(None);
        };
        if let Node::File { bytes, .. } = node {
            self.add(bytes, contents)?;
        }
        // It became a folder after it was listed, so nothing is known of what it holds.
        Ok(Some(if node.is_folder() { Node::UNREADABLE } else { node }))
    }

    fn add(&mut self, id: Id, bytes: Vec<u8>) -> Result<()> {
        self.batch_bytes += bytes.len();
        self.batch.push((id, bytes));
        if self.batch_bytes < BATCH_BYTES {
            return Ok(());
        }
        self.store.atomically(|| self.write_batch())
    }

    fn write_batch(&mut self) -> Result<()> {
        self.batch_bytes = 0;
        self.batch.drain(..).try_for_each(|(id, bytes)| self.store.add_object(id, &bytes))
    }
}
