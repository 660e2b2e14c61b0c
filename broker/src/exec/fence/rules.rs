//! The rules are kept by real path. The one nearest above a path decides about it.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::resolver::{Resolver, Route};
use super::{OUTSIDE, RUNS_LATER};
use crate::exec::sandbox::{PathAccess, Placeholder};

#[derive(Clone, Copy)]
pub struct Rule {
    pub access: PathAccess,
    /// This is the reason given for whatever the rule refuses.
    pub why: &'static str,
}

impl Rule {
    /// Tells whether a file tool may read here unasked.
    pub fn is_readable(self) -> bool {
        !matches!(
            self.access,
            PathAccess::Hidden
                | PathAccess::Denied
                | PathAccess::Private
                | PathAccess::System
                | PathAccess::Device
        )
    }
}

const ELSEWHERE: Rule = Rule { access: PathAccess::Read, why: OUTSIDE };

#[derive(Clone, Default)]
pub struct Rules(FxHashMap<PathBuf, Rule>);

impl Rules {
    /// Returns the rule that decides about a real path.
    pub fn at(&self, path: &Path) -> Rule {
        path.ancestors().find_map(|above| self.0.get(above)).copied().unwrap_or(ELSEWHERE)
    }

    /// Returns the path that this rule was set for.
    pub fn origin<'a>(&self, path: &'a Path) -> &'a Path {
        path.ancestors().find(|above| self.0.contains_key(*above)).unwrap_or(Path::new("/"))
    }

    pub fn access(&self, path: &Path) -> PathAccess {
        self.at(path).access
    }

    /// If `path` lies in a temporary folder, returns the entry of that folder which holds it.
    pub fn temporary_entry<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let folder = (self.access(path) == PathAccess::Private).then(|| self.origin(path))?;
        path.ancestors().find(|above| above.parent() == Some(folder))
    }

    pub fn set(&mut self, path: &Path, access: PathAccess, why: &'static str) {
        self.0.insert(path.to_owned(), Rule { access, why });
    }

    /// In a temporary folder, the whole entry that holds `path` shows. Otherwise a write beside
    /// `path` would seem to succeed, and land in the private folder.
    pub fn show_surroundings(&mut self, path: &Path) {
        if let Some(entry) = self.temporary_entry(path) {
            self.set(entry, PathAccess::Read, OUTSIDE);
        }
    }

    /// Makes `path` readable, unless it already is.
    pub fn show(&mut self, path: &Path) {
        self.show_surroundings(path);
        if matches!(self.access(path), PathAccess::Hidden | PathAccess::Private) {
            self.set(path, PathAccess::Read, OUTSIDE);
        }
    }

    /// Makes `path` writable.
    pub fn allow(&mut self, path: &Path) {
        self.show_surroundings(path);
        match self.at(path) {
            Rule { access: PathAccess::System | PathAccess::Device, why } => {
                self.set(path, PathAccess::Device, why)
            }
            _ => self.set(path, PathAccess::Write, OUTSIDE),
        }
    }

    /// Keeps `written` as it is, and with it each link on the way there. With a placeholder it also
    /// cannot be created.
    pub fn guard(&mut self, written: &Path, placeholder: Option<Placeholder>, resolver: &mut Resolver) {
        let Route { end: path, links } = resolver.route(written);
        for link in &links {
            self.guard_real(link, None);
        }
        if self.access(&path) != PathAccess::Write {
            return;
        }
        match path.ancestors().skip(1).take_while(|above| is_missing(above)).last() {
            Some(above) => self.guard_real(above, placeholder.and(Some(Placeholder::Folder))),
            None => self.guard_real(&path, placeholder),
        }
    }

    fn guard_real(&mut self, path: &Path, placeholder: Option<Placeholder>) {
        if self.access(path) == PathAccess::Write {
            self.set(path, placeholder.map_or(PathAccess::Read, PathAccess::Reserved), RUNS_LATER);
        }
    }

    /// Closes `path`, and with it whatever was shown below.
    pub fn deny_all(&mut self, path: &Path, why: &'static str) {
        self.0.retain(|other, _| other == path || !other.starts_with(path));
        if self.at(path).is_readable() {
            self.set(path, PathAccess::Denied, why);
        }
    }

    /// Makes `path` read-only, and with it whatever was writable below.
    pub fn keep_unchanged(&mut self, path: &Path, why: &'static str) {
        if self.access(path) == PathAccess::Write {
            self.set(path, PathAccess::Read, why);
        }
        let below = self.0.iter_mut().filter(|(other, _)| other.starts_with(path));
        for (_, rule) in below.filter(|(_, rule)| rule.access == PathAccess::Write) {
            *rule = Rule { access: PathAccess::Read, why };
        }
    }

    /// Makes read-only all that is not private.
    pub fn freeze(&mut self) {
        for rule in self.0.values_mut() {
            if matches!(rule.access, PathAccess::Write | PathAccess::Reserved(_)) {
                rule.access = PathAccess::Read;
            }
        }
    }

    /// Returns the rules that the kernel has to know, parents first.
    pub fn for_the_kernel(&self) -> Vec<(PathBuf, PathAccess)> {
        // Bytes put a parent first just as paths do, and compare many times faster.
        let mut mounts = BTreeMap::new();
        let mut visited = FxHashSet::default();
        for (path, Rule { access, .. }) in &self.0 {
            let around = path.parent().map_or(PathAccess::Read, |parent| self.access(parent));
            let is_needed = match (access, around) {
                (PathAccess::System, _)
                | (PathAccess::Read, PathAccess::Read)
                | (PathAccess::Hidden, PathAccess::Hidden) => false,
                (PathAccess::Reserved(_), _) => true,
                // A store that appears while a command runs is hidden then.
                (PathAccess::Hidden, PathAccess::Read) => true,
                _ => !fs::symlink_metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound),
            };
            if !is_needed {
                continue;
            }
            // Were a folder above it renamed, the next command would find the rule's path free.
            for above in path.ancestors().skip(1).take_while(|above| visited.insert(*above)) {
                if matches!(self.access(above), PathAccess::Write | PathAccess::Cache) {
                    mounts.entry(above.as_os_str()).or_insert(PathAccess::Pinned);
                }
            }
            mounts.insert(path.as_os_str(), *access);
        }
        mounts.into_iter().map(|(path, access)| (path.into(), access)).collect()
    }
}

/// A placeholder counts as missing.
pub fn is_missing(path: &Path) -> bool {
    match fs::symlink_metadata(path) {
        Ok(_) => Placeholder::at(path).is_some(),
        Err(error) => error.kind() == ErrorKind::NotFound,
    }
}
