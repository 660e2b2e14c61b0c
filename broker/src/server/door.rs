//! The socket for guests. The broker's own lies in a private folder, so this one is in `/tmp`, and
//! exists only while a session is shared. Anyone can connect to it; identity is checked at once.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use interprocess::local_socket::tokio::{Listener, Stream, prelude::*};
use snaga_shared::paths::{self, Paths};
use snaga_shared::socket;

use crate::record::Digest;

pub struct Door {
    listener: Listener,
    path: PathBuf,
}

impl Door {
    pub fn open(paths: &Paths) -> Result<Self> {
        let uid = rustix::process::geteuid().as_raw();
        let folder = paths::guest_sockets();
        DirBuilder::new().recursive(true).mode(0o711).create(&folder)?;
        let found = folder.symlink_metadata()?;
        ensure!(found.is_dir() && found.uid() == uid, "{} is not a folder of yours", folder.display());
        fs::set_permissions(&folder, Permissions::from_mode(0o711))?;

        // The same for each broker of these data, so that guests find it again after a restart.
        let path = folder.join(&Digest::of(paths.data.canonicalize()?.as_os_str().as_bytes()).as_str()[..12]);
        let listener =
            socket::listen(&path).with_context(|| format!("cannot listen at {}", path.display()))?;
        fs::set_permissions(&path, Permissions::from_mode(0o666))?;
        Ok(Self { listener, path })
    }

    pub fn path(&self) -> String {
        self.path.display().to_string()
    }

    pub fn is_there(&self) -> bool {
        self.path.exists()
    }

    pub async fn accept(&self) -> io::Result<Stream> {
        self.listener.accept().await
    }

    pub fn remove(&self) {
        let _ = fs::remove_file(&self.path);
    }
}
