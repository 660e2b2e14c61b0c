//! What follows once the base has moved: the session goes to the checkout that has its work, and the worktree goes.
//!
//! Nothing that goes wrong here makes the landing a failure. The worktree then stays, and people are told why.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::git::base::Base;
use crate::git::worktree::Worktree;
use crate::git::{project, rebase, removal};
use crate::record::{BuiltInAuthor, Candidate, Departure, LandingRecord, Record};
use crate::session::removal::sessions_in;
use crate::session::{Caller, TurnHandle, worktrees};
use crate::state::{Intent, Landing, State};
use crate::text;

pub async fn conclude(
    turn: &TurnHandle,
    landing: &Landing,
    worktree: &Worktree,
    base: &Base,
    candidate: &Candidate,
) -> Result<()> {
    let news = match candidate.commits {
        0 => format!("Nothing to land: {} has all of its work.", base.name),
        count => format!(
            "Landed {} on {}, up to {}{}.",
            text::counted(count, "commit"),
            base.name,
            text::head(&candidate.commit, 8),
            if landing.verdict.is_some() { "" } else { ", with no check" }
        ),
    };
    let state = turn.state().await;
    let destination = async {
        rebase::move_to(worktree, &candidate.tip, &candidate.commit).await?;
        ensure!(!landing.order.keep, "--keep was given");
        let written = worktrees::files_written(turn.session(), &state.workspace).await?;
        removal::ensure_none_ignored(worktree, written).await?;
        destination(&state, worktree, base).await
    };
    let folder = match destination.await {
        Ok(folder) => folder,
        Err(why) => return end(turn, format!("{news} The worktree stays: {why:#}.")).await,
    };
    let departure = Departure { from: state.workspace.display().to_string(), news };
    let moved = Record::Moved {
        workspace: folder.display().to_string(),
        project: worktree.site.repository.display().to_string(),
        root_above: project::root_above(&folder),
        by: BuiltInAuthor::Snaga.into(),
    };
    turn.commit(vec![Record::Landing(LandingRecord::Leaving(departure.clone())), moved]).await?;
    remove_worktree(turn, &departure).await
}

/// Returns the folder that the session goes on in, or why it must stay where it is.
async fn destination(state: &State, worktree: &Worktree, base: &Base) -> Result<PathBuf> {
    ensure!(state.terminals.is_empty(), "a terminal is open in it");
    if let Some(unlanded) = removal::unlanded(worktree).await? {
        bail!(unlanded);
    }
    let checkout = base.checkout(worktree).await?.unwrap_or_else(|| worktree.site.repository.clone());
    ensure!(
        tokio::fs::try_exists(checkout.join(".git")).await?,
        "the repository has no other checkout to work in"
    );
    let within = checkout.join(state.workspace.strip_prefix(worktree.site.root())?);
    let real = tokio::fs::canonicalize(within).await.ok().filter(|real| real.starts_with(&checkout));
    Ok(real.unwrap_or(checkout))
}

/// Ends a landing whose session has left its worktree.
pub async fn remove_worktree(turn: &TurnHandle, Departure { from, news }: &Departure) -> Result<()> {
    let fate = match clear_away(turn, Path::new(from)).await {
        Ok(()) => "The worktree is removed".to_owned(),
        Err(why) => format!("The worktree stays: {why:#}"),
    };
    let state = turn.state().await;
    end(turn, format!("{news} {fate}. `{}` now works in {}.", state.name, state.workspace.display())).await
}

async fn clear_away(turn: &TurnHandle, folder: &Path) -> Result<()> {
    let session = turn.session();
    session.services.mcp.stop(session.id);
    session.holder().stop_all().await?;
    let Some(worktree) = worktrees::around(folder, &session.environment()).await? else { return Ok(()) };
    let workspace = turn.state().await.workspace.display().to_string();
    let project = worktree.site.repository.display().to_string();
    let root_above = project::root_above(workspace.as_ref());
    for other in sessions_in(&*session.registry()?, &worktree.site).await? {
        let state = other.state().await;
        let works_there = || format!("the session {} works there", state.name);
        ensure!(state.work.lead() == Some(session.id) && state.terminals.is_empty(), works_there());
        let follow = Intent::Move {
            workspace: workspace.clone(),
            project: project.clone(),
            root_above: root_above.clone(),
        };
        other.apply(follow, None, &Caller::internal(BuiltInAuthor::Lead)).await.with_context(works_there)?;
        other.holder().stop_all().await?;
    }
    removal::remove(&worktree).await
}

pub async fn end(turn: &TurnHandle, news: String) -> Result<()> {
    turn.commit(Record::Landing(LandingRecord::Ended { landed: true, news })).await
}
