//! One command, inside the holder: start it, spool its output, and end all of it when asked.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::process::Stdio;
use std::time::Duration;

use anyhow::Context;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::children::Children;
use crate::exec::protocol::{Exit, OUTPUT_LIMIT, ShellCommand, Spool};

const FULL_DISK_RETRY: Duration = Duration::from_millis(500);

/// A running command, as those who follow it see it.
#[derive(Clone, Default)]
pub struct Job {
    /// Marked as changed whenever the output grows.
    pub exit: watch::Sender<Option<Exit>>,
    pub stop: CancellationToken,
}

impl Job {
    pub async fn run(&self, run: ShellCommand, spool: &Spool, children: &Children) {
        let exit = self
            .supervise(&run, spool, children)
            .await
            .unwrap_or_else(|error| Exit::Failed(format!("{error:#}")));
        // A broker that is listening gets the exit even when the disk has no room for it.
        let _ = serde_json::to_vec(&exit).map(|json| fs::write(spool.exit(run.call), json));
        self.exit.send_replace(Some(exit));
    }

    async fn supervise(
        &self,
        run: &ShellCommand,
        spool: &Spool,
        children: &Children,
    ) -> anyhow::Result<Exit> {
        let file = File::create(spool.output(run.call)).context("cannot open the file for its output")?;
        let (reader, writer) = io::pipe()?;
        let mut command = run.launch.command();
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let pipe = pipe::Receiver::from_owned_fd(reader.into())?;
        let (shell, exited) =
            children.spawn(command, run.launch.confinement.as_ref()).context("cannot start it")?;

        let mut output = Output { pipe, file, size: 0, unkept: 0, buffer: vec![0; 64 << 10] };
        let mut exit = tokio::select! {
            exit = exited => exit,
            overrun = output.copy(&self.exit) => overrun,
            () = sleep(run.timeout) => Exit::TimedOut(run.timeout),
            () = self.stop.cancelled() => Exit::Stopped,
        };
        if !matches!(exit, Exit::Code(_) | Exit::Signal(_)) {
            children.end(&[shell]).await;
        }
        let kept = tokio::select! {
            biased;
            kept = output.copy_what_is_there() => kept,
            () = self.stop.cancelled() => Ok(()),
        };
        if let Err(error) = kept {
            exit = unkept(&error);
        }
        // Background processes may go on printing, and would die of SIGPIPE if nobody read.
        tokio::task::spawn_local(
            async move { tokio::io::copy(&mut output.pipe, &mut tokio::io::sink()).await },
        );
        Ok(exit)
    }
}

fn unkept(error: &io::Error) -> Exit {
    Exit::Failed(format!("cannot keep its output: {error}"))
}

struct Output {
    pipe: pipe::Receiver,
    file: File,
    size: u64,
    buffer: Vec<u8>,
    /// Bytes at the start of `buffer` that are not yet in the file.
    unkept: usize,
}

impl Output {
    /// Returns only with a reason to stop the command.
    async fn copy(&mut self, followers: &watch::Sender<Option<Exit>>) -> Exit {
        while let Ok(count @ 1..) = self.pipe.read(&mut self.buffer).await {
            self.unkept = count;
            if let Err(error) = self.keep().await {
                return unkept(&error);
            }
            if self.size > OUTPUT_LIMIT {
                return Exit::TooMuchOutput;
            }
            followers.send_modify(|_| {});
        }
        std::future::pending().await
    }

    /// Waiting for the end of the pipe would mean waiting for every background process.
    async fn copy_what_is_there(&mut self) -> io::Result<()> {
        self.keep().await?;
        self.buffer.resize(rustix::io::ioctl_fionread(&self.pipe)? as usize, 0);
        self.unkept = rustix::io::read(&self.pipe, &mut self.buffer[..])?;
        self.keep().await
    }

    /// While the disk is full the command waits, on its pipe. Cancel-safe.
    async fn keep(&mut self) -> io::Result<()> {
        while let Err(error) = self.file.write_all_at(&self.buffer[..self.unkept], self.size) {
            if !matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) {
                return Err(error);
            }
            sleep(FULL_DISK_RETRY).await;
        }
        self.size += std::mem::take(&mut self.unkept) as u64;
        Ok(())
    }
}
