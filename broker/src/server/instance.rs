//! Being the only broker: the lock that is held for life, and the right to the socket that comes with it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use interprocess::local_socket::tokio::Listener;
use snaga_shared::paths::{self, Paths};
use snaga_shared::socket::{self, ShortPath};

/// Another broker may hold the lock this long without a socket, while it starts or stops.
const PATIENCE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(5);

pub struct Instance {
    pub paths: Paths,
    pub lock: File,
}

impl Instance {
    /// Returns `None` if another broker serves.
    pub fn claim(paths: Paths) -> Result<Option<Self>> {
        paths::ensure_private(&paths.data)?;
        paths::ensure_private(&paths.sockets())?;
        let lock = File::options().create(true).truncate(false).write(true).open(paths.lock());
        let lock = lock.with_context(|| format!("cannot open {}", paths.lock().display()))?;
        let is_served = || {
            ShortPath::to(&paths.socket()).and_then(|socket| UnixStream::connect(socket.as_path())).is_ok()
        };

        let deadline = Instant::now() + PATIENCE;
        while !is_served() {
            match lock.try_lock() {
                // A broker whose lock file was deleted still serves, and must not be displaced.
                Ok(()) if is_served() => break,
                Ok(()) => return Ok(Some(Self { paths, lock })),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(RETRY),
                Err(TryLockError::WouldBlock) => {
                    bail!("another broker holds {} and does not answer", paths.lock().display())
                }
                Err(TryLockError::Error(error)) => return Err(error).context("cannot take the lock"),
            }
        }
        Ok(None)
    }

    /// Replaces a stale socket, or one that something has deleted.
    pub fn listen(&self) -> Result<Listener> {
        ensure!(self.owns_the_folder(), "the data folder is no longer this broker's");
        // The pid only serves to have the socket recreated, so a full disk is no reason to give up.
        let pid = std::process::id().to_string();
        let _ = self.lock.write_all_at(pid.as_bytes(), 0).and_then(|()| self.lock.set_len(pid.len() as u64));
        paths::ensure_private(&self.paths.sockets())?;
        socket::listen(&self.paths.socket())
            .with_context(|| format!("cannot listen at {}", self.paths.socket().display()))
    }

    pub fn has_socket(&self) -> bool {
        self.paths.socket().symlink_metadata().is_ok()
    }

    /// Says whether another broker has made the data folder anew.
    pub fn is_displaced(&self) -> bool {
        !self.owns_the_folder() && self.has_socket()
    }

    pub fn unlink(&self) {
        if self.owns_the_folder() {
            let _ = fs::remove_file(self.paths.socket());
        }
    }

    /// This is false once the data folder has been deleted or moved, and perhaps made anew by another broker.
    fn owns_the_folder(&self) -> bool {
        let inode = |found: io::Result<fs::Metadata>| found.ok().map(|found| found.ino());
        inode(self.lock.metadata()) == inode(self.paths.lock().metadata())
    }
}
