//! Sessions and the worktrees that they work in.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use snaga_shared::FailureCode::{Conflict, Invalid};
use snaga_shared::{Seq, SessionId, Unlanded};
use tokio::time::timeout;

use super::Session;
use super::caller::Caller;
use crate::exec::Fence;
use crate::git::creation::{NewWorktree, Source};
use crate::git::worktree::{Provenance, Site, Worktree};
use crate::git::{changes, project};
use crate::record::{Digest, EarlierLanding, LandingOrder};
use crate::services::Services;
use crate::settings::Environment;
use crate::state::Intent;

/// So many names are tried for a worktree whose own is taken.
const NAMES_TRIED: usize = 1000;

const NO_WORKTREE: &str =
    "it has no worktree of its own, so there is nothing to land; --worktree gives a new session one";

/// What a new session asks of its worktree.
pub(super) struct WorktreeOrder<'a> {
    /// The folder that it starts from.
    pub from: &'a Path,
    pub name: SessionName<'a>,
    /// The same key gives the same worktree, so that a resend makes no second one.
    pub key: Option<&'a str>,
    /// If `from` is a worktree itself, the work lands where that one's does, and not on its branch.
    pub shares_base: bool,
    pub environment: &'a Environment,
}

#[derive(Clone, Copy)]
pub(super) enum SessionName<'a> {
    Exactly(&'a str),
    /// The session is named as its worktree is, after this.
    After(&'a str),
}

pub async fn around(workspace: &Path, environment: &Environment) -> Result<Option<Worktree>> {
    Worktree::around(workspace, environment, Fence::is_placeholder).await
}

/// Returns the worktree that a session works in, if snaga has made it.
pub async fn of(session: &Session) -> Result<Option<Worktree>> {
    around(&session.state().await.workspace, &session.environment()).await
}

pub(super) async fn make(services: &Services, order: WorktreeOrder<'_>) -> Result<NewWorktree> {
    let WorktreeOrder { from, name, key, shares_base, environment } = order;
    let source = Source::of(from, environment).await?;
    let mark = Digest::of(key.map_or_else(|| fastrand::u64(..).to_string(), str::to_owned));
    let mark = mark.as_str();
    let provenance = match around(from, environment).await?.filter(|_| shares_base) {
        Some(parent) => Provenance { mark: mark.to_owned(), ..parent.provenance },
        None => source.provenance(mark).await?,
    };
    let _alone = services.queues.wait_for(&project::worktrees_folder(&source.repository)).await;
    if let Some(site) = source.made_by(mark).await? {
        return source.complete(site, provenance).await;
    }
    let site = choose_site(services, &source, name).await?;
    source.check_out(&site, mark).await?;
    let mut made = source.complete(site, provenance).await?;
    if let SessionName::Exactly(name) = name
        && name != made.site.name
    {
        let branch = made.site.branch();
        made.warnings.push(format!("The branch is {branch}, since snaga/{name} is taken or no valid name."));
    }
    Ok(made)
}

async fn choose_site(services: &Services, source: &Source, name: SessionName<'_>) -> Result<Site> {
    let is_taken = async |name: &str| {
        let similar = services.store.sessions_starting(name.to_owned()).await?;
        anyhow::Ok(similar.iter().any(|(_, other)| other == name))
    };
    let (SessionName::Exactly(stem) | SessionName::After(stem)) = name;
    if let SessionName::Exactly(name) = name {
        ensure!(
            !is_taken(name).await?,
            Conflict.because(format!("there is already a session named `{name}`"))
        );
    }
    for number in 1..=NAMES_TRIED {
        let candidate = if number == 1 { stem.to_owned() } else { format!("{stem}-{number}") };
        if !is_taken(&candidate).await?
            && let Some(site) = source.free_site(&candidate).await?
        {
            return Ok(site);
        }
    }
    Err(Conflict.because(format!("{NAMES_TRIED} worktrees are named after `{stem}` already")).into())
}

/// Returns the whole paths that the files which a session's agent has changed have in `workspace`.
pub async fn files_written(session: &Session, workspace: &Path) -> Result<Vec<PathBuf>> {
    let changed = session.store().files_changed(session.id).await?;
    Ok(changed.iter().map(|path| workspace.join(path)).collect())
}

/// Returns `None` if the folder is no worktree, or if git cannot tell within `patience`.
pub async fn measure(
    workspace: PathBuf,
    environment: Arc<Environment>,
    patience: Duration,
) -> Option<Unlanded> {
    Site::around(&workspace)?;
    // As a task, a slow git still has its deadline and its files are still removed.
    let measuring = tokio::spawn(async move {
        changes::measure(&around(&workspace, &environment).await?.context("it is no worktree")?).await
    });
    timeout(patience, measuring).await.ok()?.ok()?.ok()
}

/// Asks a session to land after those of `after` that are about to. Returns the record of that.
pub async fn ask_to_land(
    session: &Arc<Session>,
    mut order: LandingOrder,
    after: &[SessionId],
    key: Option<String>,
    caller: &Caller,
) -> Result<Seq> {
    // By the time of a resend, the worktree may be gone.
    if let Some(seq) = session.written_by(key.as_deref()).await? {
        return Ok(seq);
    }
    session.ensure_environment(caller).await?;
    ensure!(session.state().await.has_landed || of(session).await?.is_some(), Invalid.because(NO_WORKTREE));
    let registry = session.registry()?;
    for &id in after {
        if let Ok(earlier) = registry.open(id).await
            && let Some(landing) = &earlier.state().await.landing
        {
            order.after.push(EarlierLanding { session: id, asked: landing.asked });
        }
    }
    session.apply(Intent::Land(order), key, caller).await?.context("nothing was logged")
}
