//! The sandbox on Linux. A holder's commands share user, network and IPC namespaces and a Landlock
//! domain, so they can reach and signal each other and nothing else. Each has mounts of its own.
//!
//! Children here allocate between `fork` and `exec`. glibc and musl both keep `malloc` usable there,
//! and nothing else that they call takes a lock.

mod mounts;
mod namespaces;
mod restrict;
mod syscall;

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use super::{Confinement, PathAccess, Scratch};
use crate::exec::timed::output_within;
use namespaces::Namespaces;

/// A shell exits with this when it cannot run a command.
const CANNOT_RUN: i32 = 126;

/// The command of the probe does nothing, and gets this long for it.
const TRIAL_PATIENCE: Duration = Duration::from_secs(15);

pub struct Sandbox {
    namespaces: Arc<Namespaces>,
    /// A Landlock domain is entered only by birth, so a thread that is in it starts every command.
    to_launcher: mpsc::Sender<Command>,
    launched: mpsc::Receiver<io::Result<Child>>,
}

impl Sandbox {
    /// Creates what all commands share. The first command decides which caches get a private layer.
    pub fn new(first: &Confinement) -> Result<Self> {
        let (to_launcher, commands) = mpsc::channel::<Command>();
        let (started, launched) = mpsc::channel();
        let (restricted, is_restricted) = mpsc::channel();
        thread::Builder::new().name("launcher".into()).spawn(move || {
            let _ = restricted.send(restrict::this_thread());
            for mut command in commands {
                let child = command.spawn();
                // It holds the child's ends of pipes.
                drop(command);
                if started.send(child).is_err() {
                    return;
                }
            }
        })?;
        mounts::prepare(first).context("cannot create the private temporary folder")?;
        let namespaces = Arc::new(Namespaces::create(first)?);
        is_restricted.recv()??;
        Ok(Self { namespaces, to_launcher, launched })
    }

    pub fn probe() -> Result<()> {
        let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
        let mounts =
            [("/dev/null", PathAccess::Device), ("/run", PathAccess::Hidden), ("/tmp", PathAccess::Private)];
        let confinement = Confinement {
            mounts: mounts.map(|(path, access)| (path.into(), access)).into(),
            is_offline: true,
            scratch: Scratch(folder.path().canonicalize()?),
        };
        let mut command = Command::new("/bin/sh");
        command.args(["-c", ":"]).env_clear().stdin(Stdio::null()).stderr(Stdio::piped()).process_group(0);
        let sandbox = Self::new(&confinement)?;
        let ended = output_within(sandbox.spawn(command, &confinement)?, TRIAL_PATIENCE)?;
        ensure!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr).trim());
        Ok(())
    }

    /// Starts `command`. A child that cannot confine itself says why on its standard error and runs nothing.
    pub fn spawn(&self, mut command: Command, confinement: &Confinement) -> Result<Child> {
        let mounts = self.namespaces.mounts_for(confinement).context("cannot set up the sandbox")?;
        let namespaces = self.namespaces.clone();
        let confinement = confinement.clone();
        let folder = PathBuf::from(command.get_current_dir().unwrap_or(Path::new("/")));
        let confine = move || {
            namespaces.enter(&mounts, confinement.is_offline).context("cannot enter its namespaces")?;
            rustix::process::chdir(&folder).context("cannot enter the working folder")?;
            restrict::this_command(&confinement)
        };
        let in_child = move || {
            let Err(error): Result<()> = confine() else { return Ok(()) };
            let message = format!("snaga: cannot set up the sandbox: {error:#}\n");
            let _ = rustix::io::write(rustix::stdio::stderr(), message.as_bytes());
            // SAFETY: `_exit` runs none of the parent's clean-up.
            unsafe { libc::_exit(CANNOT_RUN) }
        };
        // SAFETY: see the top of this file.
        unsafe { command.pre_exec(in_child) };
        self.to_launcher.send(command).map_err(|_| anyhow!("the sandbox's thread has ended"))?;
        Ok(self.launched.recv()??)
    }
}
