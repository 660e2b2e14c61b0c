//! Loads sessions, and keeps what little stays in memory of those that nobody uses.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use anyhow::{Result, bail};
use futures_util::future::BoxFuture;
use snaga_shared::FailureCode::NotFound;
use snaga_shared::{Seq, SessionId, Variables};
use tokio::task::spawn_blocking;

use super::caller::Caller;
use super::environment::EnvironmentSlot;
use super::journal::{Journal, load_state};
use super::roster::Roster;
use super::standby::Standby;
use super::turn_task::RunTurn;
use super::{Session, tab};
use crate::exec::Holder;
use crate::git::project;
use crate::hooks::transcript;
use crate::panics;
use crate::record::{Record, RecordKind};
use crate::secrets::Secrets;
use crate::services::Services;
use crate::state::Intent;
use crate::tools::Workspace;

/// Scripts make sessions without end, so only the latest keep their environment while they are unused. Any
/// other takes that of the next client that sends to it.
const SCRIPTED_ENVIRONMENTS_KEPT: usize = 16;

/// So many of a damaged lead's records are searched for its sub-agents.
const DELEGATIONS_READ: usize = 1000;

pub struct Registry {
    pub services: Arc<Services>,
    pub(super) run_turn: RunTurn,
    pub(super) roster: Roster,
    pub(super) standby: Standby,
    me: Weak<Self>,
    slots: Mutex<Slots>,
}

#[derive(Default)]
struct Slots {
    by_id: HashMap<SessionId, Arc<Slot>>,
    /// The scripted sessions that have left memory and still have a slot, oldest first.
    scripted: VecDeque<SessionId>,
}

#[derive(Default)]
struct Slot {
    /// This is held while the session loads, so that there is never a second copy of it.
    loaded: tokio::sync::Mutex<Weak<Session>>,
    environment: EnvironmentSlot,
}

impl Slot {
    fn is_loaded(&self) -> bool {
        self.loaded.try_lock().map_or(true, |loaded| loaded.strong_count() > 0)
    }
}

impl Slots {
    /// A slot that someone is loading into must stay, or the next caller would load a second copy.
    fn remove_if_unused(&mut self, id: SessionId) {
        if self.by_id.get(&id).is_some_and(|slot| Arc::strong_count(slot) == 1 && !slot.is_loaded()) {
            self.by_id.remove(&id);
        }
    }
}

impl Registry {
    /// `environments` come from the broker that this one has taken over from.
    pub fn new(
        services: Services,
        run_turn: RunTurn,
        environments: Vec<(SessionId, Variables)>,
    ) -> Arc<Self> {
        let mut slots = Slots::default();
        for (id, variables) in environments {
            slots.by_id.entry(id).or_default().environment.set(Arc::new(variables.into()));
        }
        let services = Arc::new(services);
        Arc::new_cyclic(|me| Self {
            services,
            run_turn,
            roster: Roster::default(),
            standby: Standby::default(),
            me: me.clone(),
            slots: Mutex::new(slots),
        })
    }

    /// Returns the environments for the next broker, in an upgrade.
    pub fn environments(&self) -> Vec<(SessionId, Variables)> {
        let slots = self.slots();
        let all = slots.by_id.iter();
        all.filter_map(|(id, slot)| Some((*id, slot.environment.get()?.to_variables()))).collect()
    }

    pub fn count_loaded(&self) -> usize {
        self.slots().by_id.values().filter(|slot| slot.is_loaded()).count()
    }

    /// Returns the sessions that are in memory.
    pub(super) async fn loaded(&self) -> Vec<Arc<Session>> {
        let slots: Vec<_> = self.slots().by_id.values().cloned().collect();
        let mut sessions = Vec::new();
        for slot in slots {
            sessions.extend(slot.loaded.lock().await.upgrade());
        }
        sessions
    }

    pub fn open(&self, id: SessionId) -> BoxFuture<'_, Result<Arc<Session>>> {
        // The future is boxed because a sub-agent opens its lead.
        Box::pin(async move {
            let slot = self.slots().by_id.entry(id).or_default().clone();
            let opened = self.open_in(id, slot).await;
            if opened.is_err() {
                self.release(id, false);
            }
            opened
        })
    }

    /// Opens a session that has just been stored, and tells those who watch.
    pub(super) async fn open_new(&self, id: SessionId) -> Result<Arc<Session>> {
        let session = self.open(id).await?;
        self.roster.note(id, Some(&session.journal.feed));
        Ok(session)
    }

    async fn open_in(&self, id: SessionId, slot: Arc<Slot>) -> Result<Arc<Session>> {
        let mut loaded = slot.loaded.lock().await;
        if let Some(session) = loaded.upgrade() {
            return Ok(session);
        }
        let store = self.services.store.clone();
        let Some(state) = load_state(&store, id).await? else {
            bail!(NotFound.because(format!("there is no session with the id {id}")));
        };
        // A lead is always older than its sub-agents, so this cannot go round in a circle.
        let lead = match state.work.lead().filter(|lead| *lead < id) {
            Some(lead) => self.open(lead).await.ok(),
            None => None,
        };
        let lead_feed = lead.as_ref().map(|lead| lead.journal.feed.clone());
        let workspace = state.workspace.clone();
        let secrets =
            spawn_blocking(move || Arc::new(Secrets::of_project(project::main_root(&workspace)))).await?;
        let journal = Journal::new(id, state, store.clone(), slot.environment.clone(), secrets, lead_feed);
        journal.feed.add_spending(store.spending(id).await?);
        // To load a session is no change to it, so this comes last.
        self.roster.follow(id, &journal.feed);
        let session = Arc::new(Session {
            id,
            services: self.services.clone(),
            tab: tab::open(id, &journal.feed, lead.as_ref().map(|lead| (lead.id, &lead.journal.feed)), store),
            journal,
            environment: slot.environment.clone(),
            asked_holder: Default::default(),
            keys_in_use: Default::default(),
            git_bar: Default::default(),
            recount: Default::default(),
            terminal_sizes: Default::default(),
            network: Default::default(),
            lead,
            registry: self.me.clone(),
        });
        *loaded = Arc::downgrade(&session);
        Ok(session)
    }

    /// Frees the slot of a session that has left memory, unless its environment is still wanted.
    pub(super) fn release(&self, id: SessionId, is_scripted: bool) {
        let mut slots = self.slots();
        if slots.by_id.get(&id).is_none_or(|slot| slot.environment.get().is_none()) {
            slots.remove_if_unused(id);
        } else if is_scripted && !slots.scripted.contains(&id) {
            slots.scripted.push_back(id);
            if slots.scripted.len() > SCRIPTED_ENVIRONMENTS_KEPT
                && let Some(oldest) = slots.scripted.pop_front()
            {
                slots.remove_if_unused(oldest);
            }
        }
    }

    /// Removes a session and its sub-agents, even if its log is too damaged to be loaded.
    pub async fn remove(&self, id: SessionId, caller: &Caller) -> Result<()> {
        let store = &self.services.store;
        let error = match self.open(id).await {
            Ok(session) => return session.apply(Intent::Remove, None, caller).await.map(|_| ()),
            Err(error) => error,
        };
        if store.name_of(id).await?.is_none() {
            return Err(error);
        }
        let delegations =
            store.latest(id, Seq(0)..Seq::END, &[RecordKind::Delegated], DELEGATIONS_READ).await;
        self.erase(id).await?;
        for entry in delegations.unwrap_or_default() {
            // The log of a fork also names the sub-agents of its parent, which stay.
            if let Record::Delegated { agent, .. } = entry.record
                && let Ok(agent) = self.open(agent).await
                && agent.state().await.work.lead() == Some(id)
            {
                agent.apply(Intent::Remove, None, caller).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn stop_processes(&self, id: SessionId) -> Result<()> {
        self.services.mcp.stop(id);
        Holder::of(&self.services.paths, id).stop_all().await
    }

    /// Ends a session's processes, and deletes all that is kept of it.
    pub(super) async fn erase(&self, id: SessionId) -> Result<()> {
        let Services { paths, store, .. } = &*self.services;
        self.stop_processes(id).await?;
        // This comes first, since it may be what has filled the disk.
        Holder::of(paths, id).forget_all();
        store.remove(id).await?;
        self.slots().by_id.remove(&id);
        self.roster.note(id, None);
        // Most sessions have none.
        let _ = tokio::fs::remove_dir_all(Workspace::summaries_of(paths, id)).await;
        let _ = tokio::fs::remove_dir_all(transcript::folder_of(&paths.data, id)).await;
        Ok(())
    }

    fn slots(&self) -> MutexGuard<'_, Slots> {
        panics::lock(&self.slots)
    }
}
