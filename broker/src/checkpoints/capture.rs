//! Stores a listing or a patch as a snapshot.

use std::path::PathBuf;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::database::{SnapshotDatabase, Stamped};
use super::draft::{ChangedFolder, Content, Draft, Drafter, Entry};
use super::pool::LazyPool;
use super::reading::{Batch, read_files};
use super::scan::{Listing, Patch, Scope};
use super::stamp::Stamp;
use super::tree::{Node, ObjectId, Skip, Tree};

pub struct Capture<'a> {
    pub database: &'a SnapshotDatabase,
    pub scope: &'a Scope,
    pub pool: &'a LazyPool,
    pub stop: &'a CancellationToken,
}

pub struct Captured {
    pub top: ObjectId,
    /// What kept these from being read may pass. They are relative to the workspace.
    pub unreadable: Vec<PathBuf>,
}

/// What is stored once every file is. So a tree is never in the store without all that it names.
#[derive(Default)]
struct Trees {
    encoded: Vec<(ObjectId, Vec<u8>)>,
    stamps: Vec<(PathBuf, Stamped)>,
    unreadable: Vec<PathBuf>,
}

impl Capture<'_> {
    pub fn listing(&self, listing: Listing) -> Result<Captured> {
        let mut drafter = Drafter::new(self.database, &self.scope.root);
        let draft = drafter.of_listing(PathBuf::new(), listing)?;
        let mut gone = self.database.stamped_folders(&self.scope.root)?;
        gone.retain(|folder| !drafter.listed.contains(folder));
        self.store(draft, &gone)
    }

    pub fn patch(&self, base: ObjectId, patch: Patch) -> Result<Captured> {
        let draft = Drafter::new(self.database, &self.scope.root).of_patch(PathBuf::new(), base, patch)?;
        self.store(draft, &[])
    }

    fn store(&self, draft: Draft, gone: &[PathBuf]) -> Result<Captured> {
        let Self { database, scope, pool, stop } = *self;
        let mut trees = Trees::default();
        let (top, last_files) = match draft {
            Draft::Unchanged(top) => (top, Batch::default()),
            Draft::Changed(mut folder) => {
                let last_files = read_files(&mut folder, scope, database, pool, stop)?;
                (trees.add(*folder)?, last_files)
            }
        };
        database.atomically(|| {
            last_files.store(database)?;
            for (id, bytes) in &trees.encoded {
                database.add_object(*id, bytes)?;
            }
            for folder in gone {
                database.remove_stamps(&scope.root, folder)?;
            }
            for (folder, seen) in &trees.stamps {
                database.set_stamps(&scope.root, folder, seen)?;
            }
            database.add_snapshot(top)
        })?;
        Ok(Captured { top, unreadable: trees.unreadable })
    }
}

impl Trees {
    /// Adds a folder whose files have been read, with the folders in it, and returns its tree.
    fn add(&mut self, folder: ChangedFolder) -> Result<ObjectId> {
        let mut tree = Tree::new();
        let mut stamps = Vec::new();
        for Entry { name, mut stamp, content } in folder.entries {
            let node = match content {
                Content::Known(node) => node,
                Content::Gone | Content::Unread { .. } => continue,
                Content::Folder { mode, folder } => {
                    let node = Node::Folder { mode, tree: self.add(*folder)? };
                    stamp = Stamp::of((&name, &node));
                    node
                }
            };
            if node.skip() == Some(Skip::Unreadable) {
                self.unreadable.push(folder.path.join(name.as_os_str()));
                stamp = Stamp::NONE;
            }
            stamps.push(stamp);
            tree.push((name, node));
        }
        let bytes = rmp_serde::to_vec(&tree)?;
        let tree = ObjectId::of_tree(&bytes);
        self.encoded.push((tree, bytes));
        if folder.has_stamps {
            self.stamps.push((folder.path, Stamped { tree, stamps }));
        }
        Ok(tree)
    }
}
