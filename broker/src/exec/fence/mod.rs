//! What the agent may read and write. File tools ask the fence, and the kernel enforces the same
//! rules on commands.

mod barriers;
mod caches;
mod git;
mod home;
mod hooks;
mod lookup;
mod resolver;
mod rules;

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use snaga_shared::SessionId;
use snaga_shared::paths::{self, Paths};

use super::sandbox::{Confinement, Method, PathAccess, Placeholder, Scratch, Support};
use crate::git::project;
use crate::settings::{Environment, Execution, Logins, Mode, Network, Permission, Settings};
use barriers::Barriers;
pub use barriers::FileAct;
use caches::Caches;
use git::GitRules;
use home::Home;
use hooks::HookGuards;
use resolver::Resolver;
use rules::Rules;

/// Commands get their own copies of these folders, since the sockets of other programs lie in them.
const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// A socket in these would be a way out: to Windows, to a container's daemon, or to a service of the system.
const OF_OTHER_PROGRAMS: [&str; 6] =
    ["/run", "/mnt/wsl", "/mnt/wslg", "/var/lib/incus", "/var/snap/lxd/common", "/private/var/run"];

/// These links lead into `/run` on some systems, to what every command needs.
const NEEDED_IN_RUN: [&str; 2] = ["/etc/resolv.conf", "/run/current-system"];

const OUTSIDE: &str = "it is outside the working folder and the authorised paths";
const RUNS_LATER: &str = "it is one of git's, snaga's or the shell's own files";

/// A fence is built in two stages, because most steps only read, and the second stage costs several
/// times as many file system calls as the first.
pub struct Fence {
    /// These rules hide all that is to be hidden. The second stage hides nothing more, so it cannot
    /// overturn a read that they allow.
    first_rules: Rules,
    complete: OnceLock<CompleteRules>,
    barriers: Barriers,
    hook_guards: HookGuards,
    workspace: PathBuf,
    home: Home,
    config_folder: PathBuf,
    data_folder: PathBuf,
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    scratch: Scratch,
    read_only: Option<&'static str>,
    execution: Execution,
    network: Network,
}

/// The second stage adds the caches, the repository, and the guards on what would run later.
struct CompleteRules {
    rules: Rules,
    caches: Caches,
}

impl Fence {
    /// Looks at the file system, so build a new one for each step. `workspace` is a real path.
    pub fn new(
        settings: &Settings,
        workspace: &Path,
        paths: &Paths,
        session: SessionId,
        environment: &Environment,
    ) -> Self {
        let resolver = &mut Resolver::default();
        let home = Home::of(environment, resolver);
        let data_folder = resolver.real(&paths.data);
        let mut granted = |written: &[String]| -> Vec<_> {
            let paths = written.iter().filter_map(|path| authorised(&home.expand(path), workspace, resolver));
            paths.filter(|path| !path.starts_with(&data_folder)).collect()
        };
        let readable = granted(&settings.readable_paths);
        let writable = granted(&settings.writable_paths);

        let mut rules = system_rules(resolver);
        home.hide_credentials(&mut rules, resolver);
        for path in &readable {
            rules.show(path);
        }
        for path in &writable {
            rules.allow(path);
        }
        rules.allow(workspace);
        let guest_sockets = paths::guest_sockets();
        if rules.access(&guest_sockets) != PathAccess::Private {
            rules.set(&guest_sockets, PathAccess::Hidden, "it holds snaga's sockets");
        }
        rules.set(&data_folder, PathAccess::Hidden, "it is snaga's own data");

        Self {
            first_rules: rules,
            complete: OnceLock::new(),
            barriers: Barriers::new(&settings.rules, workspace, &home, resolver),
            hook_guards: HookGuards::new(settings, environment),
            workspace: workspace.to_owned(),
            home,
            config_folder: paths.config.clone(),
            scratch: Scratch::of(&data_folder, session),
            data_folder,
            readable,
            writable,
            read_only: why_read_only(settings),
            execution: settings.execution,
            network: if settings.execution == Execution::Sandbox { settings.network } else { Network::Open },
        }
    }

    /// Says whether the file at `path` only keeps a name free while confined commands run.
    pub fn is_placeholder(path: &Path) -> bool {
        Placeholder::at(path).is_some()
    }

    fn complete(&self) -> &CompleteRules {
        self.complete.get_or_init(|| {
            let resolver = &mut Resolver::default();
            let mut rules = self.first_rules.clone();
            let caches = Caches::add(&self.home, &mut rules, resolver);
            GitRules { rules: &mut rules, resolver, home: &self.home }.add_repository(&self.workspace);
            self.home.guard_startup_files(&mut rules, resolver);
            rules.guard(&self.config_folder, Some(Placeholder::Folder), resolver);
            // Trust follows a file's text, so one that a command creates here is not believed.
            rules.guard(&self.workspace.join(".snaga"), None, resolver);
            // Once a project is trusted, this file starts programs outside the sandbox.
            let mcp_file = project::root(&self.workspace).join(".mcp.json");
            rules.guard(&mcp_file, None, resolver);
            self.hook_guards.raise(project::root(&self.workspace), &mut rules, resolver);
            // To name a guarded path itself is to lift its guard.
            for path in &self.writable {
                rules.allow(path);
            }
            if self.read_only.is_some() {
                rules.freeze();
            }
            CompleteRules { rules, caches }
        })
    }

    fn rules_for_reading(&self, real: &Path) -> &Rules {
        if self.first_rules.at(real).is_readable() { &self.first_rules } else { &self.complete().rules }
    }

    /// Does the file system work that judging a read of `real` needs. It may block.
    pub fn prepare_for_read(&self, real: &Path) {
        self.rules_for_reading(real);
        self.barriers.prepare();
    }

    /// Does the file system work that judging a write needs. It may block.
    pub fn prepare_for_write(&self) {
        self.barriers.prepare();
        self.complete();
    }

    /// Does the work that judging a command needs, which the first time includes a trial of the sandbox.
    pub fn prepare_for_command(&self) {
        self.complete();
        self.unenforced();
    }

    pub fn barriers(&self) -> &Barriers {
        &self.barriers
    }

    /// Says whether a rule allows an act on a real path. No wildcard leads into what is guarded or hidden,
    /// nor to a hidden name beyond the fence, where settings and start-up files lie.
    pub fn is_allowed_by_a_rule(&self, act: FileAct, real: &Path) -> bool {
        let objection = |path| match act {
            FileAct::Read => self.may_read_real(path).err(),
            FileAct::Edit => self.may_write_real(path).err(),
        };
        self.barriers.allowed_from(act, real).any(|base| {
            let mut wild = real.iter().skip(base.iter().count());
            let is_in_sight = !wild.any(|name| name.as_encoded_bytes().starts_with(b"."));
            objection(real).is_none_or(|why| is_in_sight && objection(base) == Some(why))
        })
    }

    /// Returns the real path of snaga's data folder.
    pub fn data_folder(&self) -> &Path {
        &self.data_folder
    }

    /// Returns why no tool may open a real path even with approval, if it holds one of snaga's own secrets.
    pub fn own_secret(&self, path: &Path) -> Option<&'static str> {
        if path == Logins::file_in(&self.data_folder) {
            Some("it holds the user's logins")
        } else {
            (path == paths::page_token_in(&self.data_folder))
                .then_some("it holds the token of the user's web page")
        }
    }

    /// Says whether no approval lets a real path be read.
    pub fn denies_reading(&self, path: &Path) -> bool {
        self.own_secret(path).is_some() || self.barriers.is_denied(FileAct::Read, path)
    }

    /// Returns why nothing may be changed, if that is so.
    pub fn read_only(&self) -> Option<&'static str> {
        self.read_only
    }

    /// Returns why commands run unconfined, if they do.
    pub fn unenforced(&self) -> Option<&'static str> {
        self.method().err()
    }

    /// It takes the sandbox to keep a workspace read-only, so that overrides `execution`.
    fn method(&self) -> Result<Method, &'static str> {
        match (self.execution, self.read_only) {
            (Execution::Direct, None) => Err("commands run without a sandbox"),
            (Execution::Container, None) => Err("the container is the sandbox"),
            (_, read_only) => Support::here().method(read_only.is_some()),
        }
    }

    /// Tells whether the user has said that what is around snaga confines commands, so that none has to ask.
    pub fn is_in_container(&self) -> bool {
        self.execution == Execution::Container && self.read_only.is_none()
    }

    /// Tells whether `/tmp` is the session's own to a command. Otherwise `$TMPDIR` names that, if it is confined.
    pub fn has_own_temporary_folder(&self) -> bool {
        self.method().is_ok_and(Method::can_mount)
    }

    pub fn is_offline(&self) -> bool {
        self.network == Network::Restricted
    }

    /// Returns the real place that `path` names for a command: through `..` and links, and into the
    /// private `/tmp` unless only the shared one has something of that name.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        let mut resolver = Resolver::default();
        let path = resolver.real(&self.workspace.join(path));
        let rules = self.rules_for_reading(&path);
        if rules.access(&path) != PathAccess::Private || !self.has_own_temporary_folder() {
            return path;
        }
        let private = self.scratch.private(&path);
        let is_shared = rules.temporary_entry(&path).is_some_and(Path::exists);
        if is_shared && !private.exists() { path } else { resolver.real(&private) }
    }

    /// Returns the name that commands know a real place by.
    pub fn name_of(&self, real: &Path) -> PathBuf {
        self.scratch
            .name_of(real)
            .filter(|_| self.has_own_temporary_folder())
            .unwrap_or_else(|| real.to_owned())
    }

    /// Judges a real path. After [`Self::prepare_for_read`] it does not touch the file system.
    pub fn may_read_real(&self, path: &Path) -> Result<(), &'static str> {
        self.barriers.check(FileAct::Read, path)?;
        if self.scratch.name_of(path).is_some() {
            return Ok(());
        }
        let rule = self.rules_for_reading(path).at(path);
        if rule.is_readable() { Ok(()) } else { Err(rule.why) }
    }

    /// Judges a real path. After [`Self::prepare_for_write`] it does not touch the file system.
    pub fn may_write_real(&self, path: &Path) -> Result<(), &'static str> {
        self.barriers.check(FileAct::Edit, path)?;
        let rules = &self.complete().rules;
        let rule = rules.at(path);
        let folder = rules.origin(path);
        // Commands need most of `.git`. A tool that writes one file needs none of it.
        let is_internal = || {
            let base = if self.writable.iter().any(|own| own == folder) { folder } else { &self.workspace };
            let mut names = path.strip_prefix(base).unwrap_or(path).iter();
            names.any(|name| name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case(".snaga"))
        };
        match (self.read_only, rule.access) {
            (Some(why), _) => Err(why),
            _ if self.scratch.name_of(path).is_some() => Ok(()),
            (None, PathAccess::Write) if is_internal() => Err(RUNS_LATER),
            (None, PathAccess::Write) => Ok(()),
            _ => Err(rule.why),
        }
    }

    /// Returns the folder or file that commands cannot see and that holds `path`, and why, if there is one.
    pub fn hides<'a>(&self, path: &'a Path) -> Option<(&'a Path, &'static str)> {
        if let Err(why) = self.barriers.check(FileAct::Read, path) {
            return path.exists().then_some((path, why));
        }
        let rules = self.rules_for_reading(path);
        let rule = rules.at(path);
        let hidden = match rule.access {
            PathAccess::Hidden => rules.origin(path),
            PathAccess::Private => path,
            _ => return None,
        };
        (self.may_read_real(path).is_err() && hidden.exists()).then_some((hidden, rule.why))
    }

    /// Tells whether a real path is in the session's own temporary folders.
    pub fn is_private(&self, real: &Path) -> bool {
        self.scratch.name_of(real).is_some()
    }

    /// Describes the fence in a few lines, for a person.
    pub fn describe(&self) -> String {
        let listed = |paths: &[PathBuf]| paths.iter().map(|path| format!(", {}", path.display())).collect();
        let readable: String = listed(&self.readable);
        let writable: String = listed(&self.writable);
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

    /// Returns `None` where commands run unconfined. This one command can also read the real paths `shown`.
    pub(super) fn confinement(&self, script: &str, shown: &[PathBuf]) -> Option<Confinement> {
        let method = self.method().ok()?;
        let mut rules = self.complete().rules.clone();
        // A placeholder here would be in the way of `git clone` and `git clean`. But a command that names
        // a file of snaga's has to ask first, as `write_file` has.
        let settings_folder = self.workspace.join(".snaga");
        let is_guarded = self.read_only.is_none() && rules.access(&settings_folder) == PathAccess::Read;
        if is_guarded && script.contains(".snaga/") {
            rules.set(&settings_folder, PathAccess::Reserved(Placeholder::Folder), RUNS_LATER);
        }
        if self.read_only.is_none() {
            hooks::reserve_named(script, project::root(&self.workspace), &mut rules);
        }
        for path in shown {
            rules.show(path);
        }
        self.barriers.raise(&mut rules);
        let paths = rules.for_the_kernel();
        Some(Confinement { method, paths, is_offline: self.is_offline(), scratch: self.scratch.clone() })
    }

    /// Yields what the environment of a confined command gains.
    pub(super) fn variables(&self, script: &str) -> impl Iterator<Item = (OsString, OsString)> {
        let temporary =
            if self.has_own_temporary_folder() { "/tmp".into() } else { self.scratch.temporary_folder() };
        // A command that only reads needs no layer, and is better served by the user's caches than by none.
        let can_keep = self.has_own_temporary_folder() || self.read_only.is_some();
        let uses_pnpm =
            script.contains("pnpm") || project::root(&self.workspace).join("pnpm-lock.yaml").exists();
        let mut places = self.complete().caches.variables(&temporary, can_keep, uses_pnpm);
        places.push(("TMPDIR", temporary));
        places.into_iter().map(|(name, path)| (name.into(), path.into()))
    }
}

fn why_read_only(settings: &Settings) -> Option<&'static str> {
    match (settings.mode, settings.permission) {
        (Mode::Plan, _) => Some("the mode is plan"),
        (Mode::Ask, _) => Some("the mode is ask"),
        (Mode::Execute, Permission::Readonly) => Some("the permission is readonly"),
        (Mode::Execute, _) => None,
    }
}

fn system_rules(resolver: &mut Resolver) -> Rules {
    let mut rules = Rules::default();
    let special = "it is a device or a process's file";
    for folder in ["/proc", "/dev"] {
        rules.set(Path::new(folder), PathAccess::System, special);
    }
    for device in DEVICES {
        rules.set(Path::new(device), PathAccess::Device, special);
    }
    for folder in TEMPORARY {
        rules.set(
            &resolver.real(Path::new(folder)),
            PathAccess::Private,
            "it is in the shared temporary folder",
        );
    }
    for folder in OF_OTHER_PROGRAMS {
        rules.set(
            Path::new(folder),
            PathAccess::Hidden,
            "it is among the sockets and secrets of other programs",
        );
    }
    for path in NEEDED_IN_RUN.map(Path::new) {
        rules.show(path);
        rules.show(&resolver.real(path));
    }
    rules
}

/// A command can turn a path in the workspace into a link to anywhere, so such a path grants nothing outside.
fn authorised(path: &Path, workspace: &Path, resolver: &mut Resolver) -> Option<PathBuf> {
    let written = workspace.join(path);
    let is_inside =
        written.starts_with(workspace) && !written.components().any(|it| it == Component::ParentDir);
    Some(resolver.real(&written)).filter(|real| !is_inside || real.starts_with(workspace))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_plain_read_needs_only_the_first_stage_and_the_second_agrees() {
        let temporary = tempfile::tempdir().unwrap();
        let home = temporary.path().canonicalize().unwrap();
        for folder in ["project/.git/hooks", ".cargo", ".ssh"] {
            fs::create_dir_all(home.join(folder)).unwrap();
        }
        let paths = Paths { config: home.join("config"), data: home.join("data") };
        let variables = vec![(b"HOME".to_vec().into(), home.as_os_str().as_encoded_bytes().to_vec().into())];
        let workspace = home.join("project");
        let fence = Fence::new(&Settings::default(), &workspace, &paths, SessionId(1), &variables.into());

        let open =
            ["file", ".git/hooks/pre-commit", ".snaga/config.toml", "../.cargo/config", "/usr/bin/env"];
        for path in open {
            assert_eq!(fence.may_read_real(&fence.resolve(path.as_ref())), Ok(()), "{path}");
        }
        assert!(fence.complete.get().is_none());
        for path in open {
            assert!(fence.complete().rules.at(&fence.resolve(path.as_ref())).is_readable(), "{path}");
        }
        for path in ["../.ssh/id", "../.cargo/credentials.toml", "../data/snaga.db"] {
            assert!(fence.may_read_real(&fence.resolve(path.as_ref())).is_err(), "{path}");
        }
    }
}
