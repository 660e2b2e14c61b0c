//! Copies the ignored files that `.worktreeinclude` names into a new worktree.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::run::{Git, join_paths, split_paths};
use super::worktree::replace;
use crate::files;

const PATTERNS_FILE: &str = ".worktreeinclude";

/// This file, in a worktree's own git folder, lists the copies, so that none is ever committed.
const COPIES_FILE: &str = "snaga-copies";
const COPIES_FILE_LIMIT: u64 = 64 << 20;

/// Copies from the checkout that `source` runs in. Returns a line on each file that could not be copied.
pub async fn copy(source: &Git, root: PathBuf, own_folder: PathBuf) -> Result<Vec<String>> {
    let from = source.folder().to_owned();
    if !tokio::fs::symlink_metadata(from.join(PATTERNS_FILE)).await.is_ok_and(|found| found.is_file()) {
        return Ok(Vec::new());
    }
    let matching =
        source.bytes(&["ls-files", "-z", "--others", "--ignored", "--exclude-from", PATTERNS_FILE]).await?;
    let ignored = split_paths(&source.output(&["check-ignore", "-z", "--stdin"], &matching).await?.stdout);
    spawn_blocking(move || {
        replace(&own_folder.join(COPIES_FILE), &join_paths(&ignored))?;
        let problem = |path: &PathBuf| {
            let error = copy_file(&from, &root, path).err()?;
            Some(format!("{} was not copied into the worktree: {error}", path.display()))
        };
        Ok(ignored.iter().filter_map(problem).collect())
    })
    .await?
}

pub fn copies(own_folder: &Path) -> Vec<PathBuf> {
    split_paths(&files::read_bytes(&own_folder.join(COPIES_FILE), COPIES_FILE_LIMIT).unwrap_or_default())
}

/// Returns the copies in the worktree at `root` that were edited there, and now differ from those in `source`.
pub fn edited_copies(own_folder: &Path, root: &Path, source: &Path) -> Vec<PathBuf> {
    let modified = |path: &Path| path.symlink_metadata().and_then(|found| found.modified()).ok();
    let read = |path: &Path| files::read_bytes(path, COPIES_FILE_LIMIT).ok();
    let listed_at = modified(&own_folder.join(COPIES_FILE));
    let mut edited = copies(own_folder);
    edited.retain(|path| {
        let copy = root.join(path);
        let is_as_original = || read(&copy).is_some_and(|bytes| Some(bytes) == read(&source.join(path)));
        modified(&copy) >= listed_at && !is_as_original()
    });
    edited
}

/// Follows no link on either side, and replaces nothing. The copy keeps the original's time, so an edit shows.
fn copy_file(from: &Path, to: &Path, path: &Path) -> io::Result<()> {
    let is_link = |root: &Path| path.ancestors().any(|part| root.join(part).is_symlink());
    if is_link(from) || is_link(to) {
        return Err(io::Error::other("it is a link, or lies behind one"));
    }
    let mut original = files::real::open(&from.join(path))?;
    let copy = to.join(path);
    fs::create_dir_all(copy.parent().unwrap_or(to))?;
    let metadata = original.metadata()?;
    let mut copy = match File::options().write(true).create_new(true).mode(metadata.mode() & 0o777).open(copy)
    {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(()),
        opened => opened?,
    };
    io::copy(&mut original, &mut copy)?;
    copy.set_modified(metadata.modified()?)
}
