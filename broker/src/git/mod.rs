//! What the broker asks of git itself.

pub mod base;
pub mod changes;
mod command;
mod config;
pub mod conflict;
pub mod creation;
mod dirt;
mod head;
mod include;
pub mod layout;
pub mod project;
mod queue;
pub mod rebase;
pub mod removal;
mod run;
pub mod search_path;
mod snapshot;
mod stand_in;
pub mod versions;
pub mod worktree;

use std::path::Path;

use snaga_shared::GitStatus;

pub use self::command::GitLauncher;
pub use self::dirt::{DirtChecks, is_dirty};
pub use self::head::checked_out_commit;
pub use self::queue::{QueuePlace, Queues};
use self::run::Git;
pub use self::run::name_files;
pub use self::stand_in::keep_stand_ins_in;
use crate::settings::Environment;

/// Returns the commit that `name` stands for, if there is one.
pub async fn commit_named(
    name: &str,
    workspace: &Path,
    environment: &Environment,
) -> anyhow::Result<Option<String>> {
    Git::at(workspace, environment).await?.resolve(&format!("{name}^{{commit}}")).await
}

pub async fn status(workspace: &Path, environment: &Environment) -> Option<GitStatus> {
    let mut status = GitStatus { branch: project::branch(workspace)?, ..GitStatus::default() };
    let git = Git::at(workspace, environment).await.ok()?;
    let list_changes = ["status", "--porcelain=v2", "--branch", "--ignore-submodules=all"];
    for line in git.text(&list_changes).await.ok()?.lines() {
        if let Some((ahead, behind)) = line.strip_prefix("# branch.ab +").and_then(|it| it.split_once(" -")) {
            status.ahead = ahead.parse().ok()?;
            status.behind = behind.parse().ok()?;
        }
        status.untracked += u64::from(line.starts_with('?'));
    }
    let count_lines =
        ["diff", "--numstat", "--no-ext-diff", "--no-textconv", "--ignore-submodules=all", "HEAD"];
    // Before the first commit there is nothing to compare with.
    let counted = changes::count_lines(&git.text(&count_lines).await.unwrap_or_default());
    Some(GitStatus { added: counted.added, removed: counted.removed, ..status })
}
