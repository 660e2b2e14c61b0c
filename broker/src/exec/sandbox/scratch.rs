//! A session's private temporary folders and its changes to caches.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_with::{FromInto, serde_as};
use snaga_shared::SessionId;

#[serde_as]
#[derive(Clone, Serialize, Deserialize)]
pub struct Scratch(#[serde_as(as = "FromInto<OsString>")] pub(super) PathBuf);

impl Scratch {
    pub fn of(data: &Path, session: SessionId) -> Self {
        Self(data.join("scratch").join(session.to_string()))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// Marks the folder as used, if it is there.
    pub fn touch(&self) {
        let _ = File::open(&self.0).and_then(|folder| folder.set_modified(SystemTime::now()));
    }

    /// Returns where a path in a temporary folder really is.
    pub fn private(&self, path: &Path) -> PathBuf {
        self.0.join("private").join(path.strip_prefix("/").unwrap_or(path))
    }

    /// Returns what a command calls the file at `real`. This is the reverse of [`Self::private`].
    pub fn name_of(&self, real: &Path) -> Option<PathBuf> {
        Some(Path::new("/").join(real.strip_prefix(self.0.join("private")).ok()?))
    }

    /// Returns where the private `/tmp` really is, which commands without mounts of their own must be told.
    pub fn temporary_folder(&self) -> PathBuf {
        self.private(Path::new("/tmp"))
    }

    /// Removes as much as it can; what stays only takes space.
    pub fn remove(&self) {
        if fs::remove_dir_all(&self.0).is_err() {
            // Go's cache and overlayfs leave folders that their owner may not change.
            make_writable(&self.0);
            let _ = fs::remove_dir_all(&self.0);
        }
    }
}

fn make_writable(folder: &Path) {
    let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_writable(&entry.path());
        }
    }
}
