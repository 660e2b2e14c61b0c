//! Where a session's guides, skills and roles lie, and how far each file may lead.
//!
//! All that is read here goes to a model. A cloned repository, or the agent, could name a private file by a
//! link or an import, so a project's file stays within the project until the user trusts its text.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Error, Result, bail, ensure};

use crate::exec::{Fence, FileAct};
use crate::files;
use crate::git::project;
use crate::secrets::holds_secrets;
use crate::settings::{Environment, Settings};

const FILE_LIMIT: u64 = 256 << 10;

pub struct Places {
    pub config: PathBuf,
    pub(super) home: Option<PathBuf>,
    /// These two are the user's own folders of Claude Code and of Codex.
    pub(super) claude: Option<PathBuf>,
    pub(super) codex: Option<PathBuf>,
    pub root: PathBuf,
    pub(super) workspace: PathBuf,
    pub(super) settings: Arc<Settings>,
    pub(super) environment: Arc<Environment>,
    fence: Arc<Fence>,
}

/// How far the links and the imports of a file may lead.
#[derive(Clone, PartialEq)]
pub enum Reach {
    /// The file is the user's own.
    Anywhere,
    Within(PathBuf),
}

/// A file that has been read.
#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    pub(super) real: PathBuf,
    pub(super) text: String,
    pub(super) reach: Reach,
}

impl Places {
    pub fn new(
        config: &Path,
        workspace: &Path,
        settings: Arc<Settings>,
        environment: Arc<Environment>,
        fence: Arc<Fence>,
    ) -> Arc<Self> {
        let folder_in = |variable| environment.get(variable).map(PathBuf::from).filter(|it| it.is_absolute());
        let home = folder_in("HOME");
        let own_folder = |variable, usual| folder_in(variable).or_else(|| Some(home.as_ref()?.join(usual)));
        Arc::new(Self {
            config: config.to_owned(),
            claude: own_folder("CLAUDE_CONFIG_DIR", ".claude"),
            codex: own_folder("CODEX_HOME", ".codex"),
            home,
            root: project::root(workspace).to_owned(),
            workspace: workspace.to_owned(),
            settings,
            environment,
            fence,
        })
    }

    pub(super) fn project(&self) -> Reach {
        Reach::Within(self.root.clone())
    }

    /// Returns each folder from the project's root down to `path`.
    pub(super) fn folders_down_to<'a>(&self, path: &'a Path) -> Vec<&'a Path> {
        let mut folders: Vec<_> = path.ancestors().take_while(|it| it.starts_with(&self.root)).collect();
        folders.reverse();
        folders
    }

    /// Says whether `path` is in a folder of the user's that the project holds, as when it is the home folder.
    /// The fence keeps the agent from writing there.
    pub(super) fn is_users_own(&self, path: &Path) -> bool {
        let mut own_folders = self.claude.iter().chain(&self.codex).chain([&self.config]);
        own_folders.any(|own| own.starts_with(&self.root) && path.starts_with(own))
    }

    /// Says whether the file may do more than instruct the model.
    pub(super) fn trusts(&self, source: &Source) -> bool {
        let name = source.path.strip_prefix(&self.root);
        source.reach == Reach::Anywhere
            || name.is_ok_and(|name| self.settings.trust.covers(name, &source.text))
    }

    pub(super) fn read(&self, path: &Path, reach: &Reach) -> Result<Source> {
        let (real, file) = open(path)?;
        let reach = self.narrowed(reach, path);
        if real != path {
            ensure!(reach.includes(&real), "it links to a file outside the project");
            self.ensure_in_plain_sight(&real, &reach)?;
        }
        self.finish_reading(path, real, file, &reach)
    }

    /// Reads a file that `importer` names. `path` has no `..` in it.
    pub(super) fn read_import(&self, path: &Path, importer: &Source) -> Result<Source> {
        let (real, file) = open(path)?;
        let reach =
            self.narrowed(if self.trusts(importer) { &Reach::Anywhere } else { &importer.reach }, path);
        if !reach.includes(&real) {
            ensure!(!reach.includes(path), "it links to a file outside the project");
            bail!("it lies outside the project, where only a trusted guide may import from (`snaga trust`)");
        }
        self.ensure_in_plain_sight(&real, &reach)?;
        self.finish_reading(path, real, file, &reach)
    }

    /// What lies in the project is the project's, whoever names it, since the agent can change it.
    fn narrowed(&self, reach: &Reach, path: &Path) -> Reach {
        let is_projects = path.starts_with(&self.root) && !self.is_users_own(path);
        if is_projects && *reach == Reach::Anywhere { self.project() } else { reach.clone() }
    }

    /// A project cannot have a file sent that the agent would not be given, even one within its own folder.
    fn ensure_in_plain_sight(&self, real: &Path, reach: &Reach) -> Result<()> {
        if let Reach::Within(folder) = reach {
            let mut names = real.strip_prefix(folder).unwrap_or(real).iter();
            ensure!(!names.any(|name| name.eq_ignore_ascii_case(".git")), "it is one of git's own files");
            self.fence.may_read_real(real).map_err(Error::msg)?;
        }
        Ok(())
    }

    fn finish_reading(&self, path: &Path, real: PathBuf, file: File, reach: &Reach) -> Result<Source> {
        ensure!(path.to_str().is_some(), "its path is not UTF-8");
        ensure!(!holds_secrets(&real), "it is a file of secrets");
        self.fence.barriers().check(FileAct::Read, &real).map_err(Error::msg)?;
        let text = files::exact_text_of(&files::read_whole(file, FILE_LIMIT)?)?;
        Ok(Source { path: path.to_owned(), reach: self.narrowed(reach, &real), real, text })
    }
}

impl Reach {
    fn includes(&self, path: &Path) -> bool {
        match self {
            Self::Anywhere => true,
            Self::Within(folder) => path.starts_with(folder),
        }
    }
}

/// Returns the real path of the very file that it has opened. Most have no link on the way, and need no search.
fn open(path: &Path) -> io::Result<(PathBuf, File)> {
    if let Ok(file) = files::real::open(path) {
        return Ok((path.to_owned(), file));
    }
    let real = path.canonicalize().map_err(|error| match error.kind() {
        ErrorKind::NotFound => io::Error::new(ErrorKind::NotFound, "it is a link that leads nowhere"),
        _ => error,
    })?;
    let file = files::real::open(&real)?;
    Ok((real, file))
}
