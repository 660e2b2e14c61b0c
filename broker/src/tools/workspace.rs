//! Paths as the model writes them, and where they really lead.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use globset::{GlobBuilder, GlobMatcher};
use ignore::WalkBuilder;
use tokio_util::sync::CancellationToken;

/// No system opens a path with more components, so a link past them leads nowhere.
const DEEPEST_PATH: usize = 2048;

#[derive(Clone)]
pub struct Workspace {
    pub folder: PathBuf,
    pub home: Option<PathBuf>,
    /// Where this session's summaries are left, which the agent may read unasked.
    pub summaries: PathBuf,
}

impl Workspace {
    pub fn check(&self) -> Result<()> {
        let folder = self.folder.display();
        ensure!(self.folder.is_dir(), "The working folder {folder} no longer exists. Tell the user.");
        Ok(())
    }

    /// The real place that `path` names, through `..` and links, whether or not it exists yet.
    pub fn resolve(&self, path: &str) -> PathBuf {
        let written = match (Path::new(path).strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.folder.join(path),
        };
        let mut real = PathBuf::new();
        let mut components = written.components();
        for component in components.by_ref().take(DEEPEST_PATH) {
            match component {
                Component::ParentDir => drop(real.pop()),
                name => real.push(name),
            }
            real = real.canonicalize().unwrap_or(real);
        }
        real.extend(components);
        real
    }

    pub fn contains(&self, real: &Path) -> bool {
        real.starts_with(&self.folder)
    }

    /// Relative where it is inside.
    pub fn show(&self, real: &Path) -> String {
        let relative = real.strip_prefix(&self.folder).unwrap_or(real);
        if relative.as_os_str().is_empty() { ".".to_owned() } else { relative.display().to_string() }
    }

    /// The files at or below `start` that no ignore file excludes, in order of name.
    pub fn files(
        &self,
        start: &str,
        glob: Option<&str>,
        stop: &CancellationToken,
    ) -> Result<impl Iterator<Item = PathBuf> + use<>> {
        let (start, stop) = (self.resolve(start), stop.clone());
        start.metadata().with_context(|| format!("Cannot search {}", self.show(&start)))?;
        let glob = glob.map(matcher).transpose()?;
        let walk = WalkBuilder::new(&start)
            .hidden(false)
            .require_git(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .sort_by_file_name(Ord::cmp)
            .build();
        let entries = walk.take_while(move |_| !stop.is_cancelled()).flatten();
        let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        let folder = self.folder.clone();
        let is_wanted = move |path: &PathBuf| {
            glob.as_ref().is_none_or(|glob| glob.is_match(path.strip_prefix(&folder).unwrap_or(path)))
        };
        Ok(files.map(ignore::DirEntry::into_path).filter(is_wanted))
    }
}

/// Matches the end of a path, so `*.rs` and `src/*.rs` both work at any depth.
fn matcher(glob: &str) -> Result<GlobMatcher> {
    let anywhere = format!("**/{}", glob.trim_start_matches("./").trim_start_matches('/'));
    Ok(GlobBuilder::new(&anywhere)
        .literal_separator(true)
        .build()
        .context("The glob is not valid")?
        .compile_matcher())
}
