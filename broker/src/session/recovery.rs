//! Takes over what earlier brokers have left.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use snaga_shared::SessionId;
use tokio::sync::Mutex;
use tokio::time::sleep;

use super::caller::Caller;
use super::registry::Registry;
use super::settings::load_for;
use super::{Session, alarm, login_shell, network, removal, terminals};
use crate::record::BuiltInAuthor;
use crate::settings::{Environment, Logins};
use crate::state::{CallStage, Intent, OpenCall};
use crate::text;

/// The client of an ephemeral session has this long to reconnect, and to finish with it.
const RECONNECT_GRACE: Duration = Duration::from_secs(10);

/// The client that has started the broker gets this long to bring its environment, which is the better one.
const STARTER_GRACE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Recovery {
    registry: Arc<Registry>,
    waiting: Arc<Mutex<Waiting>>,
}

/// The sessions that wait for a client's environment.
#[derive(Default)]
struct Waiting {
    /// Each has an open turn, a terminal or a timer, and has not been taken up.
    orphans: Vec<SessionId>,
    /// Each has gone on meanwhile, with the environment of the login shell.
    provisional: Vec<SessionId>,
    provisional_environment: Option<Arc<Environment>>,
}

impl Recovery {
    pub async fn start(registry: Arc<Registry>) -> Result<Self> {
        let store = &registry.services.store;
        let waiting = Waiting { orphans: store.live_sessions().await?, ..Waiting::default() };
        let ephemeral = store.ephemeral_sessions().await?;
        for id in store.unfinished_imports().await? {
            let store = store.clone();
            tokio::spawn(async move { store.discard_import(id).await });
        }
        network::take_up_holders(&registry).await;
        let recovery = Self { registry, waiting: Arc::new(Mutex::new(waiting)) };
        // In an upgrade the environments have been handed over, so no client is needed.
        recovery.take_up_orphans(&Caller::internal(BuiltInAuthor::Snaga)).await;
        if !recovery.waiting.lock().await.orphans.is_empty() {
            tokio::spawn(recovery.clone().go_on_alone());
        }
        for id in ephemeral {
            tokio::spawn(remove_when_abandoned(recovery.registry.clone(), id));
        }
        Ok(recovery)
    }

    /// Takes up each session that has an environment, or that can work with the caller's.
    pub async fn take_up_orphans(&self, caller: &Caller) {
        let mut waiting = self.waiting.lock().await;
        for id in std::mem::take(&mut waiting.provisional) {
            let Ok(session) = self.registry.open(id).await else { continue };
            let is_provisional = |it: &Arc<Environment>| Arc::ptr_eq(it, &session.environment());
            if !waiting.provisional_environment.as_ref().is_some_and(is_provisional) {
                continue;
            }
            match &caller.environment {
                Some(own) if leads_to_same_server(&session, own).await => {
                    session.environment.set(own.clone());
                }
                _ => waiting.provisional.push(id),
            }
        }
        for id in std::mem::take(&mut waiting.orphans) {
            let Ok(session) = self.registry.open(id).await else { continue };
            if let Err(error) = take_up(&session, caller).await {
                let cause = text::preview(&format!("{error:#}"), 200);
                tracing::info!("session {id} waits for another client: {cause}");
                waiting.orphans.push(id);
            }
        }
    }

    /// With a stored login, the broker needs no client to reach a model.
    async fn go_on_alone(self) {
        sleep(STARTER_GRACE).await;
        let file = Logins::file_in(&self.registry.services.paths.data);
        let has_login = Logins::read(&file).is_ok_and(|logins| !logins.stored.is_empty());
        if !has_login || self.waiting.lock().await.orphans.is_empty() {
            return;
        }
        let environment = Arc::new(login_shell::environment().await);
        let caller =
            Caller { environment: Some(environment.clone()), ..Caller::internal(BuiltInAuthor::Snaga) };
        let mut waiting = self.waiting.lock().await;
        for id in std::mem::take(&mut waiting.orphans) {
            let Ok(session) = self.registry.open(id).await else { continue };
            let may_go_on =
                session.environment.get().is_none() && leads_to_same_server(&session, &environment).await;
            if may_go_on && take_up(&session, &caller).await.is_ok() {
                waiting.provisional.push(id);
            } else {
                waiting.orphans.push(id);
            }
        }
        waiting.provisional_environment = Some(environment);
    }
}

/// Says whether an environment would send a session's conversation where it has last gone.
async fn leads_to_same_server(session: &Session, environment: &Arc<Environment>) -> bool {
    let state = session.state().await;
    let settings = load_for(session, &state, environment.clone()).await;
    let host = settings.ok().and_then(|settings| settings.main.ok()).map(|main| main.host());
    state.epochs.basis.as_ref().is_some_and(|last| Some(&last.host) == host.as_ref())
}

async fn take_up(session: &Arc<Session>, caller: &Caller) -> Result<()> {
    // Links expire even while the session has no environment.
    alarm::set(session, &mut session.journal.lock().await);
    let state = session.state().await;
    let is_running =
        |call: &OpenCall| matches!(call.stage, CallStage::Started) && session.holder().is_running(call.seq);
    let has_running_command = state.open_calls().iter().any(is_running);
    session.apply(Intent::Recover { has_running_command }, None, caller).await?;
    if !state.hosts.questions.is_empty() {
        // This drops them if the holder has gone too.
        network::follow(&session.registry, session.id);
    }
    for terminal in &state.terminals {
        terminals::log_end_of(session, terminal.id);
    }
    Ok(())
}

async fn remove_when_abandoned(registry: Arc<Registry>, id: SessionId) -> Result<()> {
    sleep(RECONNECT_GRACE).await;
    while registry.open(id).await?.journal.feed.has_follower(|_| true) {
        sleep(RECONNECT_GRACE).await;
    }
    removal::remove_abandoned(&registry, id, &Caller::internal(BuiltInAuthor::Snaga)).await
}
