//! The repository that a folder belongs to.

use std::path::{Path, PathBuf};

use crate::{files, text};

/// The nearest folder with a `.git`, or else `workspace` itself.
pub fn root(workspace: &Path) -> &Path {
    workspace.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(workspace)
}

/// The checked-out branch, or the start of the commit's id. It reads two small files, where running
/// git for each row of a listing would take milliseconds.
pub fn branch(workspace: &Path) -> Option<String> {
    let root = root(workspace);
    let folder = link_at(root).unwrap_or_else(|| root.join(".git"));
    let head = read(&folder.join("HEAD"))?;
    Some(head.trim().strip_prefix("ref: refs/heads/").unwrap_or(text::head(head.trim(), 8)).to_owned())
}

/// What a repository's worktrees share their memory and trust by: the root of the main one.
pub fn home(workspace: &Path) -> PathBuf {
    let main = || {
        let own = linked_git_folder(workspace)?;
        // The pointer comes with the project, so the repository must point back.
        let back = Path::new(read(&own.join("gitdir"))?.trim()).canonicalize().ok()?;
        let common = own.join(read(&own.join("commondir"))?.trim()).canonicalize().ok()?;
        let is_linked = back == root(workspace).join(".git")
            && own.canonicalize().ok()?.starts_with(common.join("worktrees"));
        is_linked.then(|| {
            if common.ends_with(".git") { common.with_file_name("").components().collect() } else { common }
        })
    };
    main().unwrap_or_else(|| root(workspace).to_owned())
}

/// In a worktree or a submodule, `.git` is a file that names the real folder.
pub fn linked_git_folder(workspace: &Path) -> Option<PathBuf> {
    link_at(root(workspace))
}

fn link_at(root: &Path) -> Option<PathBuf> {
    Some(root.join(read(&root.join(".git"))?.strip_prefix("gitdir:")?.trim()))
}

fn read(path: &Path) -> Option<String> {
    files::read_authored(path, 4096).ok().flatten()
}
