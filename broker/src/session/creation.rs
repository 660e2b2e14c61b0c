//! Makes a new session, a sub-agent or a fork.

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
use super::worktrees::{self, SessionName, WorktreeOrder};
use crate::git::creation::NewWorktree;
use crate::git::project;
use crate::knowledge::roles::AgentRole;
use crate::knowledge::turns::turns;
use crate::record::{BuiltInAuthor, LandingRecord, Record};
use crate::services::Services;
use crate::settings::{Environment, Settings};
use crate::state::{Intent, State, check_name};
use crate::store::NewSession;
use crate::text;

const SETUP_KEY: &str = "worktree.setup";

/// A new session, and the warnings that its settings raise.
pub struct Created {
    pub session: Arc<Session>,
    pub warnings: Vec<String>,
}

pub async fn create(registry: &Registry, create: Create, caller: &Caller) -> Result<Created> {
    let Create { workspace, name, kind, settings: overrides, key, worktree, multi } = create;
    name.as_deref().map(check_name).transpose()?;
    let services = &registry.services;
    let environment = caller.environment();
    let folder = caller.real_folder(&workspace)?;
    let settings = load_settings(services, folder.clone(), environment.clone(), overrides.clone()).await?;
    settings.endpoint()?;
    settings.check_cost_limit()?;

    let mut new = NewSession { kind, ..new_session(&folder, name, key) };
    let made = if worktree { Some(move_to_worktree(services, &mut new, &environment).await?) } else { None };
    let folder = PathBuf::from(&new.workspace);
    let workspace = new.workspace.clone();
    let entered = made.as_ref().map(entered).unwrap_or_default();
    let root_above = project::root_above(&folder);
    let first_records = move |name| {
        let mut records = vec![Record::Created { name, workspace, kind, settings: overrides, root_above }];
        records.extend(multi.then_some(Record::Typed { multi, for_roles: false }));
        records.extend(entered);
        records
    };
    let session = insert(registry, new, State::default(), first_records).await?;
    session.environment.set_if_empty(environment);
    if kind == SessionKind::Interactive {
        services.mcp.start(session.id, &settings, &folder, &session.environment());
    }
    let mut warnings = settings.warnings.texts();
    warnings.extend(session.environment().shortfall());
    if let Some(made) = made {
        warnings.extend(made.warnings);
        set_up(&session, &settings, kind != SessionKind::Interactive, caller).await?;
    }
    Ok(Created { session, warnings })
}

/// Makes a sub-agent for `lead`. The same key gives the same one. `defined` is the file of its role, if it has one.
pub async fn hire(
    lead: &Session,
    role: String,
    defined: Option<&AgentRole>,
    worktree: bool,
    key: String,
) -> Result<Arc<Session>> {
    let state = lead.state().await;
    let stem = format!("{}.{}", text::head(&state.name, 32), text::head(&name_stem(role.as_ref()), 24));
    let kind = state.kind;
    let mut new = NewSession { stem, kind, is_led: true, ..new_session(&state.workspace, None, Some(key)) };
    let terms = defined.map(|role| role.terms.clone()).unwrap_or_default();
    let mut records = vec![Record::Led { lead: lead.id, role, terms }];
    if worktree {
        records.extend(entered(&move_to_worktree(&lead.services, &mut new, &lead.environment()).await?));
    }

    let workspace = new.workspace.clone();
    let mut settings = state.overrides_with(&["memory.passive=false".into(), "notify.bell=false".into()]);
    settings.extend(defined.iter().flat_map(|role| role.settings.clone()));
    let root_above =
        if worktree { project::root_above(workspace.as_ref()) } else { state.root_above.clone() };
    let first_records =
        move |name| [vec![Record::Created { name, workspace, kind, settings, root_above }], records].concat();
    let agent = insert(&*lead.registry()?, new, State::default(), first_records).await?;
    if worktree {
        let caller =
            Caller { environment: Some(lead.environment()), ..Caller::internal(BuiltInAuthor::Lead) };
        set_up(&agent, &*lead.settings().await?, state.is_unattended(), &caller).await?;
    }
    Ok(agent)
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

    let stem = format!("{}-fork", text::head(&now.name, 48));
    let mut new =
        NewSession { stem, parent: Some((session, then.seq)), ..new_session(&now.workspace, name, key) };
    let mut last_records = Vec::new();
    if worktree {
        let made = move_to_worktree(&registry.services, &mut new, &parent.environment()).await?;
        last_records = entered(&made);
    }
    let workspace = new.workspace.clone();
    let closing = closing_records(&then);
    let first_records = move |name| {
        let forked =
            Record::Forked { name, workspace, from: now.name.clone(), settings: now.overrides.clone() };
        [closing, vec![forked], last_records].concat()
    };
    let fork = insert(registry, new, then, first_records).await?;
    if let Some(environment) = parent.environment.get() {
        fork.environment.set_if_empty(environment);
        if worktree {
            set_up(&fork, &*parent.settings().await?, false, caller).await?;
        }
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

/// Stores a session whose log goes on from `before`. `first_records` is given the name that it gets.
async fn insert(
    registry: &Registry,
    new: NewSession,
    before: State,
    first_records: impl FnOnce(String) -> Vec<Record> + Send + 'static,
) -> Result<Arc<Session>> {
    let first = move |id, name| Ok(Commit::from(first_records(name)).onto(id, &before)?.append);
    let id = registry.services.store.create(new, first).await?;
    registry.open_new(id).await
}

/// `folder` must be a real path in UTF-8.
pub(super) fn new_session(folder: &Path, name: Option<String>, key: Option<String>) -> NewSession {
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

/// Makes a worktree from the folder of a session that is about to be, and has the session work there.
async fn move_to_worktree(
    services: &Services,
    new: &mut NewSession,
    environment: &Environment,
) -> Result<NewWorktree> {
    let order = WorktreeOrder {
        from: Path::new(&new.workspace),
        name: new.name.as_deref().map_or(SessionName::After(&new.stem), SessionName::Exactly),
        key: new.key.as_deref(),
        shares_base: !new.is_led,
        environment,
    };
    let made = worktrees::make(services, order).await?;
    new.workspace = made.workspace.display().to_string();
    new.stem = text::head(&made.site.name, 60).to_owned();
    Ok(made)
}

fn entered(made: &NewWorktree) -> Vec<Record> {
    let entered = LandingRecord::Entered { branch: made.site.branch(), base: made.base.clone() };
    let notices = made.warnings.iter().map(|text| Record::Notice { text: text.clone() });
    [Record::Landing(entered)].into_iter().chain(notices).collect()
}

/// Runs `worktree.setup`. `settings` are those of the folder that the worktree was made from, whose file
/// need not be committed.
async fn set_up(
    session: &Arc<Session>,
    settings: &Settings,
    unattended: bool,
    caller: &Caller,
) -> Result<()> {
    if let Some(command) = settings.worktree_setup.clone().filter(|command| !command.trim().is_empty()) {
        // Under one key it runs once, however often the session is asked for.
        session.apply(Intent::SetUpWorktree { command, unattended }, Some(SETUP_KEY.into()), caller).await?;
    }
    Ok(())
}

/// Returns the folder's name, made easy to type.
fn name_stem(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let stem: String = words.collect::<Vec<_>>().join("-").chars().take(40).collect();
    if stem.is_empty() { "session".to_owned() } else { stem }
}
