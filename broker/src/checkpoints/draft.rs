//! Fills a listing or a patch in with all that the store knows, so that only what has changed is left to read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use rustc_hash::{FxHashMap, FxHashSet};

use super::database::{SnapshotDatabase, Stamped};
use super::scan::{Listed, Listing, Patch, Patched};
use super::stamp::Stamp;
use super::tree::{FileName, Node, ObjectId};

/// A folder on its way into a tree.
pub enum Draft {
    Unchanged(ObjectId),
    Changed(Box<ChangedFolder>),
}

pub struct ChangedFolder {
    /// This is relative to the workspace.
    pub path: PathBuf,
    pub entries: Vec<Entry>,
    /// A patch has no stamps for the entries that it leaves alone.
    pub has_stamps: bool,
}

pub struct Entry {
    pub name: FileName,
    pub stamp: Stamp,
    pub content: Content,
}

pub enum Content {
    Known(Node),
    Unread {
        bytes: u64,
    },
    /// It vanished after it was listed.
    Gone,
    Folder {
        mode: u32,
        folder: Box<ChangedFolder>,
    },
}

pub struct Drafter<'a> {
    database: &'a SnapshotDatabase,
    workspace: &'a Path,
    /// These folders have been listed.
    pub listed: FxHashSet<PathBuf>,
}

impl<'a> Drafter<'a> {
    pub fn new(database: &'a SnapshotDatabase, workspace: &'a Path) -> Self {
        Self { database, workspace, listed: FxHashSet::default() }
    }

    pub fn of_listing(&mut self, path: PathBuf, listing: Listing) -> Result<Draft> {
        self.listed.insert(path.clone());
        let entries = listing.into_iter().map(|(name, listed)| self.entry(&path, name, listed));
        let mut entries: Vec<_> = entries.collect::<Result<_>>()?;
        if let Some(seen) = self.database.stamps(self.workspace, &path)? {
            if seen.stamps.iter().eq(entries.iter().map(|entry| &entry.stamp))
                && !seen.stamps.contains(&Stamp::NONE)
            {
                return Ok(Draft::Unchanged(seen.tree));
            }
            let mut known = self.vouched_for(&seen)?;
            for entry in entries.iter_mut().filter(|entry| matches!(entry.content, Content::Unread { .. })) {
                if let Some(node) = known.remove(&entry.stamp) {
                    entry.content = Content::Known(node);
                }
            }
        }
        Ok(Draft::Changed(Box::new(ChangedFolder { path, entries, has_stamps: true })))
    }

    /// Applies `patch` to the tree that the folder had. It fails if the two do not fit.
    pub fn of_patch(&mut self, path: PathBuf, base: ObjectId, patch: Patch) -> Result<Draft> {
        if patch.is_empty() {
            return Ok(Draft::Unchanged(base));
        }
        let mut kept = BTreeMap::from_iter(self.database.tree(base)?);
        let mut entries = Vec::new();
        for (name, patched) in patch {
            match (patched, kept.remove(&name)) {
                (Patched::Removed, _) => {}
                (Patched::Replaced(listed), _) => entries.push(self.entry(&path, name, listed)?),
                (Patched::Within(patch), Some(Node::Folder { mode, tree })) => {
                    let draft = self.of_patch(path.join(name.as_os_str()), tree, patch)?;
                    entries.push(Entry::of_folder(name, mode, draft));
                }
                (Patched::Within(_), _) => bail!("a folder with changes is not in the last snapshot"),
            }
        }
        let unstamped = |(name, node)| Entry { name, stamp: Stamp::NONE, content: Content::Known(node) };
        entries.extend(kept.into_iter().map(unstamped));
        entries.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(Draft::Changed(Box::new(ChangedFolder { path, entries, has_stamps: false })))
    }

    fn entry(&mut self, parent: &Path, name: FileName, listed: Listed) -> Result<Entry> {
        Ok(match listed {
            Listed::Known(node) => Entry::of_node(name, node),
            Listed::Unread { stamp, bytes } => Entry { name, stamp, content: Content::Unread { bytes } },
            Listed::Folder { mode, listing } => {
                let draft = self.of_listing(parent.join(name.as_os_str()), listing)?;
                Entry::of_folder(name, mode, draft)
            }
        })
    }

    /// Returns the nodes that a folder had when it was last listed, by their stamps.
    fn vouched_for(&self, seen: &Stamped) -> Result<FxHashMap<Stamp, Node>> {
        let nodes = self.database.intact_tree(seen.tree)?.into_iter().flatten().map(|(_, node)| node);
        Ok(seen.stamps.iter().copied().zip(nodes).filter(|(stamp, _)| *stamp != Stamp::NONE).collect())
    }
}

impl Entry {
    fn of_node(name: FileName, node: Node) -> Self {
        Self { stamp: Stamp::of((&name, &node)), name, content: Content::Known(node) }
    }

    fn of_folder(name: FileName, mode: u32, draft: Draft) -> Self {
        match draft {
            Draft::Unchanged(tree) => Self::of_node(name, Node::Folder { mode, tree }),
            Draft::Changed(folder) => {
                Self { name, stamp: Stamp::NONE, content: Content::Folder { mode, folder } }
            }
        }
    }
}
