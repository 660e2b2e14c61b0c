//! The repository that a folder belongs to.

use std::path::Path;

use crate::text;

/// The nearest folder with a `.git`, or else `workspace` itself.
pub fn root(workspace: &Path) -> &Path {
    workspace.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(workspace)
}

/// The checked-out branch, or the start of the commit's id. It reads two small files, where running
/// git for each row of a listing would take milliseconds.
pub fn branch(workspace: &Path) -> Option<String> {
    let read = |path: &Path| text::read_authored(path, 4096).ok().flatten();
    let root = root(workspace);
    // In a worktree or a submodule, `.git` is a file that names the real folder.
    let git = match read(&root.join(".git")) {
        Some(link) => root.join(link.strip_prefix("gitdir:")?.trim()),
        None => root.join(".git"),
    };
    let head = read(&git.join("HEAD"))?;
    Some(head.trim().strip_prefix("ref: refs/heads/").unwrap_or(text::head(head.trim(), 8)).to_owned())
}
