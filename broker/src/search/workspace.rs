//! Lists a workspace, and tells cheaply whether it is still as it was listed.

use std::fs::File;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use ignore::{DirEntry, WalkBuilder, WalkState};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use rustix::fs::{AtFlags, Stat};
use rustix::path::Arg;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::git::project;
use crate::text;

/// This counts files and folders together.
const MOST_ENTRIES: usize = 500_000;
const HISTORY_FOLDERS: [&str; 4] = [".git", ".hg", ".jj", ".svn"];
const IGNORE_FILES: [&str; 3] = [".gitignore", ".ignore", ".git/info/exclude"];

/// Two changes within one tick of a file system's clock can leave the same timestamps.
const TICK: Duration = Duration::from_millis(50);
/// This is the tick where timestamps are whole seconds.
const COARSE_TICK: Duration = Duration::from_millis(2050);

/// The state of a file or a folder, which any change to it alters.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum ChangeStamp {
    Absent,
    Settled(u64),
    /// It changed so lately that another change might not show.
    Unsettled,
}

impl ChangeStamp {
    pub fn vouches_for(self, now: Self) -> bool {
        self == now && self != Self::Unsettled
    }
}

/// What decides which files a workspace has. While none of it changes, no folder need be read.
#[derive(Serialize, Deserialize)]
pub struct Layout {
    /// These are every folder, and the ignore files in them.
    inside: Vec<(String, ChangeStamp)>,
    /// These are the ignore files of the folders above, and the user's own.
    outside: Vec<ChangeStamp>,
}

pub struct ListedFile {
    pub path: String,
    pub stamp: ChangeStamp,
    pub bytes: u64,
}

/// One look at a workspace.
pub struct WorkspaceScan<'a> {
    pub root: &'a Path,
    handle: File,
    began: SystemTime,
}

impl<'a> WorkspaceScan<'a> {
    pub fn open(root: &'a Path) -> Result<Self> {
        let handle = File::open(root).with_context(|| format!("cannot search {}", root.display()))?;
        Ok(Self { root, handle, began: SystemTime::now() })
    }

    pub fn is_unchanged(&self, path: &str, stamp: ChangeStamp) -> bool {
        stamp.vouches_for(self.stamp(path))
    }

    pub fn has_layout(&self, Layout { inside, outside }: &Layout) -> bool {
        *outside == self.outside()
            && !outside.contains(&ChangeStamp::Unsettled)
            && inside.par_iter().all(|(path, stamp)| self.is_unchanged(path, *stamp))
    }

    /// Lists the files that no ignore file excludes, and that are not under `excluded`. It follows no link.
    pub fn list(&self, excluded: PathBuf, stop: &CancellationToken) -> Result<(Layout, Vec<ListedFile>)> {
        let (watched, inside) = mpsc::channel();
        let (listed, files) = mpsc::channel();
        let count = AtomicUsize::new(0);
        let visit = |entry: DirEntry| {
            let path = entry.path().strip_prefix(self.root).ok()?.to_str()?;
            let kind = entry.file_type()?;
            if kind.is_dir() {
                self.watch(path).try_for_each(|seen| watched.send(seen).ok())
            } else {
                let stat = self.stat(path).filter(|_| kind.is_file())?;
                let stamp = self.stamp_of(&stat);
                let bytes = stat.st_size as u64;
                listed.send(ListedFile { path: path.to_owned(), stamp, bytes }).ok()
            }
        };
        let mut walk = WalkBuilder::new(self.root);
        // Only where git is required do its ignore files count no further up than the repository.
        walk.require_git(project::root(self.root).join(".git").exists());
        walk.hidden(false).threads(rayon::current_num_threads());
        let is_history = |entry: &DirEntry| HISTORY_FOLDERS.iter().any(|&name| entry.file_name() == name);
        walk.filter_entry(move |entry| !is_history(entry) && entry.path() != excluded);
        walk.build_parallel().run(|| {
            Box::new(|entry| {
                entry.ok().and_then(visit);
                let is_too_many = count.fetch_add(1, Ordering::Relaxed) >= MOST_ENTRIES;
                if is_too_many || stop.is_cancelled() { WalkState::Quit } else { WalkState::Continue }
            })
        });
        ensure!(!stop.is_cancelled(), super::STOPPED);
        ensure!(
            count.into_inner() <= MOST_ENTRIES,
            "{} has more than {} files and folders; search a folder within it, or list some in an .ignore file",
            self.root.display(),
            text::grouped(MOST_ENTRIES)
        );
        let layout = Layout { inside: inside.try_iter().collect(), outside: self.outside() };
        Ok((layout, files.try_iter().collect()))
    }

    /// Stamps a folder and its ignore files. A new entry changes its folder, so an absent ignore file
    /// is stamped only if it would be in `.git`.
    fn watch(&self, folder: &str) -> impl Iterator<Item = (String, ChangeStamp)> {
        let within =
            move |name| if folder.is_empty() { format!("./{name}") } else { format!("{folder}/{name}") };
        let is_there =
            move |name: &&'static str| self.stat(within(name.trim_end_matches("/info/exclude"))).is_some();
        let paths = IGNORE_FILES.into_iter().filter(is_there).chain([""]).map(within);
        paths.map(|path| {
            let stamp = self.stamp(&path);
            (path, stamp)
        })
    }

    fn outside(&self) -> Vec<ChangeStamp> {
        let above =
            self.root.ancestors().skip(1).flat_map(|folder| IGNORE_FILES.map(|name| folder.join(name)));
        let shared = [self.worktree_excludes(), ignore::gitignore::gitconfig_excludes_path()];
        above.chain(shared.into_iter().flatten()).map(|path| self.stamp(path)).collect()
    }

    /// A worktree's `.git` is a file that names a folder in `.git/worktrees` of its repository.
    fn worktree_excludes(&self) -> Option<PathBuf> {
        Some(project::linked_git_folder(self.root)?.join("../../info/exclude"))
    }

    fn stat(&self, path: impl Arg) -> Option<Stat> {
        rustix::fs::statat(&self.handle, path, AtFlags::empty()).ok()
    }

    fn stamp(&self, path: impl Arg) -> ChangeStamp {
        self.stat(path).map_or(ChangeStamp::Absent, |stat| self.stamp_of(&stat))
    }

    /// A stamp rests on `ctime`, which unlike `mtime` no program can set back.
    fn stamp_of(&self, stat: &Stat) -> ChangeStamp {
        let changed = Duration::new(u64::try_from(stat.st_ctime).unwrap_or(0), stat.st_ctime_nsec as u32);
        let tick = if changed.subsec_nanos() == 0 { COARSE_TICK } else { TICK };
        let since_epoch = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default();
        if changed + tick > since_epoch(self.began) && changed < since_epoch(SystemTime::now()) + tick {
            return ChangeStamp::Unsettled;
        }
        let state = (changed, stat.st_mtime, stat.st_mtime_nsec, stat.st_size, stat.st_ino);
        ChangeStamp::Settled(FxBuildHasher.hash_one(state))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_vouches_for_nothing_until_a_tick_has_passed() {
        let folder = tempfile::tempdir().unwrap();
        let mut workspace = WorkspaceScan::open(folder.path()).unwrap();
        std::fs::write(folder.path().join("file"), "one").unwrap();
        assert!(!workspace.is_unchanged("file", workspace.stamp("file")));
        workspace.began = SystemTime::now() + COARSE_TICK * 2;
        assert!(workspace.is_unchanged("file", workspace.stamp("file")));
    }
}
