//! What a worktree holds that its base does not, committed or not.

use anyhow::Result;
use snaga_shared::Unlanded;

use super::snapshot;
use super::worktree::Worktree;

/// A worktree's work is the difference between these two.
struct Ends {
    fork_point: String,
    head: String,
    files: String,
}

async fn ends(worktree: &Worktree) -> Result<Ends> {
    let (head, onto) = tokio::try_join!(worktree.head(), worktree.base_tip())?;
    let fork_point = worktree.fork_point(&head, onto.as_deref()).await?;
    let files = if worktree.is_gone { head.clone() } else { snapshot::take(worktree).await?.tree };
    Ok(Ends { fork_point, head, files })
}

/// Returns a patch that `git apply` takes.
pub async fn patch(worktree: &Worktree) -> Result<Vec<u8>> {
    diff(worktree, &["--patch", "--binary"]).await
}

/// Returns a line for each file, and one for their sum.
pub async fn stat(worktree: &Worktree) -> Result<String> {
    Ok(String::from_utf8_lossy(&diff(worktree, &["--stat=100"]).await?).into_owned())
}

pub(super) async fn diff(worktree: &Worktree, form: &[&str]) -> Result<Vec<u8>> {
    let Ends { fork_point, files, .. } = ends(worktree).await?;
    worktree.git.bytes(&[&["diff-tree", "-r", "-M"], form, &[&fork_point, &files]].concat()).await
}

pub async fn measure(worktree: &Worktree) -> Result<Unlanded> {
    let Ends { fork_point, head, files } = ends(worktree).await?;
    let counts = worktree.git.text(&["diff-tree", "-r", "-M", "--numstat", &fork_point, &files]).await?;
    let commits = worktree.git.text(&["rev-list", "--count", &format!("{fork_point}..{head}")]).await?;
    Ok(Unlanded { base: worktree.provenance.base.clone(), ahead: commits.parse()?, ..count_lines(&counts) })
}

/// Adds up what `--numstat` prints. A binary file has no lines.
pub(super) fn count_lines(numstat: &str) -> Unlanded {
    let mut sum = Unlanded::default();
    for line in numstat.lines() {
        let mut counts = line.split('\t').map(|count| count.parse().unwrap_or(0));
        sum.files += 1;
        sum.added += counts.next().unwrap_or(0);
        sum.removed += counts.next().unwrap_or(0);
    }
    sum
}
