//! One command, inside the holder: start it, spool its output, and end all of it when asked.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::children::Children;
use super::network::{conclude, program_for};
use crate::exec::held_secrets;
use crate::exec::network::NetworkService;
use crate::exec::protocol::{Exit, OUTPUT_LIMIT, ShellCommand};
use crate::exec::spool::Spool;
use crate::secrets::MaskedStream;

const FULL_DISK_RETRY: Duration = Duration::from_millis(500);

/// This much is kept on any disk that takes it, since the command may be the one that makes room.
const SHORT_OUTPUT: u64 = 64 << 10;

/// A running command, as those who follow it see it.
#[derive(Clone, Default)]
pub struct HeldCommand {
    /// This is also marked as changed whenever the output grows.
    pub exit: watch::Sender<Option<Exit>>,
    pub stop: CancellationToken,
}

impl HeldCommand {
    pub async fn run(
        &self,
        command: ShellCommand,
        spool: &Spool,
        children: &Children,
        network: &NetworkService,
    ) {
        let uses_proxy = command.launch.network.is_some();
        if uses_proxy && !command.is_for_background {
            network.gatekeeper.begin(command.call);
        }
        let outcome = self.supervise(&command, spool, children, network).await;
        let exit = outcome.unwrap_or_else(|error| Exit::Failed(format!("{error:#}")));
        if uses_proxy {
            let news = conclude(network, command.call, &exit, &self.stop).await;
            // With no room on the disk, the result goes without it.
            let _ = spool.save_network_news(command.call, &news);
        }
        // A broker that is listening gets the exit even when the disk has no room for it.
        let _ = spool.save_exit(command.call, &exit);
        self.exit.send_replace(Some(exit));
    }

    async fn supervise(
        &self,
        command: &ShellCommand,
        spool: &Spool,
        children: &Children,
        network: &NetworkService,
    ) -> Result<Exit> {
        let ShellCommand { call, launch, timeout, .. } = command;
        let file = File::create(spool.output(*call)).context("cannot open the file for its output")?;
        let (reader, writer) = io::pipe()?;
        let pipe = pipe::Receiver::from_owned_fd(reader.into())?;
        let program = program_for(launch, children, network)?;
        let mut shell =
            children.spawn(program, launch.confinement.as_ref(), writer.into()).context("cannot start it")?;

        let mut output = OutputCopier::new(pipe, file, spool, &self.exit);
        let mut exit = tokio::select! {
            exit = shell.exited() => exit,
            overrun = output.copy() => overrun,
            () = network.gatekeeper.run_clock(*call, *timeout) => {
                children.exit_so_far(&mut shell).unwrap_or(Exit::TimedOut(*timeout))
            }
            () = self.stop.cancelled() => children.exit_so_far(&mut shell).unwrap_or(Exit::Stopped),
        };
        if !matches!(exit, Exit::Code(_) | Exit::Signal(_)) {
            children.end(&[shell.pid]).await;
        }
        let kept = tokio::select! {
            biased;
            kept = output.copy_what_is_there() => kept,
            () = self.stop.cancelled() => Ok(()),
        };
        if let Err(error) = kept {
            exit = failure_to_keep(&error);
        }
        // Background processes may go on printing, and would die of SIGPIPE if nobody read.
        let mut pipe = output.pipe;
        tokio::task::spawn_local(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
        Ok(exit)
    }
}

fn failure_to_keep(error: &io::Error) -> Exit {
    Exit::Failed(format!("cannot keep its output: {error}"))
}

/// Copies a command's output from its pipe to its file.
struct OutputCopier<'a> {
    spool: &'a Spool,
    followers: &'a watch::Sender<Option<Exit>>,
    pipe: pipe::Receiver,
    file: File,
    size: u64,
    buffer: Vec<u8>,
    masked: MaskedStream,
    /// These bytes are masked, and not yet in the file.
    unwritten: Vec<u8>,
}

impl<'a> OutputCopier<'a> {
    fn new(
        pipe: pipe::Receiver,
        file: File,
        spool: &'a Spool,
        followers: &'a watch::Sender<Option<Exit>>,
    ) -> Self {
        let buffer = vec![0; 64 << 10];
        Self {
            spool,
            followers,
            pipe,
            file,
            size: 0,
            buffer,
            masked: MaskedStream::default(),
            unwritten: Vec::new(),
        }
    }

    /// Returns only with a reason to stop the command.
    async fn copy(&mut self) -> Exit {
        while let Ok(count @ 1..) = self.pipe.read(&mut self.buffer).await {
            self.unwritten = self.masked.pass(&held_secrets::mask(), &self.buffer[..count]);
            if let Err(error) = self.keep().await {
                return failure_to_keep(&error);
            }
            if self.size > OUTPUT_LIMIT {
                return Exit::TooMuchOutput;
            }
            self.followers.send_modify(|_| {});
        }
        std::future::pending().await
    }

    /// Copies what the pipe holds now. To wait for its end would be to wait for every background process.
    async fn copy_what_is_there(&mut self) -> io::Result<()> {
        self.keep().await?;
        self.buffer.resize(rustix::io::ioctl_fionread(&self.pipe)? as usize, 0);
        let count = rustix::io::read(&self.pipe, &mut self.buffer[..])?;
        let mask = held_secrets::mask();
        self.unwritten = [self.masked.pass(&mask, &self.buffer[..count]), self.masked.finish(&mask)].concat();
        self.keep().await
    }

    /// Writes the buffer out. While the disk is full the command waits, on its pipe. This is cancel-safe.
    async fn keep(&mut self) -> io::Result<()> {
        while let Err(error) = self.write_if_room() {
            if !matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) {
                return Err(error);
            }
            self.followers.send_modify(|_| {});
            sleep(FULL_DISK_RETRY).await;
        }
        self.size += std::mem::take(&mut self.unwritten).len() as u64;
        Ok(())
    }

    fn write_if_room(&self) -> io::Result<()> {
        if self.size > SHORT_OUTPUT && !self.unwritten.is_empty() && !self.spool.has_room() {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.file.write_all_at(&self.unwritten, self.size)
    }
}
