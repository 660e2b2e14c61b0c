//! Finds, starts and stops this user's broker.

use std::fs::{File, TryLockError};
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::Pid;
use serde::de::IgnoredAny;
use snaga_shared::paths::{self, Paths};
use snaga_shared::{process, socket};
use tokio::io::AsyncReadExt;
use tokio::time::{sleep, timeout};

use super::route::Refused;
use super::wire::Wire;

/// How long a broker that is starting, stopping or has lost its socket gets to sort itself out.
pub const PATIENCE: Duration = Duration::from_secs(15);
const RETRY: Duration = Duration::from_millis(5);
const STARTS_TRIED: usize = 3;

/// The broker gets these besides the paths. Keys and `PATH` belong to sessions, not to it.
const ALSO_INHERITED: [&str; 2] = ["TZ", "RUST_BACKTRACE"];

/// A connection, to a new broker if need be.
pub(super) async fn reach(paths: &Paths, patience: Duration) -> Result<Wire> {
    for attempt in 0..=STARTS_TRIED {
        match find(paths, false, patience).await? {
            Some(wire) => return Ok(wire),
            None if attempt < STARTS_TRIED => start().await.context("cannot start the broker")?,
            None => {}
        }
    }
    bail!("the broker starts and then disappears; its log is in {}", paths.data.display())
}

/// `None` if no broker runs.
pub(super) async fn find(paths: &Paths, stop: bool, patience: Duration) -> Result<Option<Wire>> {
    let search = async {
        loop {
            match knock(paths, stop).await? {
                Some(wire) => return Ok(Some(wire)),
                None if nudge_lock_holder(paths)? => sleep(RETRY).await,
                None => return Ok(None),
            }
        }
    };
    timeout(patience, search)
        .await
        .with_context(|| format!("a broker holds {} and does not answer", paths.lock().display()))?
}

async fn knock(paths: &Paths, stop: bool) -> Result<Option<Wire>> {
    // This client is about to hand over its environment, keys included.
    let connected =
        async { paths::check_private(&paths.sockets()).and(socket::connect(&paths.socket()).await) };
    let (reader, writer) = match connected.await {
        Ok(stream) => socket::split(stream)?,
        Err(error) if socket::nobody_listens(&error) || error.kind() == io::ErrorKind::ConnectionReset => {
            return Ok(None);
        }
        Err(error) => return Err(error).context("cannot reach the broker"),
    };
    match Wire::new(reader, writer).greeted(stop).await {
        // It was on its way out.
        Err(error) if !error.is::<Refused>() => Ok(None),
        greeted => greeted.map(Some),
    }
}

/// Returns whether a broker holds the lock, and asks it for a socket in case that has been deleted.
fn nudge_lock_holder(paths: &Paths) -> Result<bool> {
    let Ok(mut lock) = File::open(paths.lock()) else { return Ok(false) };
    match lock.try_lock_shared() {
        Ok(()) => return Ok(false),
        Err(TryLockError::Error(error)) => return Err(error).context("cannot check the broker's lock"),
        Err(TryLockError::WouldBlock) => {}
    }
    let mut pid = String::new();
    lock.read_to_string(&mut pid)?;
    if let Some(pid) = pid.parse().ok().filter(|&pid| pid > 0).and_then(Pid::from_raw) {
        let _ = rustix::process::kill_process(pid, process::REBIND_SIGNAL);
    }
    Ok(true)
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

/// Returns once the broker is gone, and whether there was one.
pub async fn stop(paths: &Paths) -> Result<bool> {
    let Some(mut wire) = find(paths, true, PATIENCE).await? else { return Ok(false) };
    let closed = async { while wire.receive::<IgnoredAny>().await.is_ok() {} };
    timeout(PATIENCE, closed).await.context("the broker was asked to stop, and still runs")?;
    Ok(true)
}
