//! The namespaces that a holder's commands share. The holder itself stays outside, since it also runs
//! unconfined commands: a short-lived child creates them, and descriptors keep them.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, ensure};
use rustix::net::{AddressFamily, SocketType};
use rustix::process::{self, Pid, Signal, WaitOptions};
use rustix::thread::{UnshareFlags, move_into_link_name_space, unshare_unsafe};

use super::{Confinement, checked, mounts};

pub struct Namespaces {
    user: File,
    mount: File,
    ipc: File,
    network: File,
}

impl Namespaces {
    pub fn create(first: &Confinement) -> Result<Self> {
        let found = |line: &Line| {
            let kinds =
                UnshareFlags::NEWUSER | UnshareFlags::NEWNS | UnshareFlags::NEWIPC | UnshareFlags::NEWNET;
            // SAFETY: only unsharing the descriptor table is unsafe.
            unsafe { unshare_unsafe(kinds) }.context("cannot create a user namespace")?;
            line.end_step()?;
            raise_loopback().context("cannot set up a network namespace")?;
            mounts::layer_caches(first);
            line.end_step()
        };
        with_founder(found, |founder, line| {
            line.await_step()?;
            map_identities(founder).context("cannot map the user into a namespace")?;
            line.end_step()?;
            let open = |kind| open(founder, kind);
            Ok(Self { user: open("user")?, mount: open("mnt")?, ipc: open("ipc")?, network: open("net")? })
        })
    }

    /// The mount namespace of one command, which cannot make its own: Landlock forbids it to mount.
    pub fn mounts_for(&self, confinement: &Confinement) -> Result<File> {
        let found = |line: &Line| {
            self.enter(&self.mount, false)?;
            // SAFETY: only unsharing the descriptor table is unsafe.
            unsafe { unshare_unsafe(UnshareFlags::NEWNS) }?;
            mounts::apply(confinement)?;
            line.end_step()
        };
        with_founder(found, |founder, line| line.await_step().and_then(|()| open(founder, "mnt")))
    }

    /// Moves a single-threaded process in.
    pub fn enter(&self, mounts: &File, is_offline: bool) -> io::Result<()> {
        for namespace in
            [&self.user, mounts, &self.ipc].into_iter().chain(is_offline.then_some(&self.network))
        {
            move_into_link_name_space(namespace.as_fd(), None)?;
        }
        Ok(())
    }
}

fn open(founder: Pid, kind: &str) -> Result<File> {
    Ok(File::open(format!("/proc/{founder}/ns/{kind}"))?)
}

/// Two processes take turns over it. An empty line ends a turn, and any other is an error.
struct Line(UnixStream);

impl Line {
    fn await_step(&self) -> Result<()> {
        let complaint =
            BufReader::new(&self.0).lines().next().context("the process that creates namespaces died")??;
        ensure!(complaint.is_empty(), complaint);
        Ok(())
    }

    fn end_step(&self) -> Result<()> {
        (&self.0).write_all(b"\n")?;
        self.await_step()
    }
}

/// Runs `found` in a child, which lives until `take` has what it needs.
fn with_founder<T>(
    found: impl FnOnce(&Line) -> Result<()>,
    take: impl FnOnce(Pid, &Line) -> Result<T>,
) -> Result<T> {
    let [ours, theirs] = <[_; 2]>::from(UnixStream::pair()?).map(Line);
    // SAFETY: the child never returns, and what it calls is safe there; see the parent module.
    let forked = unsafe { libc::fork() };
    checked(forked)?;
    let Some(founder) = Pid::from_raw(forked) else {
        drop(ours);
        if let Err(error) = found(&theirs) {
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

/// Everyone keeps their number. Only root may map others, and needs to for a project that is another's.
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
