//! Snapshots of a workspace, whose work lies between two of them, and the undoing of it.
//!
//! Each workspace has a store of its own, so none waits for another. Every call that is not async blocks,
//! and any number may run at once.

mod activity;
mod attribution;
mod blobs;
mod borrowing;
mod capture;
mod connection;
mod database;
mod diff;
mod draft;
mod edits;
mod folder;
mod ignore_rules;
mod left_running;
mod limits;
mod merge;
mod pool;
mod prune;
mod reading;
mod recover;
mod revert;
mod rule_cache;
mod scan;
mod sparse;
mod staging;
mod stamp;
mod stores;
#[cfg(test)]
mod tests;
mod tracker;
mod tree;
mod versions;

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use snaga_shared::SessionId;
use tokio_util::sync::CancellationToken;

use crate::files::versions::FileVersions;
use crate::panics::lock;
use crate::record::{Digest, Span};
use crate::text;
use activity::{Activity, Company};
pub use activity::{Actor, CompanyMark, FileClaim, RunningCommand};
use attribution::Evidence;
use database::{LockMode, SnapshotDatabase};
use edits::Edits;
pub use edits::{Change, ChangeKind};
pub use left_running::LeftRunning;
use limits::{Refusals, SnapshotLimits};
pub use recover::Recovered;
pub use revert::{PlannedRevert, WhyLeft};
use scan::Scope;
use staging::Staging;
use stores::Stores;

const PATHS_NAMED: usize = 12;

/// The snapshots of all workspaces. Spans are always given oldest first.
pub struct Checkpoints {
    folder: PathBuf,
    excluded: Vec<PathBuf>,
    limits: SnapshotLimits,
    refusals: Refusals,
    stores: Stores,
    activity: Arc<Activity>,
}

/// What is known of a call that has ended.
pub struct EndedCall<'a> {
    pub by: Actor,
    pub workspace: &'a Path,
    pub span: Span,
    /// The snapshots hold these ignored files.
    pub also: &'a [PathBuf],
    /// This is set if the call may have ended long before the second snapshot.
    pub ended_by: Option<SystemTime>,
}

/// What a call has changed.
#[derive(Default)]
pub struct Attributed {
    pub own: Option<Span>,
    /// Either the call made these changes, or one beside it in the same team.
    pub team: Option<Span>,
    /// Someone else may have changed these.
    pub unknown: Vec<PathBuf>,
}

impl Checkpoints {
    /// No snapshot holds `folder` or one of `excluded`, should they lie inside a workspace.
    pub fn new(folder: PathBuf, excluded: Vec<PathBuf>) -> Self {
        let activity = Arc::new(Activity::new(folder.join("running")));
        Self {
            folder,
            excluded,
            limits: SnapshotLimits::default(),
            refusals: Refusals::default(),
            stores: Stores::default(),
            activity,
        }
    }

    /// Waits until nobody else in the broker writes these real paths, and keeps it so.
    pub async fn claim_files(&self, paths: Vec<PathBuf>, by: Actor) -> FileClaim {
        self.activity.claim(paths, Some(by.team)).await
    }

    /// Declares that something other than a watched call changes files in `folder`, until the guard is
    /// dropped. What changes there meanwhile is taken for no session's work.
    pub fn outside_command(&self, folder: &Path) -> RunningCommand {
        self.activity.begin_command(&real_or_given(folder), None).unseen()
    }

    /// Declares a command, and takes the snapshot before it.
    pub fn begin_command(
        &self,
        workspace: &Path,
        by: Actor,
        also: &[PathBuf],
    ) -> (RunningCommand, Result<Digest>) {
        let command = self.activity.begin_command(&real_or_given(workspace), Some(by));
        self.activity.watch(by.session, &command, Company::default());
        let before = self.take(workspace, also, &CancellationToken::new());
        command.footprint.before.get_or_init(|| before.as_ref().ok().cloned());
        (command, before)
    }

    /// Declares a command that began before this broker or this turn did.
    pub fn resume_command(&self, workspace: &Path, by: Actor, before: &Digest) -> RunningCommand {
        let command = self.activity.begin_command(&real_or_given(workspace), Some(by));
        command.footprint.before.get_or_init(|| Some(before.clone()));
        if let Some(known) = self.activity.company_of(by.session) {
            self.activity.watch(by.session, &command, known);
        }
        command
    }

    /// A command's changes can be attributed once the writes that went on beside it have ended.
    pub async fn await_writes_beside(&self, session: SessionId) {
        self.activity.await_writes_beside(session).await;
    }

    /// Returns what a command has changed, less what others have meanwhile.
    pub fn attribute_command(&self, command: &RunningCommand, call: &EndedCall) -> Result<Attributed> {
        command.footprint.after.get_or_init(|| call.span.1.clone());
        self.attribute(call, self.activity.company_of(call.by.session), command.footprint.number)
    }

    /// Returns what a write has changed, and tells the commands that run around it.
    pub fn attribute_write(&self, claim: &FileClaim, call: &EndedCall) -> Result<Attributed> {
        if call.ended_by.is_some() {
            return self.attribute_alone(call);
        }
        let root = real(call.workspace)?;
        let edits = self.edits(&root, std::slice::from_ref(&call.span))?;
        claim.explain(&root, &edits);
        let own = edits.all().next().map(|_| call.span.clone());
        Ok(Attributed { own, ..Attributed::default() })
    }

    /// Returns what a call has changed, given that nobody else was at work beside it.
    pub fn attribute_alone(&self, call: &EndedCall) -> Result<Attributed> {
        self.attribute(call, Some(Company::default()), 0)
    }

    fn attribute(&self, call: &EndedCall, company: Option<Company>, number: u64) -> Result<Attributed> {
        let EndedCall { by, workspace, span, also, ended_by } = call;
        if span.0 == span.1 {
            return Ok(Attributed::default());
        }
        let root = &real(workspace)?;
        let evidence = Evidence { root, span, team: by.team, company, number, also, ended_by: *ended_by };
        self.with_database(root, LockMode::Shared, |database| {
            let mut shares = evidence.divide(database, &Edits::of(database, std::slice::from_ref(span))?);
            borrowing::copy_out(database, root, &mut shares.own)?;
            borrowing::copy_out(database, root, &mut shares.team)?;
            database.atomically(|| {
                let own = sparse::span(database, &shares.own)?;
                let team = sparse::span(database, &shares.team)?;
                // As the newest, it costs the next command no write to begin with.
                database.add_snapshot(database.snapshot(&span.1)?)?;
                Ok(Attributed { own, team, unknown: shares.unknown })
            })
        })
    }

    /// Notes how much is known of what goes on beside a command that will outlast the next snapshot.
    pub fn mark_company(&self, session: SessionId, command: &RunningCommand) -> CompanyMark {
        self.activity.mark_company(session, command)
    }

    /// Goes on collecting what happens beside the session's commands that are left running, from `mark` on.
    /// For other sessions they count as running until they end, whether or not a turn is open.
    pub fn leave_running(&self, by: Actor, mark: CompanyMark, commands: Vec<LeftRunning>) {
        self.activity.leave_running(by, mark, commands);
    }

    /// Stops collecting what goes on beside the session's command, once its changes are in the log.
    pub fn forget_command(&self, session: SessionId) {
        self.activity.unwatch(session);
    }

    /// Takes a snapshot of `workspace`.
    ///
    /// The files in `also`, absolute or relative to the workspace, are included even if ignored.
    /// Of any other ignored path a snapshot holds the name, so that it is never mistaken for absent.
    pub fn take(&self, workspace: &Path, also: &[PathBuf], stop: &CancellationToken) -> Result<Digest> {
        let root = &real(workspace)?;
        let store = self.stores.of(root);
        let mut tracker = lock(&store.tracker);
        let bytes_before = connection::bytes_on_disk(&self.store_of(root));
        let taken = self.with_database(root, LockMode::Shared, |database| {
            tracker.take(database, &self.scope(root, workspace, also), &self.refusals, stop)?.digest()
        });
        if taken.is_err() && connection::bytes_on_disk(&self.store_of(root)) > bytes_before {
            // What it has stored so far may be what has filled the disk. If this fails too, a pruning drops it.
            let _ = self.with_database(root, LockMode::Exclusive, |database| {
                prune::drop_unfinished(database, root, &self.store_of(root))
            });
        }
        taken
    }

    fn scope(&self, root: &Path, workspace: &Path, also: &[PathBuf]) -> Scope {
        let named = also.iter().map(|path| root.join(path.strip_prefix(workspace).unwrap_or(path)));
        let files: Vec<_> = named.flat_map(|path| [destination(&path), Some(path)]).flatten().collect();
        let wanted = files.iter().flat_map(|path| path.ancestors()).map(Path::to_owned).collect();
        let excluded = self.excluded.iter().chain([&self.folder]).flat_map(|path| path.canonicalize());
        let excluded = excluded.filter(|path| path.starts_with(root)).collect();
        Scope { root: root.to_owned(), wanted, excluded, limits: self.limits }
    }

    /// Takes a snapshot of some files, whose paths are relative to the workspace.
    pub fn take_files(&self, workspace: &Path, paths: &[PathBuf]) -> Result<Digest> {
        let root = real(workspace)?;
        self.with_database(&root, LockMode::Shared, |database| {
            sparse::take_files(database, &root, paths, self.limits.file_bytes)
        })
    }

    /// Returns what the spans changed, in order of path. What happened between them does not count.
    pub fn changes(&self, workspace: &Path, spans: &[Span]) -> Result<Vec<Change>> {
        let edits = self.edits(&real_or_given(workspace), spans)?;
        Ok(edits.notable().map(|(path, history)| history.change(path)).collect())
    }

    /// Returns what the spans changed as a unified diff, of at most `limit_bytes`.
    pub fn diff(&self, workspace: &Path, spans: &[Span], limit_bytes: usize) -> Result<String> {
        self.diff_where(workspace, spans, limit_bytes, |_| true)
    }

    /// Does the same for the files whose paths in the workspace are `shown`.
    pub fn diff_where(
        &self,
        workspace: &Path,
        spans: &[Span],
        limit_bytes: usize,
        shown: impl Fn(&Path) -> bool,
    ) -> Result<String> {
        if spans.is_empty() {
            return Ok(String::new());
        }
        self.with_database(&real_or_given(workspace), LockMode::Shared, |database| {
            diff::unified(database, &Edits::of(database, spans)?, limit_bytes, &shown)
        })
    }

    /// Returns each file that the spans changed and that `is_wanted`, before and after them.
    pub fn versions(
        &self,
        workspace: &Path,
        spans: &[Span],
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Result<Vec<FileVersions>> {
        if spans.is_empty() {
            return Ok(Vec::new());
        }
        self.with_database(&real_or_given(workspace), LockMode::Shared, |database| {
            versions::of(database, &Edits::of(database, spans)?, is_wanted)
        })
    }

    /// Returns spans that change what these do in the files with these names, and nothing else.
    pub fn narrow(&self, workspace: &Path, spans: &[Span], names: &[String]) -> Result<Vec<Span>> {
        self.with_database(&real(workspace)?, LockMode::Shared, |database| {
            versions::narrow(database, &Edits::of(database, spans)?, names)
        })
    }

    /// Returns the real path of all that the spans changed.
    pub fn real_paths(&self, workspace: &Path, spans: &[Span]) -> Result<Vec<PathBuf>> {
        let root = real(workspace)?;
        Ok(self.edits(&root, spans)?.all().map(|(path, _)| root.join(path)).collect())
    }

    /// Plans to put every path that the spans changed back as it was before them. It changes no file.
    pub fn plan_revert(&self, workspace: &Path, spans: &[Span], overwrite: bool) -> Result<PlannedRevert> {
        let root = real(workspace)?;
        self.with_database(&root, LockMode::Shared, |database| {
            revert::plan(database, &root, &Edits::of(database, spans)?, self.limits.file_bytes, overwrite)
        })
    }

    /// Carries a planned span out, and returns the paths that it had to leave. If it is cut short, calling it
    /// again finishes the job, and calling it with the reverse span rolls it back.
    pub fn apply(
        &self,
        workspace: &Path,
        span: &Span,
        claim: &FileClaim,
    ) -> Result<BTreeMap<PathBuf, WhyLeft>> {
        let root = real(workspace)?;
        claim.announce();
        self.with_database(&root, LockMode::Shared, |database| {
            let edits = Edits::of(database, std::slice::from_ref(span))?;
            let staging = Staging::new(&self.store_of(&root), &root, span)?;
            let left = revert::apply(database, &root, &edits, self.limits.file_bytes, &staging)?;
            claim.explain(&root, &edits);
            Ok(left)
        })
    }

    /// Brings back the files that `span` removed or overwrote. Where something else stands, the file goes
    /// below the folder that [`Self::copies_of`] names.
    pub fn recover(&self, workspace: &Path, span: &Span) -> Result<Recovered> {
        let root = real(workspace)?;
        let _running = self.outside_command(&root);
        self.with_database(&root, LockMode::Shared, |database| {
            let edits = Edits::of(database, std::slice::from_ref(span))?;
            recover::recover(database, &root, &edits, &self.copies_of(span), self.limits.file_bytes)
        })
    }

    pub fn copies_of(&self, span: &Span) -> PathBuf {
        self.folder.join("recovered").join(text::head(span.0.as_str(), 12))
    }

    /// Drops the workspace's oldest snapshots until its store fits into `limit_bytes`. If all stores together
    /// are larger than that, those go that have long been unused.
    pub fn prune(&self, workspace: &Path, limit_bytes: u64) -> Result<()> {
        let root = real_or_given(workspace);
        let store = self.store_of(&root);
        if connection::bytes_on_disk(&store) > limit_bytes {
            self.with_database(&root, LockMode::Exclusive, |database| {
                prune::prune(database, &root, &self.activity.snapshots_in_use(&root), limit_bytes)
            })?;
        }
        self.stores.close_unused();
        prune::drop_unused_stores(&self.folder, limit_bytes)
    }

    fn edits(&self, root: &Path, spans: &[Span]) -> Result<Edits> {
        if spans.is_empty() {
            return Ok(Edits::default());
        }
        self.with_database(root, LockMode::Shared, |database| Edits::of(database, spans))
    }

    fn store_of(&self, root: &Path) -> PathBuf {
        self.folder.join(Digest::of(root.as_os_str().as_bytes()).as_str())
    }

    fn with_database<T>(
        &self,
        root: &Path,
        access: LockMode,
        work: impl FnOnce(&SnapshotDatabase) -> Result<T>,
    ) -> Result<T> {
        SnapshotDatabase::with(&self.store_of(root), &self.stores.of(root).parking, access, work)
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

/// Returns the first few of these paths, for a sentence.
pub fn named(paths: impl IntoIterator<Item: AsRef<Path>>) -> String {
    let mut paths = paths.into_iter();
    let first = paths.by_ref().take(PATHS_NAMED);
    let mut names: Vec<_> = first.map(|path| format!("`{}`", path.as_ref().display())).collect();
    let more = paths.count();
    if more > 0 {
        names.push(format!("and {} more", text::grouped(more)));
    }
    names.join(", ")
}

/// Returns where a write to `path` would land, as far as that exists yet.
fn destination(path: &Path) -> Option<PathBuf> {
    path.ancestors().find_map(|existing| existing.canonicalize().ok())
}

fn real(workspace: &Path) -> Result<PathBuf> {
    workspace.canonicalize().with_context(|| format!("cannot open {}", workspace.display()))
}

fn real_or_given(workspace: &Path) -> PathBuf {
    real(workspace).unwrap_or_else(|_| workspace.to_owned())
}
