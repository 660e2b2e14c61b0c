//! What the agent may read and write. File tools ask the fence, and the kernel enforces the same
//! rules on commands.

mod git;
mod home;
mod rules;

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use snaga_shared::SessionId;
use snaga_shared::paths::{self, Paths};

use super::sandbox::{self, Access, Confinement, Placeholder, Scratch};
use crate::settings::{Environment, Execution, Mode, Network, Permission, Settings};
use rules::{Rules, real};

/// Commands get their own, since the sockets of other programs lie in these.
const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// Links that lead into `/run` on some systems, to what every command needs.
const NEEDED_IN_RUN: [&str; 2] = ["/etc/resolv.conf", "/run/current-system"];

const OUTSIDE: &str = "it is outside the working folder and the authorised paths";
const RUNS_LATER: &str = "it is one of git's, snaga's or the shell's own files";

pub struct Fence {
    rules: Rules,
    workspace: PathBuf,
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    scratch: Scratch,
    read_only: Option<&'static str>,
    execution: Execution,
    network: Network,
    variables: Vec<(OsString, OsString)>,
}

impl Fence {
    /// It looks at the file system, so build one for each use. `workspace` is a real path.
    pub fn new(
        settings: &Settings,
        workspace: &Path,
        project_root: &Path,
        paths: &Paths,
        session: SessionId,
        environment: &Environment,
    ) -> Self {
        let home = home::Home::of(environment);
        let data = real(&paths.data);
        let granted = |written: &[String]| -> Vec<_> {
            let paths = written.iter().filter_map(|path| authorised(&home.expand(path), workspace));
            paths.filter(|path| !path.starts_with(&data)).collect()
        };
        let readable = granted(&settings.readable_paths);
        let writable = granted(&settings.writable_paths);
        let read_only = match (settings.mode, settings.permission) {
            (Mode::Plan, _) => Some("the mode is plan"),
            (Mode::Ask, _) => Some("the mode is ask"),
            (_, Permission::Readonly) => Some("the permission is readonly"),
            _ => None,
        };

        let mut rules = system_rules();
        home.hide_credentials(&mut rules);
        for path in &readable {
            rules.show(path);
        }
        for path in writable.iter().map(PathBuf::as_path).chain([workspace]) {
            rules.allow(path);
        }
        let door_for_guests = paths::guest_sockets();
        if rules.at(&door_for_guests).1.access != Access::Private {
            rules.set(&door_for_guests, Access::Hidden, "it holds snaga's sockets");
        }
        rules.set(&data, Access::Hidden, "it is snaga's own data");
        let variables = home.add_caches(&mut rules);
        git::add_repository(&mut rules, workspace, &home);
        home.guard_startup_files(&mut rules);
        rules.guard(&paths.config, Some(Placeholder::Folder));
        rules.guard(&workspace.join(".snaga"), Some(Placeholder::Folder));
        // Once a project is trusted, this file starts programs outside the sandbox.
        rules.guard(&project_root.join(".mcp.json"), settings.is_trusted.then_some(Placeholder::Folder));
        // To name a guarded path itself is to lift its guard.
        for path in &writable {
            rules.allow(path);
        }
        if read_only.is_some() {
            rules.freeze();
        }

        let execution = settings.execution;
        let scratch = Scratch::of(&data, session);
        let network = if execution == Execution::Direct { Network::Open } else { settings.network };
        let workspace = workspace.to_owned();
        Self { rules, workspace, readable, writable, scratch, read_only, execution, network, variables }
    }

    /// Why nothing may be changed, if that is so.
    pub fn read_only(&self) -> Option<&'static str> {
        self.read_only
    }

    /// Why commands run unconfined, if they do. It takes the sandbox to keep a workspace read-only,
    /// so that overrides `execution = direct`.
    pub fn unenforced(&self) -> Option<&'static str> {
        match (self.execution, self.read_only) {
            (Execution::Direct, None) => Some("commands run without a sandbox"),
            _ => sandbox::obstacle(),
        }
    }

    pub fn is_offline(&self) -> bool {
        self.network == Network::Restricted
    }

    /// The real place that `path` names for a command: through `..` and links, and into the private
    /// `/tmp` unless only the shared one has something of that name.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        let path = real(&self.workspace.join(path));
        let (folder, rule) = self.rules.at(&path);
        if rule.access != Access::Private || self.unenforced().is_some() {
            return path;
        }
        let private = self.scratch.private(&path);
        let is_shared =
            path.ancestors().find(|above| above.parent() == Some(folder)).is_some_and(Path::exists);
        if is_shared && !private.exists() { path } else { real(&private) }
    }

    /// The name that commands know a real place by.
    pub fn name_of(&self, real: &Path) -> PathBuf {
        self.scratch.name_of(real).unwrap_or_else(|| real.to_owned())
    }

    pub fn may_read(&self, path: &Path) -> Result<(), &'static str> {
        self.may_read_real(&self.resolve(path))
    }

    /// For a path without links or `..`. It does not touch the file system.
    pub fn may_read_real(&self, path: &Path) -> Result<(), &'static str> {
        let (_, rule) = self.rules.at(path);
        match rule.access {
            _ if self.scratch.name_of(path).is_some() => Ok(()),
            Access::Hidden | Access::Private | Access::System | Access::Device => Err(rule.why),
            _ => Ok(()),
        }
    }

    /// For a path without links or `..`. It does not touch the file system.
    pub fn may_write_real(&self, path: &Path) -> Result<(), &'static str> {
        let (folder, rule) = self.rules.at(path);
        // Commands need most of `.git`. A tool that writes one file needs none of it.
        let is_internal = || {
            let base = if self.writable.iter().any(|own| own == folder) { folder } else { &self.workspace };
            let mut names = path.strip_prefix(base).unwrap_or(path).iter();
            names.any(|name| name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case(".snaga"))
        };
        match (self.read_only, rule.access) {
            (Some(why), _) => Err(why),
            _ if self.scratch.name_of(path).is_some() => Ok(()),
            (None, Access::Write) if is_internal() => Err(RUNS_LATER),
            (None, Access::Write) => Ok(()),
            _ => Err(rule.why),
        }
    }

    /// Why commands see nothing at `path`, if something is hidden there.
    pub fn hides(&self, path: &Path) -> Option<&'static str> {
        let (_, rule) = self.rules.at(path);
        let is_hidden = matches!(rule.access, Access::Hidden | Access::Private);
        (is_hidden && self.may_read_real(path).is_err() && path.exists()).then_some(rule.why)
    }

    /// A few lines for a person.
    pub fn describe(&self) -> String {
        let listed = |paths: &[PathBuf]| paths.iter().map(|path| format!(", {}", path.display())).collect();
        let (readable, writable): (String, String) = (listed(&self.readable), listed(&self.writable));
        let write = match self.read_only {
            Some(why) => format!("only a private /tmp, because {why}"),
            None => format!("{}{writable}, a private /tmp", self.workspace.display()),
        };
        let commands = match self.unenforced() {
            Some(why) => format!("not confined: {why}"),
            None => format!("in the sandbox, network {}", self.network),
        };
        format!(
            "Write: {write}\nRead: all but credential stores and snaga's data{readable}\nCommands: {commands}"
        )
    }

    /// `None` where commands run unconfined.
    pub(super) fn confinement(&self) -> Option<Confinement> {
        self.unenforced().is_none().then(|| Confinement {
            mounts: self.rules.mounts(),
            is_offline: self.is_offline(),
            scratch: self.scratch.clone(),
        })
    }

    /// What the environment of a confined command gains.
    pub(super) fn variables(&self) -> impl Iterator<Item = (OsString, OsString)> {
        // These make a build use what it has, or fail at once, where it would retry for minutes.
        let offline =
            [("CARGO_NET_OFFLINE", "true"), ("npm_config_fetch_retries", "0"), ("PIP_RETRIES", "0")];
        let fixed = offline.into_iter().filter(|_| self.is_offline()).chain([("TMPDIR", "/tmp")]);
        fixed.map(|(name, value)| (name.into(), value.into())).chain(self.variables.iter().cloned())
    }
}

fn system_rules() -> Rules {
    let mut rules = Rules::default();
    let special = "it is a device or a process's file";
    for folder in ["/proc", "/dev"] {
        rules.set(Path::new(folder), Access::System, special);
    }
    for device in DEVICES {
        rules.set(Path::new(device), Access::Device, special);
    }
    for folder in TEMPORARY {
        rules.set(&real(Path::new(folder)), Access::Private, "it is in the shared temporary folder");
    }
    rules.set(Path::new("/run"), Access::Hidden, "it is among the sockets and secrets of other programs");
    for path in NEEDED_IN_RUN.map(Path::new) {
        rules.show(path);
        rules.show(&real(path));
    }
    rules
}

/// A command can turn a path in the workspace into a link to anywhere, so such a path grants nothing outside.
fn authorised(path: &Path, workspace: &Path) -> Option<PathBuf> {
    let written = workspace.join(path);
    let is_inside =
        written.starts_with(workspace) && !written.components().any(|it| it == Component::ParentDir);
    Some(real(&written)).filter(|real| !is_inside || real.starts_with(workspace))
}
