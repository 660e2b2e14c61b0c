//! Asks git for things, without holding up a thread that serves sessions.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use super::command::{GitLauncher, complaint, succeeded};
use super::config::Config;
use super::layout;
use crate::settings::Environment;

/// An editor holds the index for a moment each time that it looks, and nothing announces the end of that.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const LOCK_RETRY: Duration = Duration::from_millis(50);

/// Git, set up for one folder.
#[derive(Clone)]
pub struct Git(GitLauncher);

impl Git {
    pub async fn at(folder: &Path, environment: &Environment) -> Result<Self> {
        Self::set_up(GitLauncher::in_checkout, folder, environment).await
    }

    pub async fn in_bare_repository(folder: &Path, environment: &Environment) -> Result<Self> {
        Self::set_up(GitLauncher::in_bare_repository, folder, environment).await
    }

    async fn set_up(
        launcher: fn(&Path, &Environment) -> Result<GitLauncher>,
        folder: &Path,
        environment: &Environment,
    ) -> Result<Self> {
        let folder = folder.to_owned();
        let environment = environment.clone();
        spawn_blocking(move || launcher(&folder, &environment).map(Self)).await?
    }

    pub fn folder(&self) -> &Path {
        self.0.folder()
    }

    pub fn config(&self) -> &Config {
        self.0.config()
    }

    /// Fails if git would add a line to some file elsewhere when it moves a branch, such as a shell's startup file.
    pub async fn ensure_no_linked_reflog(&self) -> Result<()> {
        let folder = self.folder().to_owned();
        match spawn_blocking(move || layout::linked_reflog(&layout::own_folder(&folder))).await? {
            Some(link) => bail!("{} is a link, through which git would write elsewhere", link.display()),
            None => Ok(()),
        }
    }

    pub fn with_variable(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut git = self.clone();
        git.0.set_variable(name, value);
        git
    }

    /// Returns what git prints, without the last line end.
    pub async fn text(&self, arguments: &[&str]) -> Result<String> {
        self.text_with_input(arguments, &[]).await
    }

    pub async fn text_with_input(&self, arguments: &[&str], input: &[u8]) -> Result<String> {
        let printed = succeeded(self.output(arguments, input).await?)?;
        Ok(String::from_utf8_lossy(&printed).trim_end_matches('\n').to_owned())
    }

    pub async fn bytes(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        self.bytes_with_input(arguments, &[]).await
    }

    pub async fn bytes_with_input(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        succeeded(self.output(arguments, input).await?)
    }

    /// Returns the paths that a command with `-z` prints.
    pub async fn paths(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        Ok(split_paths(&self.bytes(arguments).await?))
    }

    /// Runs a command that exits with 1 to say no, and returns `None` then.
    pub async fn answer(&self, arguments: &[&str]) -> Result<Option<String>> {
        let ran = self.output(arguments, &[]).await?;
        if ran.status.code() == Some(1) {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&succeeded(ran)?).trim_end().to_owned()))
    }

    /// Returns the id of the object that `name` stands for, if there is one.
    pub async fn resolve(&self, name: &str) -> Result<Option<String>> {
        self.answer(&["rev-parse", "--quiet", "--verify", "--end-of-options", name]).await
    }

    /// Returns the commit that a branch is at. No text of `branch` is read as a revision.
    pub async fn tip_of(&self, branch: &str) -> Result<Option<String>> {
        let ran =
            self.output(&["show-ref", "--verify", "--hash", &format!("refs/heads/{branch}")], &[]).await?;
        Ok(ran.status.success().then(|| String::from_utf8_lossy(&ran.stdout).trim().to_owned()))
    }

    /// Returns the branch that is checked out, or `None` for a detached `HEAD`.
    pub async fn current_branch(&self) -> Result<Option<String>> {
        let head = self.answer(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        Ok(head.and_then(|head| Some(head.strip_prefix("refs/heads/")?.to_owned())))
    }

    pub async fn tree_of(&self, commit: &str) -> Result<String> {
        self.text(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).await
    }

    pub async fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        Ok(self.answer(&["merge-base", "--is-ancestor", older, newer]).await?.is_some())
    }

    pub async fn paths_between(&self, from: &str, to: &str) -> Result<Vec<PathBuf>> {
        self.paths(&["diff-tree", "-r", "-z", "--name-only", from, to, "--"]).await
    }

    /// Makes a commit that no branch holds yet, and returns its id. It is signed if the user's own commits are.
    pub async fn commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        if !self.config().signs {
            return self.unsigned_commit(tree, parents, message).await;
        }
        let signed = self.commit_tree("--gpg-sign", tree, parents, message).await;
        signed.context("cannot sign a commit, as your commit.gpgSign asks")
    }

    /// Makes a commit that will never land.
    pub async fn unsigned_commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        self.commit_tree("--no-gpg-sign", tree, parents, message).await
    }

    async fn commit_tree(
        &self,
        signing: &str,
        tree: &str,
        parents: &[&str],
        message: &str,
    ) -> Result<String> {
        let mut arguments = vec!["commit-tree", signing, tree];
        arguments.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        let message = format!("{}\n", message.replace('\0', "").trim_end());
        self.text_with_input(&arguments, message.as_bytes()).await
    }

    /// Runs git to its end, however it exits. It is run again while another git holds a lock that it needs.
    pub async fn output(&self, arguments: &[&str], input: &[u8]) -> Result<Output> {
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            let ran = self.run_once(arguments, input).await?;
            let is_locked_out = !ran.status.success() && complaint(&ran).contains(".lock': File exists");
            if !is_locked_out || Instant::now() >= deadline {
                return Ok(ran);
            }
            sleep(LOCK_RETRY).await;
        }
    }

    async fn run_once(&self, arguments: &[&str], input: &[u8]) -> Result<Output> {
        let launcher = self.0.clone();
        let arguments: Vec<_> = arguments.iter().map(|argument| argument.to_string()).collect();
        let input = input.to_owned();
        spawn_blocking(move || launcher.run(&arguments, &input)).await?
    }
}

pub fn split_paths(printed: &[u8]) -> Vec<PathBuf> {
    let names = printed.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    names.map(|name| OsStr::from_bytes(name).into()).collect()
}

pub fn join_paths<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path.as_os_str().as_bytes().iter().copied().chain([0])).collect()
}

/// Names the first few of these files, for a sentence.
pub fn name_files(paths: &[PathBuf]) -> String {
    const NAMED: usize = 20;
    let mut names: Vec<_> = paths.iter().take(NAMED).map(|path| path.display().to_string()).collect();
    if paths.len() > NAMED {
        names.push(format!("and {} more", paths.len() - NAMED));
    }
    names.join(", ")
}
