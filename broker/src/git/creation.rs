//! Makes a worktree beside the repository, on a new branch from the last commit.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokio::task::spawn_blocking;

use super::run::Git;
use super::worktree::{Provenance, Site, replace};
use super::{config, include, layout, project};
use crate::settings::Environment;
use crate::{files, text};

const NAME_BYTES: usize = 128;
const PROBLEMS_TOLD: usize = 5;

const NEEDS_A_COMMIT: &str = "cannot make a worktree, which takes a git repository with a commit";

/// The checkout that a worktree starts from.
pub struct Source {
    pub repository: PathBuf,
    /// The place of the session's folder in the checkout.
    within: PathBuf,
    git: Git,
    commit: String,
}

pub struct NewWorktree {
    pub site: Site,
    pub base: Option<String>,
    /// The folder in it that matches the one that it was made from.
    pub workspace: PathBuf,
    pub warnings: Vec<String>,
}

impl Source {
    pub async fn of(workspace: &Path, environment: &Environment) -> Result<Self> {
        let folder = workspace.to_owned();
        let find_roots = move || (project::root(&folder).to_owned(), project::main_root(&folder));
        let (root, repository) = spawn_blocking(find_roots).await?;
        ensure!(tokio::fs::try_exists(root.join(".git")).await?, NEEDS_A_COMMIT);
        let git = Git::at(&root, environment).await.context(NEEDS_A_COMMIT)?;
        let commit = git.resolve("HEAD^{commit}").await.context(NEEDS_A_COMMIT)?.context(NEEDS_A_COMMIT)?;
        Ok(Self { repository, within: workspace.strip_prefix(root)?.to_owned(), git, commit })
    }

    /// Returns the provenance of a worktree whose work lands on the branch that is checked out here.
    pub async fn provenance(&self, mark: &str) -> Result<Provenance> {
        let base = self.git.current_branch().await?;
        Ok(Provenance { base, start: Some(self.commit.clone()), mark: mark.to_owned() })
    }

    /// Returns the worktree that the request with this mark has made, or had begun to make.
    pub async fn made_by(&self, mark: &str) -> Result<Option<Site>> {
        let repository = self.repository.clone();
        let mark = mark.to_owned();
        let has_mark = move |own: &PathBuf| {
            Provenance::read(own).is_some_and(|provenance| provenance.mark == mark)
                || layout::read_file(&own.join("locked")).is_some_and(|reason| reason.trim() == mark)
        };
        let find = move || {
            let own = layout::linked_worktrees(&repository).into_iter().find(has_mark)?;
            Site::around(&own.join(layout::registered_git_file(&own)?).canonicalize().ok()?)
        };
        Ok(spawn_blocking(find).await?)
    }

    /// Returns the site for a session of this name, unless its folder or its branch is taken.
    pub async fn free_site(&self, session: &str) -> Result<Option<Site>> {
        let site = Site { repository: self.repository.clone(), name: name_in_git(session) };
        // The pattern also matches the branches below this one, which are in its way too.
        let branches = self.git.text(&["for-each-ref", &format!("refs/heads/{}", site.branch())]).await?;
        let is_free = branches.is_empty() && tokio::fs::symlink_metadata(site.root()).await.is_err();
        Ok(is_free.then_some(site))
    }

    /// The lock carries the mark from the first moment, so that a resend after a crash finds the worktree.
    pub async fn check_out(&self, site: &Site, mark: &str) -> Result<()> {
        let folder = project::worktrees_folder(&self.repository);
        let is_link = tokio::fs::symlink_metadata(&folder).await.is_ok_and(|found| found.is_symlink());
        ensure!(!is_link, "cannot make a worktree, since {} is a link", folder.display());
        self.git.ensure_no_linked_reflog().await?;
        // Git would otherwise make this folder in the stand-in.
        let checkout = self.git.folder().to_owned();
        let registrations = move || layout::common_folder(&layout::own_folder(&checkout)).join("worktrees");
        spawn_blocking(move || std::fs::create_dir_all(registrations()))
            .await?
            .context("cannot make a worktree")?;
        let root = site.root().display().to_string();
        let branch = site.branch();
        let add =
            ["worktree", "add", "--quiet", "--lock", "--reason", mark, "-b", &branch, &root, &self.commit];
        let added = self.git.text(&add).await;
        if added.is_err() && tokio::fs::symlink_metadata(&root).await.is_err() {
            // Git takes its folder back, and leaves the branch if it got as far as to make it.
            let _ = self.git.text(&["update-ref", "-d", &format!("refs/heads/{branch}"), &self.commit]).await;
        }
        added.map(drop).context("cannot make a worktree")
    }

    /// Completes a worktree that has been checked out. To do so again changes nothing.
    pub async fn complete(&self, site: Site, provenance: Provenance) -> Result<NewWorktree> {
        let root = site.root();
        let looked_at = site.clone();
        let git = self.git.clone();
        let own = spawn_blocking(move || leave_stand_in(&looked_at, &git)).await??;
        let mut warnings = include::copy(&self.git, root.clone(), own.clone()).await?;
        warnings.truncate(PROBLEMS_TOLD);
        let within = root.join(&self.within);
        let base = provenance.base.clone();
        let workspace = spawn_blocking(move || {
            if Provenance::read(&own).is_none() {
                provenance.write(&own)?;
            }
            // A resend finds it unlocked already.
            let _ = std::fs::remove_file(own.join("locked"));
            let real = within.canonicalize().ok().filter(|real| real.starts_with(&root));
            anyhow::Ok(real.unwrap_or(root))
        });
        Ok(NewWorktree { site, base, workspace: workspace.await??, warnings })
    }
}

/// Does for a new worktree what git could not, since it knew the repository only by its stand-in. Returns the
/// worktree's own git folder.
fn leave_stand_in(site: &Site, source: &Git) -> Result<PathBuf> {
    let own = site.own_folder().context("the worktree is gone")?.canonicalize()?;
    let root = site.root();
    if layout::linked_folder(&root).as_ref() != Some(&own) {
        let git_file = root.join(".git");
        let pointer = format!("gitdir: {}\n", own.display());
        files::replacement(&git_file, pointer.as_bytes(), files::PRIVATE)?.persist(&git_file)?;
    }
    let sparseness = &source.config().sparseness;
    let own_config = own.join("config.worktree");
    if !sparseness.is_empty() && !own_config.exists() {
        replace(&own_config, &config::file_of(sparseness))?;
    }
    Ok(own)
}

/// Returns a session's name as it can stand in the name of a branch and of a folder.
fn name_in_git(session: &str) -> String {
    let is_allowed = |c: char| c.is_alphanumeric() || "_-.+".contains(c);
    let words: Vec<_> = session.split(|c| !is_allowed(c)).filter(|word| !word.is_empty()).collect();
    let joined = words.join("-");
    let parts: Vec<_> = joined.split('.').filter(|part| !part.is_empty()).collect();
    let name = parts.join(".").replace(".lock", "-lock");
    // The end stays, since that is where a number makes the name a free one.
    let name = text::tail(&name, NAME_BYTES).trim_start_matches(['.', '-']);
    if name.is_empty() { "session".to_owned() } else { name.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_becomes_one_that_git_takes() {
        for (session, expected) in [
            ("fix-login", "fix-login"),
            ("lead.tester", "lead.tester"),
            ("한국어", "한국어"),
            ("my fix: a/b", "my-fix-a-b"),
            ("../../up", "up"),
            ("a..b.", "a.b"),
            ("cargo.lock", "cargo-lock"),
            ("@{*}", "session"),
        ] {
            assert_eq!(name_in_git(session), expected);
        }
    }
}
