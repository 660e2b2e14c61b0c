//! Builds every git command that the broker starts.
//!
//! Git runs outside the sandbox here, in a repository that an agent may have made or changed. So it starts only
//! the programs that the user's own configuration names.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use snaga_shared::inheritance::Inheritance;
use tempfile::TempDir;

use super::config::{self, Config, Setting};
use super::{layout, project, search_path, stand_in};
use crate::settings::Environment;
use crate::text;

/// Checking a large repository out takes a while.
const PATIENCE: Duration = Duration::from_secs(120);

const COMPLAINT_BYTES: usize = 2000;

const INHERITED: [&str; 14] = [
    "HOME",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
    // The program that signs a commit finds the key, or asks for its passphrase, by these.
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "GNUPGHOME",
    "SSH_AUTH_SOCK",
    "WAYLAND_DISPLAY",
    "XDG_RUNTIME_DIR",
];

/// A partial clone fetches nothing that it lacks.
const OFFLINE: [(&str, &str); 2] = [("GIT_ALLOW_PROTOCOL", "none"), ("GIT_NO_LAZY_FETCH", "1")];

/// These hold whatever the user's own configuration says.
const ALWAYS: [&str; 8] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.quotePath=false",
    "gc.auto=0",
    "log.showSignature=false",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "worktree.useRelativePaths=false",
];

/// Git looks into a submodule by starting `git status` there, which runs that repository's own filters. Even a
/// fast-forward does so if it finds a stash to apply. This value has any `git status` end before it looks.
const NO_NESTED_STATUS: &str = "status.short=not in a nested repository";

/// How git is started for one folder.
#[derive(Clone)]
pub struct GitLauncher {
    folder: PathBuf,
    variables: BTreeMap<String, OsString>,
    /// Git checks files out, so it gets the session's umask.
    inheritance: Option<Inheritance>,
    config: Arc<Config>,
    _stand_in: Option<Arc<TempDir>>,
}

impl GitLauncher {
    /// Sets git up for a folder in a checkout. It blocks.
    pub fn in_checkout(folder: &Path, environment: &Environment) -> Result<Self> {
        let root = project::root(folder);
        Self::new(folder, &layout::own_folder(root), Some(root), environment)
    }

    /// Does the same for a repository that has no checkout of its own.
    pub fn in_bare_repository(folder: &Path, environment: &Environment) -> Result<Self> {
        Self::new(folder, folder, None, environment)
    }

    fn new(folder: &Path, own: &Path, checkout: Option<&Path>, environment: &Environment) -> Result<Self> {
        let own = own.canonicalize().context("it is not in a git repository")?;
        let inherited = INHERITED.map(|name| Some((name.to_owned(), environment.get(name)?.into())));
        let mut git = Self {
            folder: folder.to_owned(),
            variables: inherited.into_iter().flatten().collect(),
            inheritance: environment.inheritance.clone().filter(|_| environment.umask().is_some()),
            config: Arc::default(),
            _stand_in: None,
        };
        git.set_variable("PATH", search_path::outside_project(environment, folder));
        git.set_variable("GIT_DIR", &own);
        if let Some(root) = checkout {
            git.set_variable("GIT_WORK_TREE", root);
        }
        // This is the one command that reads the repository's configuration, and it does nothing else.
        let listing = succeeded(git.run(&["config", "-z", "--show-scope", "--list"], &[])?)?;
        let config = Config::from_listing(&listing, environment.get("EMAIL"));

        let stand_in = stand_in::make(&layout::common_folder(&own), &config::file_of(&config.settings))
            .context("cannot make a temporary folder for git")?;
        git.set_variable("GIT_COMMON_DIR", stand_in.path());
        git.set_variable("GIT_CONFIG_COUNT", config.urls.len().to_string());
        for (index, Setting { key, value }) in config.urls.iter().enumerate() {
            git.set_variable(&format!("GIT_CONFIG_KEY_{index}"), key);
            git.set_variable(&format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        Ok(Self { config: Arc::new(config), _stand_in: Some(Arc::new(stand_in)), ..git })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn config(&self) -> &Config {
        &self.config
    }

    pub fn set_variable(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.insert(name.to_owned(), value.as_ref().to_owned());
    }

    /// Runs git to its end, however it exits. It blocks.
    ///
    /// Git has a process group of its own, so that it finishes what it has begun even if the broker dies.
    pub fn run(&self, arguments: &[impl AsRef<str>], input: &[u8]) -> Result<Output> {
        let mut command = Command::new("git");
        command.current_dir(&self.folder).process_group(0).env_clear().envs(&self.variables).envs(OFFLINE);
        self.inheritance.iter().for_each(|inheritance| inheritance.impose_on(&mut command));
        command.args(ALWAYS.into_iter().flat_map(|setting| ["-c", setting]));
        // The broker's own `git status` is told to pass submodules over.
        if arguments.first().is_none_or(|first| first.as_ref() != "status") {
            command.args(["-c", NO_NESTED_STATUS]);
        }
        command.arg("--no-optional-locks").args(arguments.iter().map(AsRef::as_ref));
        command.stdin(stream_of(input)?).stdout(Stdio::piped()).stderr(Stdio::piped());

        let child = command.spawn().context("cannot run git")?;
        let group = Pid::from_child(&child);
        let (sender, ran) = mpsc::channel();
        thread::Builder::new().name("git".into()).spawn(move || sender.send(child.wait_with_output()))?;
        let Ok(ran) = ran.recv_timeout(PATIENCE) else {
            // This signal lets it remove its lock files.
            let _ = kill_process_group(group, Signal::TERM);
            bail!("git took more than {} s", PATIENCE.as_secs())
        };
        ran.context("cannot run git")
    }
}

/// Input from a file is all there even if the broker dies, where a pipe would hand git half of it.
fn stream_of(input: &[u8]) -> Result<Stdio> {
    if input.is_empty() {
        return Ok(Stdio::null());
    }
    let mut file = tempfile::tempfile()?;
    file.write_all(input)?;
    file.rewind()?;
    Ok(file.into())
}

pub fn complaint(ran: &Output) -> String {
    text::preview(&String::from_utf8_lossy(&ran.stderr), COMPLAINT_BYTES)
}

pub fn succeeded(ran: Output) -> Result<Vec<u8>> {
    ensure!(ran.status.success(), "git says: {}", complaint(&ran));
    Ok(ran.stdout)
}
