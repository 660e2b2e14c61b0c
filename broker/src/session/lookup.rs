//! Finds sessions by name or by folder, and describes them.

use std::cmp::Reverse;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::future::join_all;
use snaga_shared::FailureCode::{Invalid, NotFound};
use snaga_shared::{Find, SessionId, SessionInfo, SessionState, frame, limits};
use tokio::task::spawn_blocking;

use super::caller::Caller;
use super::registry::Registry;
use super::worktrees;
use crate::git::project;
use crate::git::worktree::Site;
use crate::store::Store;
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
    if let Some(uid) = caller.guest {
        return find_shared(registry, find, uid).await;
    }
    match find {
        Find::Name(name) => find_by_name(store, &name, false).await,
        Find::Prefix(prefix) => find_by_name(store, &prefix, true).await,
        Find::Latest { folder, oneshots } => {
            let folder = caller.real_folder(&folder)?.display().to_string();
            match store.latest_session(folder.clone(), oneshots).await? {
                Some(id) => Ok(id),
                None => bail!(NotFound.because(format!("there is no session in {folder}; -t names another"))),
            }
        }
    }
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

async fn find_shared(registry: &Registry, find: Find, uid: u32) -> Result<SessionId> {
    let shared = registry.services.store.shared_with(Some(uid)).await?;
    let mut found = list(registry, shared).await?.sessions;
    found.retain(|session| match &find {
        Find::Name(name) => session.name == *name,
        Find::Prefix(prefix) => session.name.starts_with(prefix),
        // A guest's folder means nothing here, so the latest of all stands in for its latest.
        Find::Latest { .. } => true,
    });
    found.sort_by_key(|session| session.last_activity);
    let meant = match &find {
        Find::Prefix(prefix) if found.len() > 1 => found.iter().find(|session| session.name == *prefix),
        _ => found.last(),
    };
    Ok(meant.ok_or_else(|| NotFound.because("that is not one of the sessions shared with you"))?.id)
}

pub async fn describe(registry: &Registry, id: SessionId) -> Result<SessionInfo> {
    let described = list(registry, vec![id]).await?.sessions.pop();
    Ok(described.ok_or_else(|| NotFound.because(format!("there is no session with the id {id}")))?)
}

pub async fn list(registry: &Registry, ids: Vec<SessionId>) -> Result<Listing> {
    let mut listing = Listing { sessions: Vec::new(), more: false };
    let mut bytes = 0;
    for id in ids {
        let Some(info) = status_of(registry, id).await? else { continue };
        bytes += frame::encode(&info)?.len();
        listing.more = bytes > limits::FRAME / 2 && !listing.sessions.is_empty();
        if listing.more {
            break;
        }
        listing.sessions.push(info);
    }
    let look_at_folders = move || {
        for info in listing.sessions.iter_mut().filter(|info| !info.workspace.is_empty()) {
            look_at_folder(info);
        }
        listing
    };
    Ok(spawn_blocking(look_at_folders).await?)
}

fn look_at_folder(info: &mut SessionInfo) {
    let folder = Path::new(&info.workspace);
    info.folder_gone = !folder.try_exists().unwrap_or(true);
    info.branch = if info.folder_gone { None } else { project::branch(folder) };
}

/// Counts again what the worktrees of the latest sessions hold, since people edit and commit there too. The
/// others keep the count from the end of their last turn.
pub async fn measure_latest(sessions: &mut [SessionInfo], caller: &Caller) {
    let environment = caller.environment.clone().unwrap_or_default();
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
async fn status_of(registry: &Registry, id: SessionId) -> Result<Option<SessionInfo>> {
    let store = &registry.services.store;
    match registry.open(id).await {
        Ok(session) => {
            let unread = if session.journal.feed.has_owner_attached() { 0 } else { store.unread(id).await? };
            Ok(Some(SessionInfo { unread, ..session.status() }))
        }
        Err(error) => Ok(store.name_of(id).await?.map(|name| SessionInfo {
            id,
            name,
            state: SessionState::Failed,
            problem: Some(format!("{error:#}")),
            ..SessionInfo::default()
        })),
    }
}
