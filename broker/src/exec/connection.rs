//! One connection from the broker to a holder, and the start of a holder. Nothing here has a
//! deadline: the caller sets one through the watchdog.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use futures_util::StreamExt;
use snaga_shared::socket::{self, ShortPath};
use snaga_shared::{frame, process};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::Mutex;

use super::protocol::{HOLDER_FLAG, HolderGreeting, HolderOrder, HolderReport};
use super::strays;
use crate::secrets::Secret;

/// Without this lock, two calls that both find no holder would both bind the socket, and what the
/// first holder runs could never be reached again. Nothing waits for a process under it.
static BINDING: Mutex<()> = Mutex::const_new(());

/// A connection to a holder that has greeted.
pub struct HolderConnection {
    reports: frame::Reader<OwnedReadHalf>,
    orders: OwnedWriteHalf,
    pub version: u32,
    pub secrets: Vec<Secret>,
}

impl HolderConnection {
    /// Returns `None` if no holder runs.
    pub async fn open(socket: &Path) -> io::Result<Option<Self>> {
        match connect(socket).await? {
            Some(stream) => Ok(Self::await_greeting(stream).await),
            None => Ok(None),
        }
    }

    /// Starts a holder, unless another call has just done so. The broker binds and connects before
    /// the holder exists, so there is no moment to wait for.
    pub async fn start_holder(socket: &Path, spool: &Path) -> io::Result<Self> {
        loop {
            let binding = BINDING.lock().await;
            if let Some(stream) = connect(socket).await? {
                drop(binding);
                match Self::await_greeting(stream).await {
                    Some(connection) => return Ok(connection),
                    None => continue,
                }
            }
            // What is there, if anything, was left by a holder that has exited.
            let _ = fs::remove_file(socket);
            let address = ShortPath::to(socket)?;
            let listener = UnixListener::bind(address.as_path())?;
            let stream = UnixStream::connect(address.as_path()).await?;
            drop(binding);
            spawn_holder(listener, spool)?;
            return Self::await_greeting(stream).await.ok_or_else(|| io::Error::other("it exited at once"));
        }
    }

    /// Returns `None` if the holder exited, being empty, before it took this connection.
    async fn await_greeting(stream: UnixStream) -> Option<Self> {
        let (reports, orders) = stream.into_split();
        let mut reports = frame::reader(reports);
        let HolderGreeting { version, secrets } = frame::expect(reports.next().await).ok()?;
        Some(Self { reports, orders, version, secrets })
    }

    pub async fn send(&mut self, order: &HolderOrder) -> io::Result<()> {
        frame::write(&mut self.orders, order).await
    }

    /// Returns the next report. This is cancel-safe.
    pub async fn receive(&mut self) -> io::Result<HolderReport> {
        frame::expect(self.reports.next().await)
    }

    /// Sends `order`, and returns the first report.
    pub async fn ask(&mut self, order: &HolderOrder) -> io::Result<HolderReport> {
        self.send(order).await?;
        self.receive().await
    }
}

/// Says whether a holder may be behind `socket`. What one that has exited left there is removed.
pub async fn is_in_use(socket: &Path) -> bool {
    let _binding = BINDING.lock().await;
    let is_stale = matches!(connect(socket).await, Ok(None));
    if is_stale {
        // If it stays, it is tried again at the next start.
        let _ = fs::remove_file(socket);
    }
    !is_stale
}

async fn connect(socket: &Path) -> io::Result<Option<UnixStream>> {
    match UnixStream::connect(ShortPath::to(socket)?.as_path()).await {
        Ok(stream) => Ok(Some(stream)),
        Err(error) if socket::nobody_listens(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

fn spawn_holder(listener: UnixListener, spool: &Path) -> io::Result<()> {
    let mut command = Command::new(process::own_executable()?);
    command.arg(HOLDER_FLAG).arg(spool).env_clear();
    command.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(Stdio::null());
    process::detach(&mut command);
    let mut child = tokio::process::Command::from(command).spawn()?;
    tracing::debug!(pid = child.id(), "started a holder for {}", spool.display());
    let spool = spool.to_owned();
    tokio::spawn(async move {
        if !child.wait().await.is_ok_and(|status| status.success()) {
            strays::end_beside(&spool).await;
        }
    });
    Ok(())
}
