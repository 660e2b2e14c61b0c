//! Lists a workspace without reading a file, so that one past the limits is refused early.

use std::fs::{self, DirEntry, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};
use std::{io, thread};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tokio_util::sync::CancellationToken;

use super::ignore_rules::{GIT_FOLDER, IgnoreRules};
use super::limits::{SnapshotLimits, TooLarge};
use super::tree::{FileName, Node};

/// A deeper folder counts as unreadable. This bounds every recursion over a tree.
const DEEPEST_FOLDER: usize = 100;
const MOST_THREADS: usize = 8;

/// A thread that waits for one folder lists others on the same stack.
const STACK_BYTES: usize = 16 << 20;

/// This is the tick of a file system that keeps no fractions of a second; FAT's is the longest.
const COARSE_TICK: Duration = Duration::from_secs(2);

/// While an entry keeps its stamp it has not changed, and need not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp(pub [u8; 8]);

impl Stamp {
    /// This stamp vouches for nothing.
    pub const NONE: Self = Self([0; 8]);

    /// Another release may hash differently, which costs one full read.
    pub fn of(facts: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        facts.hash(&mut hasher);
        Self(hasher.finish().to_le_bytes())
    }

    /// A file that changed in the tick before `now` could change again and show no sign of it.
    pub fn of_file(name: &FileName, found: &Metadata, now: SystemTime, tick: Duration) -> Self {
        let changed = Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32);
        let tick = if changed.subsec_nanos() == 0 { tick + COARSE_TICK } else { tick };
        if changed.saturating_add(tick) > now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default() {
            return Self::NONE;
        }
        Self::of((name, changed, found.mtime(), found.mtime_nsec(), found.len(), found.ino(), found.mode()))
    }
}

/// What one folder holds, in order of name.
pub type Listing = Vec<(FileName, Listed)>;

pub enum Listed {
    Known(Node),
    Unread(Stamp),
    Folder { mode: u32, listing: Listing },
}

pub struct Scan<'a> {
    root: &'a Path,
    /// No rule may hide these: the files that were asked for, and the folders that lead to them.
    wanted: FxHashSet<PathBuf>,
    excluded: Vec<PathBuf>,
    limits: SnapshotLimits,
    stop: &'a CancellationToken,
    began: SystemTime,
    entries: AtomicU64,
    bytes: AtomicU64,
}

impl<'a> Scan<'a> {
    pub fn new(
        root: &'a Path,
        also: &[PathBuf],
        excluded: Vec<PathBuf>,
        limits: SnapshotLimits,
        stop: &'a CancellationToken,
    ) -> Self {
        let wanted = also.iter().flat_map(|path| path.ancestors()).map(Path::to_owned).collect();
        let began = SystemTime::now();
        let entries = AtomicU64::new(0);
        let bytes = AtomicU64::new(0);
        Self { root, wanted, excluded, limits, stop, began, entries, bytes }
    }

    pub fn run(&self) -> Result<Listing> {
        // It has a pool of its own, so that no thread outlives the scan.
        let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build()?;
        let listing = pool.install(|| self.list(self.root, Some(&IgnoreRules::above(self.root)), 0))?;
        listing.with_context(|| format!("cannot read {}", self.root.display()))
    }

    /// Returns `None` if the folder cannot be read. Without `rules`, all but what is wanted is ignored.
    fn list(&self, folder: &Path, rules: Option<&IgnoreRules>, depth: usize) -> Result<Option<Listing>> {
        ensure!(!self.stop.is_cancelled(), "the checkpoint was stopped");
        let Some(mut entries) = self.read(folder).ok().filter(|_| depth <= DEEPEST_FOLDER) else {
            return Ok(None);
        };
        count(&self.entries, entries.len() as u64, self.limits.entries, "files and folders")?;
        entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        let holds =
            |wanted: &str| entries.binary_search_by(|(name, _)| name.0[..].cmp(wanted.as_bytes())).is_ok();
        let rules = rules.map(|rules| rules.within(folder, holds));
        let listed = entries.into_par_iter().filter_map(|(name, entry)| {
            let listed = self.examine(&name, &entry, rules.as_ref(), depth).transpose()?;
            Some(listed.map(|listed| (name, listed)))
        });
        listed.collect::<Result<_>>().map(Some)
    }

    /// Reads a folder's entries, and stops once the folder alone is past the limit.
    fn read(&self, folder: &Path) -> io::Result<Vec<(FileName, DirEntry)>> {
        let entries = fs::read_dir(folder)?.take(self.limits.entries as usize + 1);
        entries.map(|entry| entry.map(|entry| (FileName(entry.file_name().into_vec()), entry))).collect()
    }

    /// Returns `None` for what has no place in a snapshot, or is gone already.
    fn examine(
        &self,
        name: &FileName,
        entry: &DirEntry,
        rules: Option<&IgnoreRules>,
        depth: usize,
    ) -> Result<Option<Listed>> {
        let path = entry.path();
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if name.as_os_str() == GIT_FOLDER || (is_folder && self.excluded.contains(&path)) {
            return Ok(None);
        }
        let rules = rules.filter(|rules| !rules.ignore(&path, is_folder));
        if rules.is_none() && !self.wanted.contains(&path) {
            return Ok(Some(Listed::Known(Node::Ignored)));
        }
        let found = match entry.metadata() {
            Ok(found) => found,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(_) => return Ok(Some(Listed::Known(Node::UNREADABLE))),
        };
        if found.is_dir() {
            return Ok(Some(match self.list(&path, rules, depth + 1)? {
                Some(listing) => Listed::Folder { mode: found.mode() & Node::MODE_BITS, listing },
                None => Listed::Known(Node::UNREADABLE),
            }));
        }
        if found.len() <= self.limits.file_bytes {
            count(&self.bytes, found.len(), self.limits.total_bytes, "bytes")?;
        }
        Ok(Some(Listed::Unread(Stamp::of_file(name, &found, self.began, self.limits.tick))))
    }
}

/// Adds to a total, and fails once that is past `limit`.
fn count(total: &AtomicU64, more: u64, limit: u64, unit: &'static str) -> Result<()> {
    ensure!(total.fetch_add(more, Ordering::Relaxed) + more <= limit, TooLarge { limit, unit });
    Ok(())
}
