//! One command, inside the holder: start it, spool its output, and end all of it when asked.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Context;
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::sync::{Notify, oneshot, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::platform;
use super::protocol::{Exit, OUTPUT_LIMIT, Run, Spool};

/// Between SIGTERM and SIGKILL, for such things as git removing its lock file.
const GRACE: Duration = Duration::from_secs(1);

const FULL_DISK_RETRY: Duration = Duration::from_millis(500);

/// The holder's children: its commands' shells, and the background processes that they leave.
#[derive(Default)]
pub struct Children {
    awaited: RefCell<HashMap<Pid, oneshot::Sender<WaitStatus>>>,
    reaped: Notify,
}

impl Children {
    /// Collects those that have exited, and returns whether any is left.
    pub fn reap(&self) -> bool {
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => {
                    self.awaited.borrow_mut().remove(&pid).map(|waiter| waiter.send(status));
                    self.reaped.notify_waiters();
                }
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    /// Ends `roots` and everything below them, politely at first.
    pub async fn end(&self, roots: &[Pid]) {
        let mut victims = [roots, &platform::descendants(roots)].concat();
        for signal in [Signal::TERM, Signal::KILL] {
            let all_gone = async {
                while !victims.is_empty() {
                    let reaped = self.reaped.notified();
                    for &pid in &victims {
                        // An error means that it is gone already.
                        let _ =
                            (process::kill_process_group(pid, signal), process::kill_process(pid, signal));
                    }
                    reaped.await;
                    victims = survivors(&victims);
                }
            };
            if timeout(GRACE, all_gone).await.is_ok() {
                return;
            }
            victims = survivors(&victims);
        }
    }
}

/// Those of `victims` that live, and what they have started since.
fn survivors(victims: &[Pid]) -> Vec<Pid> {
    let mut alive: Vec<_> =
        victims.iter().copied().filter(|&pid| process::test_kill_process(pid).is_ok()).collect();
    alive.extend(platform::descendants(&alive));
    alive.sort_by_key(|pid| pid.as_raw_nonzero());
    alive.dedup();
    alive
}

/// A running command, as those who follow it see it.
#[derive(Clone, Default)]
pub struct Job {
    /// Marked as changed whenever the output grows.
    pub exit: watch::Sender<Option<Exit>>,
    pub stop: CancellationToken,
}

impl Job {
    pub async fn run(&self, run: Run, spool: &Spool, children: &Children) {
        let exit = self
            .supervise(&run, spool, children)
            .await
            .unwrap_or_else(|error| Exit::Failed(format!("{error:#}")));
        // A broker that is listening gets the exit even when the disk has no room for it.
        let _ = serde_json::to_vec(&exit).map(|json| fs::write(spool.exit(run.call), json));
        self.exit.send_replace(Some(exit));
    }

    async fn supervise(&self, run: &Run, spool: &Spool, children: &Children) -> anyhow::Result<Exit> {
        let file = File::create(spool.output(run.call)).context("cannot open the file for its output")?;
        let (shell, pipe) = spawn(run).context("cannot start it")?;
        let (exited, mut status) = oneshot::channel();
        children.awaited.borrow_mut().insert(shell, exited);

        let mut output = Output { pipe, file, size: 0, unkept: 0, buffer: vec![0; 64 << 10] };
        let mut exit = tokio::select! {
            status = &mut status => status.ok().and_then(exit_of).unwrap_or(Exit::Unknown),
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

fn exit_of(status: WaitStatus) -> Option<Exit> {
    status.exit_status().map(Exit::Code).or(status.terminating_signal().map(Exit::Signal))
}

fn unkept(error: &io::Error) -> Exit {
    Exit::Failed(format!("cannot keep its output: {error}"))
}

fn spawn(run: &Run) -> io::Result<(Pid, pipe::Receiver)> {
    let (reader, writer) = io::pipe()?;
    let mut command = Command::new(find_shell(run));
    command.arg("-c").arg("--").arg(&run.script).current_dir(&run.folder);
    command.env_clear().envs(run.environment.iter().cloned());
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    snaga_shared::process::detach(&mut command);
    // SAFETY: `adopt_orphans` is async-signal-safe.
    unsafe { command.pre_exec(platform::adopt_orphans) };
    let pipe = pipe::Receiver::from_owned_fd(reader.into())?;
    Ok((Pid::from_child(&command.spawn()?), pipe))
}

/// Models write bash, whichever shell the user types in.
fn find_shell(run: &Run) -> PathBuf {
    let path = run.environment.iter().filter(|(name, _)| name == "PATH");
    let on_path =
        path.flat_map(|(_, value)| std::env::split_paths(value)).filter(|folder| folder.is_absolute());
    let mut candidates = on_path.chain(["/bin".into()]).map(|folder| folder.join("bash"));
    candidates.find(|shell| shell.is_file()).unwrap_or_else(|| "/bin/sh".into())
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
