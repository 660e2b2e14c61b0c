//! Reads the small files by which git's folders point to each other.
//!
//! They come with the project and may point anywhere. The paths are returned as written, and each caller
//! checks what it relies on.

use std::path::{Path, PathBuf};

use crate::files;

/// Git itself reads no larger `.git` file.
const FILE_LIMIT: u64 = 1 << 20;

/// In a linked worktree or a submodule, `.git` is a file. This returns the folder that it names.
pub fn linked_folder(root: &Path) -> Option<PathBuf> {
    let pointer = read_file(&root.join(".git"))?;
    Some(root.join(pointer.strip_prefix("gitdir:")?.trim()))
}

/// Returns the folder with the `HEAD` and the index of the work tree at `root`.
pub fn own_folder(root: &Path) -> PathBuf {
    linked_folder(root).unwrap_or_else(|| root.join(".git"))
}

/// Returns the folder with the objects, hooks and configuration that all worktrees share.
pub fn common_folder(own_folder: &Path) -> PathBuf {
    match read_file(&own_folder.join("commondir")) {
        Some(pointer) => own_folder.join(pointer.trim()),
        None => own_folder.to_owned(),
    }
}

/// Returns the `.git` file that the repository has on record for a linked worktree.
pub fn registered_git_file(own_folder: &Path) -> Option<PathBuf> {
    Some(read_file(&own_folder.join("gitdir"))?.trim().into())
}

/// Reads one of git's text files. One that cannot be read counts as missing.
pub fn read_file(path: &Path) -> Option<String> {
    Some(files::text_of(&files::read_bytes(path, FILE_LIMIT).ok()?))
}

/// Returns the own folders of the linked worktrees of the repository at `root`.
pub fn linked_worktrees(root: &Path) -> Vec<PathBuf> {
    let own = own_folder(root);
    // A bare repository is its own folder.
    let common = if own.exists() { common_folder(&own) } else { root.to_owned() };
    let entries = std::fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect()
}

/// Returns a link that stands in place of a reflog, for the work tree with this own folder.
pub fn linked_reflog(own_folder: &Path) -> Option<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(own_folder.join("logs"));
    walk.add(common_folder(own_folder).join("logs")).standard_filters(false);
    let is_link = |entry: &ignore::DirEntry| entry.depth() > 0 && entry.path_is_symlink();
    walk.build().flatten().find(is_link).map(ignore::DirEntry::into_path)
}

/// Returns the git command that has been begun in a work tree and is not finished.
pub fn open_operation(own_folder: &Path) -> Option<&'static str> {
    let signs = [
        ("rebase-apply/applying", "am"),
        ("rebase-apply", "rebase"),
        ("rebase-merge", "rebase"),
        ("MERGE_HEAD", "merge"),
        ("CHERRY_PICK_HEAD", "cherry-pick"),
        ("REVERT_HEAD", "revert"),
    ];
    signs.into_iter().find(|(sign, _)| own_folder.join(sign).exists()).map(|(_, command)| command)
}
