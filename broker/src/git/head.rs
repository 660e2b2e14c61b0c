//! Finds the commit that git has checked out, without running git.

use std::path::Path;

use super::{layout, project};

/// Returns `None` outside a repository, and before its first commit.
pub fn checked_out_commit(workspace: &Path) -> Option<String> {
    let own_folder = layout::own_folder(project::root(workspace));
    let head = layout::read_file(&own_folder.join("HEAD"))?;
    let Some(branch) = head.trim().strip_prefix("ref: ") else { return commit_id(&head) };
    let common_folder = layout::common_folder(&own_folder);
    if let Some(loose) = layout::read_file(&common_folder.join(branch)) {
        return commit_id(&loose);
    }
    let packed = layout::read_file(&common_folder.join("packed-refs"))?;
    let (commit, _) =
        packed.lines().filter_map(|line| line.split_once(' ')).find(|(_, name)| *name == branch)?;
    commit_id(commit)
}

fn commit_id(text: &str) -> Option<String> {
    let id = text.trim();
    let is_valid = matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_valid.then(|| id.to_owned())
}
