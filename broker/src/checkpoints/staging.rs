//! Holds the new contents of an undo until all are written, so that a full disk stops it before it begins.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::folder::OpenFolder;
use crate::files::DRAFT_PREFIX;
use crate::record::{Digest, Span};

/// A folder that goes when this is dropped.
pub struct Staging {
    path: PathBuf,
    folder: OpenFolder,
}

impl Staging {
    /// The folder is in `store` if files can be renamed from there into `workspace`, and else in `workspace`.
    ///
    /// It has the same name for a span and its reverse, so whichever follows a crash clears away what that left.
    pub fn new(store: &Path, workspace: &Path, span: &Span) -> io::Result<Self> {
        let ends = [span.0.as_str().min(span.1.as_str()), span.0.as_str().max(span.1.as_str())];
        let name = format!("{DRAFT_PREFIX}{}", Digest::of(ends.concat()).as_str());
        let is_near = OpenFolder::open(store)?.shares_a_mount_with(&OpenFolder::open(workspace)?)?;
        let path = if is_near { store } else { workspace }.join(name);
        match fs::remove_dir_all(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => DirBuilder::new().mode(0o700).create(&path)?,
        }
        Ok(Self { folder: OpenFolder::open(&path)?, path })
    }

    /// Writes the file that is to be at the absolute `path`.
    pub fn stage(&self, path: &Path, mode: u32, contents: &[u8]) -> io::Result<()> {
        let replaced = path.symlink_metadata().ok();
        self.folder.create_file(staged_name(path).as_str().as_ref(), mode, contents, replaced.as_ref())
    }

    /// Moves the file that was staged for `path` into `folder`, where it gets `name`.
    pub fn deliver(&self, path: &Path, folder: &OpenFolder, name: &OsStr) -> io::Result<()> {
        folder.move_in(&self.folder, staged_name(path).as_str().as_ref(), name)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if let Err(error) = fs::remove_dir_all(&self.path) {
            tracing::warn!("cannot remove {}: {error}", self.path.display());
        }
    }
}

fn staged_name(path: &Path) -> Digest {
    Digest::of(path.as_os_str().as_bytes())
}
