//! What a sandbox is told, and what it tells. These are rules and not mounts, so every method can take them.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_with::{FromInto, serde_as};

use super::placeholder::Placeholder;
use super::scratch::Scratch;

/// A fence, as a holder needs it for one command.
#[serde_as]
#[derive(Clone, Serialize, Deserialize)]
pub struct Confinement {
    pub method: Method,
    /// A parent comes before what it holds. All else is read-only. A path need not be UTF-8.
    #[serde_as(as = "Vec<(FromInto<OsString>, _)>")]
    pub paths: Vec<(PathBuf, PathAccess)>,
    pub is_offline: bool,
    pub scratch: Scratch,
}

/// What the kernel confines a command with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// Linux's namespaces and seccomp, with as much of Landlock as the kernel has.
    Namespaces,
    /// Landlock and seccomp alone.
    Landlock,
    /// The sandbox of macOS.
    Seatbelt,
}

impl Method {
    /// Landlock can only grant, so it cannot guard `.git` within a folder that it makes writable.
    pub fn can_guard(self) -> bool {
        self != Self::Landlock
    }

    /// It takes mounts to put a private folder at `/tmp`, or a layer over a cache.
    pub fn can_mount(self) -> bool {
        self == Self::Namespaces
    }
}

/// How a path shows to a confined command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PathAccess {
    Read,
    Write,
    /// It is read-only, and cannot be created either. Among mounts, a placeholder takes its name for that.
    Reserved(Placeholder),
    /// It shows as empty, or cannot be read.
    Hidden,
    /// It cannot be read, and does not seem empty either, since git would commit that as a change.
    Denied,
    /// A folder of the session's own replaces it. Without mounts it is hidden.
    Private,
    /// It shows as it is, and what is written to it stays with the session. Without mounts it is read-only.
    Cache,
    Device,
    /// It is like the folder above it, but cannot be renamed or removed.
    Pinned,
    /// What it holds depends on who looks, so the broker must not look for the agent.
    System,
}

impl PathAccess {
    /// Says whether something else is shown in the path's place.
    #[cfg(target_os = "linux")]
    pub fn conceals(self) -> bool {
        matches!(self, Self::Hidden | Self::Denied)
    }
}

/// What has happened below an init since it was last asked.
#[derive(Serialize, Deserialize)]
pub struct Collected {
    /// Each has the number of a program that the init has started, and the status that `wait` gave.
    pub exits: Vec<(i32, i32)>,
    /// Each says what was done about a guard that was lifted.
    pub notices: Vec<String>,
    /// No process is left.
    pub is_empty: bool,
}

/// A file of `/proc/net`.
#[derive(Clone, Copy, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum NetworkTable {
    Tcp,
    Tcp6,
    Snmp,
    Snmp6,
}
