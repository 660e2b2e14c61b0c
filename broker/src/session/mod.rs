//! Sessions. One in memory is a journal, which orders all writes, and a feed, which clients read. An idle
//! session has no task, and leaves memory with its last user.
//!
//! There are two ways to write. Anyone may call [`Session::apply`], and the running turn has a [`TurnHandle`].

mod alarm;
mod apply;
mod away;
mod caller;
pub mod creation;
mod environment;
mod feed;
mod git_bar;
mod hooks;
pub mod hosts;
pub mod importing;
mod journal;
mod keys;
pub mod links;
mod login_shell;
pub mod lookup;
mod network;
mod notify;
mod one_at_a_time;
mod recount;
mod recovery;
mod registry;
pub mod removal;
mod roster;
mod sandbox_line;
mod secrecy;
mod settings;
pub mod standby;
mod status;
mod subscription;
mod tab;
mod terminal_sizes;
mod terminals;
#[cfg(test)]
mod tests;
mod tmux;
mod turn_task;
mod watch;
pub mod worktrees;

use std::sync::{Arc, Weak};

use anyhow::{Context, Result};
use snaga_shared::{Approval, Seq, SessionId, SessionInfo, Spending};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

pub use self::alarm::sleep_until;
pub use self::away::greeting;
pub use self::caller::{Access, Caller, account_name, find_account, owner_name};
use self::environment::EnvironmentSlot;
pub use self::feed::Feed;
pub use self::hooks::HookRunner;
pub use self::journal::Commit;
use self::journal::Journal;
use self::keys::{KeyClaim, KeysInUse};
use self::one_at_a_time::OneAtATime;
use self::recount::Recount;
pub use self::recovery::Recovery;
pub use self::registry::Registry;
pub use self::settings::load_settings;
pub use self::subscription::{Presence, Subscription, history};
use self::terminal_sizes::TerminalSizes;
pub use self::terminal_sizes::{TerminalViewer, type_into_terminal};
pub use self::turn_task::{TurnEnd, TurnHandle};
pub use self::watch::SessionWatch;
use crate::exec::Holder;
use crate::git::search_path;
use crate::model::Tab;
use crate::record::ToolCall;
use crate::secrets::Secrets;
use crate::services::Services;
use crate::settings::{Environment, Settings};
use crate::state::State;
use crate::store::Store;

pub struct Session {
    pub id: SessionId,
    pub services: Arc<Services>,
    pub tab: Tab,
    journal: Journal,
    environment: EnvironmentSlot,
    /// This is set once the holder has been asked for the secrets that it has from earlier brokers.
    asked_holder: OnceCell<()>,
    keys_in_use: KeysInUse,
    git_bar: OneAtATime,
    recount: Recount,
    terminal_sizes: TerminalSizes,
    network: OneAtATime,
    /// A sub-agent keeps its lead in memory, since it works within the lead's settings and shows there.
    lead: Option<Arc<Session>>,
    registry: Weak<Registry>,
}

impl Session {
    pub fn store(&self) -> &Store {
        &self.services.store
    }

    /// Returns the session that this one is a sub-agent of.
    pub fn lead(&self) -> Option<&Session> {
        self.lead.as_deref()
    }

    pub fn holder(&self) -> Holder {
        let registry = self.registry.clone();
        let id = self.id;
        Holder::of(&self.services.paths, id).on_proxied_launch(move || network::follow(&registry, id))
    }

    pub fn registry(&self) -> Result<Arc<Registry>> {
        self.registry.upgrade().context("the broker is stopping")
    }

    pub async fn state(&self) -> Arc<State> {
        self.journal.lock().await.state.clone()
    }

    /// Returns once `holds` is no longer true of the state, or the session has been removed.
    pub async fn wait_while(&self, holds: impl Fn(&State) -> bool) {
        let mut changes = self.journal.feed.changes();
        loop {
            let locked = self.journal.lock().await;
            if locked.is_removed || !holds(&locked.state) {
                return;
            }
            drop(locked);
            changes.next().await;
        }
    }

    /// Says whether a guest can read what the agent says, if only in a report to its lead.
    pub async fn is_shared(&self) -> bool {
        let top = self.lead().unwrap_or(self);
        !self.state().await.guests.is_empty() || !top.state().await.guests.is_empty()
    }

    /// Returns the session as its subscribers see it.
    pub fn status(&self) -> SessionInfo {
        self.journal.feed.status()
    }

    pub fn count_followers(&self) -> usize {
        self.journal.feed.watch().borrow().followers.len()
    }

    /// Returns what the session and its sub-agents have spent, up to the request that has just ended.
    pub fn spent(&self) -> Spending {
        self.journal.feed.spent()
    }

    /// Returns what waits for an answer here: the session's own approvals, and then those of its sub-agents.
    pub async fn pending_approvals(&self) -> Vec<Approval> {
        let state = self.state().await;
        let relayed = self.journal.feed.relayed().into_iter().map(|relayed| relayed.shown);
        state.pending_approvals().cloned().chain(relayed).collect()
    }

    /// Returns an empty environment after a restart, until a client has supplied one.
    pub fn environment(&self) -> Arc<Environment> {
        self.environment.get().unwrap_or_default()
    }

    /// Returns the environment for a program that the broker starts by itself, outside the sandbox.
    pub async fn guarded_environment(&self) -> Result<Environment> {
        let environment = self.environment();
        let state = self.state().await;
        Ok(spawn_blocking(move || search_path::guarded(&environment, &state.workspace)).await?)
    }

    pub fn secrets(&self) -> &Arc<Secrets> {
        &self.journal.secrets
    }

    /// Brings [`Self::secrets`] up to date. Whoever is about to log or to show text from outside calls this.
    pub async fn look_for_secrets(&self) -> Result<()> {
        self.asked_holder.get_or_init(async || self.secrets().learn(self.holder().secrets().await)).await;
        secrecy::look_around(self.secrets(), self.environment(), &self.state().await.workspace).await
    }

    /// Gives an open call from the log its arguments as they were written, if the log has them masked.
    pub async fn unmask_call(&self, seq: Seq, call: &mut ToolCall) {
        self.journal.lock().await.unmasked_calls.unmask(seq, call);
    }

    /// After a restart, the owner's first client with a usable environment supplies it.
    pub async fn ensure_environment(&self, caller: &Caller) -> Result<()> {
        settings::ensure_environment(self, caller).await
    }

    /// Reads the settings anew, so that an edited file needs no restart, and shows clients what they are.
    pub async fn settings(&self) -> Result<Arc<Settings>> {
        settings::resolve(self).await
    }

    /// Returns the record that an earlier request with this key wrote.
    pub async fn written_by(&self, key: Option<&str>) -> Result<Option<Seq>> {
        match key {
            Some(key) => self.store().written_by(self.id, key.to_owned()).await,
            None => Ok(None),
        }
    }

    /// Waits until no other request with this key is under way, and keeps the next one waiting.
    pub async fn claim_key(&self, key: &str) -> KeyClaim<'_> {
        self.keys_in_use.claim(key).await
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(registry) = self.registry.upgrade() {
            let state = self.journal.final_state();
            registry.release(self.id, state.is_scripted() && state.guests.is_empty());
        }
    }
}
