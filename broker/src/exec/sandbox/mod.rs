//! Has the kernel confine a command. `docs/security.md` says what that protects.

#[cfg(target_os = "linux")]
mod linux;
mod placeholder;
mod scratch;

use std::path::PathBuf;
use std::sync::{LazyLock, mpsc};
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
pub use linux::Sandbox;
pub use placeholder::{Placeholder, Placeholders};
#[cfg(not(target_os = "linux"))]
pub use portable::Sandbox;
pub use scratch::Scratch;

/// The probe takes milliseconds, unless one of its processes is stopped or waits for a dead disk.
const PROBE_PATIENCE: Duration = Duration::from_secs(20);

/// A fence, as a holder needs it for one command.
#[derive(Clone, Serialize, Deserialize)]
pub struct Confinement {
    /// A parent comes before what it holds. All else is read-only.
    pub mounts: Vec<(PathBuf, PathAccess)>,
    pub is_offline: bool,
    pub scratch: Scratch,
}

/// How a path shows to a confined command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PathAccess {
    Read,
    Write,
    /// It is read-only, and a placeholder takes its name while it does not exist.
    Reserved(Placeholder),
    /// It shows as empty.
    Hidden,
    /// A folder of the session's own replaces it.
    Private,
    /// It shows as it is, and what is written to it stays with the session.
    Cache,
    Device,
    /// It is like the folder above it, but cannot be renamed or removed.
    Pinned,
    /// What it holds depends on who looks, so the broker must not look for the agent.
    System,
}

/// Finds out whether this system can confine a command, by confining one.
pub fn sandbox_support() -> Result<(), String> {
    let (sender, outcome) = mpsc::channel();
    let probe = move || sender.send(Sandbox::probe().map_err(|error| format!("{error:#}")));
    thread::Builder::new().name("probe".into()).spawn(probe).map_err(|error| error.to_string())?;
    outcome.recv_timeout(PROBE_PATIENCE).unwrap_or_else(|_| Err("a trial command did not end".into()))
}

/// Returns why there is no sandbox here, if there is none.
pub fn obstacle() -> Option<&'static str> {
    static OBSTACLE: LazyLock<Option<String>> = LazyLock::new(|| {
        sandbox_support().err().map(|cause| format!("this system cannot confine commands ({cause})"))
    });
    OBSTACLE.as_deref()
}

#[cfg(not(target_os = "linux"))]
mod portable {
    use std::process::{Child, Command};

    use anyhow::{Result, bail};

    use super::Confinement;

    pub enum Sandbox {}

    impl Sandbox {
        pub fn new(_: &Confinement) -> Result<Self> {
            bail!("the sandbox needs Linux")
        }

        pub fn probe() -> Result<()> {
            bail!("the sandbox needs Linux")
        }

        pub fn spawn(&self, _: Command, _: &Confinement) -> Result<Child> {
            match *self {}
        }
    }
}
