//! A watch through inotify.
//!
//! A folder's watch hears of a write only if that goes through a name in the folder. So a file with several
//! names gets a watch of its own, and so do as many others as can be afforded, in case they gain a name.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::allowance::{INSTANCES, Share, WATCHES};
use super::table::Table;
use crate::panics::lock;

/// A file with one name gets a watch of its own while there are fewer watches than this.
const AFFORDABLE: usize = 4096;

/// Only this kernel writes to these: ext4, XFS, Btrfs, ZFS, F2FS, bcachefs, tmpfs and overlayfs.
const LOCAL_FILE_SYSTEMS: [u32; 8] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0x2fc1_2fc1, 0xf2f5_2010, 0xca45_1a4e, 0x0102_1994, 0x794c_7630];

/// A write through mapped memory shows only when the file is closed.
const CHANGES: WatchFlags = WatchFlags::MODIFY
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::DELETE_SELF)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::MOVE_SELF);

pub struct Watch {
    events: OwnedFd,
    /// This signals each change to the mounts, of which inotify says nothing.
    mounts: File,
    coverage: Mutex<Coverage>,
    _share: Share,
}

#[derive(Default)]
struct Coverage {
    table: Table,
    has_failed: bool,
    skips_files: bool,
    has_met_a_new_link: bool,
}

impl Watch {
    /// Returns `None` if the broker has its share of them.
    pub fn new() -> Option<Self> {
        Some(Self {
            _share: INSTANCES.take()?,
            events: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
            mounts: File::open("/proc/self/mounts").ok()?,
            coverage: Mutex::default(),
        })
    }

    /// Call this before the folder is read, so that no change falls in between.
    pub fn add_folder(&self, path: &Path) {
        let is_foreign =
            rustix::fs::statfs(path).is_ok_and(|it| !LOCAL_FILE_SYSTEMS.contains(&(it.f_type as _)));
        if is_foreign || self.add(path).is_err() {
            self.coverage().has_failed = true;
        }
    }

    /// Returns whether the file got a watch of its own. What was known of it before may then be stale.
    pub fn add_file(&self, path: &Path, links: u64) -> bool {
        let mut coverage = self.coverage();
        if links <= 1 && (coverage.table.len() >= AFFORDABLE || !WATCHES.is_half_left()) {
            coverage.skips_files = true;
            return false;
        }
        drop(coverage);
        let added = self.add(path);
        let mut coverage = self.coverage();
        coverage.has_failed |= added.is_err();
        coverage.has_met_a_new_link |= links > 1 && added == Ok(true);
        added.is_ok()
    }

    /// Returns whether the inode is new to this watch.
    fn add(&self, path: &Path) -> Result<bool, Errno> {
        let share = WATCHES.take().ok_or(Errno::NOSPC)?;
        match inotify::add_watch(&self.events, path, CHANGES | WatchFlags::DONT_FOLLOW) {
            Ok(number) => Ok(self.coverage().table.insert(path, number, share)),
            // The folder around it will tell when that is no longer so.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Stops watching `path` and all below it. Call this before they are looked at again.
    pub fn forget(&self, path: &Path) {
        self.coverage().table.remove(path);
    }

    /// Gives up what was forgotten and not added again. Returns `false` if a file has been added whose other
    /// names may have changed unheard.
    pub fn settle(&self) -> bool {
        let mut coverage = self.coverage();
        for number in coverage.table.take_unused() {
            // The kernel has dropped the watches of what was deleted.
            let _ = inotify::remove_watch(&self.events, number);
        }
        !(std::mem::take(&mut coverage.has_met_a_new_link) && coverage.skips_files)
    }

    /// Says whether something could not be watched, which makes this useless for good.
    pub fn has_failed(&self) -> bool {
        self.coverage().has_failed
    }

    /// Returns the paths that may have changed since the last call, or `None` if any may have. A folder stands
    /// for all that it holds.
    pub fn changes(&self) -> Option<BTreeSet<PathBuf>> {
        let coverage = self.coverage();
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        let mut heard = BTreeMap::<PathBuf, ReadFlags>::new();
        let mut is_whole = !coverage.has_failed & !self.have_mounts_changed();
        // A program that writes without a pause would otherwise keep this from ending.
        let mut left =
            rustix::io::ioctl_fionread(&self.events).ok()? / size_of::<libc::inotify_event>() as u64;
        while left > 0 || !reader.is_buffer_empty() {
            left = left.saturating_sub(1);
            let event = match reader.next() {
                Err(Errno::AGAIN) => break,
                event => event.ok()?,
            };
            is_whole &= !event.events().contains(ReadFlags::QUEUE_OVERFLOW);
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
            for watched in coverage.table.paths_of(event.wd()) {
                let path = name.map_or_else(|| watched.to_path_buf(), |name| watched.join(name));
                *heard.entry(path).or_default() |= event.events();
            }
        }
        is_whole &= !(coverage.skips_files && heard.iter().any(may_have_been_a_link));
        is_whole.then(|| heard.into_keys().collect())
    }

    fn have_mounts_changed(&self) -> bool {
        poll(&mut [PollFd::new(&self.mounts, PollFlags::PRI)], Some(&Timespec::default())) != Ok(0)
    }

    fn coverage(&self) -> MutexGuard<'_, Coverage> {
        lock(&self.coverage)
    }
}

/// Says whether a name that has come and gone may have led to a file without a watch, or have held one that did.
fn may_have_been_a_link((path, events): (&PathBuf, &ReadFlags)) -> bool {
    let has_come_and_gone =
        events.contains(ReadFlags::CREATE) && events.intersects(ReadFlags::DELETE | ReadFlags::MOVED_TO);
    // The sandbox's placeholders, such as `.claude/hooks`, do that for every command.
    let is_hidden = || path.iter().rev().take(2).any(|name| name.as_bytes().starts_with(b"."));
    has_come_and_gone
        && (events.contains(ReadFlags::MODIFY) || (events.contains(ReadFlags::ISDIR) && !is_hidden()))
}
