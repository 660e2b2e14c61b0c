//! What the broker asks of git itself.

pub mod layout;
pub mod project;

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use snaga_shared::GitStatus;
use tokio::process::Command;
use tokio::time::timeout;

use crate::settings::Environment;

/// Checking a large repository out takes a while.
const PATIENCE: Duration = Duration::from_secs(120);

/// Git runs outside the sandbox here, so it must start none of the programs that a repository can name.
async fn run_git(folder: &Path, environment: &Environment, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new("git");
    let inherited = ["PATH", "HOME", "XDG_CONFIG_HOME"].map(|name| Some((name, environment.get(name)?)));
    command.current_dir(folder).env_clear().envs(inherited.into_iter().flatten()).stdin(Stdio::null());
    command.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]);
    command.args(["-c", "safe.bareRepository=explicit"]);
    let ran = timeout(PATIENCE, command.args(arguments).kill_on_drop(true).output()).await;
    let ran = ran.context("git took too long")?.context("cannot run git")?;
    ensure!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr).trim());
    Ok(String::from_utf8_lossy(&ran.stdout).into_owned())
}

/// Adds a worktree beside the repository, on the new branch `snaga/NAME` from the last commit. Returns
/// the place in it that matches `workspace`.
pub async fn add_worktree(workspace: &Path, name: &str, environment: &Environment) -> Result<PathBuf> {
    let worktree = format!("{}.worktrees/{name}", project::main_root(workspace).display());
    if !Path::new(&worktree).exists() {
        let branch = format!("snaga/{name}");
        let added =
            run_git(workspace, environment, &["worktree", "add", "-b", &branch, &worktree, "HEAD"]).await;
        added.context("cannot make a worktree, which takes a git repository with a commit")?;
    }
    let within = Path::new(&worktree).join(workspace.strip_prefix(project::root(workspace))?);
    Ok(within.canonicalize().unwrap_or(worktree.into()))
}

pub async fn status(workspace: &Path, environment: &Environment) -> Option<GitStatus> {
    let mut status = GitStatus { branch: project::branch(workspace)?, ..GitStatus::default() };
    let list_changes = ["status", "--porcelain=v2", "--branch", "--ignore-submodules=all"];
    for line in run_git(workspace, environment, &list_changes).await.ok()?.lines() {
        if let Some((ahead, behind)) = line.strip_prefix("# branch.ab +").and_then(|it| it.split_once(" -")) {
            status.ahead = ahead.parse().ok()?;
            status.behind = behind.parse().ok()?;
        }
        status.untracked += u64::from(line.starts_with('?'));
    }
    let count_lines =
        ["diff", "--numstat", "--no-ext-diff", "--no-textconv", "--ignore-submodules=all", "HEAD"];
    // Before the first commit there is nothing to compare with.
    for line in run_git(workspace, environment, &count_lines).await.unwrap_or_default().lines() {
        let mut counts = line.split('\t').map(|count| count.parse().unwrap_or(0));
        status.added += counts.next()?;
        status.removed += counts.next()?;
    }
    Some(status)
}
