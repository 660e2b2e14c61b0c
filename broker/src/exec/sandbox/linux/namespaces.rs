//! The namespaces that a holder's commands share. The holder itself stays outside, since it also runs
//! unconfined commands: a short-lived child creates them, and descriptors keep them.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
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
        let (ours, mut theirs) = UnixStream::pair()?;
        // SAFETY: the child never returns, and what it calls is safe there; see the parent module.
        let forked = unsafe { libc::fork() };
        checked(forked)?;
        let Some(founder) = Pid::from_raw(forked) else {
            drop(ours);
            if let Err(error) = found(&mut theirs, first) {
                let _ = writeln!(theirs, "{error:#}");
            }
            // SAFETY: `_exit` runs none of the parent's clean-up.
            unsafe { libc::_exit(0) }
        };
        drop(theirs);
        let namespaces = Self::take_from(founder, &ours);
        process::kill_process(founder, Signal::KILL)?;
        rustix::io::retry_on_intr(|| process::waitpid(Some(founder), WaitOptions::empty()))?;
        namespaces
    }

    fn take_from(founder: Pid, mut line: &UnixStream) -> Result<Self> {
        let mut answers = BufReader::new(line).lines();
        let mut await_step = || {
            let complaint = answers.next().context("the process that creates namespaces died")??;
            ensure!(complaint.is_empty(), complaint);
            Ok(())
        };
        await_step()?;
        map_identities(founder).context("cannot map the user into a namespace")?;
        line.write_all(b"\n")?;
        await_step()?;
        let open = |kind| File::open(format!("/proc/{founder}/ns/{kind}"));
        Ok(Self { user: open("user")?, mount: open("mnt")?, ipc: open("ipc")?, network: open("net")? })
    }

    /// Moves a single-threaded process in, and gives it a copy of the mounts.
    pub fn enter(&self, is_offline: bool) -> io::Result<()> {
        for namespace in
            [&self.user, &self.mount, &self.ipc].into_iter().chain(is_offline.then_some(&self.network))
        {
            move_into_link_name_space(namespace.as_fd(), None)?;
        }
        // SAFETY: only unsharing the descriptor table is unsafe.
        Ok(unsafe { unshare_unsafe(UnshareFlags::NEWNS) }?)
    }
}

/// After each step it sends an empty line, and waits.
fn found(line: &mut UnixStream, first: &Confinement) -> Result<()> {
    let mut end_step = || line.write_all(b"\n").and_then(|()| line.read_exact(&mut [0]));
    let kinds = UnshareFlags::NEWUSER | UnshareFlags::NEWNS | UnshareFlags::NEWIPC | UnshareFlags::NEWNET;
    // SAFETY: only unsharing the descriptor table is unsafe.
    unsafe { unshare_unsafe(kinds) }.context("cannot create a user namespace")?;
    end_step()?;
    raise_loopback().context("cannot set up a network namespace")?;
    mounts::layer_caches(first);
    Ok(end_step()?)
}

/// Everyone keeps their number. Only root may map others, and needs to for a project that is another's.
fn map_identities(founder: Pid) -> io::Result<()> {
    let (user, group) = (process::geteuid(), process::getegid());
    if !user.is_root() {
        fs::write(format!("/proc/{founder}/setgroups"), "deny")?;
    }
    for (file, own) in [("uid_map", user.as_raw()), ("gid_map", group.as_raw())] {
        let unchanged = |range: &str| {
            let mut fields = range.split_whitespace();
            let (first, count) = (fields.next()?, fields.last()?);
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
