//! What a run of spans did to each path.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Span;
use super::store::Store;
use super::tree::{Id, Name, Node, Skip};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Relative to the workspace.
    pub path: PathBuf,
    pub kind: ChangeKind,
    /// Set if the change cannot be shown or undone.
    pub skipped: Option<Skip>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Removed,
    Modified,
}

/// `None` is a path that did not exist. Folders are bare.
#[derive(Default)]
pub struct Edit {
    pub before: Option<Node>,
    pub after: Option<Node>,
}

impl Edit {
    pub fn skip(&self) -> Option<Skip> {
        [&self.after, &self.before].into_iter().flatten().find_map(Node::skip)
    }
}

/// The edits to one path. An edit that begins where the last one ended is merged into it, so there
/// is more than one only if someone else changed the path between two spans.
pub struct History {
    earlier: Vec<Edit>,
    latest: Edit,
}

impl History {
    fn push(&mut self, edit: Edit) {
        if self.latest.after == edit.before {
            self.latest.after = edit.after;
        } else {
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

/// In order of path, so a folder comes just before what it holds.
pub struct Edits(BTreeMap<PathBuf, History>);

impl Edits {
    pub fn of(store: &Store, spans: &[Span]) -> Result<Self> {
        let mut edits = Self(BTreeMap::new());
        for (before, after) in spans {
            let trees = [Some(store.snapshot(before)?), Some(store.snapshot(after)?)];
            edits.compare(store, Path::new(""), trees)?;
        }
        edits.0.retain(|_, history| history.edits().next().is_some());
        Ok(edits)
    }

    fn compare(&mut self, store: &Store, folder: &Path, [before, after]: [Option<Id>; 2]) -> Result<()> {
        if before == after {
            return Ok(());
        }
        let entries = |tree: Option<Id>| tree.map_or(Ok(Vec::new()), |tree| store.tree(tree));
        let mut edits = BTreeMap::<Name, Edit>::new();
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
            let trees = [&mut edit.before, &mut edit.after].map(|node| match node {
                Some(Node::Folder { tree, .. }) => Some(std::mem::take(tree)),
                _ => None,
            });
            if edit.skip().is_none() {
                self.compare(store, &path, trees)?;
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
            None => drop(self.0.insert(path, History { earlier: Vec::new(), latest: edit })),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = (&Path, &History)> {
        self.0.iter().map(|(path, history)| (path.as_path(), history))
    }

    /// All but the folders that only came or went along with what they hold.
    pub fn notable(&self) -> impl Iterator<Item = (&Path, &History)> {
        self.all().filter(|&(path, history)| match (history.before(), history.after()) {
            (None, Some(Node::Folder { .. })) | (Some(Node::Folder { .. }), None) => {
                let mut later = self.0.range::<Path, _>((Bound::Excluded(path), Bound::Unbounded));
                later.next().is_none_or(|(next, _)| !next.starts_with(path))
            }
            _ => true,
        })
    }
}
