//! Keeps guards in place while commands run. A guard is a mount, and the kernel drops a mount when its file
//! is replaced or removed from outside, which is how `git config` and many editors save.
//!
//! A command that tries in a tight loop can get in before the guard is back. So nothing that the broker
//! runs may depend on a guard, and the notice asks for a look at the file.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use rustc_hash::FxHashSet;
use rustix::event::Timespec;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use rustix::process::Pid;
use rustix::thread::{UnshareFlags, move_into_link_name_space};

use super::mounts;
use super::syscall::{kill_all_others, unshare};
use crate::exec::platform;
use crate::exec::sandbox::confinement::{Confinement, PathAccess};

/// An editor that moves a file aside has the new one in place within this time.
const SAVING_TIME: Duration = Duration::from_millis(50);

/// A user has only so many watches. When they are used up, the guards are checked this often.
const INTERVAL_WITHOUT_WATCHES: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };

pub struct GuardWatch {
    events: Option<OwnedFd>,
    /// These are the guards of every command since the sandbox was last empty.
    guards: BTreeMap<OsString, PathAccess>,
    /// An event matters only if it has one of these names.
    names: FxHashSet<OsString>,
    folders: FxHashSet<PathBuf>,
}

impl GuardWatch {
    pub fn new() -> Self {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        Self { events, guards: BTreeMap::new(), names: FxHashSet::default(), folders: FxHashSet::default() }
    }

    /// Returns what becomes readable when it is time to [`Self::mend`].
    pub fn events(&self) -> Option<&OwnedFd> {
        self.events.as_ref()
    }

    /// Returns how soon it is time to [`Self::mend`], if no event will say so.
    pub fn interval(&self) -> Option<Timespec> {
        (self.events.is_none() && !self.guards.is_empty()).then_some(INTERVAL_WITHOUT_WATCHES)
    }

    /// Call this before the command mounts anything, so that no change falls in between.
    pub fn add(&mut self, Confinement { paths, .. }: &Confinement) {
        if self.guards.is_empty() {
            // What has changed so far, such as this command's placeholders, has lifted no guard.
            self.may_have_changed();
        }
        for (path, access) in paths {
            let Some((folder, name)) = path.parent().zip(path.file_name()) else { continue };
            match access {
                PathAccess::Read | PathAccess::Reserved(_) | PathAccess::Hidden | PathAccess::Denied => {
                    self.guards.insert(path.into(), *access);
                    self.folders.insert(folder.to_owned());
                }
                // The user may have lifted a guard here. It may also be a `.git`, and go with all within it.
                PathAccess::Write | PathAccess::Pinned => {
                    self.guards.remove(path.as_os_str());
                    self.folders
                        .extend(paths.iter().map(|(known, _)| known).find(|known| *known == folder).cloned());
                }
                PathAccess::Private | PathAccess::Cache | PathAccess::Device | PathAccess::System => continue,
            }
            self.names.insert(name.to_owned());
        }
        self.watch_folders();
    }

    pub fn clear(&mut self) {
        self.guards.clear();
        self.names.clear();
        self.folders.clear();
    }

    /// Restores each guard that has been lifted, or ends every process below `init`. Returns what to tell.
    pub fn mend(&mut self, init: Pid) -> Vec<String> {
        if !self.may_have_changed() || self.guards.is_empty() {
            return Vec::new();
        }
        // A folder that is new at its path has no watch yet.
        self.watch_folders();
        let outcome = self.restore_all(init).and_then(|mut restored| {
            if self.vanished().is_some() {
                thread::sleep(SAVING_TIME);
                restored.extend(self.restore_all(init)?);
            }
            match self.vanished() {
                Some(path) => Err(io::Error::other(format!("{} was removed from outside", path.display()))),
                None => Ok(restored),
            }
        });
        match outcome {
            Ok(restored) => restored.into_iter().map(restoration_notice).collect(),
            Err(cause) => {
                kill_all_others();
                self.clear();
                vec![format!("the sandbox ended this session's commands, since it lost a guard: {cause}")]
            }
        }
    }

    fn watch_folders(&mut self) {
        let Some(events) = &self.events else { return };
        let changes = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::ONLYDIR;
        // Any other error means that the folder is missing or closed, and so holds nothing to guard.
        if self.folders.iter().any(|folder| inotify::add_watch(events, folder, changes) == Err(Errno::NOSPC))
        {
            self.events = None;
        }
    }

    fn may_have_changed(&self) -> bool {
        let Some(events) = &self.events else { return true };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(events, &mut buffer);
        let mut has_changed = false;
        while let Ok(event) = reader.next() {
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
            has_changed |= name.is_some_and(|name| self.names.contains(name));
            has_changed |= event.events().contains(ReadFlags::QUEUE_OVERFLOW);
        }
        has_changed
    }

    /// Returns a name that commands must not create, and now could. If its folder has gone too, the project
    /// was renamed, and the mounts went along.
    fn vanished(&self) -> Option<&Path> {
        let reserved = self.guards.iter().filter(|(_, access)| matches!(access, PathAccess::Reserved(_)));
        reserved
            .map(|(path, _)| Path::new(path))
            .find(|path| fs::symlink_metadata(path).is_err() && path.parent().is_some_and(Path::exists))
    }

    /// Visits the mounts of every command. Returns the guards that were missing there, and keep from writing.
    fn restore_all(&self, init: Pid) -> io::Result<BTreeSet<&Path>> {
        let own = File::open("/proc/self/ns/mnt")?;
        let mut namespaces = BTreeMap::new();
        for pid in platform::descendants(&[init]) {
            // A process that has just ended has none.
            let Ok(namespace) = File::open(format!("/proc/{pid}/ns/mnt")) else { continue };
            namespaces.insert(namespace.metadata()?.ino(), namespace);
        }
        namespaces.remove(&own.metadata()?.ino());
        // A thread that has not quite ended may still share this process's root.
        unshare(UnshareFlags::FS)?;
        let mut restored = BTreeSet::new();
        let visited = namespaces.values().try_for_each(|namespace| {
            move_into_link_name_space(namespace.as_fd(), None)?;
            for (path, &access) in &self.guards {
                let path = Path::new(path);
                let is_restored = mounts::restore(path, access).or_else(|error| match error.kind() {
                    // It has been replaced once more, which is another event.
                    io::ErrorKind::NotFound => Ok(false),
                    _ => Err(io::Error::other(format!("cannot mount {}: {error}", path.display()))),
                })?;
                if is_restored && !access.conceals() {
                    restored.insert(path);
                }
            }
            io::Result::Ok(())
        });
        move_into_link_name_space(own.as_fd(), None)?;
        visited.map(|()| restored)
    }
}

fn restoration_notice(path: &Path) -> String {
    let path = path.display();
    format!(
        "{path} was replaced from outside while a command ran, and the sandbox guards it again; tell the user to check it"
    )
}
