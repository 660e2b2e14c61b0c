//! Removes a session, and with it the worktrees that hold nothing unlanded.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use snaga_shared::{Seq, SessionId};

use super::caller::Caller;
use super::registry::Registry;
use super::{Session, worktrees};
use crate::git::removal;
use crate::git::worktree::{Site, Worktree};
use crate::record::{Record, RecordKind};

/// What is known of a session's worktree while its log still exists.
struct Leftover {
    root: PathBuf,
    written: Vec<PathBuf>,
}

/// Returns a sentence on each worktree of the session and of its sub-agents.
pub async fn remove(registry: &Registry, id: SessionId, caller: &Caller) -> Result<Vec<String>> {
    let leftovers = leftovers(registry, id).await;
    registry.remove(id, caller).await?;
    let environment = caller.environment();
    let mut report = Vec::new();
    for Leftover { root, written } in leftovers {
        match worktrees::around(&root, &environment).await {
            Ok(Some(worktree)) => report.push(clear_away(registry, &worktree, written).await?),
            Ok(None) => {}
            Err(error) => report.push(format!("Left the worktree {}: {error:#}.", root.display())),
        }
    }
    Ok(report)
}

/// Removes an ephemeral session whose client has gone, so that only the broker's log can tell of its worktrees.
pub async fn remove_abandoned(registry: &Registry, id: SessionId, caller: &Caller) -> Result<()> {
    for sentence in remove(registry, id, caller).await? {
        tracing::info!("the ephemeral session {id} has lost its client. {sentence}");
    }
    Ok(())
}

async fn leftovers(registry: &Registry, id: SessionId) -> Vec<Leftover> {
    let Ok(session) = registry.open(id).await else { return Vec::new() };
    let state = session.state().await;
    let mut leftovers: Vec<Leftover> = Vec::new();
    for id in [id].into_iter().chain(state.work.agents.iter().map(|agent| agent.id)) {
        let Ok(member) = registry.open(id).await else { continue };
        // A damaged log must not keep its session from being removed, but its worktree then stays.
        for Leftover { root, written } in leftovers_of(&member).await.unwrap_or_default() {
            match leftovers.iter_mut().find(|leftover| leftover.root == root) {
                Some(shared) => shared.written.extend(written),
                None => leftovers.push(Leftover { root, written }),
            }
        }
    }
    // The sub-agents' go first, since their base may be the lead's branch.
    leftovers.reverse();
    leftovers
}

/// Looks at the folder that a session began in as well, since it may have moved out of its worktree.
async fn leftovers_of(session: &Session) -> Result<Vec<Leftover>> {
    let mut workspaces = vec![session.state().await.workspace.clone()];
    let kinds = [RecordKind::Created, RecordKind::Forked];
    let beginning = session.store().latest(session.id, Seq(0)..Seq::END, &kinds, 1).await?.pop();
    if let Some(Record::Created { workspace, .. } | Record::Forked { workspace, .. }) =
        beginning.map(|entry| entry.record)
    {
        workspaces.push(workspace.into());
        workspaces.dedup();
    }
    let mut leftovers = Vec::new();
    for workspace in workspaces {
        if let Some(site) = Site::around(&workspace) {
            let written = worktrees::files_written(session, &workspace).await?;
            leftovers.push(Leftover { root: site.root(), written });
        }
    }
    Ok(leftovers)
}

async fn clear_away(registry: &Registry, worktree: &Worktree, written: Vec<PathBuf>) -> Result<String> {
    let branch = worktree.site.branch();
    let what = if worktree.is_gone {
        format!("the branch {branch}")
    } else {
        format!("the worktree {} and the branch {branch}", worktree.site.root().display())
    };
    if let Some(other) = sessions_in(registry, &worktree.site).await?.first() {
        return Ok(format!("Left {what}: the session {} works there.", other.status().name));
    }
    let removed = async {
        removal::ensure_none_ignored(worktree, written).await?;
        removal::remove(worktree).await
    };
    Ok(match removed.await {
        Ok(()) => format!("Removed {what}, which held nothing unlanded."),
        Err(error) => format!("Left {what}: {error:#}."),
    })
}

/// Returns the sessions that work in a worktree.
pub async fn sessions_in(registry: &Registry, site: &Site) -> Result<Vec<Arc<Session>>> {
    let root = site.root();
    let mut found = Vec::new();
    for id in registry.services.store.sessions(None).await? {
        // One that cannot be loaded does no work.
        if let Ok(session) = registry.open(id).await
            && Path::new(&session.status().workspace).starts_with(&root)
        {
            found.push(session);
        }
    }
    Ok(found)
}
