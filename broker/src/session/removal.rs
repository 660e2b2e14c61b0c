//! Removes a session, and with it the worktrees that hold nothing unlanded.

use std::path::PathBuf;

use anyhow::Result;
use snaga_shared::SessionId;

use super::caller::Caller;
use super::registry::Registry;
use super::worktrees;
use crate::git::removal;
use crate::git::worktree::{Site, Worktree};

/// Returns a sentence on each worktree of the session and of its sub-agents.
pub async fn remove(registry: &Registry, id: SessionId, caller: &Caller) -> Result<Vec<String>> {
    let folders = worktree_folders(registry, id).await;
    registry.remove(id, caller).await?;
    let environment = caller.environment.clone().unwrap_or_default();
    let mut report = Vec::new();
    for folder in folders {
        match worktrees::around(&folder, &environment).await {
            Ok(Some(worktree)) => report.push(clear_away(registry, &worktree).await?),
            Ok(None) => {}
            Err(error) => report.push(format!("Left the worktree {}: {error:#}.", folder.display())),
        }
    }
    Ok(report)
}

/// The sub-agents' come first, since their work may stand on the lead's branch.
async fn worktree_folders(registry: &Registry, id: SessionId) -> Vec<PathBuf> {
    let Ok(session) = registry.open(id).await else { return Vec::new() };
    let state = session.state().await;
    let root_of = |workspace| Site::around(workspace).map(|site| site.root());
    let own = root_of(&state.workspace);
    let mut folders = Vec::new();
    for known in &state.work.agents {
        if let Ok(agent) = registry.open(known.id).await {
            let root = Site::around(&agent.state().await.workspace).map(|site| site.root());
            folders.extend(root.filter(|root| Some(root) != own.as_ref()));
        }
    }
    folders.extend(own);
    folders
}

async fn clear_away(registry: &Registry, worktree: &Worktree) -> Result<String> {
    let branch = worktree.site.branch();
    let what = if worktree.is_gone {
        format!("the branch {branch}")
    } else {
        format!("the worktree {} and the branch {branch}", worktree.site.root().display())
    };
    if let Some(other) = worktrees::sessions_in(registry, &worktree.site).await?.first() {
        return Ok(format!("Left {what}: the session {} works there.", other.status().name));
    }
    Ok(match removal::remove(worktree).await {
        Ok(()) => format!("Removed {what}, which held nothing unlanded."),
        Err(error) => format!("Left {what}: {error:#}."),
    })
}
