//! Writes a worktree's files to the repository as a tree, and leaves its index alone.
//!
//! `git add` is of no use here: it runs git in nested repositories, with whatever those have configured.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;
use tokio::task::spawn_blocking;

use super::include;
use super::run::join_paths;
use super::worktree::Worktree;
use crate::files;

pub struct Snapshot {
    pub tree: String,
    /// The files that the index has in conflict.
    pub unmerged: Vec<PathBuf>,
    /// The untracked repositories inside the worktree, of which the tree holds nothing.
    pub nested: Vec<PathBuf>,
}

/// Takes all that is neither ignored, nor copied in by `.worktreeinclude`, nor a placeholder.
pub async fn take(worktree: &Worktree) -> Result<Snapshot> {
    let scratch = worktree.in_own_folder(copy_index).await?;
    let git = worktree.git.with_variable("GIT_INDEX_FILE", scratch.path().join("index"));
    let (modified, unmerged, untracked) = tokio::try_join!(
        git.paths(&["ls-files", "-z", "--modified"]),
        git.paths(&["diff-index", "--cached", "-z", "--name-only", "--diff-filter=U", "HEAD", "--"]),
        git.paths(&["ls-files", "-z", "--others", "--exclude-standard"]),
    )?;
    let is_folder = |path: &PathBuf| path.as_os_str().as_encoded_bytes().ends_with(b"/");
    let (nested, mut untracked): (Vec<_>, Vec<_>) = untracked.into_iter().partition(is_folder);
    let root = worktree.site.root();
    let is_placeholder = worktree.is_placeholder;
    let keep_work = move |own: &Path| {
        let copies = BTreeSet::from_iter(include::copies(own));
        untracked.retain(|path| !copies.contains(path) && !is_placeholder(&root.join(path)));
        Ok(untracked)
    };
    let untracked = worktree.in_own_folder(keep_work).await?;

    let changed = join_paths(modified.iter().chain(&unmerged).chain(&untracked));
    if !changed.is_empty() {
        git.text_with_input(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &changed)
            .await?;
    }
    let tree = git.text(&["write-tree"]).await?;
    spawn_blocking(move || scratch.close()).await??;
    Ok(Snapshot { tree, unmerged, nested })
}

/// The copy keeps the time of the index, by which git knows which files it must read again.
fn copy_index(own_folder: &Path) -> Result<TempDir> {
    let scratch = TempDir::with_prefix("snaga-index-")?;
    let mut index = files::open_regular(&own_folder.join("index"))?;
    let mut copy = File::create_new(scratch.path().join("index"))?;
    io::copy(&mut index, &mut copy)?;
    copy.set_modified(index.metadata()?.modified()?)?;
    Ok(scratch)
}
