//! Lists a workspace, or what has changed in it, without reading a file. So one past the limits is refused early.

use std::fs::{self, DirEntry, Metadata};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tokio_util::sync::CancellationToken;

use super::ignore_rules::{GIT_FOLDER, IgnoreRules};
use super::limits::{SnapshotLimits, TooLarge};
use super::pool::LazyPool;
use super::rule_cache::RuleCache;
use super::stamp::Stamp;
use super::tree::{FileName, Node};
use crate::files::watch::Watch;

/// A deeper folder counts as unreadable. This bounds every recursion over a tree.
const DEEPEST_FOLDER: usize = 100;

/// What one folder holds, in order of name.
pub type Listing = Vec<(FileName, Listed)>;

pub enum Listed {
    Known(Node),
    Unread { stamp: Stamp, bytes: u64 },
    Folder { mode: u32, listing: Listing },
}

/// What has changed in one folder, in order of name.
pub type Patch = Vec<(FileName, Patched)>;

pub enum Patched {
    Replaced(Listed),
    Removed,
    Within(Patch),
}

/// What a snapshot is to hold.
#[derive(Clone, PartialEq)]
pub struct Scope {
    pub root: PathBuf,
    /// No rule may hide these: the files that were asked for, and the folders that lead to them.
    pub wanted: FxHashSet<PathBuf>,
    pub excluded: Vec<PathBuf>,
    pub limits: SnapshotLimits,
}

/// What the listing of a workspace and the patches since have learnt.
pub struct Findings {
    pub rules: RuleCache,
    /// A patch only adds to the two totals, so they may be too high until the next listing.
    entries: AtomicU64,
    bytes: AtomicU64,
}

impl Findings {
    pub fn new(scope: &Scope) -> Self {
        let rules = RuleCache::around(&scope.root, scope.limits.tick);
        Self { rules, entries: AtomicU64::new(0), bytes: AtomicU64::new(0) }
    }
}

pub struct Scan<'a> {
    pub scope: &'a Scope,
    pub findings: &'a Findings,
    /// This is given each path before the path is looked at.
    pub watch: Option<&'a Watch>,
    pub pool: &'a LazyPool,
    pub stop: &'a CancellationToken,
    pub began: SystemTime,
}

/// A folder, as its entries see it.
#[derive(Clone, Copy)]
struct Parent<'a> {
    path: &'a Path,
    /// Without these, all but what is wanted is ignored.
    rules: Option<&'a IgnoreRules>,
    depth: usize,
}

impl Scan<'_> {
    pub fn list_all(&self) -> Result<Listing> {
        let root = &self.scope.root;
        self.watch.inspect(|watch| watch.forget(root));
        let listing = self.list(root, Some(&self.findings.rules.outer), 0)?;
        listing.with_context(|| format!("cannot read {}", root.display()))
    }

    /// Looks at these paths alone, which are in order and relative to the root. It fails if that is not enough.
    pub fn patch_of(&self, changed: &[&Path]) -> Result<Patch> {
        ensure!(self.findings.rules.still_hold_unwatched(), "the ignore rules have changed");
        self.patch(&self.scope.root, Some(&self.findings.rules.outer), 0, changed)
    }

    fn patch(
        &self,
        path: &Path,
        rules: Option<&IgnoreRules>,
        depth: usize,
        changed: &[&Path],
    ) -> Result<Patch> {
        let rules = rules.map(|inherited| self.findings.rules.recall(inherited, path));
        let parent = Parent { path, rules: rules.as_ref(), depth };
        let by_entry = changed.chunk_by(|one, other| one.iter().next() == other.iter().next());
        by_entry.map(|changed| self.patch_entry(parent, changed)).collect()
    }

    /// All of `changed` begin with the name of one entry.
    fn patch_entry(&self, parent: Parent, changed: &[&Path]) -> Result<(FileName, Patched)> {
        let step = changed.first().and_then(|path| path.iter().next()).context("the root has changed")?;
        let name = FileName(step.as_bytes().to_owned());
        let path = parent.path.join(step);
        if !changed.contains(&Path::new(step)) {
            let below: Vec<_> = changed.iter().filter_map(|path| path.strip_prefix(step).ok()).collect();
            let rules = parent.rules.filter(|rules| !rules.ignore(&path, true));
            return Ok((name, Patched::Within(self.patch(&path, rules, parent.depth + 1, &below)?)));
        }
        let are_rules_as_read =
            !RuleCache::is_source(&name) || self.findings.rules.still_hold_in(parent.path);
        ensure!(are_rules_as_read, "the ignore rules have changed");
        self.watch.inspect(|watch| watch.forget(&path));
        let is_folder = match path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok((name, Patched::Removed)),
            found => found.is_ok_and(|found| found.is_dir()),
        };
        self.count_entries(1)?;
        let listed = self.examine(parent, &name, is_folder, || path.symlink_metadata())?;
        Ok((name, listed.map_or(Patched::Removed, Patched::Replaced)))
    }

    /// Returns `None` if the folder cannot be read.
    fn list(&self, path: &Path, rules: Option<&IgnoreRules>, depth: usize) -> Result<Option<Listing>> {
        ensure!(!self.stop.is_cancelled(), "the checkpoint was stopped");
        if depth > DEEPEST_FOLDER {
            return Ok(None);
        }
        self.watch.inspect(|watch| watch.add_folder(path));
        let Ok(mut entries) = self.read(path) else {
            self.watch.inspect(|watch| watch.forget(path));
            return Ok(None);
        };
        self.count_entries(entries.len() as u64)?;
        entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        let holds =
            |wanted: &str| entries.binary_search_by(|(name, _)| name.0[..].cmp(wanted.as_bytes())).is_ok();
        let rules = rules.map(|inherited| self.findings.rules.read(inherited, path, holds));
        let parent = Parent { path, rules: rules.as_ref(), depth };
        let listed = entries.into_par_iter().filter_map(|(name, entry)| {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let listed = self.examine(parent, &name, is_folder, || entry.metadata()).transpose()?;
            Some(listed.map(|listed| (name, listed)))
        });
        self.pool.get()?.install(|| listed.collect::<Result<_>>().map(Some))
    }

    /// Reads a folder's entries, and stops once the folder alone is past the limit.
    fn read(&self, folder: &Path) -> io::Result<Vec<(FileName, DirEntry)>> {
        let entries = fs::read_dir(folder)?.take(self.scope.limits.entries as usize + 1);
        entries.map(|entry| entry.map(|entry| (FileName(entry.file_name().into_vec()), entry))).collect()
    }

    /// Returns `None` for what has no place in a snapshot, or is gone already.
    fn examine(
        &self,
        parent: Parent,
        name: &FileName,
        is_folder: bool,
        measure: impl Fn() -> io::Result<Metadata>,
    ) -> Result<Option<Listed>> {
        let Scope { wanted, excluded, limits, .. } = self.scope;
        let path = parent.path.join(name.as_os_str());
        if name.as_os_str() == GIT_FOLDER || (is_folder && excluded.contains(&path)) {
            return Ok(None);
        }
        let rules = parent.rules.filter(|rules| !rules.ignore(&path, is_folder));
        if rules.is_none() && !wanted.contains(&path) {
            return Ok(Some(Listed::Known(Node::Ignored)));
        }
        let watched = measure().and_then(|found| match self.watch {
            Some(watch) if found.is_file() && watch.add_file(&path, found.nlink()) => measure(),
            _ => Ok(found),
        });
        let found = match watched {
            Ok(found) => found,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(_) => return Ok(Some(Listed::Known(Node::UNREADABLE))),
        };
        if found.is_dir() {
            return Ok(Some(match self.list(&path, rules, parent.depth + 1)? {
                Some(listing) => Listed::Folder { mode: found.mode() & Node::MODE_BITS, listing },
                None => Listed::Known(Node::UNREADABLE),
            }));
        }
        let bytes = if found.len() <= limits.file_bytes { found.len() } else { 0 };
        count(&self.findings.bytes, bytes, limits.total_bytes, "bytes")?;
        Ok(Some(Listed::Unread { stamp: Stamp::of_file(name, &found, self.began, limits.tick), bytes }))
    }

    fn count_entries(&self, more: u64) -> Result<()> {
        count(&self.findings.entries, more, self.scope.limits.entries, "files and folders")
    }
}

/// Adds to a total, and fails once that is past `limit`.
fn count(total: &AtomicU64, more: u64, limit: u64, unit: &'static str) -> Result<()> {
    ensure!(total.fetch_add(more, Ordering::Relaxed) + more <= limit, TooLarge { limit, unit });
    Ok(())
}
