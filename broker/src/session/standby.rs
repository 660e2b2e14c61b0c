//! While there is work, a second process stands by to become the broker, should this one die with nobody there
//! to start another. It is told the sessions' environments, which are never stored.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use snaga_shared::paths::Paths;
use snaga_shared::socket::ShortPath;
use snaga_shared::{SessionId, Variables, process};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin};
use tokio::time::sleep;

use super::Session;
use crate::panics::lock;

/// This is the only argument of the process.
pub const FLAG: &str = "--standby";

/// Work that is over sooner than this gets no standby.
const BRIEF_WORK: Duration = Duration::from_secs(1);

/// A client or a service manager has so many seconds to start the next broker first.
const GRACE_SECONDS: u32 = 20;

/// The one process that all sessions share, for as long as any needs it.
#[derive(Default)]
pub struct Standby(Mutex<Weak<StandbyProcess>>);

struct StandbyProcess {
    /// This comes first, so that it is killed before its input ends, which it would take for a crash.
    child: Mutex<Child>,
    input: tokio::sync::Mutex<ChildStdin>,
}

/// Has a process stand by for the session until this future is dropped.
pub(super) async fn cover(session: &Session) -> Infallible {
    sleep(BRIEF_WORK).await;
    let Err(error) = keep_told(session).await;
    tracing::warn!("session {}: no process stands by for a crash: {error:#}", session.id);
    std::future::pending().await
}

async fn keep_told(session: &Session) -> Result<Infallible> {
    let standby = session.registry()?.standby.process()?;
    let mut environments = session.environment.follow();
    loop {
        let environment = environments.borrow_and_update().clone();
        if let Some(environment) = environment {
            let bytes = rmp_serde::to_vec_named(&(session.id, environment.to_variables()))?;
            // As a task it is never cut off in the middle, which would garble what follows.
            let standby = standby.clone();
            tokio::spawn(async move { standby.input.lock().await.write_all(&bytes).await }).await??;
        }
        environments.changed().await?;
    }
}

impl Standby {
    fn process(&self) -> Result<Arc<StandbyProcess>> {
        let mut running = lock(&self.0);
        if let Some(standby) = running.upgrade().filter(|it| matches!(lock(&it.child).try_wait(), Ok(None))) {
            return Ok(standby);
        }
        let mut command = Command::new(process::own_executable()?);
        command.arg(FLAG).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        process::detach(&mut command);
        let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
        let input = child.stdin.take().context("it has no input")?.into();
        let standby = Arc::new(StandbyProcess { child: child.into(), input });
        *running = Arc::downgrade(&standby);
        Ok(standby)
    }
}

/// The process calls this. It returns the environments once the broker has died and no other has come.
pub fn await_crash(paths: &Paths) -> Option<Vec<(SessionId, Variables)>> {
    let mut input = io::stdin().lock();
    let told = std::iter::from_fn(|| rmp_serde::from_read::<_, (SessionId, Variables)>(&mut input).ok());
    let environments: HashMap<_, _> = told.collect();
    for _ in 0..GRACE_SECONDS {
        thread::sleep(Duration::from_secs(1));
        // A broker that stops removes its socket, and so does whoever deletes the data folder.
        let error = UnixStream::connect(ShortPath::to(&paths.socket()).ok()?.as_path()).err()?;
        if error.kind() != io::ErrorKind::ConnectionRefused {
            return None;
        }
    }
    Some(environments.into_iter().collect())
}
