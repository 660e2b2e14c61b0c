//! The ignore rules that a scan has read, so that a later look at a few paths need not read them again.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use ignore::gitignore::gitconfig_excludes_path;
use rustc_hash::FxHashMap;

use super::ignore_rules::{EXCLUDE_FILE, GIT_FOLDER, IGNORE_FILES, IgnoreRules};
use super::stamp::Stamp;
use super::tree::FileName;
use crate::panics::lock;

pub struct RuleCache {
    root: PathBuf,
    tick: Duration,
    /// These rules reach the root from outside.
    pub outer: IgnoreRules,
    outer_sources: Sources,
    /// This has only the folders with rules of their own.
    inner: Mutex<FxHashMap<PathBuf, FolderRules>>,
}

struct FolderRules {
    rules: IgnoreRules,
    sources: Sources,
}

/// How the files looked that some rules were read from.
#[derive(Default, PartialEq)]
struct Sources {
    /// Each of these holds a `.git`.
    repositories: Vec<PathBuf>,
    files: Vec<Stamp>,
}

impl RuleCache {
    pub fn around(root: &Path, tick: Duration) -> Self {
        // The stamps come first, so that a change during the reading shows the next time.
        let outer_sources = Sources::around(root, tick);
        Self {
            root: root.to_owned(),
            tick,
            outer: IgnoreRules::above(root),
            outer_sources,
            inner: Mutex::default(),
        }
    }

    /// Says whether an entry of this name has a say in the rules of its folder.
    pub fn is_source(name: &FileName) -> bool {
        IGNORE_FILES.iter().chain([&GIT_FOLDER]).any(|source| name.as_os_str() == *source)
    }

    /// Returns `inherited` with the rules of the folder, whose listing `holds` answers from.
    pub fn read(&self, inherited: &IgnoreRules, folder: &Path, holds: impl Fn(&str) -> bool) -> IgnoreRules {
        if !IGNORE_FILES.into_iter().chain([GIT_FOLDER]).any(&holds) {
            self.inner().remove(folder);
            return inherited.clone();
        }
        let sources = Sources::of([folder], self.tick);
        let rules = inherited.within(folder, holds);
        self.inner().insert(folder.to_owned(), FolderRules { rules: rules.clone(), sources });
        rules
    }

    /// Returns what [`Self::read`] has returned.
    pub fn recall(&self, inherited: &IgnoreRules, folder: &Path) -> IgnoreRules {
        self.inner().get(folder).map_or(inherited, |own| &own.rules).clone()
    }

    pub fn still_hold_in(&self, folder: &Path) -> bool {
        let now = Sources::of([folder], self.tick);
        now.are_as(self.inner().get(folder).map_or(&Sources::default(), |own| &own.sources))
    }

    /// Checks the files that no watch on the workspace hears of: those around it, and those within a `.git`.
    pub fn still_hold_unwatched(&self) -> bool {
        let repositories: Vec<_> =
            self.inner().values().flat_map(|own| own.sources.repositories.clone()).collect();
        Sources::around(&self.root, self.tick).are_as(&self.outer_sources)
            && repositories.iter().all(|folder| !folder.exists() || self.still_hold_in(folder))
    }

    fn inner(&self) -> MutexGuard<'_, FxHashMap<PathBuf, FolderRules>> {
        lock(&self.inner)
    }
}

impl Sources {
    fn around(root: &Path, tick: Duration) -> Self {
        let mut sources = Self::of(root.ancestors().skip(1), tick);
        sources.files.extend(gitconfig_excludes_path().and_then(|global| stamp(&global, tick)));
        sources
    }

    fn of<'a>(folders: impl IntoIterator<Item = &'a Path>, tick: Duration) -> Self {
        let mut sources = Self::default();
        for folder in folders {
            if folder.join(GIT_FOLDER).symlink_metadata().is_ok() {
                sources.repositories.push(folder.to_owned());
                sources.files.extend(stamp(&folder.join(EXCLUDE_FILE), tick));
            }
            sources.files.extend(IGNORE_FILES.iter().filter_map(|name| stamp(&folder.join(name), tick)));
        }
        sources
    }

    fn are_as(&self, earlier: &Self) -> bool {
        self == earlier && !earlier.files.contains(&Stamp::NONE)
    }
}

fn stamp(file: &Path, tick: Duration) -> Option<Stamp> {
    let found = file.metadata().ok().filter(Metadata::is_file)?;
    Some(Stamp::of_file(&file, &found, SystemTime::now(), tick))
}
