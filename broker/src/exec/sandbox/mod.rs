//! Has the kernel confine a command. `docs/security.md` says what that protects.

#[cfg(target_os = "linux")]
mod linux;
mod placeholder;
mod scratch;

use std::path::PathBuf;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
pub use linux::Sandbox;
pub use placeholder::{Placeholder, Placeholders};
#[cfg(not(target_os = "linux"))]
pub use portable::Sandbox;
pub use scratch::Scratch;

/// A fence, as a holder needs it for one command.
#[derive(Clone, Serialize, Deserialize)]
pub struct Confinement {
    /// Parents first. All else is read-only.
    pub mounts: Vec<(PathBuf, Access)>,
    pub is_offline: bool,
    pub scratch: Scratch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Read,
    Write,
    /// Read-only, and taken by a placeholder while it does not exist.
    Reserved(Placeholder),
    /// Shows as empty.
    Hidden,
    /// Replaced by a folder of the session's own.
    Private,
    /// Shows as it is, and what is written to it stays with the session.
    Cache,
    Device,
    /// As the folder above it, but it cannot be renamed or removed.
    Pinned,
    /// What it holds depends on who looks, so the broker must not look for the agent.
    System,
}

/// Whether this system can confine a command, found by confining one.
pub fn sandbox_support() -> Result<(), String> {
    Sandbox::probe().map_err(|error| format!("{error:#}"))
}

/// Why there is no sandbox here, if there is none.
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
