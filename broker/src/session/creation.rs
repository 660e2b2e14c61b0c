//! The four ways in which a session comes to be: new, as a sub-agent, as a fork, and from a file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use snaga_shared::FailureCode::Invalid;
use snaga_shared::{Create, Fork, SessionKind};

use super::Session;
use super::caller::Caller;
use super::journal::{Commit, fold_until};
use super::registry::Registry;
use super::settings::load_settings;
use super::turn_task::closing_records;
use crate::git::{self, project};
use crate::knowledge::turns::turns;
use crate::record::{Digest, Record};
use crate::settings::Environment;
use crate::state::{State, check_name};
use crate::store::NewSession;
use crate::text;

/// A new session, and the warnings that its settings raise.
pub struct Created {
    pub session: Arc<Session>,
    pub warnings: Vec<String>,
}

pub async fn create(registry: &Registry, create: Create, caller: &Caller) -> Result<Created> {
    let Create { workspace, name, kind, settings: overrides, key, worktree, multi } = create;
    name.as_deref().map(check_name).transpose()?;
    let services = &registry.services;
    let environment = caller.environment.clone().unwrap_or_default();
    let mut folder = caller.real_folder(&workspace)?;
    let settings = load_settings(services, folder.clone(), environment.clone(), overrides.clone()).await?;
    settings.endpoint()?;
    if worktree {
        folder = own_worktree(&folder, name.as_deref(), key.as_deref(), &environment).await?;
    }

    let new = NewSession { kind, ..new_session(&folder, name, key) };
    let workspace = new.workspace.clone();
    let first_records = move |name| {
        let mut records = vec![Record::Created { name, workspace, kind, settings: overrides }];
        records.extend(multi.then_some(Record::Typed { multi }));
        records
    };
    let session = insert(registry, new, State::default(), first_records).await?;
    session.environment.set_if_empty(environment);
    if kind == SessionKind::Interactive {
        services.mcp.start(session.id, &settings, &folder, &session.environment());
    }
    Ok(Created { session, warnings: settings.warnings })
}

/// Makes a sub-agent for `lead`. The same key gives the same one.
pub async fn hire(lead: &Session, role: String, worktree: bool, key: String) -> Result<Arc<Session>> {
    let state = lead.state().await;
    let stem = format!("{}.{}", text::head(&state.name, 32), text::head(&name_stem(role.as_ref()), 24));
    let mut folder = state.workspace.clone();
    if worktree {
        folder = own_worktree(&folder, Some(&stem), Some(&key), &lead.environment()).await?;
    }

    let kind = state.kind;
    let new = NewSession { stem, kind, is_led: true, ..new_session(&folder, None, Some(key)) };
    let workspace = new.workspace.clone();
    let settings = state.overrides_with(&["memory.passive=false".into(), "notify.bell=false".into()]);
    let led = Record::Led { lead: lead.id, role };
    let first_records = move |name| vec![Record::Created { name, workspace, kind, settings }, led];
    insert(&*lead.registry()?, new, State::default(), first_records).await
}

pub async fn fork(registry: &Registry, fork: Fork, caller: &Caller) -> Result<Arc<Session>> {
    let Fork { session, turns: turns_kept, name, worktree, key } = fork;
    name.as_deref().map(check_name).transpose()?;
    let parent = registry.open(session).await?;
    // A fork can be read without a model.
    let _ = parent.ensure_environment(caller).await;
    let now = parent.state().await;
    let then = match turns_kept {
        Some(count) => state_after_turns(&parent, &now, count).await?,
        None => State::clone(&now),
    };
    let mut folder = now.workspace.clone();
    if worktree {
        folder = own_worktree(&folder, name.as_deref(), key.as_deref(), &parent.environment()).await?;
    }

    let stem = format!("{}-fork", text::head(&now.name, 48));
    let new = NewSession { stem, parent: Some((session, then.seq)), ..new_session(&folder, name, key) };
    let workspace = new.workspace.clone();
    let mut records = closing_records(&then);
    let first_records = move |name| {
        records.push(Record::Forked {
            name,
            workspace,
            from: now.name.clone(),
            settings: now.overrides.clone(),
        });
        records
    };
    let fork = insert(registry, new, then, first_records).await?;
    if let Some(environment) = parent.environment.get() {
        fork.environment.set_if_empty(environment);
    }
    Ok(fork)
}

async fn state_after_turns(session: &Session, now: &State, count: usize) -> Result<State> {
    let all = turns(session.store(), session.id, |seq| now.is_undone(seq)).await?;
    let too_many = || Invalid.because(format!("{} has only {} turns", now.name, all.len()));
    match all.get(count..).ok_or_else(too_many)?.first() {
        Some(next) => {
            fold_until(session.store(), session.id, State::default(), next.records.start.back(1)).await
        }
        None => Ok(now.clone()),
    }
}

/// The file may be anyone's, so nothing in it has any authority here: its settings and guests are dropped,
/// and its open turn is closed without running a call.
pub async fn import(
    registry: &Registry,
    file: &str,
    workspace: &str,
    name: Option<String>,
    key: Option<String>,
    caller: &Caller,
) -> Result<Arc<Session>> {
    name.as_deref().map(check_name).transpose()?;
    let new = new_session(&caller.real_folder(workspace)?, name, key);
    let workspace = new.workspace.clone();
    let arrive = move |state: &mut State, id, name| {
        let mut records = closing_records(state);
        records.extend([Record::Imported { name, workspace }, Record::Reopened]);
        Ok(Commit::from(records).onto(id, state)?.append)
    };
    let store = &registry.services.store;
    let id = store.import(caller.locate(file), new, State::default(), State::fold, arrive).await?;
    let session = registry.open(id).await?;
    // It can be read without a model.
    let _ = session.ensure_environment(caller).await;
    Ok(session)
}

/// Stores a session whose log goes on from `before`. `first_records` is given the name that it gets.
async fn insert(
    registry: &Registry,
    new: NewSession,
    before: State,
    first_records: impl FnOnce(String) -> Vec<Record> + Send + 'static,
) -> Result<Arc<Session>> {
    let first = move |id, name| Ok(Commit::from(first_records(name)).onto(id, &before)?.append);
    let id = registry.services.store.create(new, first).await?;
    registry.open(id).await
}

/// `folder` must be a real path in UTF-8.
fn new_session(folder: &Path, name: Option<String>, key: Option<String>) -> NewSession {
    NewSession {
        name,
        stem: name_stem(folder),
        workspace: folder.display().to_string(),
        project: project::main_root(folder).display().to_string(),
        parent: None,
        is_led: false,
        kind: SessionKind::Interactive,
        key,
    }
}

/// The same key gives the same worktree, so that a resend makes no second one.
async fn own_worktree(
    folder: &Path,
    name: Option<&str>,
    key: Option<&str>,
    environment: &Environment,
) -> Result<PathBuf> {
    let stem = name_stem(name.map_or(folder, Path::new));
    let mark = Digest::of(key.map_or_else(|| fastrand::u64(..).to_string(), str::to_owned));
    git::add_worktree(folder, &format!("{stem}-{}", &mark.as_str()[..6]), environment).await
}

/// Returns the folder's name, made easy to type.
fn name_stem(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let stem: String = words.collect::<Vec<_>>().join("-").chars().take(40).collect();
    if stem.is_empty() { "session".to_owned() } else { stem }
}
