//! Finds sessions by name or by folder, and describes them.

use std::cmp::Reverse;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::future::join_all;
use snaga_shared::FailureCode::{Invalid, NotFound};
use snaga_shared::{Find, List, Seq, SessionId, SessionInfo, SessionState, frame, limits};
use tokio::task::spawn_blocking;

use super::caller::Caller;
use super::feed::Feed;
use super::registry::Registry;
use super::worktrees;
use crate::git::project;
use crate::git::worktree::Site;
use crate::record::Guest;
use crate::store::{Indexed, Store};
use crate::text;

/// A listing asks git about so many worktrees, and waits for it so long.
const WORKTREES_MEASURED: usize = 8;
const MEASURE_PATIENCE: Duration = Duration::from_secs(1);

/// As many sessions as fit in a frame.
pub struct Listing {
    pub sessions: Vec<SessionInfo>,
    /// Some were left out.
    pub more: bool,
}

pub async fn find(registry: &Registry, find: Find, caller: &Caller) -> Result<SessionId> {
    let store = &registry.services.store;
    if let Some(guest) = caller.guest {
        return find_shared(registry, find, guest).await;
    }
    match find {
        Find::Name(name) => find_by_name(store, &name, false).await,
        Find::Prefix(prefix) => find_by_name(store, &prefix, true).await,
        Find::Latest { folder, oneshots } => {
            let folder = caller.real_folder(&folder)?;
            let latest = store.latest_session(folder.display().to_string(), oneshots).await?;
            latest.ok_or_else(|| none_in(&folder))
        }
        Find::Addressed { folder } => {
            let folder = caller.real_folder(&folder)?;
            let latest = store.latest_session(folder.display().to_string(), false).await?;
            // From within a worktree this names no folder, so the others there are left out.
            let worktrees = project::worktrees_folder(project::root(&folder)).display().to_string();
            store.last_addressed(worktrees, latest).await?.ok_or_else(|| none_in(&folder))
        }
    }
}

fn none_in(folder: &Path) -> anyhow::Error {
    NotFound.because(format!("there is no session in {}; -t names another", folder.display())).into()
}

async fn find_by_name(store: &Store, name: &str, may_be_a_prefix: bool) -> Result<SessionId> {
    let found = store.sessions_starting(name.to_owned()).await?;
    let names = found.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(", ");
    let shown = text::preview(name, 80);
    match found.as_slice() {
        [(id, first), ..] if first == name => Ok(*id),
        [(id, _)] if may_be_a_prefix && !name.is_empty() => Ok(*id),
        [] => bail!(NotFound.because(format!("there is no session named `{shown}`"))),
        _ if may_be_a_prefix => bail!(Invalid.because(format!("`{shown}` could mean {names}"))),
        _ => bail!(
            NotFound.because(format!("there is no session named `{shown}`; give the whole name: {names}"))
        ),
    }
}

async fn find_shared(registry: &Registry, find: Find, guest: Guest) -> Result<SessionId> {
    let shared = registry.services.store.shared_with(Some(guest)).await?;
    let mut found = Vec::new();
    for id in shared {
        found.extend(row_of(registry, id).await?);
    }
    found.retain(|session| match &find {
        Find::Name(name) => session.name == *name,
        Find::Prefix(prefix) => session.name.starts_with(prefix),
        // A guest's folder means nothing here, so the latest of all stands in for its latest.
        Find::Latest { .. } | Find::Addressed { .. } => true,
    });
    found.sort_by_key(|session| session.last_activity);
    let meant = match &find {
        Find::Prefix(prefix) if found.len() > 1 => found.iter().find(|session| session.name == *prefix),
        _ => found.last(),
    };
    Ok(meant.ok_or_else(|| NotFound.because("that is not one of the sessions shared with you"))?.id)
}

pub async fn describe(registry: &Registry, id: SessionId) -> Result<SessionInfo> {
    let described = describe_all(registry, vec![id]).await?.sessions.pop();
    Ok(described.ok_or_else(|| NotFound.because(format!("there is no session with the id {id}")))?)
}

/// Returns the sessions that the caller may see, oldest first. `latest` shortens only the owner's list.
pub(super) async fn visible(
    registry: &Registry,
    latest: Option<u32>,
    caller: &Caller,
) -> Result<Vec<SessionId>> {
    let store = &registry.services.store;
    match caller.guest {
        Some(guest) => store.shared_with(Some(guest)).await,
        None => store.sessions(latest).await,
    }
}

pub async fn list(
    registry: &Registry,
    List { latest, after, folder }: List,
    caller: &Caller,
) -> Result<Listing> {
    // A guest's folder means nothing here.
    let mut ids = match folder.filter(|_| caller.guest.is_none()) {
        Some(folder) => {
            let project = project::main_root(&caller.real_folder(&folder)?).display().to_string();
            registry.services.store.sessions_in_project(project, latest).await?
        }
        None => visible(registry, latest, caller).await?,
    };
    ids.retain(|id| Some(*id) > after);
    let mut listing = describe_all(registry, ids).await?;
    // The short list is for status bars, which ask for it again and again.
    if latest.is_none() && caller.guest.is_none() {
        measure_latest(&mut listing.sessions, caller).await;
    }
    Ok(listing)
}

async fn describe_all(registry: &Registry, ids: Vec<SessionId>) -> Result<Listing> {
    let mut listing = Listing { sessions: Vec::new(), more: false };
    let mut bytes = 0;
    for id in ids {
        let Some(info) = row_of(registry, id).await? else { continue };
        bytes += frame::encode(&info)?.len();
        listing.more = bytes > limits::FRAME / 2 && !listing.sessions.is_empty();
        if listing.more {
            break;
        }
        listing.sessions.push(info);
    }
    Ok(Listing { sessions: look_at_folders(listing.sessions).await?, ..listing })
}

/// Adds the branch of each session's folder, or that the folder is gone.
pub(super) async fn look_at_folders(mut sessions: Vec<SessionInfo>) -> Result<Vec<SessionInfo>> {
    let look = move || {
        sessions.iter_mut().filter(|info| !info.workspace.is_empty()).for_each(look_at_folder);
        sessions
    };
    Ok(spawn_blocking(look).await?)
}

fn look_at_folder(info: &mut SessionInfo) {
    let folder = Path::new(&info.workspace);
    info.folder_gone = !folder.try_exists().unwrap_or(true);
    info.branch = if info.folder_gone { None } else { project::branch(folder) };
}

/// Counts again what the worktrees of the latest sessions hold, since people edit and commit there too. The
/// others keep the count from the end of their last turn.
async fn measure_latest(sessions: &mut [SessionInfo], caller: &Caller) {
    let environment = caller.environment();
    let is_in_worktree = |info: &&mut SessionInfo| Site::around(Path::new(&info.workspace)).is_some();
    let mut latest: Vec<_> = sessions.iter_mut().filter(is_in_worktree).collect();
    latest.sort_by_key(|info| Reverse(info.last_activity));
    let measure = |info: &SessionInfo| {
        worktrees::measure((&info.workspace).into(), environment.clone(), MEASURE_PATIENCE)
    };
    let measures: Vec<_> = latest.iter().take(WORKTREES_MEASURED).map(|info| measure(info)).collect();
    for (info, unlanded) in latest.into_iter().zip(join_all(measures).await) {
        info.unlanded = unlanded.or(info.unlanded.take());
    }
}

/// A session that cannot be loaded is described as failed, so that it hides no other and can be removed.
pub(super) async fn row_of(registry: &Registry, id: SessionId) -> Result<Option<SessionInfo>> {
    let store = &registry.services.store;
    match registry.open(id).await {
        Ok(session) => row_of_feed(store, id, &session.journal.feed).await,
        Err(error) => {
            Ok(store.indexed(id, Seq::END).await?.map(|Indexed { name, number, .. }| SessionInfo {
                id,
                number,
                name,
                state: SessionState::Failed,
                problem: Some(format!("{error:#}")),
                ..SessionInfo::default()
            }))
        }
    }
}

/// Returns `None` if the session has been removed.
pub(super) async fn row_of_feed(store: &Store, id: SessionId, feed: &Feed) -> Result<Option<SessionInfo>> {
    let status = feed.status();
    let indexed = store.indexed(id, feed.read()).await?;
    Ok(indexed.map(|Indexed { number, unread, .. }| SessionInfo { number, unread, ..status }))
}
