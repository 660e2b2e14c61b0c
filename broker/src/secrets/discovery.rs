//! Finds a project's files with secrets, and tells cheaply which of them are new or have changed.
//!
//! Git ignores most such files, and often their folders, so the walk goes by no ignore file.

use std::collections::VecDeque;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustc_hash::FxHashMap;

use super::file_names;
use super::names::is_in;
use crate::files::watch::Watch;

/// The nearest folders come first, so these limits cost only what lies deep in a huge tree.
const MOST_FOLDERS: usize = 5000;
const DEEPEST: usize = 8;

/// Fewer folders than this are looked at one by one each time.
const WORTH_WATCHING: usize = 64;

/// What these hold is not the user's.
const FOREIGN_FOLDERS: &str =
    ".git .hg .jj .svn node_modules vendor site-packages __pycache__ .cache .next .gradle";
/// A folder with one of these files is a build's output or a virtual environment.
const FOREIGN_MARKS: &str = "CACHEDIR.TAG pyvenv.cfg";
/// The private keys below these are made for tests, and there can be hundreds.
const FIXTURE_FOLDERS: &str = "test tests testdata fixtures spec";

/// A second change within this time may leave the timestamp as it was.
const CLOCK_TICK: Duration = Duration::from_millis(50);
const COARSE_CLOCK_TICK: Duration = Duration::from_secs(2);

/// Any change to a file, or to the names in a folder, alters this.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    inode: u64,
    changed: Duration,
}

impl Stamp {
    /// Returns `None` for what is missing, or has changed too lately to tell.
    fn of(path: &Path) -> Option<Self> {
        let found = path.metadata().ok()?;
        let changed = Duration::new(found.ctime().try_into().ok()?, found.ctime_nsec().try_into().ok()?);
        let tick = if changed.subsec_nanos() == 0 { COARSE_CLOCK_TICK } else { CLOCK_TICK };
        let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?;
        (now.abs_diff(changed) > tick).then_some(Self { inode: found.ino(), changed })
    }
}

#[derive(Default)]
struct Listing {
    stamp: Option<Stamp>,
    folders: Vec<PathBuf>,
    files: Vec<(PathBuf, Option<Stamp>)>,
}

impl Listing {
    /// The folder lies `depth` steps below the one where the walk began.
    fn read(folder: &Path, stamp: Option<Stamp>, depth: usize) -> Self {
        let is_of_fixtures =
            folder.iter().rev().take(depth).any(|name| is_in(&name.to_string_lossy(), FIXTURE_FOLDERS));
        let mut listing = Self { stamp, ..Self::default() };
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if depth > 0 && is_in(&name, FOREIGN_MARKS) {
                return Self { stamp, ..Self::default() };
            } else if name == ".git" {
                listing.files.push((entry.path().join("config"), None));
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                listing.folders.extend((!is_in(&name, FOREIGN_FOLDERS)).then(|| entry.path()));
            } else if file_names::holds_secrets(Path::new(&*name))
                && !(is_of_fixtures && file_names::is_key(Path::new(&*name)))
            {
                listing.files.push((entry.path(), None));
            }
        }
        listing.folders.sort();
        listing.files.sort_by(|a, b| a.0.cmp(&b.0));
        listing
    }
}

/// What is known of the folders below one root.
#[derive(Default)]
pub struct Discovery {
    listings: FxHashMap<PathBuf, Listing>,
    /// This has heard of every change to those folders since they were walked.
    watch: Option<Watch>,
    is_unwatchable: bool,
    root_inode: Option<u64>,
}

impl Discovery {
    /// Returns the files with secrets below `root` that the last call did not return as they are now.
    pub fn changed_files(&mut self, root: &Path) -> Vec<PathBuf> {
        if self.may_be_stale(root) {
            self.walk(root);
        }
        let mut changed = Vec::new();
        for (file, known) in self.listings.values_mut().flat_map(|listing| &mut listing.files) {
            let stamp = Stamp::of(file);
            if std::mem::replace(known, stamp) != stamp || stamp.is_none() {
                changed.push(file.clone());
            }
        }
        // A value gets its name from the first file that has it.
        changed.sort_by_cached_key(|file| (file.iter().count(), file.clone()));
        changed
    }

    /// Has the next call return every file.
    pub fn forget_files(&mut self) {
        for (_, known) in self.listings.values_mut().flat_map(|listing| &mut listing.files) {
            *known = None;
        }
    }

    fn may_be_stale(&self, root: &Path) -> bool {
        let Some(changes) = self.watch.as_ref().and_then(Watch::changes) else { return true };
        let matters = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_telling = name == ".git" || is_in(&name, FOREIGN_MARKS) || file_names::holds_secrets(path);
            let is_listed = |listing: &Listing| listing.files.iter().any(|(file, _)| file == path);
            let is_known_file =
                path.parent().and_then(|folder| self.listings.get(folder)).is_some_and(is_listed);
            path.is_dir() || self.listings.contains_key(path) || (is_telling && !is_known_file)
        };
        // No watch hears when a folder above the root is moved, and another takes its place.
        changes.iter().any(matters) || self.root_inode != inode_of(root)
    }

    fn walk(&mut self, root: &Path) {
        if self.watch.is_none() && !self.is_unwatchable && self.listings.len() >= WORTH_WATCHING {
            self.watch = Watch::new();
        }
        self.watch.as_ref().inspect(|watch| watch.forget(root));
        self.root_inode = inode_of(root);
        let mut earlier = std::mem::take(&mut self.listings);
        let mut queue = VecDeque::from([(root.to_owned(), 0)]);
        while let Some((folder, depth)) = queue.pop_front()
            && self.listings.len() < MOST_FOLDERS
        {
            // The watch and the stamp come first, so a change during the reading shows the next time.
            self.watch.as_ref().inspect(|watch| watch.add_folder(&folder));
            let stamp = Stamp::of(&folder);
            let unchanged =
                earlier.remove(&folder).filter(|listing| stamp.is_some() && listing.stamp == stamp);
            let listing = unchanged.unwrap_or_else(|| Listing::read(&folder, stamp, depth));
            if depth < DEEPEST {
                queue.extend(listing.folders.iter().map(|inner| (inner.clone(), depth + 1)));
            }
            self.listings.insert(folder, listing);
        }
        self.watch.as_ref().map(Watch::settle);
        self.is_unwatchable |= self.watch.take_if(|watch| watch.has_failed()).is_some();
    }
}

fn inode_of(folder: &Path) -> Option<u64> {
    folder.metadata().ok().map(|found| found.ino())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_own_files_are_found_at_any_depth() {
        let root = tempfile::tempdir().unwrap();
        let wanted = [".env", "certs/tls.key", "tests/.env.test", "apps/web/.env.local"];
        let others = [
            "pyvenv.cfg",
            "node_modules/a/.env",
            "venv/pyvenv.cfg",
            "venv/lib/a.pem",
            "tests/keys/a.pem",
            ".env.example",
        ];
        for file in wanted.iter().chain(&others).map(|name| root.path().join(name)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let found = Discovery::default().changed_files(root.path());
        assert_eq!(found, wanted.map(|name| root.path().join(name)));
    }

    #[test]
    fn among_many_folders_a_new_file_is_found_however_it_has_come() {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().join("root");
        let run = |script: &str| {
            let mut shell = std::process::Command::new("sh");
            assert!(shell.args(["-ec", script]).current_dir(home.path()).status().unwrap().success());
        };
        run("mkdir root; cd root; seq 70 | xargs mkdir; touch 9/pyvenv.cfg 9/.env");
        let mut discovery = Discovery::default();
        for (script, file) in [
            ("touch root/.env", ".env"),
            ("touch root/1/.env", "1/.env"),
            ("mkdir -p root/2/a/b; touch root/2/a/b/.env", "2/a/b/.env"),
            ("mkdir moved; touch moved/.env; mv moved root/3", "3/moved/.env"),
            ("touch root/3/moved/a.pem", "3/moved/a.pem"),
            ("rm root/9/pyvenv.cfg", "9/.env"),
            ("echo more >> root/1/.env", "1/.env"),
        ] {
            run(script);
            assert!(discovery.changed_files(&root).contains(&root.join(file)), "{script}");
        }
        assert_eq!(discovery.watch.is_some(), cfg!(target_os = "linux"));
    }
}
