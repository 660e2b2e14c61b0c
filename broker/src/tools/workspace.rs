//! Paths as the model writes them, and where they really lead.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ignore::WalkBuilder;
use snaga_shared::SessionId;
use snaga_shared::paths::Paths;

use crate::exec::Fence;
use crate::files;
use crate::secrets::Secrets;
use crate::settings::{Environment, Settings};

#[derive(Clone)]
pub struct Workspace {
    pub folder: PathBuf,
    pub home: Option<PathBuf>,
    /// The session's summaries are left in this folder, which the agent may read unasked.
    pub summaries: PathBuf,
    pub fence: Arc<Fence>,
    pub secrets: Arc<Secrets>,
}

impl Workspace {
    /// Looks at the file system, so make a new one for each step. It may block.
    pub fn new(
        folder: &Path,
        settings: &Settings,
        paths: &Paths,
        session: SessionId,
        environment: &Environment,
        secrets: &Arc<Secrets>,
    ) -> Self {
        let fence = Fence::new(settings, folder, paths, session, environment);
        Self {
            folder: folder.to_owned(),
            home: environment.get("HOME").map(Into::into),
            summaries: summaries_in(fence.data_folder(), session),
            fence: Arc::new(fence),
            secrets: secrets.clone(),
        }
    }

    /// Returns the folder of a session's summaries, for a caller that has no workspace.
    pub fn summaries_of(paths: &Paths, session: SessionId) -> PathBuf {
        summaries_in(&paths.data, session)
    }

    /// Fails with a message for the model if the working folder is gone.
    pub fn ensure_exists(&self) -> Result<()> {
        let folder = self.folder.display();
        ensure!(self.folder.is_dir(), "The working folder {folder} no longer exists. Tell the user.");
        Ok(())
    }

    /// Returns the real place that `path` names, through `..` and links, whether or not it exists yet.
    pub fn resolve(&self, path: &str) -> PathBuf {
        self.fence.resolve(&self.expand(path))
    }

    /// Makes `path` absolute, and follows no link.
    pub fn expand(&self, path: &str) -> PathBuf {
        match &self.home {
            Some(home) => self.folder.join(files::with_home(path, home)),
            None => self.folder.join(path),
        }
    }

    pub fn contains(&self, real: &Path) -> bool {
        real.starts_with(&self.folder)
    }

    /// Names a real path for the model or a person. One inside the workspace is relative.
    pub fn show(&self, real: &Path) -> String {
        let name = self.fence.name_of(real);
        let relative = name.strip_prefix(&self.folder).unwrap_or(&name);
        if relative.as_os_str().is_empty() { ".".to_owned() } else { relative.display().to_string() }
    }

    /// Yields the files at or below `start` that no ignore file excludes, in order of name.
    pub fn files(&self, start: &str) -> Result<impl Iterator<Item = PathBuf> + use<>> {
        let start = &self.resolve(start);
        files::real::require_present(start).with_context(|| format!("Cannot search {}", self.show(start)))?;
        let entries = self.walker(start).build().flatten();
        let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        Ok(files.map(ignore::DirEntry::into_path))
    }

    /// Prepares a walk below a real path, which follows no link and leaves out what the agent may not read.
    pub(super) fn walker(&self, start: &Path) -> WalkBuilder {
        // A search that begins beyond the fence was approved, but no approval outweighs a denial.
        let is_approved = self.fence.may_read_real(start).is_err();
        let fence = self.fence.clone();
        let is_fenced_off = move |path: &Path| match is_approved {
            true => fence.denies_reading(path),
            false => fence.may_read_real(path).is_err(),
        };
        let mut walker = WalkBuilder::new(start);
        walker
            .hidden(false)
            .require_git(false)
            .filter_entry(move |entry| entry.file_name() != ".git" && !is_fenced_off(entry.path()))
            .sort_by_file_name(Ord::cmp);
        walker
    }
}

fn summaries_in(data_folder: &Path, session: SessionId) -> PathBuf {
    data_folder.join("summaries").join(session.to_string())
}
