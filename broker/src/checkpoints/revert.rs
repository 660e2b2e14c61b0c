//! Undoes edits: first a whole plan, which changes nothing, and then its steps.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};

use super::database::SnapshotDatabase;
use super::edits::{Edit, Edits, PathHistory};
use super::folder::{NodeContents, OWNER_WRITES, OpenFolder, Removal};
use super::merge::merge;
use super::sparse;
use super::staging::Staging;
use super::tree::{Node, ObjectId, Skip};
use crate::record::Span;

/// What an undo is going to do. Paths are relative to the workspace, and in order.
#[derive(Debug, Default)]
pub struct PlannedRevert {
    /// This leads from the files as they are to what they will be. There is none if nothing is to be done.
    pub span: Option<Span>,
    /// Someone else has changed these too. Unless they may be overwritten, nothing is planned.
    pub conflicts: Vec<PathBuf>,
    /// Someone else has changed other lines of these, which stay.
    pub merged: Vec<PathBuf>,
    pub left: BTreeMap<PathBuf, WhyLeft>,
}

/// Why an undo leaves a path as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WhyLeft {
    #[error(transparent)]
    NotKept(Skip),
    #[error("the folder holds other files")]
    NotEmpty,
    #[error("something else is in the way")]
    Blocked,
    #[error("someone else has just changed it")]
    JustChanged,
}

/// What one path is, and is to become. `None` means that it does not exist.
struct RevertStep {
    now: Option<Node>,
    goal: Option<Node>,
}

impl RevertStep {
    /// A rename replaces a file or a link, but cannot trade either for a folder.
    fn removes_first(&self) -> bool {
        self.now
            .as_ref()
            .is_some_and(|now| self.goal.as_ref().is_none_or(|goal| goal.is_folder() != now.is_folder()))
    }
}

struct RevertPlan<'a> {
    database: &'a SnapshotDatabase,
    workspace: &'a Path,
    root: OpenFolder,
    file_limit: u64,
    steps: BTreeMap<&'a Path, RevertStep>,
    conflicts: BTreeSet<&'a Path>,
    merged: BTreeSet<&'a Path>,
    left: BTreeMap<PathBuf, WhyLeft>,
}

/// Works out how to take `edits` back, and stores all that it takes to go there and to return.
pub fn plan(
    database: &SnapshotDatabase,
    workspace: &Path,
    edits: &Edits,
    file_limit: u64,
    overwrite: bool,
) -> Result<PlannedRevert> {
    let mut plan = RevertPlan::new(database, workspace, file_limit)?;
    database.atomically(|| {
        edits.all().try_for_each(|(path, history)| {
            plan.consider(path, history).with_context(|| cannot_restore(path))
        })
    })?;
    plan.give_up_what_is_blocked();
    let conflicts = owned(plan.conflicts);
    if !overwrite && !conflicts.is_empty() {
        return Ok(PlannedRevert { conflicts, ..PlannedRevert::default() });
    }
    let changing = plan.steps.into_iter().filter(|(_, step)| step.now != step.goal);
    let edits = changing.map(|(path, step)| (path.to_owned(), Edit { before: step.now, after: step.goal }));
    let span = database.atomically(|| sparse::span(database, &edits.collect()))?;
    Ok(PlannedRevert { span, conflicts, merged: owned(plan.merged), left: plan.left })
}

/// Makes the edits of a planned span, and returns the paths that it had to leave. If it is cut short, calling it
/// again finishes the job, and calling it with the reverse span rolls it back.
pub fn apply(
    database: &SnapshotDatabase,
    workspace: &Path,
    edits: &Edits,
    file_limit: u64,
    staging: &Staging,
) -> Result<BTreeMap<PathBuf, WhyLeft>> {
    let mut plan = RevertPlan::new(database, workspace, file_limit)?;
    for (path, history) in edits.all() {
        let now = plan.look(path);
        if [history.before(), history.after()].contains(&now.as_ref())
            || is_half_undone(now.as_ref(), history)
        {
            plan.steps.insert(path, RevertStep { now, goal: history.after().cloned() });
        } else {
            plan.left.insert(path.to_owned(), WhyLeft::JustChanged);
        }
    }
    plan.give_up_what_is_blocked();
    for (path, step) in plan.steps.iter().filter(|(_, step)| step.now != step.goal) {
        if let Some(Node::File { mode, bytes }) = step.goal {
            let staged =
                database.file(bytes).and_then(|it| Ok(staging.stage(&workspace.join(path), mode, &it)?));
            staged.with_context(|| cannot_restore(path))?;
        }
    }
    plan.carry_out(staging)
}

impl<'a> RevertPlan<'a> {
    fn new(database: &'a SnapshotDatabase, workspace: &'a Path, file_limit: u64) -> Result<Self> {
        Ok(Self {
            database,
            workspace,
            root: OpenFolder::open(workspace)?,
            file_limit,
            steps: BTreeMap::new(),
            conflicts: BTreeSet::new(),
            merged: BTreeSet::new(),
            left: BTreeMap::new(),
        })
    }

    fn consider(&mut self, path: &'a Path, history: &PathHistory) -> Result<()> {
        if let Some(why) = history.skip() {
            self.left.insert(path.to_owned(), WhyLeft::NotKept(why));
            return Ok(());
        }
        let found = self.root.look_below(path, self.file_limit);
        if let Some(NodeContents { node: Node::File { bytes, .. }, contents }) = &found {
            self.database.add_object(*bytes, contents)?;
        }
        let now = found.map(|found| found.node);
        let mut goal = history.before().cloned();
        let is_untouched = now.as_ref() == history.after() && !history.was_interrupted();
        if !is_untouched && now != goal {
            match without_own_lines(self.database, now.as_ref(), history)? {
                Some(merged) => {
                    goal = Some(merged);
                    self.merged.insert(path);
                }
                None => {
                    self.conflicts.insert(path);
                }
            }
        }
        if let Some(why) = now.as_ref().and_then(Node::skip) {
            self.left.insert(path.to_owned(), WhyLeft::NotKept(why));
            return Ok(());
        }
        // This finds damage before anything is touched, and takes over what an earlier version has stored.
        if let Some(Node::File { bytes, .. }) = goal {
            self.database.add_object(bytes, &self.database.file(bytes)?)?;
        }
        self.steps.insert(path, RevertStep { now, goal });
        Ok(())
    }

    fn look(&self, path: &Path) -> Option<Node> {
        Some(self.root.look_below(path, self.file_limit)?.node)
    }

    /// Not even an overwrite harms a path that the spans did not change.
    fn give_up_what_is_blocked(&mut self) {
        for is_blocked in [Self::would_lose_a_folder, Self::has_no_way_there] {
            let blocked = self.give_up_where(is_blocked, WhyLeft::Blocked);
            self.conflicts.extend(blocked);
        }
        self.give_up_where(
            |plan, path, step| step.goal.is_none() && !plan.is_emptied(path, step),
            WhyLeft::NotEmpty,
        );
    }

    fn give_up_where(
        &mut self,
        applies: fn(&Self, &Path, &RevertStep) -> bool,
        why: WhyLeft,
    ) -> Vec<&'a Path> {
        let given_up = self.steps.iter().filter(|(path, step)| applies(self, path, step));
        let paths: Vec<_> = given_up.map(|(path, _)| *path).collect();
        for &path in &paths {
            self.steps.remove(path);
            self.left.insert(path.to_owned(), why);
        }
        paths
    }

    fn would_lose_a_folder(&self, path: &Path, step: &RevertStep) -> bool {
        step.goal.as_ref().is_some_and(|goal| !goal.is_folder()) && !self.is_emptied(path, step)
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
                    self.steps.get(parent).map_or_else(|| self.look(parent), |step| step.goal.clone());
                planned.is_some_and(|node| !node.is_folder())
            })
    }

    fn carry_out(mut self, staging: &Staging) -> Result<BTreeMap<PathBuf, WhyLeft>> {
        for (path, _) in self.steps.iter().rev().filter(|(_, step)| step.removes_first()) {
            if let Removal::NotEmpty = self.remove(path).with_context(|| cannot_restore(path))? {
                self.left.insert(path.to_path_buf(), WhyLeft::NotEmpty);
            }
        }
        for (path, step) in &self.steps {
            // It takes a fresh look, because where case does not count, removing `A` also removed `a`.
            if let Some(goal) = step.goal.as_ref().filter(|&goal| self.look(path).as_ref() != Some(goal)) {
                self.put(staging, path, goal).with_context(|| cannot_restore(path))?;
            }
        }
        Ok(self.left)
    }

    fn remove(&self, path: &Path) -> Result<Removal> {
        let (parent, name) = split(path);
        let Some(folder) = self.root.below(parent)? else { return Ok(Removal::Gone) };
        Ok(folder.remove(name)?)
    }

    fn put(&self, staging: &Staging, path: &Path, goal: &Node) -> Result<()> {
        let (parent, name) = split(path);
        let folder = self.root.make_below(parent)?;
        match goal {
            Node::File { mode, bytes } => match staging.deliver(&self.workspace.join(path), &folder, name) {
                // Another file system is mounted here, or the file was not expected to change.
                Err(error)
                    if matches!(error.kind(), io::ErrorKind::CrossesDevices | io::ErrorKind::NotFound) =>
                {
                    folder.put_file(name, *mode, &self.database.file(*bytes)?)?;
                }
                delivered => delivered?,
            },
            Node::Link { target } => folder.put_link(name, target.as_os_str())?,
            Node::Folder { mode, .. } => folder.put_folder(name, *mode)?,
            Node::Skipped { .. } | Node::Ignored => {}
        }
        Ok(())
    }
}

/// Returns the file as it is `now` less the edits, if others have changed only other lines.
pub fn without_own_lines(
    database: &SnapshotDatabase,
    now: Option<&Node>,
    history: &PathHistory,
) -> Result<Option<Node>> {
    let Some(&Node::File { mut mode, bytes }) = now else { return Ok(None) };
    let mut text = database.file(bytes)?;
    for edit in Vec::from_iter(history.edits()).into_iter().rev() {
        let Some(Node::File { mode: old_mode, bytes: old }) = edit.before else { return Ok(None) };
        let Some(Node::File { mode: new_mode, bytes: new }) = edit.after else { return Ok(None) };
        let Some(merged) = merge(&database.file(new)?, &text, &database.file(old)?) else {
            return Ok(None);
        };
        text = merged;
        if mode == new_mode {
            mode = old_mode;
        }
    }
    let bytes = ObjectId::of_file(&text);
    database.add_object(bytes, &text)?;
    Ok(Some(Node::File { mode, bytes }))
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
