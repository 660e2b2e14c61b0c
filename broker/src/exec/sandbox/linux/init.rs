//! The init: the first process of a sandbox, and the parent of its commands. When it ends, the kernel
//! ends them all. It keeps its capabilities, so that they can neither trace it nor borrow its mounts.
//!
//! Its `/proc` stays the machine's, and so has processes under the numbers that the holder knows.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{self, Pid, PidfdFlags, WaitOptions};
use rustix::thread::UnshareFlags;
use serde::Serialize;

use super::channel::{Channel, InitOrder};
use super::guard_watch::GuardWatch;
use super::network::Network;
use super::reservations::Reservations;
use super::syscall::{fork, kill_all_others, unshare};
use super::{identity, mounts, restrict, seccomp};
use crate::exec::program::{Program, Streams};
use crate::exec::sandbox::confinement::{Collected, Confinement};

/// Standard input is the channel, and standard output the bell.
pub fn run_init() -> ExitCode {
    let Ok(socket) = io::stdin().as_fd().try_clone_to_owned() else { return ExitCode::FAILURE };
    let channel = Channel(socket.into());
    let mut init = match InitProcess::found() {
        Ok(Some(init)) => init,
        Ok(None) => return ExitCode::SUCCESS,
        Err(error) => {
            let _ = answer::<()>(&channel, Err(error), None);
            return ExitCode::FAILURE;
        }
    };
    // It serves until the holder has hung up or died, which shows as an error.
    let _ = init.serve(&channel);
    kill_all_others();
    while retry_on_intr(|| process::wait(WaitOptions::empty())).is_ok() {}
    init.reservations.release();
    ExitCode::SUCCESS
}

struct InitProcess {
    outer_pid: Pid,
    network: Network,
    /// This has the outer number of each program that runs, by its number in here.
    programs: HashMap<Pid, i32>,
    layered_caches: HashSet<PathBuf>,
    reservations: Reservations,
    guard_watch: GuardWatch,
    notices: Vec<String>,
}

impl InitProcess {
    /// Only a child can enter a new process namespace. The founder, which is no longer needed, gets `None`.
    fn found() -> Result<Option<Self>> {
        identity::enter_new_user_namespace(&File::open("/proc/self")?)?;
        unshare(UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWIPC)
            .context("cannot create namespaces within a user namespace")?;
        if fork()?.is_some() {
            return Ok(None);
        }
        rustix::thread::set_name(c"snaga-init")?;
        rustix::io::ioctl_fionbio(rustix::stdio::stdout(), true)?;
        // SAFETY: the handler makes one system call, and leaves `errno` alone.
        unsafe { libc::signal(libc::SIGCHLD, ring_bell as *const () as libc::sighandler_t) };
        let outer_pid = fs::read_link("/proc/self")?.to_string_lossy().parse()?;
        Ok(Some(Self {
            outer_pid: Pid::from_raw(outer_pid).context("/proc does not show this process")?,
            network: Network::create().context("cannot set up a network namespace")?,
            programs: HashMap::new(),
            layered_caches: HashSet::new(),
            reservations: Reservations::default(),
            guard_watch: GuardWatch::new(),
            notices: Vec::new(),
        }))
    }

    fn serve(&mut self, channel: &Channel) -> io::Result<()> {
        answer(channel, Ok(self.outer_pid.as_raw_pid()), None)?;
        loop {
            let mut sources = vec![PollFd::new(&channel.0, PollFlags::IN)];
            sources.extend(self.guard_watch.events().map(|events| PollFd::new(events, PollFlags::IN)));
            retry_on_intr(|| poll(&mut sources, self.guard_watch.interval().as_ref()))?;
            let has_order = sources.first().is_some_and(|orders| !orders.revents().is_empty());
            for notice in self.guard_watch.mend(self.outer_pid) {
                self.notices.push(notice);
                ring_bell(0);
            }
            if has_order {
                self.obey(channel)?;
            }
        }
    }

    fn obey(&mut self, channel: &Channel) -> io::Result<()> {
        match channel.receive()? {
            (InitOrder::Spawn(program, confinement), descriptors) => {
                let streams = Streams::from_list(descriptors).context("too many files are open");
                answer(channel, streams.and_then(|streams| self.spawn(&program, confinement, streams)), None)
            }
            (InitOrder::Collect, _) => answer(channel, Ok(self.collect()), None),
            (InitOrder::Socket { is_ipv6 }, _) => match self.network.socket(is_ipv6) {
                Ok(socket) => answer(channel, Ok(()), Some(socket)),
                Err(error) => answer::<()>(channel, Err(error.into()), None),
            },
            (InitOrder::Table(table), _) => {
                answer(channel, self.network.table(table).map_err(Into::into), None)
            }
        }
    }

    fn spawn(&mut self, program: &Program, mut confinement: Confinement, streams: Streams) -> Result<i32> {
        mounts::prepare(&confinement).context("cannot create the private temporary folder")?;
        mounts::layer_caches(&confinement, &mut self.layered_caches);
        self.reservations.reserve(&mut confinement)?;
        self.guard_watch.add(&confinement);

        let network = confinement.is_offline.then(|| self.network.try_clone()).transpose()?;
        let has_input = program.has_terminal || streams.has_input();
        let mut command = program.command(streams)?;
        let folder = program.folder.clone();
        restrict::before_exec(&mut command, move || {
            // This is still writable, and on the machine's `/proc`.
            let own_entry = File::open("/proc/self")?;
            network.iter().try_for_each(Network::enter).context("cannot enter its network")?;
            unshare(UnshareFlags::NEWNS).context("cannot create its mounts")?;
            mounts::apply(&confinement)?;
            // What was opened earlier is on the machine's own, writable mounts.
            process::chdir(&folder).context("cannot enter the working folder")?;
            if !has_input {
                rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
            }
            restrict::set_apart(&confinement, &own_entry)?;
            seccomp::within_namespaces().context("cannot install a seccomp filter")?;
            restrict::drop_capabilities()
        });
        let pid = Pid::from_child(&command.spawn()?);
        let outer = outer_number(pid)?;
        self.programs.insert(pid, outer);
        Ok(outer)
    }

    fn collect(&mut self) -> Collected {
        let mut exits = Vec::new();
        let is_empty = loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => {
                    exits.extend(self.programs.remove(&pid).map(|outer| (outer, status.as_raw())));
                }
                Ok(None) => break false,
                Err(error) => break error == Errno::CHILD,
            }
        };
        if is_empty {
            mounts::lift_layers(&mut self.layered_caches);
            self.guard_watch.clear();
            self.reservations.release();
        }
        Collected { exits, notices: std::mem::take(&mut self.notices), is_empty }
    }
}

fn answer<T: Serialize>(
    channel: &Channel,
    outcome: Result<T>,
    descriptor: Option<OwnedFd>,
) -> io::Result<()> {
    channel.send(&outcome.map_err(|error| format!("{error:#}")), Vec::from_iter(descriptor))
}

extern "C" fn ring_bell(_signal: libc::c_int) {
    // A pipe that is full has rung already.
    let _ = rustix::io::write(rustix::stdio::stdout(), b"!");
}

/// Returns the number that a child has outside the sandbox.
fn outer_number(child: Pid) -> Result<i32> {
    let handle = process::pidfd_open(child, PidfdFlags::empty())?;
    let facts = fs::read_to_string(format!("/proc/self/fdinfo/{}", handle.as_raw_fd()))?;
    let number =
        facts.lines().find_map(|line| line.strip_prefix("Pid:")).context("the kernel names no process")?;
    Ok(number.trim().parse()?)
}
