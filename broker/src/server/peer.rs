//! Who is at the other end of a connection, and what ends with it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use snaga_shared::FailureCode::{Forbidden, Invalid, NotFound};
use snaga_shared::{Author, Identify, Role, SessionId};

use super::access::Needs;
use super::broker::Broker;
use super::outbox::Outbox;
use super::subscriptions::Subscriptions;
use crate::session::{Access, Caller, account_name};
use crate::state::Intent;
use crate::text;

pub struct Peer {
    pub broker: Arc<Broker>,
    pub outbox: Outbox,
    /// An urgent request is handled beside a slow one, so this is shared. It is never held across a wait.
    standing: Mutex<Standing>,
}

pub struct Standing {
    /// Its role is the most that the client has asked to be allowed.
    caller: Caller,
    pub subscriptions: Subscriptions,
    /// The sessions that end with this connection.
    pub ephemeral: Vec<SessionId>,
    /// The sessions whose log says that this guest has joined.
    visited: Vec<SessionId>,
}

impl Peer {
    pub fn new(broker: Arc<Broker>, outbox: Outbox, guest: Option<u32>) -> Self {
        let author =
            Author { user: guest.map_or_else(|| broker.owner.clone(), account_name), terminal: None };
        let standing = Standing {
            caller: Caller { author, role: Role::Drive, guest, environment: None },
            subscriptions: Subscriptions::default(),
            ephemeral: Vec::new(),
            visited: Vec::new(),
        };
        Self { broker, outbox, standing: Mutex::new(standing) }
    }

    pub fn standing(&self) -> MutexGuard<'_, Standing> {
        self.standing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the caller of one request. A guest's role is the one that the session grants at this moment.
    pub async fn authorise(&self, needs: Needs) -> Result<Caller> {
        let mut caller = self.standing().caller.clone();
        if let Some((uid, session)) = caller.guest.zip(needs.session) {
            caller.role = caller.role.min(self.let_guest_in(uid, session, &caller).await?);
        }
        caller.require(needs.access)?;
        Ok(caller)
    }

    /// To a guest, a session that is not shared does not exist. The first use of one that is gets logged.
    async fn let_guest_in(&self, uid: u32, id: SessionId, caller: &Caller) -> Result<Role> {
        let unknown = || NotFound.because(format!("there is no session with the id {id}"));
        let session = self.broker.registry.open(id).await.map_err(|_| unknown())?;
        let role = session.state().await.guests.role_of(uid).ok_or_else(unknown)?;
        if !self.standing().visited.contains(&id) {
            session.apply(Intent::Visit { joined: true }, None, caller).await?;
            self.standing().visited.push(id);
        }
        Ok(role)
    }

    pub async fn identify(&self, Identify { role, terminal, environment }: Identify) -> Result<()> {
        let mut caller = self.standing().caller.clone();
        ensure!(role != Role::Unknown, Invalid.because("this broker does not know that role"));
        ensure!(
            role <= caller.role,
            Forbidden.because("a connection cannot take back a role that it gave up")
        );
        caller.author.terminal = terminal.map(|terminal| text::preview(&terminal, 32));
        if let Some(variables) = environment.filter(|_| caller.access() == Access::Own) {
            caller.environment = Some(Arc::new(variables.into()));
            self.broker.recovery.take_up_orphans(&caller).await;
        }
        self.standing().caller = Caller { role, ..caller };
        Ok(())
    }

    pub async fn leave(self) {
        let Self { broker, outbox, standing } = self;
        let Standing { caller, subscriptions, ephemeral, visited } =
            standing.into_inner().unwrap_or_else(PoisonError::into_inner);
        drop(subscriptions);
        drop(outbox);
        // Any of these sessions may have been removed by now.
        for id in visited {
            if let Ok(session) = broker.registry.open(id).await {
                let _ = session.apply(Intent::Visit { joined: false }, None, &caller).await;
            }
        }
        // In an upgrade the client comes back, and goes on with them.
        if broker.successor().is_none() {
            for id in ephemeral {
                let _ = broker.registry.remove(id, &caller).await;
            }
        }
    }
}
