//! Finds, creates, loads and removes sessions.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Result;
use snaga_shared::FailureCode::{Invalid, NotFound};
use snaga_shared::{
    Create, Find, SessionId, SessionInfo, SessionKind, SessionState, Variables, frame, limits,
};
use tokio::sync::{Mutex, Notify};
use tokio::time::sleep;

use super::feed::Feed;
use super::inbox::check_name;
use super::journal::{Commit, Journal};
use super::setup::EnvironmentSlot;
use super::{Caller, Session};
use crate::git;
use crate::git::project;
use crate::record::{Digest, Record};
use crate::services::Services;
use crate::settings::Environment;
use crate::state::{State, Work};
use crate::store::NewSession;
use crate::text;

const RECONNECT_GRACE: Duration = Duration::from_secs(10);

pub struct Registry {
    pub services: Arc<Services>,
    me: Weak<Self>,
    slots: Mutex<HashMap<SessionId, Arc<Slot>>>,
    /// Sessions whose turn an earlier broker left open. They wait for a client's environment.
    orphans: Mutex<Vec<SessionId>>,
}

/// All that stays in memory of a session that nobody uses.
#[derive(Default)]
struct Slot {
    loaded: Mutex<Weak<Session>>,
    environment: EnvironmentSlot,
}

impl Registry {
    /// Takes over what earlier brokers left. `broker` is who acts for nobody in particular.
    pub async fn start(
        services: Services,
        environments: Vec<(SessionId, Variables)>,
        broker: Caller,
    ) -> Result<Arc<Self>> {
        let slot = |variables: Variables| Slot {
            environment: EnvironmentSlot::new(Some(Arc::new(variables.into()))),
            ..Slot::default()
        };
        let slots = Mutex::new(
            environments.into_iter().map(|(id, variables)| (id, Arc::new(slot(variables)))).collect(),
        );
        let orphans = services.store.live_sessions().await?;
        let ephemeral = services.store.ephemeral_sessions().await?;
        let registry = Arc::new_cyclic(|me| Self {
            me: me.clone(),
            services: Arc::new(services),
            slots,
            orphans: Mutex::new(orphans),
        });
        registry.recover_orphans(&broker).await;
        for id in ephemeral {
            tokio::spawn(registry.clone().remove_when_abandoned(id, broker.clone()));
        }
        Ok(registry)
    }

    /// An ephemeral session's client may yet reconnect, and finish with it.
    async fn remove_when_abandoned(self: Arc<Self>, id: SessionId, broker: Caller) -> Result<()> {
        sleep(RECONNECT_GRACE).await;
        while self.open(id).await?.feed.is_followed() {
            sleep(RECONNECT_GRACE).await;
        }
        self.remove(id, &broker).await
    }

    /// For the next broker, in an upgrade.
    pub async fn environments(&self) -> Vec<(SessionId, Variables)> {
        let slots = self.slots.lock().await;
        slots
            .iter()
            .filter_map(|(id, slot)| Some((*id, slot.environment.borrow().as_ref()?.to_variables())))
            .collect()
    }

    pub async fn recover_orphans(&self, caller: &Caller) {
        let mut orphans = self.orphans.lock().await;
        for id in std::mem::take(&mut *orphans) {
            let Ok(session) = self.open(id).await else { continue };
            if let Err(error) = session.recover(caller).await {
                log::info!(
                    "session {id} waits for another client: {}",
                    text::preview(&format!("{error:#}"), 200)
                );
                orphans.push(id);
            }
        }
    }

    pub async fn open(&self, id: SessionId) -> Result<Arc<Session>> {
        let slot = self.slots.lock().await.entry(id).or_default().clone();
        let mut loaded = slot.loaded.lock().await;
        if let Some(session) = loaded.upgrade() {
            return Ok(session);
        }
        let Some(journal) = Journal::load(&self.services.store, id).await? else {
            self.slots.lock().await.remove(&id);
            return Err(NotFound.because(format!("there is no session with the id {id}")).into());
        };
        let session = Arc::new_cyclic(|me| Session {
            id,
            me: me.clone(),
            registry: self.me.clone(),
            services: self.services.clone(),
            feed: Feed::new(id, &journal),
            journal: Mutex::new(journal),
            environment: slot.environment.clone(),
            answered: Notify::new(),
            git_queue: Default::default(),
        });
        *loaded = Arc::downgrade(&session);
        Ok(session)
    }

    /// Also returns the warnings that its settings raise.
    pub async fn create(&self, create: Create, caller: &Caller) -> Result<(Arc<Session>, Vec<String>)> {
        let Create { workspace, name, kind, settings: overrides, key, worktree, multi } = create;
        name.as_deref().map(check_name).transpose()?;
        let mut folder = real_folder(&workspace, caller)?;
        let environment = caller.environment.clone().unwrap_or_default();
        let settings = self.services.settings(&folder, &environment, &overrides).await?;
        settings.endpoint()?;

        if worktree {
            folder = own_worktree(&folder, &name, &key, &environment).await?;
        }
        let workspace = folder.display().to_string();
        let new = NewSession { kind, ..new_session(&folder, name, key) };
        let first = move |id, name| {
            let created = Record::Created { name, workspace, kind, settings: overrides };
            Ok(Commit::from(Vec::from_iter(
                [created].into_iter().chain(multi.then_some(Record::Typed { multi })),
            ))
            .onto(id, &State::default())?
            .0)
        };
        let session = self.open(self.services.store.create(new, first).await?).await?;
        session.environment.send_if_modified(|own| own.is_none() && own.replace(environment).is_none());
        if kind == SessionKind::Interactive {
            self.services.mcp.start(session.id, &settings, &folder, &session.environment());
        }
        Ok((session, settings.warnings))
    }

    pub async fn remove(&self, id: SessionId, caller: &Caller) -> Result<()> {
        let session = self.open(id).await?;
        let Work { agents, lead, .. } = session.state().await.work;
        session.remove(caller).await?;
        self.slots.lock().await.remove(&id);
        for agent in agents {
            // One may have been removed by itself.
            let _ = Box::pin(self.remove(agent.id, caller)).await;
        }
        if let Some((lead, _)) = lead
            && let Ok(lead) = self.open(lead).await
        {
            lead.look_at_team().await?;
        }
        Ok(())
    }

    pub async fn find(&self, find: Find, caller: &Caller) -> Result<Arc<Session>> {
        let store = &self.services.store;
        let (name, must_be_whole) = match find {
            Find::Name(name) => (name, true),
            Find::Prefix(prefix) => (prefix, false),
            Find::Latest { folder, oneshots } => {
                let folder = real_folder(&folder, caller)?.display().to_string();
                let latest = store.latest_session(folder.clone(), oneshots).await?;
                return self
                    .open(latest.ok_or_else(|| {
                        NotFound.because(format!("there is no session in {folder}; -t names another"))
                    })?)
                    .await;
            }
        };
        let found = store.sessions_starting(name.clone()).await?;
        let names = found.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(", ");
        let shown = text::preview(&name, 80);
        let failure = match found.as_slice() {
            [(id, first), ..] if *first == name => return self.open(*id).await,
            [(id, _)] if !must_be_whole && !name.is_empty() => return self.open(*id).await,
            [] => NotFound.because(format!("there is no session named `{shown}`")),
            _ if must_be_whole => {
                NotFound.because(format!("there is no session named `{shown}`; give the whole name: {names}"))
            }
            _ => Invalid.because(format!("`{shown}` could mean {names}")),
        };
        Err(failure.into())
    }

    /// As many as fit in a frame, and whether any is left out.
    pub async fn list(&self, ids: Vec<SessionId>) -> Result<(Vec<SessionInfo>, bool)> {
        let mut sessions = Vec::new();
        let mut bytes = 0;
        for id in ids {
            let Some(info) = self.describe(id).await? else { continue };
            bytes += frame::encode(&info)?.len();
            if bytes > limits::FRAME / 2 && !sessions.is_empty() {
                return Ok((sessions, true));
            }
            sessions.push(info);
        }
        Ok((sessions, false))
    }

    /// One that cannot be loaded is described as failed, so that it hides none of the others.
    async fn describe(&self, id: SessionId) -> Result<Option<SessionInfo>> {
        let problem = match self.open(id).await {
            Ok(session) => return session.info().await.map(Some),
            Err(error) => Some(format!("{error:#}")),
        };
        let failed =
            |name| SessionInfo { id, name, state: SessionState::Failed, problem, ..SessionInfo::default() };
        Ok(self.services.store.name_of(id).await?.map(failed))
    }

    pub async fn loaded(&self) -> usize {
        let is_loaded =
            |slot: &&Arc<Slot>| slot.loaded.try_lock().map_or(true, |loaded| loaded.strong_count() > 0);
        self.slots.lock().await.values().filter(is_loaded).count()
    }

    /// Returns the project's root.
    pub async fn trust(&self, folder: &str, caller: &Caller) -> Result<PathBuf> {
        let root = project::home(&real_folder(folder, caller)?);
        self.services.store.trust(&root).await?;
        Ok(root)
    }
}

pub fn real_folder(folder: &str, caller: &Caller) -> Result<PathBuf> {
    let unusable = |cause: &dyn std::fmt::Display| {
        Invalid.because(format!("cannot work in {}: {cause}", text::preview(folder, 400)))
    };
    let written = caller.locate(folder);
    let real = written.canonicalize().map_err(|error| unusable(&error))?;
    anyhow::ensure!(
        written.is_absolute() && real.is_dir(),
        unusable(&"it is not the absolute path of a folder")
    );
    anyhow::ensure!(real.to_str().is_some(), unusable(&"its path is not UTF-8"));
    Ok(real)
}

/// For a folder that has passed [`real_folder`].
pub fn new_session(folder: &Path, name: Option<String>, key: Option<String>) -> NewSession {
    let workspace = folder.display().to_string();
    let project = project::home(folder).display().to_string();
    NewSession {
        name,
        stem: name_stem(folder),
        workspace,
        project,
        parent: None,
        is_led: false,
        kind: SessionKind::Interactive,
        key,
    }
}

/// The same key gives the same worktree, so that a resend makes no second one.
pub async fn own_worktree(
    folder: &Path,
    name: &Option<String>,
    key: &Option<String>,
    environment: &Environment,
) -> Result<PathBuf> {
    let stem = name_stem(name.as_ref().map_or(folder, Path::new));
    let mark = Digest::of(key.clone().unwrap_or_else(|| fastrand::u64(..).to_string()));
    git::add_worktree(folder, &format!("{stem}-{}", &mark.as_str()[..6]), environment).await
}

/// The folder's name, made easy to type.
pub fn name_stem(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let words: Vec<_> =
        name.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "session".to_owned() } else { words.join("-").chars().take(40).collect() }
}
