//! Checks a request against the caller's role, and routes it.

use std::sync::Arc;

use anyhow::{Result, ensure};
use snaga_shared::FailureCode::{Conflict, Forbidden, Invalid};
use snaga_shared::{Answer, BrokerInfo, Identify, PROTOCOL, Reply, Request, Role, SessionKind, VERSION};

use super::connection::Connection;
use super::diagnostics;
use crate::record::Verdict;
use crate::session::Session;
use crate::store::Chunk;
use crate::{commands, text};

const SUBSCRIPTION_LIMIT: usize = 4096;

/// No wildcard, so that a new request cannot be added without a decision.
fn needed_role(request: &Request) -> Role {
    match request {
        Request::Subscribe(subscribe) if subscribe.detach_others => Role::Drive,
        Request::Identify(_)
        | Request::Broker {}
        | Request::List {}
        | Request::Find(_)
        | Request::Subscribe(_)
        | Request::Unsubscribe { .. }
        | Request::History { .. }
        | Request::ReadResult { .. }
        | Request::Context { .. }
        | Request::Complete { .. } => Role::Watch,
        Request::Create(_)
        | Request::Configure { .. }
        | Request::Send(_)
        | Request::Answer(_)
        | Request::Interrupt { .. }
        | Request::Resume { .. }
        | Request::Rename { .. }
        | Request::Kill { .. }
        | Request::Remove { .. }
        | Request::Trust { .. } => Role::Drive,
    }
}

pub async fn describe(session: &Session, warnings: Vec<String>) -> Result<Reply> {
    Ok(Reply::Session { session: Box::new(session.info().await?), warnings })
}

impl Connection {
    pub async fn handle(&mut self, request: Request) -> Result<Reply> {
        ensure!(self.caller.role >= needed_role(&request), Forbidden.because("this client only watches"));
        let broker = self.broker.clone();
        let (registry, caller) = (&broker.registry, &self.caller);
        match request {
            Request::Identify(identify) => self.identify(identify).await?,
            Request::Broker {} => return self.describe_broker().await,
            Request::List {} => return Ok(Reply::Sessions { sessions: registry.list().await? }),
            Request::Find(find) => return describe(&*registry.find(find).await?, Vec::new()).await,
            Request::Create(create) => {
                let is_ephemeral = create.kind == SessionKind::Ephemeral;
                let (session, warnings) = registry.create(create, caller).await?;
                self.ephemeral.extend(is_ephemeral.then_some(session.id));
                return describe(&session, warnings).await;
            }
            Request::Configure { session, settings } => {
                let session = registry.open(session).await?;
                return describe(&session, session.configure(settings, caller).await?).await;
            }
            Request::Subscribe(subscribe) => {
                self.subscriptions.retain(|_, task| !task.is_finished());
                let too_many = || {
                    Conflict.because(format!("a connection holds at most {SUBSCRIPTION_LIMIT} subscriptions"))
                };
                ensure!(self.subscriptions.len() < SUBSCRIPTION_LIMIT, too_many());
                self.new_subscription =
                    Some(registry.open(subscribe.session).await?.subscribe(&subscribe, caller).await?);
            }
            Request::Unsubscribe { subscription } => drop(self.subscriptions.remove(&subscription)),
            Request::History { session, before, limit } => {
                return Ok(Reply::Events {
                    events: registry.open(session).await?.history(before, limit).await?,
                });
            }
            Request::ReadResult { session, call, offset } => {
                let Chunk { bytes, size } = registry.open(session).await?.read_result(call, offset).await?;
                return Ok(Reply::Chunk { bytes: bytes.into(), size });
            }
            Request::Context { session } => {
                return Ok(Reply::Context {
                    context: registry.open(session).await?.measure_context(caller).await?,
                });
            }
            Request::Send(submit) => return self.send(submit).await,
            Request::Answer(Answer { session, approval, allow, reason }) => {
                let verdict = Verdict { allow, reason, by: caller.author.clone() };
                return Ok(Reply::Answered {
                    approval: registry.open(session).await?.answer(approval, verdict, None).await?,
                });
            }
            Request::Interrupt { session, wait } => {
                registry.open(session).await?.interrupt(&caller.author, wait).await
            }
            Request::Resume { session } => drop(registry.open(session).await?.resume(caller).await?),
            Request::Rename { session, name } => registry.open(session).await?.rename(name, caller).await?,
            Request::Kill { session } => registry.open(session).await?.kill(caller).await?,
            Request::Remove { session } => registry.remove(session, caller).await?,
            Request::Complete { text } => return Ok(Reply::Menu { items: commands::complete(&text) }),
            Request::Trust { folder } => {
                return Ok(Reply::Text {
                    text: format!("Trusted {}", registry.trust(&folder).await?.display()),
                });
            }
        }
        Ok(Reply::Done)
    }

    async fn identify(&mut self, Identify { role, terminal, environment }: Identify) -> Result<()> {
        ensure!(role != Role::Unknown, Invalid.because("this broker does not know that role"));
        ensure!(
            role <= self.caller.role,
            Forbidden.because("a connection cannot take back a role that it gave up")
        );
        self.caller.author.terminal = terminal.map(|terminal| text::preview(&terminal, 32));
        if let Some(variables) = environment.filter(|_| self.caller.role == Role::Drive) {
            self.caller.environment = Some(Arc::new(variables.into()));
            self.broker.registry.recover_orphans(&self.caller).await;
        }
        self.caller.role = role;
        Ok(())
    }

    async fn describe_broker(&self) -> Result<Reply> {
        let registry = &self.broker.registry;
        let paths = &registry.services.paths;
        Ok(Reply::Broker(BrokerInfo {
            pid: std::process::id(),
            version: VERSION.into(),
            protocol: PROTOCOL,
            socket: paths.socket().display().to_string(),
            database: paths.database().display().to_string(),
            log: diagnostics::path(paths).display().to_string(),
            sessions: registry.services.store.sessions().await?.len() as u64,
            loaded: registry.loaded().await as u64,
        }))
    }
}
