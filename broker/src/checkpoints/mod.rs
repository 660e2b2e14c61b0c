//! Snapshots of a workspace, in a store of snaga's own, and the undoing of what lies between two.
//!
//! Every call blocks. Any number may run at once, in any number of processes.

mod capture;
mod database;
mod diff;
mod edits;
mod folder;
mod ignore_rules;
mod limits;
mod prune;
mod revert;
mod scan;
#[cfg(test)]
mod tests;
mod tree;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use crate::record::{Digest, Span};
use database::{LockMode, SnapshotDatabase};
use edits::Edits;
pub use edits::{Change, ChangeKind};
use limits::{Refusals, SnapshotLimits};
pub use revert::Reverted;
use scan::Scan;

/// The snapshots of all workspaces. Spans are always given oldest first.
pub struct Checkpoints {
    folder: PathBuf,
    excluded: Vec<PathBuf>,
    limits: SnapshotLimits,
    refusals: Refusals,
}

impl Checkpoints {
    /// No snapshot holds `folder` or one of `excluded`, should they lie inside a workspace.
    pub fn new(folder: PathBuf, excluded: Vec<PathBuf>) -> Self {
        Self { folder, excluded, limits: SnapshotLimits::default(), refusals: Refusals::default() }
    }

    /// Takes a snapshot of `workspace`.
    ///
    /// The files in `also`, absolute or relative to the workspace, are included even if ignored.
    /// Of any other ignored path a snapshot holds the name, so that it is never mistaken for absent.
    pub fn take(&self, workspace: &Path, also: &[PathBuf], stop: &CancellationToken) -> Result<Digest> {
        let root = real(workspace)?;
        let mut wanted = Vec::new();
        for path in also {
            let path = root.join(path.strip_prefix(workspace).unwrap_or(path));
            wanted.extend(destination(&path));
            wanted.push(path);
        }
        SnapshotDatabase::with(&self.folder, LockMode::Shared, |database| {
            let excluded = self.excluded.iter().chain([&self.folder]).flat_map(|path| path.canonicalize());
            let scan = Scan::new(&root, &wanted, excluded.collect(), self.limits, stop);
            let listing = self.refusals.remembering(&root, || scan.run())?;
            capture::capture(database, &root, listing, self.limits, stop)?.digest()
        })
    }

    /// Returns what the spans changed, in order of path. What happened between them does not count.
    pub fn changes(&self, spans: &[Span]) -> Result<Vec<Change>> {
        let edits =
            SnapshotDatabase::with(&self.folder, LockMode::Shared, |database| Edits::of(database, spans))?;
        Ok(edits.notable().map(|(path, history)| history.change(path)).collect())
    }

    /// Returns what the spans changed as a unified diff, of at most `limit_bytes`.
    pub fn diff(&self, spans: &[Span], limit_bytes: usize) -> Result<String> {
        SnapshotDatabase::with(&self.folder, LockMode::Shared, |database| {
            diff::unified(database, &Edits::of(database, spans)?, limit_bytes)
        })
    }

    /// Puts every path that the spans changed back as it was before them. If it is cut short,
    /// calling it again finishes the job.
    ///
    /// To be able to redo, take a snapshot on either side, with the paths of `changes` as `also`.
    pub fn revert(&self, workspace: &Path, spans: &[Span], overwrite: bool) -> Result<Reverted> {
        let root = real(workspace)?;
        SnapshotDatabase::with(&self.folder, LockMode::Exclusive, |database| {
            revert::revert(database, &root, &Edits::of(database, spans)?, self.limits, overwrite)
        })
    }

    /// Drops the least recently taken snapshots, of any workspace, until the store fits.
    pub fn prune(&self, limit_bytes: u64) -> Result<()> {
        if SnapshotDatabase::bytes_on_disk(&self.folder) <= limit_bytes {
            return Ok(());
        }
        SnapshotDatabase::with(&self.folder, LockMode::Exclusive, |database| {
            prune::prune(database, limit_bytes)
        })
    }
}

/// Returns whether a snapshot leaves the file at `path` out unless it is named.
pub fn is_ignored(workspace: &Path, path: &Path) -> bool {
    let steps: Vec<_> = path.ancestors().take_while(|above| above.starts_with(workspace)).collect();
    let mut rules = ignore_rules::IgnoreRules::above(workspace);
    for &[entry, folder] in steps.array_windows().rev() {
        rules = rules.within(folder, |name| folder.join(name).exists());
        if rules.ignore(entry, entry != path) {
            return true;
        }
    }
    false
}

/// Returns where a write to `path` would land, as far as that exists yet.
fn destination(path: &Path) -> Option<PathBuf> {
    path.ancestors().find_map(|existing| existing.canonicalize().ok())
}

fn real(workspace: &Path) -> Result<PathBuf> {
    workspace.canonicalize().with_context(|| format!("cannot open {}", workspace.display()))
}
