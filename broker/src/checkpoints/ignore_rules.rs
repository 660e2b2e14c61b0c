//! The ignore rules in force in one folder. A walk by `ignore` would not tell which names it left out.

use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

pub const IGNORE_FILES: [&str; 2] = [".ignore", ".gitignore"];
pub const GIT_FOLDER: &str = ".git";
pub const EXCLUDE_FILE: &str = ".git/info/exclude";

/// The ignore files that apply. Within each list a later file outranks an earlier one.
#[derive(Clone)]
pub struct IgnoreRules {
    /// These are the `.ignore` files, which outrank all of git's.
    plain: Vec<Arc<Gitignore>>,
    git: Vec<Arc<Gitignore>>,
    global: Arc<Gitignore>,
}

impl IgnoreRules {
    /// Returns the user's global rules, and those of the folders that lead to `root`.
    pub fn above(root: &Path) -> Self {
        let global = Arc::new(GitignoreBuilder::new(root).build_global().0);
        let parents: Vec<_> = root.ancestors().skip(1).collect();
        let outermost = Self { plain: Vec::new(), git: Vec::new(), global };
        let mut inherited = outermost.clone();
        for parent in parents.into_iter().rev() {
            inherited = inherited.within(parent, |name| parent.join(name).exists());
        }
        // A home folder that is a repository often ignores `*`, which would leave nothing to undo.
        if inherited.ignore(root, true) { outermost } else { inherited }
    }

    /// Returns these rules with the folder's own. `holds` answers from its listing, which saves system calls.
    pub fn within(&self, folder: &Path, holds: impl Fn(&str) -> bool) -> Self {
        let mut rules = self.clone();
        if holds(GIT_FOLDER) {
            // As in git, the rules around a repository do not reach into it.
            rules.git = Vec::from_iter(load(folder, EXCLUDE_FILE));
        }
        for (name, files) in IGNORE_FILES.into_iter().zip([&mut rules.plain, &mut rules.git]) {
            if holds(name) {
                files.extend(load(folder, name));
            }
        }
        rules
    }

    pub fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let ranked = [&self.global].into_iter().chain(&self.git).chain(&self.plain).rev();
        let verdict = ranked.map(|file| file.matched(path, is_folder)).find(|verdict| !verdict.is_none());
        verdict.is_some_and(|verdict| verdict.is_ignore())
    }
}

fn load(folder: &Path, name: &str) -> Option<Arc<Gitignore>> {
    let path = folder.join(name);
    // Reading a pipe would never end.
    if !path.is_file() {
        return None;
    }
    let mut builder = GitignoreBuilder::new(folder);
    // A line that is not valid leaves the others in force.
    let _ = builder.add(path);
    builder.build().ok().map(Arc::new)
}
