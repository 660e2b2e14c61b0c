//! All that a holder does for its commands' network. Nothing starts before the first command that needs it.

use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use tokio::task::spawn_local;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::accept::{self, Serving};
use super::forwards::{Forwards, listen_on_loopback};
use super::gatekeeper::Gatekeeper;
use super::inner::InnerNetwork;
use super::news::NetworkNews;
use super::policy::HostPolicy;
use super::proxy::Proxy;
use super::relays::Relays;
use super::status::NetworkStatus;
use super::tables::Counters;
use super::user_proxy::UserProxy;
use super::variables::ProxyAddress;
use crate::exec::sandbox::Init;

/// So many connections go through the proxy at once, and as many again through the relays.
const MOST_CONNECTIONS: usize = 256;

/// Nothing announces a `listen`, so the holder looks while processes live: soon after a start, then seldom.
const FIRST_LOOK: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// What a command may reach, and by which way.
#[derive(Serialize, Deserialize)]
pub struct NetworkAccess {
    pub policy: HostPolicy,
    pub user_proxy: UserProxy,
}

#[derive(Default)]
pub struct NetworkService {
    pub gatekeeper: Rc<Gatekeeper>,
    forwards: Rc<RefCell<Forwards>>,
    started: RefCell<Option<Started>>,
    /// This task looks for servers, and exists only while processes do.
    looking: Cell<Option<AbortOnDropHandle<()>>>,
}

struct Started {
    proxy: Rc<Proxy>,
    address: ProxyAddress,
    /// Without a namespace, commands share the machine's loopback, so nothing is relayed or forwarded.
    namespace: Option<Namespace>,
    _serving: Serving,
}

struct Namespace {
    inner: Rc<InnerNetwork>,
    relays: Relays,
    /// What has been counted up to here is no news.
    told: Counters,
    /// No process has run since `told` was read.
    is_told_current: bool,
}

impl NetworkService {
    /// Readies the network for a command that `init`, if any, is about to start, and leads its programs there.
    pub fn prepare(
        &self,
        access: &NetworkAccess,
        init: Option<Rc<Init>>,
        environment: &mut Vec<(OsString, OsString)>,
    ) -> Result<()> {
        let mut slot = self.started.borrow_mut();
        let started = match slot.take().filter(|started| started.serves(init.as_ref())) {
            Some(mut started) => {
                started.count_anew();
                slot.insert(started)
            }
            None => slot.insert(self.start(init).context("cannot start the sandbox's proxy")?),
        };
        self.gatekeeper.fall_back_on(access.policy.clone());
        started.proxy.user_proxy.replace(Rc::new(access.user_proxy.clone()));
        started.address.add_to(environment);
        if let Some(namespace) = &mut started.namespace {
            namespace.relays.update();
            let looking = look_for_servers(self.forwards.clone(), namespace.inner.clone());
            self.looking.set(Some(AbortOnDropHandle::new(spawn_local(looking))));
        }
        Ok(())
    }

    fn start(&self, init: Option<Rc<Init>>) -> Result<Started> {
        snaga_shared::process::raise_open_files();
        self.forwards.borrow_mut().close_all();
        let inner = init.map(|init| Rc::new(InnerNetwork::of(init)));
        let (listener, password) = match &inner {
            Some(inner) => (inner.listen((Ipv4Addr::LOCALHOST, 0).into())?, None),
            None => (listen_on_loopback(0)?, Some(new_password()?)),
        };
        let address = ProxyAddress { socket: listener.local_addr()?, password };
        let proxy = Rc::new(Proxy::new(self.gatekeeper.clone(), address.password.as_deref()));
        let slots = || Arc::new(Semaphore::new(MOST_CONNECTIONS));
        let namespace = inner.map(|inner| {
            let relays = Relays::new(inner.clone(), self.gatekeeper.clone(), slots());
            Namespace { inner, relays, told: Counters::default(), is_told_current: false }
        });
        let server = proxy.clone();
        let serving = accept::serve(listener, slots(), move |client| server.clone().serve(client));
        Ok(Started { proxy, address, namespace, _serving: serving })
    }

    /// Notes that no confined process is left.
    pub fn rest(&self) {
        self.looking.take();
        self.forwards.borrow_mut().close_all();
        self.gatekeeper.drop_background_questions();
    }

    /// Takes a policy that the broker has read after so many `requests`.
    pub fn confirm(&self, requests: u64, policy: HostPolicy) {
        self.gatekeeper.adopt(policy);
        self.gatekeeper.confirm(Some(requests));
        if let Some(Started { namespace: Some(namespace), .. }) = &mut *self.started.borrow_mut() {
            namespace.relays.update();
        }
    }

    /// Returns the status once it differs from `known`.
    pub async fn status_other_than(&self, known: Option<&NetworkStatus>) -> NetworkStatus {
        let mut line = self.gatekeeper.watch_line();
        let mut ports = self.forwards.borrow().shown.subscribe();
        loop {
            let requests = line.borrow_and_update().requests;
            let wanted = line.borrow().wanted();
            let status = NetworkStatus { requests, wanted, ports: ports.borrow_and_update().clone() };
            if known != Some(&status) {
                return status;
            }
            // Both senders belong to `self`, so neither wait can fail.
            tokio::select! {
                _ = line.changed() => {}
                _ = ports.changed() => {}
            }
        }
    }

    pub fn take_news(&self) -> NetworkNews {
        let mut news = self.gatekeeper.take_news();
        if let Some(Started { namespace: Some(namespace), .. }) = &mut *self.started.borrow_mut() {
            let now = namespace.inner.counters();
            let before = std::mem::replace(&mut namespace.told, now);
            news.was_proxy_ignored = now.undeliverable > before.undeliverable;
            // A program that waits for its own server to start is refused too, but gets through in the end.
            news.was_loopback_empty = now.refused_connections > before.refused_connections
                && now.accepted_connections == before.accepted_connections;
            let looking = self.looking.take();
            namespace.is_told_current = looking.is_none();
            if let Some(looking) = looking {
                self.forwards.borrow_mut().update(&namespace.inner);
                self.looking.set(Some(looking));
            }
        }
        news.new_ports = self.forwards.borrow_mut().take_untold();
        news
    }
}

impl Started {
    fn serves(&self, init: Option<&Rc<Init>>) -> bool {
        match (&self.namespace, init) {
            (Some(namespace), Some(init)) => namespace.inner.belongs_to(init),
            (namespace, init) => namespace.is_none() && init.is_none(),
        }
    }

    /// What background processes have tried since the last command is not the next one's doing.
    fn count_anew(&mut self) {
        if let Some(namespace) = &mut self.namespace
            && !std::mem::take(&mut namespace.is_told_current)
        {
            namespace.told = namespace.inner.counters();
        }
    }
}

async fn look_for_servers(forwards: Rc<RefCell<Forwards>>, inner: Rc<InnerNetwork>) {
    let mut pause = FIRST_LOOK;
    loop {
        sleep(pause).await;
        forwards.borrow_mut().update(&inner);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

fn new_password() -> Result<String> {
    let mut bytes = [0; 18];
    aws_lc_rs::rand::fill(&mut bytes).ok().context("the system has no random numbers")?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
