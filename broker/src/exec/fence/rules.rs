//! Rules by real path. The one nearest above a path decides about it.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use super::{OUTSIDE, RUNS_LATER};
use crate::exec::sandbox::{Access, Placeholder};

/// No system opens a path with more components, so a link past them leads nowhere.
const DEEPEST_PATH: usize = 2048;

/// The same for links that lead to links.
const LONGEST_CHAIN: usize = 40;

#[derive(Clone, Copy)]
pub struct Rule {
    pub access: Access,
    /// Why it refuses what it refuses.
    pub why: &'static str,
}

const ELSEWHERE: Rule = Rule { access: Access::Read, why: OUTSIDE };

#[derive(Default)]
pub struct Rules(BTreeMap<PathBuf, Rule>);

impl Rules {
    pub fn at(&self, path: &Path) -> (&Path, Rule) {
        let nearest = path.ancestors().find_map(|above| self.0.get_key_value(above));
        nearest.map_or((Path::new("/"), ELSEWHERE), |(folder, rule)| (folder, *rule))
    }

    fn access(&self, path: &Path) -> Access {
        self.at(path).1.access
    }

    pub fn set(&mut self, path: &Path, access: Access, why: &'static str) {
        self.0.insert(path.to_owned(), Rule { access, why });
    }

    /// In a temporary folder, the whole entry that holds `path` shows. Otherwise a write beside
    /// `path` would seem to succeed, and land in the private folder.
    pub fn show_surroundings(&mut self, path: &Path) {
        let (folder, rule) = self.at(path);
        let entry = path.ancestors().find(|above| above.parent() == Some(folder));
        if let (Access::Private, Some(entry)) = (rule.access, entry) {
            self.set(entry, Access::Read, OUTSIDE);
        }
    }

    pub fn show(&mut self, path: &Path) {
        self.show_surroundings(path);
        if matches!(self.access(path), Access::Hidden | Access::Private) {
            self.set(path, Access::Read, OUTSIDE);
        }
    }

    pub fn allow(&mut self, path: &Path) {
        self.show_surroundings(path);
        match self.at(path) {
            (_, Rule { access: Access::System | Access::Device, why }) => self.set(path, Access::Device, why),
            _ => self.set(path, Access::Write, OUTSIDE),
        }
    }

    /// Keeps `written` as it is, and with it each link on the way there. With a placeholder it also
    /// cannot be created.
    pub fn guard(&mut self, written: &Path, placeholder: Option<Placeholder>) {
        let mut path = written.to_owned();
        for _ in 0..LONGEST_CHAIN {
            let Some((link, onward)) = first_link(&path) else { break };
            self.guard_real(&link, None);
            path = onward;
        }
        let path = real(&path);
        if self.access(&path) != Access::Write {
            return;
        }
        match path.ancestors().skip(1).take_while(|above| is_missing(above)).last() {
            Some(above) => self.guard_real(above, placeholder.and(Some(Placeholder::Folder))),
            None => self.guard_real(&path, placeholder),
        }
    }

    pub fn guard_real(&mut self, path: &Path, placeholder: Option<Placeholder>) {
        if self.access(path) == Access::Write {
            self.set(path, placeholder.map_or(Access::Read, Access::Reserved), RUNS_LATER);
        }
    }

    /// Makes read-only all that is not private.
    pub fn freeze(&mut self) {
        for rule in self.0.values_mut() {
            if matches!(rule.access, Access::Write | Access::Reserved(_)) {
                rule.access = Access::Read;
            }
        }
    }

    /// The rules that the kernel has to know, parents first.
    pub fn mounts(&self) -> Vec<(PathBuf, Access)> {
        let mut mounts = BTreeMap::new();
        for (path, Rule { access, .. }) in &self.0 {
            let is_needed = match (access, path.parent().map_or(Access::Read, |parent| self.access(parent))) {
                (Access::System, _) | (Access::Read, Access::Read) | (Access::Hidden, Access::Hidden) => {
                    false
                }
                (Access::Reserved(_), _) => true,
                _ => !fs::symlink_metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound),
            };
            if !is_needed {
                continue;
            }
            // Were a folder above it renamed, the next command would find the rule's path free.
            for above in path.ancestors().skip(1) {
                if matches!(self.access(above), Access::Write | Access::Cache) {
                    mounts.entry(above.to_owned()).or_insert(Access::Pinned);
                }
            }
            mounts.insert(path.clone(), *access);
        }
        mounts.into_iter().collect()
    }
}

/// A placeholder counts as missing.
pub fn is_missing(path: &Path) -> bool {
    match fs::symlink_metadata(path) {
        Ok(_) => Placeholder::at(path).is_some(),
        Err(error) => error.kind() == ErrorKind::NotFound,
    }
}

/// The real place of the first link in `path`, and `path` with that link replaced by its target.
fn first_link(path: &Path) -> Option<(PathBuf, PathBuf)> {
    let link = path.ancestors().filter(|above| above.is_symlink()).last()?;
    let folder = real(link.parent()?);
    let onward = folder.join(fs::read_link(link).ok()?).join(path.strip_prefix(link).ok()?);
    Some((folder.join(link.file_name()?), onward.components().collect()))
}

/// Where an absolute path leads, through `..` and links, whether or not it exists yet.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| real_below(Path::new(""), path))
}

/// The same for a path relative to a real folder.
pub fn real_below(folder: &Path, path: &Path) -> PathBuf {
    let mut real = folder.to_owned();
    let mut components = path.components();
    for component in components.by_ref().take(DEEPEST_PATH) {
        match component {
            Component::ParentDir => drop(real.pop()),
            name => real.push(name),
        }
        if real.exists() {
            real = real.canonicalize().unwrap_or(real);
        }
    }
    real.extend(components);
    real
}
