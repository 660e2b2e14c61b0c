//! Undoes edits: first a whole plan, which changes nothing, and then its steps.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::database::SnapshotDatabase;
use super::edits::{Edits, PathHistory};
use super::folder::{OWNER_WRITES, OpenFolder, Removal};
use super::limits::SnapshotLimits;
use super::tree::Node;

/// How an undo ended. Paths are relative to the workspace, and in order.
#[derive(Debug, PartialEq, Eq)]
pub enum Reverted {
    Done {
        restored: Vec<PathBuf>,
        /// These are left as they are: no snapshot holds them, or something not to be undone is in their way.
        skipped: Vec<PathBuf>,
    },
    /// Someone else changed these paths, so nothing was touched.
    Conflicts(Vec<PathBuf>),
}

/// What one path is, and is to become. `None` means that it does not exist.
struct RevertStep<'a> {
    now: Option<Node>,
    goal: Option<&'a Node>,
}

impl RevertStep<'_> {
    /// A rename replaces a file or a link, but cannot trade either for a folder.
    fn removes_first(&self) -> bool {
        self.now.as_ref().is_some_and(|now| self.goal.is_none_or(|goal| goal.is_folder() != now.is_folder()))
    }
}

struct RevertPlan<'a> {
    workspace: &'a Path,
    root: OpenFolder,
    limits: SnapshotLimits,
    steps: BTreeMap<&'a Path, RevertStep<'a>>,
    conflicts: BTreeSet<&'a Path>,
    skipped: BTreeSet<&'a Path>,
}

pub fn revert(
    database: &SnapshotDatabase,
    workspace: &Path,
    edits: &Edits,
    limits: SnapshotLimits,
    overwrite: bool,
) -> Result<Reverted> {
    let mut plan = RevertPlan {
        workspace,
        root: OpenFolder::open(workspace)?,
        limits,
        steps: BTreeMap::new(),
        conflicts: BTreeSet::new(),
        skipped: BTreeSet::new(),
    };
    for (path, history) in edits.all() {
        plan.consider(path, history);
    }
    plan.give_up_where(RevertPlan::would_lose_a_folder);
    plan.give_up_where(RevertPlan::has_no_way_there);
    if !overwrite && !plan.conflicts.is_empty() {
        return Ok(Reverted::Conflicts(owned(plan.conflicts)));
    }
    // Damage is found before anything is touched.
    for (path, step) in &plan.steps {
        if let Some(Node::File { bytes, .. }) = step.goal {
            database.file(*bytes).with_context(|| cannot_restore(path))?;
        }
    }
    plan.carry_out(database)
}

impl<'a> RevertPlan<'a> {
    fn consider(&mut self, path: &'a Path, history: &'a PathHistory) {
        if history.skip().is_some() {
            self.skipped.insert(path);
            return;
        }
        let now = self.look(path);
        let goal = history.before();
        let is_untouched = now.as_ref() == history.after() && !history.was_interrupted();
        if !is_untouched && now.as_ref() != goal && !is_half_undone(now.as_ref(), history) {
            self.conflicts.insert(path);
        }
        if now.as_ref().and_then(Node::skip).is_some() {
            self.skipped.insert(path);
        } else {
            self.steps.insert(path, RevertStep { now, goal });
        }
    }

    fn look(&self, path: &Path) -> Option<Node> {
        Some(self.root.look_below(path, self.limits.file_bytes)?.node)
    }

    /// Skips the steps that are blocked. Not even an overwrite harms a path that the spans did not change.
    fn give_up_where(&mut self, is_blocked: fn(&Self, &Path, &RevertStep) -> bool) {
        let blocked = self.steps.iter().filter(|(path, step)| is_blocked(self, path, step));
        for path in blocked.map(|(path, _)| *path).collect::<Vec<_>>() {
            self.steps.remove(path);
            self.conflicts.insert(path);
            self.skipped.insert(path);
        }
    }

    fn would_lose_a_folder(&self, path: &Path, step: &RevertStep) -> bool {
        step.goal.is_some_and(|goal| !goal.is_folder()) && !self.is_emptied(path, step)
    }

    /// Returns whether the plan removes all that lies below `path`.
    fn is_emptied(&self, path: &Path, step: &RevertStep) -> bool {
        let is_removed = |entry: fs::DirEntry| {
            let path = path.join(entry.file_name());
            self.steps.get(&*path).is_some_and(|step| step.goal.is_none() && self.is_emptied(&path, step))
        };
        !step.now.as_ref().is_some_and(Node::is_folder)
            || fs::read_dir(self.workspace.join(path))
                .is_ok_and(|mut entries| entries.all(|entry| entry.is_ok_and(is_removed)))
    }

    /// Returns whether a file or a link will stand where `path` needs a folder.
    fn has_no_way_there(&self, path: &Path, step: &RevertStep) -> bool {
        let mut parents = path.ancestors().skip(1).filter(|parent| parent.file_name().is_some());
        step.goal.is_some()
            && parents.any(|parent| {
                let planned =
                    self.steps.get(parent).map_or_else(|| self.look(parent), |step| step.goal.cloned());
                planned.is_some_and(|node| !node.is_folder())
            })
    }

    fn carry_out(mut self, database: &SnapshotDatabase) -> Result<Reverted> {
        let mut restored = BTreeSet::new();
        for (path, _) in self.steps.iter().rev().filter(|(_, step)| step.removes_first()) {
            match self.remove(path).with_context(|| cannot_restore(path))? {
                Removal::Gone => restored.insert(*path),
                Removal::NotEmpty => self.skipped.insert(*path),
            };
        }
        for (path, step) in &self.steps {
            // It takes a fresh look, because where case does not count, removing `A` also removed `a`.
            if let Some(goal) = step.goal.filter(|&goal| self.look(path).as_ref() != Some(goal)) {
                self.put(database, path, goal).with_context(|| cannot_restore(path))?;
                restored.insert(*path);
            }
        }
        Ok(Reverted::Done { restored: owned(restored), skipped: owned(self.skipped) })
    }

    fn remove(&self, path: &Path) -> Result<Removal> {
        let (parent, name) = split(path);
        let Some(folder) = self.root.below(parent)? else { return Ok(Removal::Gone) };
        Ok(folder.remove(name)?)
    }

    fn put(&self, database: &SnapshotDatabase, path: &Path, goal: &Node) -> Result<()> {
        let (parent, name) = split(path);
        let folder = self.root.make_below(parent)?;
        match goal {
            Node::File { mode, bytes } => folder.put_file(name, *mode, &database.file(*bytes)?)?,
            Node::Link { target } => folder.put_link(name, target.as_os_str())?,
            Node::Folder { mode, .. } => folder.put_folder(name, *mode)?,
            Node::Skipped { .. } | Node::Ignored => {}
        }
        Ok(())
    }
}

/// Returns whether a revert that was cut short could have left the path as it is `now`.
fn is_half_undone(now: Option<&Node>, history: &PathHistory) -> bool {
    let before = history.before();
    let after = history.after();
    match now {
        None => before.zip(after).is_some_and(|(before, after)| before.is_folder() != after.is_folder()),
        Some(Node::Folder { mode, .. }) if mode & OWNER_WRITES != 0 => {
            [before, after].contains(&Some(&Node::bare_folder(mode & !OWNER_WRITES)))
        }
        Some(_) => false,
    }
}

fn split(path: &Path) -> (&Path, &OsStr) {
    (path.parent().unwrap_or(path), path.file_name().unwrap_or_default())
}

fn owned(paths: BTreeSet<&Path>) -> Vec<PathBuf> {
    paths.into_iter().map(Path::to_owned).collect()
}

fn cannot_restore(path: &Path) -> String {
    format!("cannot restore {}", path.display())
}
