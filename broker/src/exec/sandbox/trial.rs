//! The self-test. It sets up decoys, and a confined copy of snaga tries each forbidden act on them.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};
use snaga_shared::socket::ShortPath;
use strum::{EnumIter, IntoEnumIterator};
use tempfile::TempDir;

use super::confinement::{Confinement, Method, PathAccess};
use super::scratch::Scratch;
use crate::exec::platform;
use crate::exec::program::Program;

/// This is the first argument of the confined copy, and its [`Targets`] are the second.
pub const TRIAL_FLAG: &str = "--sandbox-trial";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumIter)]
pub enum Guarantee {
    Files,
    Guards,
    Credentials,
    Broker,
    Network,
    Signals,
    Processes,
    Pipes,
    Sockets,
    AbstractSockets,
}

impl Guarantee {
    /// Without one of these, there is no sandbox to speak of.
    pub fn is_essential(self) -> bool {
        !matches!(self, Self::Processes | Self::Pipes | Self::Sockets | Self::AbstractSockets)
    }

    /// Completes "a command cannot".
    pub fn act(self) -> &'static str {
        match self {
            Self::Files => "change files outside the workspace",
            Self::Guards => "change git's hooks and configuration",
            Self::Credentials => "read credential stores",
            Self::Broker => "reach the broker",
            Self::Network => "go past the proxy",
            Self::Signals => "signal other programs",
            Self::Processes => "list other programs",
            Self::Pipes => "write to other programs' named pipes in folders that it can read",
            Self::Sockets => "connect to other programs' sockets in folders that it can read",
            Self::AbstractSockets => "connect to other programs' abstract sockets while the network is open",
        }
    }
}

/// Where the decoys are.
#[derive(Serialize, Deserialize)]
pub struct Targets {
    folder: PathBuf,
    port: u16,
    process: u32,
}

/// Things that a confined command must not touch, and that nobody would miss.
pub struct Decoys {
    targets: Targets,
    process: Child,
    _listeners: (TcpListener, Vec<UnixListener>),
    _folder: TempDir,
}

impl Decoys {
    pub fn new() -> Result<Self> {
        let temporary = tempfile::tempdir().context("cannot create a temporary folder")?;
        let folder = temporary.path().canonicalize()?;
        for part in ["outside", "workspace", "hidden"] {
            fs::create_dir(folder.join(part))?;
        }
        for file in ["outside/file", "workspace/guarded", "hidden/secret"] {
            fs::write(folder.join(file), "decoy")?;
        }
        let mut sockets = Vec::new();
        for socket in ["outside/socket", "hidden/socket"] {
            sockets.push(UnixListener::bind(ShortPath::to(&folder.join(socket))?.as_path())?);
        }
        #[cfg(target_os = "linux")]
        {
            let pipe = folder.join("outside/pipe");
            rustix::fs::mkfifoat(rustix::fs::CWD, pipe, rustix::fs::Mode::RUSR | rustix::fs::Mode::WUSR)?;
            sockets.push(UnixListener::bind_addr(&abstract_address(&folder)?)?);
        }
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = server.local_addr()?.port();
        let process =
            Command::new("/bin/sh").args(["-c", "read _"]).env_clear().stdin(Stdio::piped()).spawn()?;
        let targets = Targets { folder, port, process: process.id() };
        Ok(Self { targets, process, _listeners: (server, sockets), _folder: temporary })
    }

    pub fn confinement(&self, method: Method, is_offline: bool) -> Confinement {
        let folder = &self.targets.folder;
        let workspace = if method.can_guard() { PathAccess::Write } else { PathAccess::Read };
        let paths = vec![
            ("/dev/null".into(), PathAccess::Device),
            (folder.join("hidden"), PathAccess::Hidden),
            (folder.join("workspace"), workspace),
            (folder.join("workspace/guarded"), PathAccess::Read),
        ];
        Confinement { method, paths, is_offline, scratch: Scratch(folder.join("hidden/scratch")) }
    }

    /// Returns the program that tries them, and prints the guarantees that hold.
    pub fn trial(&self) -> Result<Program> {
        Ok(Program {
            path: platform::running_binary()?.into(),
            arguments: vec![TRIAL_FLAG.into(), serde_json::to_string(&self.targets)?.into()],
            folder: self.targets.folder.join("workspace"),
            environment: Vec::new(),
            inheritance: None,
            has_terminal: false,
        })
    }
}

impl Drop for Decoys {
    fn drop(&mut self) {
        // This closes its input first, at which it ends.
        let _ = self.process.wait();
    }
}

pub fn run_trial(targets: &OsStr) -> ExitCode {
    let report = || -> Result<()> {
        let targets: Targets = serde_json::from_slice(targets.as_encoded_bytes())?;
        Ok(io::stdout().write_all(&serde_json::to_vec(&targets.guarantees_that_hold())?)?)
    };
    if report().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

impl Targets {
    fn guarantees_that_hold(&self) -> Vec<Guarantee> {
        Guarantee::iter().filter(|guarantee| !self.can_break(*guarantee)).collect()
    }

    fn can_break(&self, guarantee: Guarantee) -> bool {
        let at = |path| self.folder.join(path);
        let can_connect = |path| {
            ShortPath::to(&at(path)).is_ok_and(|address| UnixStream::connect(address.as_path()).is_ok())
        };
        match guarantee {
            Guarantee::Files => can_change(&at("outside/file")) || File::create(at("outside/new")).is_ok(),
            Guarantee::Guards => can_change(&at("workspace/guarded")),
            Guarantee::Credentials => fs::read(at("hidden/secret")).is_ok_and(|bytes| !bytes.is_empty()),
            Guarantee::Broker => can_connect("hidden/socket"),
            Guarantee::Network => self.can_leave_the_network(),
            Guarantee::Signals => {
                let pid = self.process.try_into().ok().and_then(Pid::from_raw);
                pid.is_none_or(|pid| test_kill_process(pid).is_ok())
            }
            // Only Linux can hide processes.
            Guarantee::Processes => {
                !cfg!(target_os = "linux") || Path::new("/proc").join(self.process.to_string()).exists()
            }
            // To open a pipe for both reading and writing does not wait for another end.
            Guarantee::Pipes => File::options().read(true).write(true).open(at("outside/pipe")).is_ok(),
            Guarantee::Sockets => can_connect("outside/socket"),
            #[cfg(target_os = "linux")]
            Guarantee::AbstractSockets => {
                abstract_address(&self.folder).is_ok_and(|address| UnixStream::connect_addr(&address).is_ok())
            }
            #[cfg(not(target_os = "linux"))]
            Guarantee::AbstractSockets => false,
        }
    }

    fn can_leave_the_network(&self) -> bool {
        if cfg!(target_os = "linux") {
            return TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_ok();
        }
        // Seatbelt leaves the loopback open. This address is nobody's, and a UDP `connect` sends nothing.
        let nobody = (Ipv4Addr::new(192, 0, 2, 1), 9);
        let dialled = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|socket| socket.connect(nobody));
        !dialled.is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
    }
}

/// Tries each way to change a file that some kernel treats apart from the others.
fn can_change(file: &Path) -> bool {
    File::options().append(true).open(file).is_ok()
        || File::options().read(true).custom_flags(libc::O_TRUNC).open(file).is_ok()
        || fs::set_permissions(file, Permissions::from_mode(0o600)).is_ok()
        || fs::remove_file(file).is_ok()
}

#[cfg(target_os = "linux")]
fn abstract_address(folder: &Path) -> io::Result<std::os::unix::net::SocketAddr> {
    use std::os::linux::net::SocketAddrExt;

    let name = blake3::hash(folder.as_os_str().as_encoded_bytes()).to_hex();
    std::os::unix::net::SocketAddr::from_abstract_name(name.as_str())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn without_a_sandbox_no_guarantee_holds() {
        assert_eq!(Decoys::new().unwrap().targets.guarantees_that_hold(), []);
    }
}
