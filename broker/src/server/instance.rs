//! Being the only broker: the lock that is held for life, and the socket.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use interprocess::local_socket::tokio::Listener;
use snaga_shared::paths::{self, Paths};
use snaga_shared::socket;

/// How long another broker may hold the lock without a socket, while it starts or stops.
const PATIENCE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(5);

pub struct Instance {
    pub listener: Listener,
    paths: Paths,
    lock: File,
}

impl Instance {
    /// `None` if another broker serves.
    pub async fn claim(paths: &Paths) -> Result<Option<Self>> {
        paths::ensure_private(&paths.data)?;
        paths::ensure_private(&paths.sockets())?;
        let lock = File::options().create(true).truncate(false).write(true).open(paths.lock());
        let mut lock = lock.with_context(|| format!("cannot open {}", paths.lock().display()))?;
        let is_served = async || socket::connect(&paths.socket()).await.is_ok();

        let deadline = Instant::now() + PATIENCE;
        loop {
            if is_served().await {
                return Ok(None);
            }
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => tokio::time::sleep(RETRY).await,
                Err(TryLockError::WouldBlock) => {
                    bail!("another broker holds {} and does not answer", paths.lock().display())
                }
                Err(TryLockError::Error(error)) => return Err(error).context("cannot take the lock"),
            }
        }
        // A broker whose lock file was deleted still serves, and must not be displaced.
        if is_served().await {
            return Ok(None);
        }
        // The pid only serves to recreate a deleted socket, so a full disk is no reason to give up.
        let _ = lock.set_len(0).and_then(|()| write!(lock, "{}", std::process::id()));
        let listener = socket::listen(&paths.socket())
            .with_context(|| format!("cannot listen at {}", paths.socket().display()))?;
        Ok(Some(Self { listener, paths: paths.clone(), lock }))
    }

    /// Recreates the socket if something has deleted it.
    pub fn rebind(&mut self) -> Result<()> {
        if self.paths.socket().symlink_metadata().is_err() {
            ensure!(self.owns_the_folder(), "its folder is no longer this broker's");
            paths::ensure_private(&self.paths.sockets())?;
            self.listener = socket::listen(&self.paths.socket())?;
            log::info!("recreated the socket");
        }
        Ok(())
    }

    pub fn unlink(&self) {
        if self.owns_the_folder() {
            let _ = fs::remove_file(self.paths.socket());
        }
    }

    /// False once the data folder has been deleted, and perhaps made anew by another broker.
    fn owns_the_folder(&self) -> bool {
        self.lock.metadata().is_ok_and(|lock| lock.nlink() > 0)
    }
}
