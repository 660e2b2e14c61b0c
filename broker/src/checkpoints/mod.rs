//! Snapshots of a workspace, in a store of snaga's own, and the undoing of what lies between two.
//!
//! Every call blocks. Any number may run at once, in any number of processes.

mod capture;
mod diff;
mod edits;
mod folder;
mod limits;
mod prune;
mod revert;
mod rules;
mod scan;
mod store;
#[cfg(test)]
mod tests;
mod tree;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use crate::record::{Digest, Span};
use edits::Edits;
pub use edits::{Change, ChangeKind};
use limits::{Limits, Refusals};
pub use revert::Reverted;
use scan::Scan;
use store::{Access, Store};

/// Spans are always given oldest first.
pub struct Checkpoints {
    folder: PathBuf,
    excluded: Vec<PathBuf>,
    limits: Limits,
    refusals: Refusals,
}

impl Checkpoints {
    /// No snapshot holds `folder` or one of `excluded`, should they lie inside a workspace.
    pub fn new(folder: PathBuf, excluded: Vec<PathBuf>) -> Self {
        Self { folder, excluded, limits: Limits::default(), refusals: Refusals::default() }
    }

    /// The files in `also`, absolute or relative to the workspace, are included even if ignored.
    /// Of any other ignored path a snapshot holds the name, so that it is never mistaken for absent.
    pub fn take(&self, workspace: &Path, also: &[PathBuf], stop: &CancellationToken) -> Result<Digest> {
        let root = real(workspace)?;
        let also = also.iter().map(|path| root.join(path.strip_prefix(workspace).unwrap_or(path)));
        let also = also.flat_map(|path| destination(&path).into_iter().chain([path]));
        Store::with(&self.folder, Access::Shared, |store| {
            let excluded = self.excluded.iter().chain([&self.folder]).flat_map(|path| path.canonicalize());
            let scan = Scan::new(&root, also, excluded.collect(), self.limits, stop);
            let listing = self.refusals.remembering(&root, || scan.run())?;
            capture::capture(store, &root, listing, self.limits, stop)?.digest()
        })
    }

    /// What the spans changed, in order of path. What happened between them does not count.
    pub fn changes(&self, spans: &[Span]) -> Result<Vec<Change>> {
        let edits = Store::with(&self.folder, Access::Shared, |store| Edits::of(store, spans))?;
        Ok(edits.notable().map(|(path, history)| history.change(path)).collect())
    }

    /// The same changes as a unified diff, of at most `limit_bytes`.
    pub fn diff(&self, spans: &[Span], limit_bytes: usize) -> Result<String> {
        Store::with(&self.folder, Access::Shared, |store| {
            diff::unified(store, &Edits::of(store, spans)?, limit_bytes)
        })
    }

    /// Puts every path that the spans changed back as it was before them. If it is cut short,
    /// calling it again finishes the job.
    ///
    /// To be able to redo, take a snapshot on either side, with the paths of `changes` as `also`.
    pub fn revert(&self, workspace: &Path, spans: &[Span], overwrite: bool) -> Result<Reverted> {
        let root = real(workspace)?;
        Store::with(&self.folder, Access::Sole, |store| {
            revert::revert(store, &root, &Edits::of(store, spans)?, self.limits, overwrite)
        })
    }

    /// Drops the least recently taken snapshots, of any workspace, until the store fits.
    pub fn prune(&self, limit_bytes: u64) -> Result<()> {
        if Store::bytes_on_disk(&self.folder) <= limit_bytes {
            return Ok(());
        }
        Store::with(&self.folder, Access::Sole, |store| prune::prune(store, limit_bytes))
    }
}

/// Whether a snapshot leaves the file at `path` out unless it is named.
pub fn is_ignored(workspace: &Path, path: &Path) -> bool {
    let within: Vec<_> = path.ancestors().take_while(|above| above.starts_with(workspace)).collect();
    let mut rules = rules::Rules::above(workspace);
    within.windows(2).rev().any(|pair| {
        rules = rules.within(pair[1], |name| pair[1].join(name).exists());
        rules.ignore(pair[0], pair[0] != path)
    })
}

/// Where a write to `path` would land, as far as that exists yet.
fn destination(path: &Path) -> Option<PathBuf> {
    path.ancestors().find_map(|existing| existing.canonicalize().ok())
}

fn real(workspace: &Path) -> Result<PathBuf> {
    workspace.canonicalize().with_context(|| format!("cannot open {}", workspace.display()))
}
