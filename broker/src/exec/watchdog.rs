//! The deadline on every answer that a holder owes. A silent holder is first continued, since it may
//! have been stopped by a signal. If it stays silent, it is killed with all that it holds.
//!
//! The socket cannot tell which process that is: its peer credentials name the broker that bound it.
//! So the holder is looked up by its arguments, anew before each signal, and a number that another
//! process has taken since gets none.

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use rustix::process::{Pid, Signal, kill_process};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::platform;
use super::protocol::HOLDER_FLAG;

/// A holder that has been silent for this long is sent SIGCONT, which does no harm if it is only busy.
pub const CONTINUE_AFTER: Duration = Duration::from_millis(500);

/// Processes get this long to die of SIGKILL. One that waits for a dead disk never does.
const DYING_PATIENCE: Duration = Duration::from_secs(1);

/// They are not the broker's children, so nothing announces their end.
const DYING_POLL: Duration = Duration::from_millis(5);

/// This bounds a search of the system's processes, which can itself wait for one of them.
const SEARCH_PATIENCE: Duration = Duration::from_secs(5);

/// Why an exchange with a holder gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum HolderError {
    #[error("the process that holds this session's commands stopped answering, and was killed with them")]
    Killed,
    #[error("the process that holds this session's commands does not answer, and cannot be found to end it")]
    OutOfReach,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// What it takes to find one session's holder among the system's processes.
#[derive(Clone)]
pub struct Watchdog {
    pub spool: PathBuf,
    pub socket: PathBuf,
}

/// A holder that was continued and still did not answer.
#[must_use]
pub struct SilentHolder {
    watchdog: Watchdog,
    /// Only these are killed, so that a holder that has replaced them meanwhile is spared.
    processes: Vec<Pid>,
}

impl Watchdog {
    /// Waits for `answer`, and kills a holder that does not give it within `patience` of being continued.
    pub async fn demand<T>(
        &self,
        patience: Duration,
        answer: impl Future<Output = io::Result<T>>,
    ) -> Result<T, HolderError> {
        match self.wait(patience, answer).await {
            Ok(answer) => Ok(answer?),
            Err(silent) => Err(silent.kill().await),
        }
    }

    /// Waits as [`Self::demand`] does, and leaves the killing to the caller.
    pub async fn wait<F: Future>(&self, patience: Duration, answer: F) -> Result<F::Output, SilentHolder> {
        let mut answer = pin!(answer);
        if let Ok(answer) = timeout(CONTINUE_AFTER, &mut answer).await {
            return Ok(answer);
        }
        let watchdog = self.clone();
        let processes = off_the_runtime(move || watchdog.send_continue()).await.unwrap_or_default();
        timeout(patience, answer).await.map_err(|_| SilentHolder { watchdog: self.clone(), processes })
    }

    fn send_continue(&self) -> Vec<Pid> {
        let holders = self.find_holders();
        tracing::debug!("continuing {holders:?}, which is slow to answer on {}", self.socket.display());
        signal_all(&holders, Signal::CONT);
        holders
    }

    /// There is more than one while the holder has forked and its child has not yet run a command.
    fn find_holders(&self) -> Vec<Pid> {
        platform::find_processes(|pid, arguments| match arguments {
            [_, flag, spool] if *flag == HOLDER_FLAG => self.is_own_spool(pid, Path::new(spool)),
            _ => false,
        })
    }

    /// Compares the data folders themselves: another broker may have spelt the path differently, and
    /// in a container the same path is another folder. A spool folder exists only while it holds files.
    fn is_own_spool(&self, pid: Pid, spool: &Path) -> bool {
        let Some(own_data) = self.spool.ancestors().nth(2) else { return false };
        let Some(their_data) = spool.ancestors().nth(2) else { return false };
        spool.file_name() == self.spool.file_name() && platform::is_same_folder(own_data, pid, their_data)
    }
}

impl SilentHolder {
    /// Kills the holder and every process below it, and returns what to tell of that.
    pub async fn kill(self) -> HolderError {
        off_the_runtime(move || self.kill_now()).await.unwrap_or(HolderError::OutOfReach)
    }

    fn kill_now(self) -> HolderError {
        let Self { watchdog, processes } = self;
        let socket = watchdog.socket.display();
        if processes.is_empty() {
            tracing::warn!("the holder on {socket} does not answer, and its process cannot be found");
            return HolderError::OutOfReach;
        }
        tracing::warn!("killing {processes:?} and its commands, since it does not answer on {socket}");
        let living = || {
            let mut holders = watchdog.find_holders();
            holders.retain(|pid| processes.contains(pid));
            holders
        };
        // The holder dies last, since it adopts the orphans; stopped, it starts no more meanwhile.
        let holders = living();
        signal_all(&holders, Signal::STOP);
        kill_until_gone(|| platform::descendants(&holders));
        kill_until_gone(living);
        if !living().is_empty() {
            // It cannot die yet. Without its socket, it is at least not waited for again.
            let _ = fs::remove_file(&watchdog.socket);
        }
        HolderError::Killed
    }
}

pub(super) fn kill_until_gone(find: impl Fn() -> Vec<Pid>) {
    let deadline = Instant::now() + DYING_PATIENCE;
    loop {
        let victims = find();
        signal_all(&victims, Signal::KILL);
        if victims.is_empty() || Instant::now() > deadline {
            return;
        }
        thread::sleep(DYING_POLL);
    }
}

fn signal_all(processes: &[Pid], signal: Signal) {
    for &pid in processes {
        // An error means that it is gone already, or has become another user's.
        let _ = kill_process(pid, signal);
    }
}

pub(super) async fn off_the_runtime<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    timeout(SEARCH_PATIENCE, spawn_blocking(work)).await.ok()?.ok()
}
