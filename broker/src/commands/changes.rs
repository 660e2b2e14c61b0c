//! All that a session has changed, as a patch.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use snaga_shared::FailureCode::Invalid;
use snaga_shared::limits;
use tokio::task::spawn_blocking;

use super::CommandContext;
use crate::git::changes;
use crate::knowledge::turns;
use crate::services::Services;
use crate::session::{Caller, Session, worktrees};
use crate::text;

/// The reply must fit in a frame.
const PATCH_BYTES: usize = limits::FRAME - (64 << 10);

/// Returns a patch, or with `stat` a line for each file. A worktree is compared with its base.
pub async fn diff(session: &Arc<Session>, stat: bool, caller: &Caller) -> Result<Vec<u8>> {
    let context = CommandContext::new(session, caller, false).await;
    let bytes = match worktrees::of(session).await? {
        Some(worktree) if stat => changes::stat(&worktree).await?.into_bytes(),
        Some(worktree) => changes::patch(&worktree).await?,
        None => {
            let patch = spawn_blocking(move || patch_from_checkpoints(&context)).await??;
            if stat { summarise(&patch) } else { patch }.into_bytes()
        }
    };
    let size = text::grouped(bytes.len());
    ensure!(
        bytes.len() <= PATCH_BYTES,
        Invalid.because(format!("the patch is too large, at {size} bytes; --stat lists its files"))
    );
    Ok(bytes)
}

/// Returns the changes that `/diff all` shows.
fn patch_from_checkpoints(context: &CommandContext) -> Result<String> {
    let Services { store, checkpoints, .. } = &*context.services;
    let workspace = &context.state.workspace;
    let changes = context.wait(turns::changes(store, context.session.id, &context.turns()?, workspace))?;
    checkpoints.diff(workspace, &changes.spans, PATCH_BYTES).context("cannot read the checkpoints")
}

#[derive(Default)]
struct FileCount<'a> {
    name: &'a str,
    added: usize,
    removed: usize,
}

/// Counts the lines of a unified diff for each file.
fn summarise(patch: &str) -> String {
    let lines: Vec<_> = patch.lines().collect();
    let mut files: Vec<FileCount> = Vec::new();
    let mut rest = &lines[..];
    while let [line, after @ ..] = rest {
        rest = after;
        if let (Some(old), [new, hunk, body @ ..]) = (line.strip_prefix("--- "), after)
            && let Some(new) = new.strip_prefix("+++ ").filter(|_| hunk.starts_with("@@"))
        {
            let name = new.strip_prefix("b/").or(old.strip_prefix("a/")).unwrap_or(new);
            files.push(FileCount { name, ..FileCount::default() });
            rest = body;
        } else if let Some(file) = files.last_mut() {
            file.added += usize::from(line.starts_with('+'));
            file.removed += usize::from(line.starts_with('-'));
        }
    }
    if files.is_empty() {
        return String::new();
    }
    let row = |FileCount { name, added, removed }: &FileCount| format!(" {name} | +{added} -{removed}\n");
    let added = text::counted(files.iter().map(|file| file.added).sum::<usize>(), "insertion");
    let removed = text::counted(files.iter().map(|file| file.removed).sum::<usize>(), "deletion");
    let rows: String = files.iter().map(row).collect();
    format!("{rows} {} changed, {added}(+), {removed}(-)\n", text::counted(files.len(), "file"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_look_like_headers_are_counted_as_lines() {
        let patch = "--- a/x\n+++ b/x\n@@ -1 +1,2 @@\n--- old\n+++ new\n+more\n--- a/y\n+++ /dev/null\n@@ -1 +0,0 @@\n-gone\n";
        assert_eq!(
            summarise(patch),
            " x | +2 -1\n y | +0 -1\n 2 files changed, 2 insertions(+), 2 deletions(-)\n"
        );
    }
}
