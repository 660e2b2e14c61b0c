//! The socket for guests. The broker's own lies in a private folder, so this one is in `/tmp`, and
//! exists only while a session is shared. Anyone can connect to it; identity is checked at once.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use interprocess::local_socket::tokio::{Listener, Stream, prelude::*};
use snaga_shared::paths::{self, Paths};
use snaga_shared::socket;
use tokio::sync::{Mutex, watch};

use crate::record::Digest;
use crate::services::Services;

pub struct GuestSocket {
    services: Arc<Services>,
    bound: watch::Sender<Option<Arc<BoundSocket>>>,
    /// This is held while the socket is opened or closed.
    changing: Mutex<()>,
}

struct BoundSocket {
    listener: Listener,
    path: PathBuf,
}

impl GuestSocket {
    pub fn new(services: Arc<Services>) -> Self {
        Self { services, bound: watch::Sender::default(), changing: Mutex::default() }
    }

    pub async fn open(&self) -> Result<()> {
        let _changing = self.changing.lock().await;
        self.bind()?;
        Ok(())
    }

    /// Opens the socket if anything is shared, and else closes it. Returns its path while it is open.
    pub async fn open_or_close(&self) -> Result<Option<String>> {
        let _changing = self.changing.lock().await;
        if self.services.store.shared_with(None).await?.is_empty() {
            self.close();
            return Ok(None);
        }
        Ok(Some(self.bind()?.path.display().to_string()))
    }

    /// Closes the socket if it is open, and no account is left to use it.
    pub async fn close_if_unused(&self) -> Result<()> {
        if self.bound.borrow().is_some() {
            self.open_or_close().await?;
        }
        Ok(())
    }

    pub fn close(&self) {
        if let Some(bound) = self.bound.send_replace(None) {
            // Something that cleans `/tmp` may have been there first.
            let _ = fs::remove_file(&bound.path);
        }
    }

    /// Waits for a guest, also while the socket is closed.
    pub async fn accept(&self) -> io::Result<Stream> {
        let mut changes = self.bound.subscribe();
        loop {
            let bound = changes.borrow_and_update().clone();
            tokio::select! {
                Some(accepted) = async { Some(bound?.listener.accept().await) } => return accepted,
                _ = changes.changed() => {}
            }
        }
    }

    fn bind(&self) -> Result<Arc<BoundSocket>> {
        if let Some(bound) = self.bound.borrow().clone().filter(|bound| bound.path.exists()) {
            return Ok(bound);
        }
        let bound = Arc::new(BoundSocket::new(&self.services.paths)?);
        self.bound.send_replace(Some(bound.clone()));
        Ok(bound)
    }
}

impl BoundSocket {
    fn new(paths: &Paths) -> Result<Self> {
        let uid = rustix::process::geteuid().as_raw();
        let folder = paths::guest_sockets();
        DirBuilder::new().recursive(true).mode(0o711).create(&folder)?;
        let found = folder.symlink_metadata()?;
        ensure!(found.is_dir() && found.uid() == uid, "{} is not a folder of yours", folder.display());
        fs::set_permissions(&folder, Permissions::from_mode(0o711))?;

        // The name is the same for each broker of these data, so that guests find it again after a restart.
        let data = Digest::of(paths.data.canonicalize()?.as_os_str().as_bytes());
        let path = folder.join(&data.as_str()[..12]);
        let listener =
            socket::listen(&path).with_context(|| format!("cannot listen at {}", path.display()))?;
        fs::set_permissions(&path, Permissions::from_mode(0o666))?;
        Ok(Self { listener, path })
    }
}
