//! What a run of spans did to each path.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::database::SnapshotDatabase;
use super::tree::{FileName, Node, ObjectId, Skip};
use crate::record::Span;

/// What happened to one path, as people are told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The path is relative to the workspace.
    pub path: PathBuf,
    pub kind: ChangeKind,
    /// This is set if the change cannot be shown or undone.
    pub skipped: Option<Skip>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Removed,
    Modified,
}

/// One path before and after a span. `None` means that it did not exist, and folders are bare.
#[derive(Clone, Default)]
pub struct Edit {
    pub before: Option<Node>,
    pub after: Option<Node>,
}

impl Edit {
    pub fn is_of_a_folder(&self) -> bool {
        [&self.before, &self.after].into_iter().flatten().all(Node::is_folder)
    }

    pub fn skip(&self) -> Option<Skip> {
        [&self.after, &self.before].into_iter().flatten().find_map(Node::skip)
    }
}

/// The edits to one path. An edit that begins where the last one ended is merged into it, so there
/// is more than one only if someone else changed the path between two spans.
pub struct PathHistory {
    earlier: Vec<Edit>,
    latest: Edit,
    /// The states that `latest` has passed through.
    passed: Vec<Option<Node>>,
}

impl PathHistory {
    fn push(&mut self, edit: Edit) {
        // Calls that ran side by side each saw the same change, or a part of it.
        if self.latest.after == edit.before || self.passed.contains(&edit.before) {
            self.latest.after = edit.after;
            self.passed.push(edit.before);
        } else {
            self.passed = vec![edit.before.clone()];
            self.earlier.push(std::mem::replace(&mut self.latest, edit));
        }
    }

    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.earlier.iter().chain([&self.latest]).filter(|edit| edit.before != edit.after)
    }

    pub fn before(&self) -> Option<&Node> {
        self.earlier.first().unwrap_or(&self.latest).before.as_ref()
    }

    pub fn after(&self) -> Option<&Node> {
        self.latest.after.as_ref()
    }

    pub fn was_interrupted(&self) -> bool {
        !self.earlier.is_empty()
    }

    pub fn skip(&self) -> Option<Skip> {
        self.edits().find_map(Edit::skip)
    }

    pub fn change(&self, path: &Path) -> Change {
        let kind = match (self.before(), self.after()) {
            (_, None) => ChangeKind::Removed,
            (None, _) => ChangeKind::Added,
            _ => ChangeKind::Modified,
        };
        Change { path: path.to_owned(), kind, skipped: self.skip() }
    }
}

/// The histories of all changed paths. They are in order, so a folder comes just before what it holds.
#[derive(Default)]
pub struct Edits(BTreeMap<PathBuf, PathHistory>);

impl Edits {
    pub fn of(database: &SnapshotDatabase, spans: &[Span]) -> Result<Self> {
        let mut edits = Self(BTreeMap::new());
        for (before, after) in spans {
            let before = database.snapshot(before)?;
            let after = database.snapshot(after)?;
            edits.compare(database, Path::new(""), Some(before), Some(after))?;
        }
        edits.0.retain(|_, history| history.edits().next().is_some());
        Ok(edits)
    }

    /// Adds the differences between two trees of `folder`. `None` means that it was no folder.
    fn compare(
        &mut self,
        database: &SnapshotDatabase,
        folder: &Path,
        before: Option<ObjectId>,
        after: Option<ObjectId>,
    ) -> Result<()> {
        if before == after {
            return Ok(());
        }
        let entries = |tree: Option<ObjectId>| tree.map_or(Ok(Vec::new()), |tree| database.tree(tree));
        let mut edits = BTreeMap::<FileName, Edit>::new();
        for (name, node) in entries(before)? {
            edits.entry(name).or_default().before = Some(node);
        }
        for (name, node) in entries(after)? {
            edits.entry(name).or_default().after = Some(node);
        }
        for (name, mut edit) in edits {
            if edit.before == edit.after || [&edit.before, &edit.after].contains(&&Some(Node::Ignored)) {
                continue;
            }
            let path = folder.join(name.as_os_str());
            let tree_before = take_tree(&mut edit.before);
            let tree_after = take_tree(&mut edit.after);
            if edit.skip().is_none() {
                self.compare(database, &path, tree_before, tree_after)?;
            }
            if edit.before != edit.after {
                self.push(path, edit);
            }
        }
        Ok(())
    }

    fn push(&mut self, path: PathBuf, edit: Edit) {
        match self.0.get_mut(&path) {
            Some(history) => history.push(edit),
            None => {
                let passed = vec![edit.before.clone()];
                self.0.insert(path, PathHistory { earlier: Vec::new(), latest: edit, passed });
            }
        }
    }

    pub fn all(&self) -> impl Iterator<Item = (&Path, &PathHistory)> {
        self.0.iter().map(|(path, history)| (path.as_path(), history))
    }

    /// Returns all but the folders that only came or went along with what they hold.
    pub fn notable(&self) -> impl Iterator<Item = (&Path, &PathHistory)> {
        self.all().filter(|&(path, history)| match (history.before(), history.after()) {
            (None, Some(Node::Folder { .. })) | (Some(Node::Folder { .. }), None) => {
                let mut later = self.0.range::<Path, _>((Bound::Excluded(path), Bound::Unbounded));
                later.next().is_none_or(|(next, _)| !next.starts_with(path))
            }
            _ => true,
        })
    }
}

/// Makes a folder bare, and returns the tree that it had.
fn take_tree(node: &mut Option<Node>) -> Option<ObjectId> {
    match node {
        Some(Node::Folder { tree, .. }) => Some(std::mem::take(tree)),
        _ => None,
    }
}
