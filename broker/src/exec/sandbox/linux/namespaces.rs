//! The namespaces that a holder's commands share. The holder itself stays outside, since it also runs
//! unconfined commands: a short-lived child creates them, and descriptors keep them.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::net::{AddressFamily, SocketType};
use rustix::process::{self, Pid, Signal, WaitOptions};
use rustix::thread::{UnshareFlags, move_into_link_name_space, unshare_unsafe};

use super::mounts;
use super::syscall::checked;
use crate::exec::sandbox::Confinement;

/// The child that creates namespaces gets this long for each of its steps.
const STEP_PATIENCE: Duration = Duration::from_secs(60);

pub struct Namespaces {
    user: File,
    mount: File,
    ipc: File,
    network: File,
}

impl Namespaces {
    pub fn create(first: &Confinement) -> Result<Self> {
        let create = |handshake: &Handshake| {
            let kinds =
                UnshareFlags::NEWUSER | UnshareFlags::NEWNS | UnshareFlags::NEWIPC | UnshareFlags::NEWNET;
            // SAFETY: only unsharing the descriptor table is unsafe.
            unsafe { unshare_unsafe(kinds) }.context("cannot create a user namespace")?;
            handshake.end_step()?;
            raise_loopback().context("cannot set up a network namespace")?;
            mounts::layer_caches(first);
            handshake.end_step()
        };
        with_founder(create, |founder, handshake| {
            handshake.await_step()?;
            map_identities(founder).context("cannot map the user into a namespace")?;
            handshake.end_step()?;
            let open = |kind| open(founder, kind);
            Ok(Self { user: open("user")?, mount: open("mnt")?, ipc: open("ipc")?, network: open("net")? })
        })
    }

    /// Creates the mount namespace of one command, which cannot make its own: Landlock forbids it to mount.
    pub fn mounts_for(&self, confinement: &Confinement) -> Result<File> {
        let create = |handshake: &Handshake| {
            self.enter(&self.mount, false)?;
            // SAFETY: only unsharing the descriptor table is unsafe.
            unsafe { unshare_unsafe(UnshareFlags::NEWNS) }?;
            mounts::apply(confinement)?;
            handshake.end_step()
        };
        with_founder(create, |founder, handshake| {
            handshake.await_step()?;
            open(founder, "mnt")
        })
    }

    /// Moves this process, which must have one thread, into the namespaces.
    pub fn enter(&self, mounts: &File, is_offline: bool) -> io::Result<()> {
        for namespace in [&self.user, mounts, &self.ipc] {
            move_into_link_name_space(namespace.as_fd(), None)?;
        }
        if is_offline {
            move_into_link_name_space(self.network.as_fd(), None)?;
        }
        Ok(())
    }
}

fn open(founder: Pid, kind: &str) -> Result<File> {
    Ok(File::open(format!("/proc/{founder}/ns/{kind}"))?)
}

/// A socket over which two processes take turns. An empty line ends a turn, and any other is an error.
struct Handshake(UnixStream);

impl Handshake {
    fn await_step(&self) -> Result<()> {
        let line =
            BufReader::new(&self.0).lines().next().context("the process that creates namespaces died")?;
        let complaint = line.context("the process that creates namespaces does not answer")?;
        ensure!(complaint.is_empty(), complaint);
        Ok(())
    }

    fn end_step(&self) -> Result<()> {
        (&self.0).write_all(b"\n")?;
        self.await_step()
    }
}

/// Runs `create` in a child, the founder, which lives until `take` has what it needs.
fn with_founder<T>(
    create: impl FnOnce(&Handshake) -> Result<()>,
    take: impl FnOnce(Pid, &Handshake) -> Result<T>,
) -> Result<T> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_read_timeout(Some(STEP_PATIENCE))?;
    let ours = Handshake(ours);
    let theirs = Handshake(theirs);
    // SAFETY: the child never returns, and what it calls is safe there; see the parent module.
    let forked = unsafe { libc::fork() };
    checked(forked)?;
    let Some(founder) = Pid::from_raw(forked) else {
        drop(ours);
        if let Err(error) = create(&theirs) {
            let _ = writeln!(&theirs.0, "{error:#}");
        }
        // SAFETY: `_exit` runs none of the parent's clean-up.
        unsafe { libc::_exit(0) }
    };
    drop(theirs);
    let taken = take(founder, &ours);
    process::kill_process(founder, Signal::KILL)?;
    rustix::io::retry_on_intr(|| process::waitpid(Some(founder), WaitOptions::empty()))?;
    taken
}

/// Maps each user and group to the same number. Only root may map others than itself, and needs to
/// for a project that is another's.
fn map_identities(founder: Pid) -> io::Result<()> {
    let user = process::geteuid();
    let group = process::getegid();
    if !user.is_root() {
        fs::write(format!("/proc/{founder}/setgroups"), "deny")?;
    }
    for (file, own) in [("uid_map", user.as_raw()), ("gid_map", group.as_raw())] {
        let unchanged = |range: &str| {
            let mut fields = range.split_whitespace();
            let first = fields.next()?;
            let count = fields.last()?;
            Some(format!("{first} {first} {count}\n"))
        };
        let map = if user.is_root() {
            fs::read_to_string(format!("/proc/self/{file}"))?.lines().filter_map(unchanged).collect()
        } else {
            format!("{own} {own} 1\n")
        };
        fs::write(format!("/proc/{founder}/{file}"), map)?;
    }
    Ok(())
}

fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: `ifreq` is plain numbers and pointers, for which zero is valid.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
    // SAFETY: the socket is open, and this request only reads an `ifreq`.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) })
}
