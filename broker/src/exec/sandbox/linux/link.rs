//! The holder's side of an init. Each call waits for its answer, which takes well under a millisecond
//! unless it starts a program.

use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use rustix::process::Pid;
use serde::de::DeserializeOwned;

use super::channel::{Channel, InitOrder};
use super::mounts;
use crate::exec::platform;
use crate::exec::program::{Program, Streams};
use crate::exec::sandbox::INIT_FLAG;
use crate::exec::sandbox::confinement::{Collected, Confinement, NetworkTable};

const ANSWER_PATIENCE: Duration = Duration::from_secs(60);

/// An init lives until this is dropped or ended, and takes every process below it along.
pub struct Init {
    channel: Channel,
    pid: Pid,
}

impl Init {
    /// The init writes a byte to `bell` whenever there is something to [`Self::collect`].
    pub fn start(bell: OwnedFd) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(ANSWER_PATIENCE))?;
        ours.set_write_timeout(Some(ANSWER_PATIENCE))?;
        let mut command = Command::new(platform::running_binary()?);
        command.arg0("snaga").arg(INIT_FLAG).env_clear().current_dir("/");
        command.stdin(OwnedFd::from(theirs)).stdout(bell).stderr(Stdio::null());
        let mut founder = snaga_shared::process::detach(&mut command).spawn()?;
        // It holds the other end, whose closing is how a failure shows.
        drop(command);
        let channel = Channel(ours);
        let greeting = channel.receive::<Result<i32, String>>();
        founder.wait()?;
        let (pid, _) = greeting.context("the process that creates namespaces has died")?;
        let pid = Pid::from_raw(pid.map_err(|cause| anyhow!(cause))?).context("the init has no number")?;
        Ok(Self { channel, pid })
    }

    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// A child that cannot confine itself says why on its output, and runs nothing.
    pub fn spawn(&self, program: Program, confinement: Confinement, streams: Streams) -> io::Result<Pid> {
        mounts::seal_folder_against_root(&confinement)?;
        let (pid, _) = self.ask(&InitOrder::Spawn(Box::new(program), confinement), streams.into_list())?;
        Pid::from_raw(pid).ok_or_else(|| io::Error::other("the program has no number"))
    }

    pub fn collect(&self) -> io::Result<Collected> {
        Ok(self.ask(&InitOrder::Collect, Vec::new())?.0)
    }

    /// Returns a TCP socket that belongs to the commands' network, wherever it is bound or connected from.
    pub fn socket(&self, is_ipv6: bool) -> io::Result<OwnedFd> {
        let ((), socket) = self.ask(&InitOrder::Socket { is_ipv6 }, Vec::new())?;
        socket.ok_or_else(|| io::Error::other("too many files are open"))
    }

    pub fn table(&self, table: NetworkTable) -> io::Result<String> {
        Ok(self.ask(&InitOrder::Table(table), Vec::new())?.0)
    }

    pub fn end(&self) {
        // This fails only if the init has ended already.
        let _ = self.channel.0.shutdown(Shutdown::Both);
    }

    fn ask<T: DeserializeOwned>(
        &self,
        order: &InitOrder,
        descriptors: Vec<OwnedFd>,
    ) -> io::Result<(T, Option<OwnedFd>)> {
        let answer =
            self.channel.send(order, descriptors).and_then(|()| self.channel.receive::<Result<T, String>>());
        // An answer that came late would be taken for the next one.
        let (answer, mut descriptors) = answer.inspect_err(|_| self.end())?;
        Ok((answer.map_err(io::Error::other)?, descriptors.pop()))
    }
}
