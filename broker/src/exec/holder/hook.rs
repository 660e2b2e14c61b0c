//! One hook, inside the holder. Unlike a command it has an input and two outputs, and ends with its broker: the
//! next one runs it again.

use std::future::pending;
use std::io;

use anyhow::{Context, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::task::spawn_local;
use tokio::time::sleep;

use super::children::Children;
use super::network::program_for;
use crate::exec::network::NetworkService;
use crate::exec::program::Streams;
use crate::exec::protocol::{Exit, HOOK_OUTPUT_LIMIT, HookCommand, HookOutput};

/// The hook is ended as soon as `stop` is ready.
pub async fn run(
    hook: HookCommand,
    children: &Children,
    network: &NetworkService,
    stop: impl Future,
) -> HookOutput {
    let outcome = supervise(hook, children, network, stop).await;
    outcome.unwrap_or_else(|error| Exit::Failed(format!("{error:#}")).into())
}

async fn supervise(
    HookCommand { launch, input, timeout }: HookCommand,
    children: &Children,
    network: &NetworkService,
    stop: impl Future,
) -> Result<HookOutput> {
    let (its_input, feeder) = io::pipe()?;
    let (stdout, its_stdout) = io::pipe()?;
    let (stderr, its_stderr) = io::pipe()?;
    let feeder = pipe::Sender::from_owned_fd(feeder.into())?;
    let mut stdout = Collector::new(stdout)?;
    let mut stderr = Collector::new(stderr)?;
    let streams = Streams::apart(its_input.into(), its_stdout.into(), its_stderr.into());
    let program = program_for(&launch, children, network)?;
    let is_within_reach = launch.confinement.is_some() && children.has_agents_processes();
    let mut shell =
        children.spawn(program, launch.confinement.as_ref(), streams).context("cannot start it")?;

    let exit = tokio::select! {
        exit = shell.exited() => exit,
        never = feed(feeder, &input) => never,
        () = stdout.until_flooded() => Exit::TooMuchOutput,
        () = stderr.until_flooded() => Exit::TooMuchOutput,
        () = sleep(timeout) => children.exit_so_far(&mut shell).unwrap_or(Exit::TimedOut(timeout)),
        _ = stop => Exit::Stopped,
    };
    if !matches!(exit, Exit::Code(_) | Exit::Signal(_)) {
        children.end(&[shell.pid]).await;
    }
    // Otherwise a loop in the background could put a guard out of the way, with a signal.
    let exit = match exit {
        Exit::Signal(_) | Exit::Code(128..) | Exit::TimedOut(_) if is_within_reach => {
            Exit::Failed("it was killed or stalled while the agent's own processes ran beside it".into())
        }
        exit => exit,
    };
    Ok(HookOutput { exit, stdout: stdout.finish()?, stderr: stderr.finish()? })
}

async fn feed(mut pipe: pipe::Sender, input: &str) -> Exit {
    // A hook need not read its input.
    let _ = pipe.write_all(input.as_bytes()).await;
    drop(pipe);
    pending().await
}

struct Collector {
    pipe: pipe::Receiver,
    bytes: Vec<u8>,
}

impl Collector {
    fn new(reader: io::PipeReader) -> io::Result<Self> {
        Ok(Self { pipe: pipe::Receiver::from_owned_fd(reader.into())?, bytes: Vec::new() })
    }

    /// This is cancel-safe.
    async fn until_flooded(&mut self) {
        while let Ok(1..) = self.pipe.read_buf(&mut self.bytes).await {
            if self.bytes.len() > HOOK_OUTPUT_LIMIT {
                return self.bytes.truncate(HOOK_OUTPUT_LIMIT);
            }
        }
        pending().await
    }

    /// Adds what the pipe holds now. To wait for its end would be to wait for every background process.
    fn finish(mut self) -> io::Result<String> {
        let mut rest = vec![0; rustix::io::ioctl_fionread(&self.pipe)? as usize];
        if !rest.is_empty() {
            let count = rustix::io::read(&self.pipe, &mut rest[..])?;
            self.bytes.extend(rest.iter().take(count));
        }
        // Those processes would die of SIGPIPE if nobody read.
        let mut pipe = self.pipe;
        spawn_local(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
        Ok(String::from_utf8_lossy(&self.bytes).into_owned())
    }
}
