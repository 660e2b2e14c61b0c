//! Finds, starts and stops this user's broker.

use std::fs::{File, TryLockError};
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::Pid;
use serde::de::IgnoredAny;
use snaga_shared::paths::{self, Paths};
use snaga_shared::{process, socket};
use tokio::io::AsyncReadExt;
use tokio::time::{sleep, timeout};

use super::wire::{Purpose, Refused, Wire};

/// How long a broker that is starting, stopping or has lost its socket gets to sort itself out.
pub const PATIENCE: Duration = Duration::from_secs(15);
const RETRY: Duration = Duration::from_millis(5);
const STARTS_TRIED: usize = 3;

/// The broker gets these besides the paths. Keys and `PATH` belong to sessions, not to it.
const ALSO_INHERITED: [&str; 2] = ["TZ", "RUST_BACKTRACE"];

/// Connects to the broker, and starts one if none runs.
pub(super) async fn reach(paths: &Paths, patience: Duration) -> Result<Wire> {
    for attempt in 0..=STARTS_TRIED {
        match find(paths, Purpose::Talk, patience).await? {
            Some(wire) => return Ok(wire),
            None if attempt < STARTS_TRIED => start().await.context("cannot start the broker")?,
            None => {}
        }
    }
    bail!("the broker starts and then disappears; its log is in {}", paths.data.display())
}

/// Connects to the broker. Returns `None` if none runs.
pub(super) async fn find(paths: &Paths, purpose: Purpose, patience: Duration) -> Result<Option<Wire>> {
    let search = async {
        loop {
            if let Some(wire) = try_connect(paths, purpose).await? {
                return Ok(Some(wire));
            }
            let Some(lock) = held_lock(paths)? else { return Ok(None) };
            ask_for_socket(lock)?;
            sleep(RETRY).await;
        }
    };
    timeout(patience, search)
        .await
        .with_context(|| format!("a broker holds {} and does not answer", paths.lock().display()))?
}

async fn try_connect(paths: &Paths, purpose: Purpose) -> Result<Option<Wire>> {
    // This client is about to hand over its environment, keys included.
    let connected = async {
        paths::check_private(&paths.sockets())?;
        socket::connect(&paths.socket()).await
    };
    let (reader, writer) = match connected.await {
        Ok(stream) => socket::split(stream)?,
        Err(error) if socket::nobody_listens(&error) => return Ok(None),
        Err(error) => return Err(error).context("cannot reach the broker"),
    };
    match Wire::new(reader, writer).greet(purpose).await {
        // The broker was on its way out.
        Err(error) if !error.is::<Refused>() => Ok(None),
        greeted => greeted.map(Some),
    }
}

/// Returns the lock file if a broker holds its lock.
fn held_lock(paths: &Paths) -> Result<Option<File>> {
    let Ok(lock) = File::open(paths.lock()) else { return Ok(None) };
    match lock.try_lock_shared() {
        Ok(()) => Ok(None),
        Err(TryLockError::WouldBlock) => Ok(Some(lock)),
        Err(TryLockError::Error(error)) => Err(error).context("cannot check the broker's lock"),
    }
}

/// Asks the broker that holds `lock` to recreate its socket, in case that has been deleted.
fn ask_for_socket(mut lock: File) -> Result<()> {
    let mut pid = String::new();
    lock.read_to_string(&mut pid)?;
    if let Some(pid) = pid.parse().ok().filter(|&pid| pid > 0).and_then(Pid::from_raw) {
        let _ = rustix::process::kill_process(pid, process::REBIND_SIGNAL);
    }
    Ok(())
}

async fn start() -> Result<()> {
    let mut command = Command::new(process::own_executable()?);
    command.args(process::DAEMON_ARGUMENTS).env_clear();
    let inherited = paths::VARIABLES.into_iter().chain(ALSO_INHERITED);
    command.envs(inherited.filter_map(|name| Some((name, std::env::var_os(name)?))));
    process::detach(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()));

    let mut broker = tokio::process::Command::from(command).spawn()?;
    let mut report = String::new();
    broker.stdout.take().context("it has no output")?.read_to_string(&mut report).await?;
    tokio::spawn(async move { broker.wait().await });
    // One that died without a word is tried again.
    ensure!(report.is_empty() || report.trim() == process::READY, "{}", report.trim());
    Ok(())
}

#[derive(PartialEq, Eq)]
pub enum Stopped {
    Now,
    NoneWasRunning,
}

/// Stops the broker, and returns once it is gone.
pub async fn stop(paths: &Paths) -> Result<Stopped> {
    let Some(mut wire) = find(paths, Purpose::StopBroker, PATIENCE).await? else {
        remove_stale_socket(paths);
        return Ok(Stopped::NoneWasRunning);
    };
    let closed = async { while wire.receive::<IgnoredAny>().await.is_ok() {} };
    timeout(PATIENCE, closed).await.context("the broker was asked to stop, and still runs")?;
    Ok(Stopped::Now)
}

/// The standby of a broker that has died takes its place only while the socket is there.
fn remove_stale_socket(paths: &Paths) {
    if let Ok(lock) = File::open(paths.lock())
        && lock.try_lock().is_ok()
    {
        // Mostly there is none.
        let _ = std::fs::remove_file(paths.socket());
    }
}
