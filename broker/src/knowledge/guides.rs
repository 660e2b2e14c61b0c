//! SNAGA.md and AGENTS.md files.

use std::path::{Path, PathBuf};

use crate::files;
use crate::git::project;

const SIZE_LIMIT: u64 = 256 << 10;

/// Within a folder the later one has the last word.
const NAMES: [&str; 2] = ["AGENTS.md", "SNAGA.md"];

#[derive(Clone)]
pub struct Guide {
    pub path: PathBuf,
    pub text: String,
}

/// The guides that apply to a session, from the most general to the most specific.
#[derive(Clone)]
pub struct Guides {
    pub loaded: Vec<Guide>,
    /// These say which files were passed over, and why.
    pub problems: Vec<String>,
    config_folder: PathBuf,
    root: PathBuf,
    names: &'static [&'static str],
    visited: Vec<PathBuf>,
}

impl Guides {
    /// Loads the user's own guides, those from the project's root down to `workspace`, and those above
    /// each of `touched`.
    pub fn load(config_folder: &Path, workspace: &Path, agents_md: bool, touched: &[PathBuf]) -> Self {
        let mut guides = Self {
            loaded: Vec::new(),
            problems: Vec::new(),
            config_folder: config_folder.to_owned(),
            root: project::root(workspace).to_owned(),
            names: if agents_md { &NAMES } else { &NAMES[1..] },
            visited: Vec::new(),
        };
        guides.visit(config_folder);
        guides.touch(workspace);
        for path in touched {
            guides.touch(path);
        }
        guides
    }

    /// Adds the guides of each folder from the project's root down to `path`.
    pub fn touch(&mut self, path: &Path) {
        let folders: Vec<_> = path.ancestors().take_while(|folder| folder.starts_with(&self.root)).collect();
        for folder in folders.into_iter().rev() {
            self.visit(folder);
        }
    }

    fn visit(&mut self, folder: &Path) {
        if self.visited.iter().any(|visited| visited == folder) || !folder.is_dir() {
            return;
        }
        self.visited.push(folder.to_owned());
        for path in self.names.iter().map(|name| folder.join(name)) {
            match self.read(&path) {
                Ok(Some(text)) => self.add(Guide { path, text }),
                Ok(None) => {}
                Err(cause) => {
                    self.problems.push(format!("The guide {} is not loaded: {cause}", path.display()))
                }
            }
        }
    }

    fn add(&mut self, guide: Guide) {
        // One name is often a link to the other.
        let is_twin = |seen: &Guide| seen.text == guide.text && seen.path.parent() == guide.path.parent();
        if !guide.text.trim().is_empty() && !self.loaded.iter().any(is_twin) {
            self.loaded.push(guide);
        }
    }

    fn read(&self, path: &Path) -> anyhow::Result<Option<String>> {
        // Most folders have no guide, and this finds that out in one call.
        if path.symlink_metadata().is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound) {
            return Ok(None);
        }
        // A cloned repository could link its guide to a private file, to have it sent to the model.
        let leaves_project = path.canonicalize().is_ok_and(|real| !real.starts_with(&self.root));
        let is_users_own = path.parent() == Some(&self.config_folder);
        anyhow::ensure!(is_users_own || !leaves_project, "it links to a file outside the project");
        anyhow::ensure!(path.to_str().is_some() || !path.exists(), "its path is not UTF-8");
        Ok(files::read_authored(path, SIZE_LIMIT)?)
    }
}
