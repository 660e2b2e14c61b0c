//! Finds where paths really lead, and asks the file system about each name at most once.

use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

/// No system follows more links in one path.
const MOST_LINKS: usize = 40;

/// To list a larger folder takes longer than to ask for the few names that matter.
const MOST_LISTED: usize = 512;

#[derive(Clone)]
enum Found {
    Nothing,
    Link(PathBuf),
    /// A listing has shown a link, and its target has not been needed yet.
    UnreadLink,
    FileOrFolder,
}

/// A resolver remembers what it has seen, so it must not outlive the one task that it is made for.
#[derive(Default)]
pub struct Resolver {
    /// The folder above each of these paths is real.
    seen: FxHashMap<PathBuf, Found>,
    /// Every entry of these folders is in `seen`.
    listed: FxHashSet<PathBuf>,
}

pub struct Route {
    /// The path leads here.
    pub end: PathBuf,
    /// These are the real places of the links on the way.
    pub links: Vec<PathBuf>,
}

impl Resolver {
    /// Returns where an absolute path leads, through `..` and links, whether or not that exists yet.
    pub fn real(&mut self, path: &Path) -> PathBuf {
        self.route(path).end
    }

    /// A path that is too long or has too many links ends in a form that the kernel refuses too. Any other
    /// half-resolved path could be opened through a link that nobody has judged.
    pub fn route(&mut self, path: &Path) -> Route {
        let written: PathBuf = path.components().collect();
        let mut links = Vec::new();
        if is_too_long(&written) {
            return Route { end: written, links };
        }
        let mut real = PathBuf::new();
        // The next name is the last.
        let mut names: Vec<OsString> = written.iter().rev().map(Into::into).collect();
        while let Some(name) = names.pop() {
            if name == ".." {
                real.pop();
            } else if name != "." {
                real.push(name);
                if is_too_long(&real) {
                    return Route { end: real, links };
                }
                if let Found::Link(target) = self.look_at(&real) {
                    if links.len() == MOST_LINKS {
                        return Route { end: written, links };
                    }
                    links.push(real.clone());
                    real.pop();
                    names.extend(target.iter().rev().map(Into::into));
                }
            }
        }
        Route { end: if cfg!(target_os = "macos") { spelled_as_stored(real) } else { real }, links }
    }

    /// Tells whether a real path is a folder.
    pub fn is_folder(&mut self, real: &Path) -> bool {
        matches!(self.look_at(real), Found::FileOrFolder) && real.is_dir()
    }

    /// Lists a real folder, which saves a call for each name in it that is resolved later.
    pub fn list(&mut self, folder: &Path) {
        // What a failed listing has not seen is asked for name by name.
        if matches!(self.look_at(folder), Found::FileOrFolder) && self.record_entries(folder).is_ok() {
            self.listed.insert(folder.to_owned());
        }
    }

    fn record_entries(&mut self, folder: &Path) -> io::Result<()> {
        for (count, entry) in fs::read_dir(folder)?.enumerate() {
            if count == MOST_LISTED {
                return Err(ErrorKind::FileTooLarge.into());
            }
            let entry = entry?;
            let found = if entry.file_type()?.is_symlink() { Found::UnreadLink } else { Found::FileOrFolder };
            self.seen.entry(entry.path()).or_insert(found);
        }
        Ok(())
    }

    fn look_at(&mut self, path: &Path) -> Found {
        let Some(folder) = path.parent() else { return Found::FileOrFolder };
        let is_ruled_out =
            self.listed.contains(folder) || matches!(self.seen.get(folder), Some(Found::Nothing));
        let found = match self.seen.get(path) {
            Some(Found::UnreadLink) => ask_the_system(path),
            Some(found) => return found.clone(),
            None if is_ruled_out => Found::Nothing,
            None => ask_the_system(path),
        };
        self.seen.insert(path.to_owned(), found.clone());
        found
    }
}

fn is_too_long(path: &Path) -> bool {
    path.as_os_str().len() >= libc::PATH_MAX as usize
}

/// One call tells a link from anything else and from nothing.
fn ask_the_system(path: &Path) -> Found {
    match fs::read_link(path) {
        Ok(target) => Found::Link(target),
        Err(error) if error.kind() == ErrorKind::InvalidInput => Found::FileOrFolder,
        Err(_) => Found::Nothing,
    }
}

/// Where the file system ignores case, `.SSH` must meet the rule for `.ssh`.
fn spelled_as_stored(real: PathBuf) -> PathBuf {
    let respelled = real.ancestors().find_map(|above| {
        let mut stored = above.canonicalize().ok()?;
        stored.extend(real.strip_prefix(above).ok()?);
        Some(stored)
    });
    respelled.unwrap_or(real)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_leads_to_the_same_place_whether_or_not_its_folder_was_listed() {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("a/b")).unwrap();
        symlink("./a/b", root.join("relative")).unwrap();
        symlink(root.join("relative"), root.join("absolute")).unwrap();
        symlink("a/absent", root.join("dangling")).unwrap();
        symlink("loop", root.join("loop")).unwrap();
        symlink("a", root.join("chain0")).unwrap();
        for link in 1..=MOST_LINKS {
            symlink(format!("chain{}", link - 1), root.join(format!("chain{link}"))).unwrap();
        }
        let cases = [
            ("a/./b/", "a/b"),
            ("relative/new/file", "a/b/new/file"),
            ("absolute/..", "a"),
            ("absent/deeper/../../absolute", "a/b"),
            ("dangling/file", "a/absent/file"),
            ("loop/file", "loop/file"),
            ("chain39/b", "a/b"),
            ("chain40/b", "chain40/b"),
        ];
        let mut listed = Resolver::default();
        listed.list(&root);
        for (written, real) in cases {
            assert_eq!(Resolver::default().real(&root.join(written)), root.join(real), "{written}");
            assert_eq!(listed.real(&root.join(written)), root.join(real), "{written}, listed");
        }
        assert_eq!(
            listed.route(&root.join("absolute/x")).links,
            [root.join("absolute"), root.join("relative")]
        );
    }
}
