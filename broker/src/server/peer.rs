//! Who is at the other end of a connection, and what ends with it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use snaga_shared::FailureCode::{Forbidden, Invalid, NotFound};
use snaga_shared::{Author, Identify, Role, SessionId, Timestamp};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::access::Needs;
use super::broker::Broker;
use super::outbox::Outbox;
use super::subscriptions::Subscriptions;
use crate::pages::Page;
use crate::panics;
use crate::record::Guest;
use crate::session::links::{self, LinkHolder};
use crate::session::{Access, Caller, account_name, removal};
use crate::state::Intent;
use crate::text;

/// This stands where a guest's terminal would, so that nobody takes a link's name for an account's.
const BY_LINK: &str = "link";

const LONGEST_ADDRESS: usize = 512;

pub struct Peer {
    pub broker: Arc<Broker>,
    pub outbox: Outbox,
    /// This is cancelled when the broker stops, the client can take no more, or its link does not hold.
    pub closing: CancellationToken,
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
    /// The client has shown a link. This closes the connection when that no longer holds.
    link_watch: Option<AbortOnDropHandle<()>>,
    page: Option<Arc<Page>>,
}

impl Peer {
    pub fn new(broker: Arc<Broker>, outbox: Outbox, guest: Option<u32>) -> Self {
        let author =
            Author { user: guest.map_or_else(|| broker.owner.clone(), account_name), terminal: None };
        let standing = Standing {
            caller: Caller { author, role: Role::Drive, guest: guest.map(Guest::Account), environment: None },
            subscriptions: Subscriptions::default(),
            ephemeral: Vec::new(),
            visited: Vec::new(),
            link_watch: None,
            page: None,
        };
        Self { closing: broker.stopping.child_token(), broker, outbox, standing: Mutex::new(standing) }
    }

    pub fn standing(&self) -> MutexGuard<'_, Standing> {
        panics::lock(&self.standing)
    }

    /// Returns the caller of one request. A guest's role is the one that the session grants at this moment.
    pub async fn authorise(&self, needs: Needs) -> Result<Caller> {
        let mut caller = self.standing().caller.clone();
        if let Some((guest, session)) = caller.guest.zip(needs.session) {
            caller.role = caller.role.min(self.let_guest_in(guest, session, &caller).await?);
        }
        caller.require(needs.access)?;
        Ok(caller)
    }

    /// To a guest, a session that is not shared does not exist. The first use of one that is gets logged.
    async fn let_guest_in(&self, guest: Guest, id: SessionId, caller: &Caller) -> Result<Role> {
        let unknown = || NotFound.because(format!("there is no session with the id {id}"));
        let session = self.broker.registry.open(id).await.map_err(|_| unknown())?;
        let role = session.state().await.guests.role_of(guest, id, Timestamp::now()).ok_or_else(unknown)?;
        if !self.standing().visited.contains(&id) {
            session.apply(Intent::Visit { joined: true }, None, caller).await?;
            self.standing().visited.push(id);
        }
        Ok(role)
    }

    pub async fn identify(&self, Identify { role, terminal, environment, link }: Identify) -> Result<()> {
        if let Some(token) = link {
            // The requests behind this one must never run as the owner's.
            return self.enter_by_link(&token, role).await.inspect_err(|_| self.closing.cancel());
        }
        ensure!(!self.has_link(), Forbidden.because("a connection keeps the link that it has shown"));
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

    async fn enter_by_link(&self, token: &str, role: Role) -> Result<()> {
        let is_owners = self.standing().caller.access() == Access::Own;
        ensure!(is_owners && role != Role::Unknown, Forbidden.because("this connection cannot use a link"));
        let LinkHolder { session, guest, name } = links::redeem(&self.broker.registry, token).await?;
        let closing = self.closing.clone();
        let watch = tokio::spawn(async move {
            session
                .wait_while(|state| state.guests.role_of(guest, session.id, Timestamp::now()).is_some())
                .await;
            closing.cancel();
        });
        let author = Author { user: name, terminal: Some(BY_LINK.into()) };
        let mut standing = self.standing();
        standing.subscriptions.end_all();
        standing.link_watch = Some(AbortOnDropHandle::new(watch));
        standing.caller = Caller { author, role, guest: Some(guest), environment: None };
        Ok(())
    }

    pub fn has_link(&self) -> bool {
        self.standing().link_watch.is_some()
    }

    pub fn serve(&self, page: Page) -> Result<()> {
        let is_web = url::Url::parse(&page.address).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        ensure!(
            is_web && page.address.len() <= LONGEST_ADDRESS,
            Invalid.because("that is not a web address")
        );
        let services = self.broker.services();
        self.standing().page = Some(services.pages.add(page));
        services.announce_new_rules();
        Ok(())
    }

    pub async fn leave(self) {
        let Self { broker, outbox, standing, .. } = self;
        let Standing { caller, subscriptions, ephemeral, visited, page, .. } =
            standing.into_inner().unwrap_or_else(PoisonError::into_inner);
        drop(page);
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
                let _ = removal::remove_abandoned(&broker.registry, id, &caller).await;
            }
        }
    }
}
