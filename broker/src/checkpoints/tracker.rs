//! Takes the snapshots of one workspace. Each builds on the last and looks only at what a watch has heard of,
//! unless anything casts doubt on that. Then the whole workspace is listed.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use tokio_util::sync::CancellationToken;

use super::borrowing;
use super::capture::{Capture, Captured};
use super::database::SnapshotDatabase;
use super::limits::Refusals;
use super::pool::LazyPool;
use super::scan::{Findings, Scan, Scope};
use super::tree::ObjectId;
use crate::files::watch::Watch;

#[derive(Default)]
pub struct Tracker {
    watch: Option<Watch>,
    /// A watch has failed here, and another would fail too.
    is_unwatchable: bool,
    /// The watch has heard of every change since this was taken.
    latest: Option<Latest>,
}

struct Latest {
    captured: Captured,
    scope: Scope,
    findings: Findings,
    root: Option<Identity>,
}

/// A folder's device and inode. No watch hears when a folder above it is moved, and another takes its path.
type Identity = (u64, u64);

impl Tracker {
    /// Stores a snapshot, and returns its top tree.
    pub fn take(
        &mut self,
        database: &SnapshotDatabase,
        scope: &Scope,
        refusals: &Refusals,
        stop: &CancellationToken,
    ) -> Result<ObjectId> {
        let capture = Capture { database, scope, pool: &LazyPool::default(), stop };
        let mut latest = self.latest.take();
        if borrowing::forget_dropped_blobs(database, &scope.root)? {
            latest = None;
        }
        let changes = self.watch.as_ref().and_then(Watch::changes);
        let taken = self.build_on(latest, changes, &capture).or_else(|doubt| {
            tracing::debug!("listing {}: {doubt:#}", scope.root.display());
            self.list(&capture, refusals)
        });
        self.is_unwatchable |= self.watch.as_ref().is_some_and(Watch::has_failed);
        if self.is_unwatchable || taken.is_err() {
            self.watch = None;
        }
        let taken = taken?;
        let top = taken.captured.top;
        self.latest = self.watch.is_some().then_some(taken);
        Ok(top)
    }

    fn build_on(
        &self,
        latest: Option<Latest>,
        changes: Option<BTreeSet<PathBuf>>,
        capture: &Capture,
    ) -> Result<Latest> {
        let Capture { database, scope, .. } = *capture;
        let mut latest = latest.context("there is no snapshot to build on")?;
        let changes = changes.context("the watch may have missed a change")?;
        ensure!(latest.scope == *scope, "other files are wanted");
        ensure!(latest.root == identity(&scope.root), "another folder has this path");
        ensure!(database.has_snapshot(latest.captured.top)?, "the last snapshot is no longer kept");

        let heard = changes.iter().filter_map(|path| path.strip_prefix(&scope.root).ok());
        let changed: BTreeSet<_> =
            heard.chain(latest.captured.unreadable.iter().map(PathBuf::as_path)).collect();
        let patch = self.scan(&latest.findings, capture).patch_of(&Vec::from_iter(changed))?;
        ensure!(self.watch.as_ref().is_some_and(Watch::settle), "a file has gained a name");
        latest.captured = capture.patch(latest.captured.top, patch)?;
        Ok(latest)
    }

    fn list(&mut self, capture: &Capture, refusals: &Refusals) -> Result<Latest> {
        let scope = capture.scope;
        let root = identity(&scope.root);
        let findings = Findings::new(scope);
        let listing = refusals.remembering(&scope.root, || {
            if self.watch.is_none() && !self.is_unwatchable {
                self.watch = Watch::new();
            }
            self.scan(&findings, capture).list_all()
        })?;
        self.watch.as_ref().map(Watch::settle);
        Ok(Latest { captured: capture.listing(listing)?, scope: scope.clone(), findings, root })
    }

    fn scan<'a>(&'a self, findings: &'a Findings, capture: &Capture<'a>) -> Scan<'a> {
        let Capture { scope, pool, stop, .. } = *capture;
        Scan { scope, findings, watch: self.watch.as_ref(), pool, stop, began: SystemTime::now() }
    }
}

fn identity(folder: &Path) -> Option<Identity> {
    folder.metadata().ok().map(|found| (found.dev(), found.ino()))
}
