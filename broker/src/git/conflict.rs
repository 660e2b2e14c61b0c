//! Merges trees without a checkout, and lays a conflict out in a worktree for its agent to resolve.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::command::complaint;
use super::run::{Git, name_files, split_paths};
use super::worktree::{Worktree, replace};
use super::{layout, snapshot};
use crate::text;

const HUNK_BYTES: usize = 6 << 10;
const MARKER: &str = "^(<{7,}|>{7,}) ";

/// This file is in a worktree's own git folder while a conflict is only partly laid out.
const LAYING_OUT: &str = "snaga-laying-out";

pub struct Merged {
    /// A file that is in conflict has its markers here.
    pub tree: String,
    /// The sides of the files in conflict, each as `MODE ID STAGE\tPATH`.
    stages: Vec<Vec<u8>>,
    /// What git says of each conflict.
    messages: Vec<String>,
}

impl Merged {
    pub fn is_clean(&self) -> bool {
        self.stages.is_empty() && self.messages.is_empty()
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let names = self.stages.iter().filter_map(|stage| stage.splitn(2, |byte| *byte == b'\t').nth(1));
        let mut files: Vec<_> = names.flat_map(split_paths).collect();
        files.dedup();
        files
    }
}

/// Merges what `ours` and `theirs` have each changed since the commit `common`.
pub(super) async fn merge(git: &Git, common: &str, ours: &str, theirs: &str) -> Result<Merged> {
    // Before version 2.40 git cannot be told the common commit, so each side is made a child of it.
    let child = async |side| git.unsigned_commit(&format!("{side}^{{tree}}"), &[common], "side").await;
    let (ours, theirs) = tokio::try_join!(child(ours), child(theirs))?;
    let ran = git.output(&["merge-tree", "--write-tree", "-z", &ours, &theirs], &[]).await?;
    let has_merged = matches!(ran.status.code(), Some(0 | 1)) && !ran.stdout.is_empty();
    ensure!(has_merged, "git cannot merge, which takes version 2.38 or later: {}", complaint(&ran));

    let mut fields = ran.stdout.split(|byte| *byte == 0);
    let tree = String::from_utf8_lossy(fields.next().unwrap_or_default()).into_owned();
    let stages = fields.by_ref().take_while(|field| !field.is_empty()).map(<[u8]>::to_vec).collect();
    let messages = fields.filter(|field| field.starts_with(b"CONFLICT") && field.ends_with(b"\n"));
    let messages = messages.map(|message| String::from_utf8_lossy(message).into_owned()).collect();
    Ok(Merged { tree, stages, messages })
}

/// Leaves a clean worktree as `git merge ONTO` would have. Returns git's messages and the hunks in conflict.
pub(super) async fn lay_out(worktree: &Worktree, merged: &Merged, onto: &str) -> Result<String> {
    let git = &worktree.git;
    // Git's own merge leaves this ref too.
    git.text(&["update-ref", "--no-deref", "AUTO_MERGE", &merged.tree]).await?;
    let merge_head = format!("{onto}\n");
    worktree.in_own_folder(|own| replace(&own.join(LAYING_OUT), &[])).await?;
    worktree.in_own_folder(|own| replace(&own.join("MERGE_MSG"), b"Merge the base\n")).await?;
    worktree.in_own_folder(move |own| replace(&own.join("MERGE_HEAD"), merge_head.as_bytes())).await?;
    git.text(&["read-tree", "--reset", "-u", &merged.tree]).await?;
    let mut entries = Vec::new();
    for file in merged.files() {
        entries.extend(format!("0 {}\t", "0".repeat(onto.len())).bytes());
        entries.extend(file.as_os_str().as_encoded_bytes().iter().chain(b"\0"));
    }
    entries.extend(merged.stages.iter().flat_map(|stage| stage.iter().chain(b"\0")));
    git.text_with_input(&["update-index", "-z", "--index-info"], &entries).await?;
    worktree.in_own_folder(|own| Ok(std::fs::remove_file(own.join(LAYING_OUT))?)).await?;

    let hunks = git.text(&["diff-tree", "-r", "--patch", "-G", MARKER, "HEAD", &merged.tree, "--"]).await?;
    Ok(text::ends(&(merged.messages.concat() + &hunks), HUNK_BYTES))
}

/// Takes back a conflict that a crash has left partly laid out, which would pass for a resolved one.
pub(super) async fn recover(worktree: &Worktree) -> Result<()> {
    if worktree.in_own_folder(|own| Ok(own.join(LAYING_OUT).exists())).await? {
        set_aside(worktree).await?;
        worktree.in_own_folder(|own| Ok(std::fs::remove_file(own.join(LAYING_OUT))?)).await?;
    }
    Ok(())
}

/// Returns the files in conflict that nobody has edited or staged since git left them so.
pub(super) async fn untouched(git: &Git, snapshot: &snapshot::Snapshot) -> Result<Vec<PathBuf>> {
    let mut untouched = snapshot.unmerged.clone();
    if !untouched.is_empty() && git.resolve("AUTO_MERGE").await?.is_some() {
        let edited = git.paths_between("AUTO_MERGE", &snapshot.tree).await?;
        untouched.retain(|path| !edited.contains(path));
    }
    Ok(untouched)
}

/// Returns the files in which `tree` has conflict markers that the commit `from` does not.
pub(super) async fn marked_files(git: &Git, from: &str, tree: &str) -> Result<Vec<PathBuf>> {
    let patch = git.text(&["diff-tree", "-r", "-M", "--unified=0", "-G", MARKER, from, tree]).await?;
    Ok(files_gaining_markers(&patch))
}

fn files_gaining_markers(patch: &str) -> Vec<PathBuf> {
    let gains_marker = |line: &str| line.starts_with("+<<<<<<<") || line.starts_with("+>>>>>>>");
    let marked = patch.split("\ndiff --git ").filter(|file| file.lines().any(gains_marker));
    let names = marked.filter_map(|file| file.lines().find_map(|line| line.strip_prefix("+++ ")));
    names.map(|name| name.trim_end().trim_matches('"').replacen("b/", "", 1).into()).collect()
}

/// Ends a merge or a rebase that is open in the worktree, so that its branch and files are whole again.
///
/// The files are first kept as they are, under a ref. The sentence that this returns says so.
pub async fn set_aside(worktree: &Worktree) -> Result<Option<String>> {
    let Some(operation) = worktree.in_own_folder(|own| Ok(layout::open_operation(own))).await? else {
        return Ok(None);
    };
    let git = &worktree.git;
    git.ensure_no_linked_reflog().await?;
    let snapshot = snapshot::take(worktree).await?;
    ensure!(snapshot.nested.is_empty(), "it holds other repositories: {}", name_files(&snapshot.nested));
    let attempt =
        git.unsigned_commit(&snapshot.tree, &["HEAD"], &format!("An unfinished {operation}")).await?;
    let kept_as = format!("refs/snaga/unfinished/{}", worktree.site.name);
    git.text(&["update-ref", "--create-reflog", &kept_as, &attempt]).await?;
    git.text(&["read-tree", "--reset", &snapshot.tree]).await?;
    if operation == "merge" {
        git.text(&["reset", "--quiet", "--hard"]).await?;
    } else {
        git.text(&["update-index", "-q", "--refresh"]).await?;
        git.text(&[operation, "--abort"]).await?;
    }
    Ok(Some(format!("The unfinished {operation} was taken back, and its files are kept as {kept_as}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_marker_that_is_added_counts() {
        let file =
            |name, line| format!("diff --git a/{name} b/{name}\n--- a/{name}\n+++ b/{name}\n@@\n{line}\n");
        let patch = [
            file("begins", "+<<<<<<< ours"),
            file("mended", "-<<<<<<< ours"),
            file("heading", "+======="),
            file("b/ends", "+>>>>>>> theirs"),
        ];
        assert_eq!(files_gaining_markers(&patch.concat()), ["begins", "b/ends"].map(PathBuf::from));
    }
}
