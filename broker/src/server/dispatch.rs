//! Routes a request.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use snaga_shared::FailureCode::{Conflict, Forbidden, Invalid};
use snaga_shared::{
    Answer, BrokerInfo, Identify, Keys, PROTOCOL, Reply, Request, Role, SessionKind, Start, Subscribe,
    VERSION,
};

use super::connection::{Connection, Followed};
use super::{Successor, diagnostics, doctor, uploads};
use crate::exec::Input;
use crate::knowledge::memory::Memory;
use crate::knowledge::past::Past;
use crate::record::Verdict;
use crate::search::Query;
use crate::session::{Session, real_folder};
use crate::store::Chunk;
use crate::text;

const SUBSCRIPTION_LIMIT: usize = 4096;

pub async fn describe(session: &Session, warnings: Vec<String>) -> Result<Reply> {
    Ok(Reply::Session { session: Box::new(session.info().await?), warnings })
}

impl Connection {
    pub async fn handle(&mut self, request: Request) -> Result<Reply> {
        self.caller.role = self.authorise(&request).await?;
        let broker = self.broker.clone();
        let registry = &broker.registry;
        let caller = &self.caller;
        match request {
            Request::Identify(identify) => self.identify(identify).await?,
            Request::Broker {} => return self.describe_broker().await,
            Request::List(list) => return self.list(list).await,
            Request::Find(find) => return describe(&*self.find(find).await?, Vec::new()).await,
            Request::Create(create) => {
                let is_ephemeral = create.kind == SessionKind::Ephemeral;
                let (session, warnings) = registry.create(create, caller).await?;
                self.ephemeral.extend(is_ephemeral.then_some(session.id));
                return describe(&session, warnings).await;
            }
            Request::Fork(fork) => {
                let (session, size) = registry.fork(fork, caller).await?;
                return describe(&session, vec![size]).await;
            }
            Request::Type(Keys { session, terminal, text, size }) => {
                let holder = registry.open(session).await?.holder();
                for input in size
                    .map(|(rows, columns)| Input::Resize { rows, columns })
                    .into_iter()
                    .chain([Input::Keys(text)])
                {
                    holder.control_terminal(terminal, input).await?;
                }
            }
            Request::Configure { session, settings } => {
                let session = registry.open(session).await?;
                return describe(&session, session.configure(settings, caller).await?).await;
            }
            Request::Subscribe(subscribe) => return self.subscribe(subscribe).await,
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
            Request::Answer(Answer { session, approval, allow, always, reason }) => {
                let verdict = Verdict {
                    allow,
                    always,
                    reason,
                    by: crate::record::Decider::Person(caller.author.clone()),
                };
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
            Request::Remove { session } => {
                registry.remove(session, caller).await?;
                broker.mind_the_door(false).await?;
            }
            Request::Share { session, user, role } => {
                // First, so that nothing is granted that cannot be reached.
                broker.mind_the_door(role.is_some()).await?;
                let shared = async { registry.open(session).await?.share(&user, role, caller).await }.await;
                let socket = broker.mind_the_door(false).await?;
                return shared.map(|()| Reply::Shared { socket });
            }
            Request::Backup { file, session } => {
                let copied = registry.services.store.copy_to(caller.locate(&file), session).await;
                copied.with_context(|| format!("cannot write {}", text::preview(&file, 400)))?;
            }
            Request::Import { file, workspace, name, key } => {
                return describe(
                    &*registry.import(caller.locate(&file), &workspace, name, key, caller).await?,
                    Vec::new(),
                )
                .await;
            }
            Request::Upgrade { executable, key } => return self.upgrade(executable, key).await,
            Request::Complete { text, session } => return self.complete(text, session).await,
            Request::Upload { key, offset, bytes } => {
                uploads::receive(&registry.services.paths, &key, offset, &bytes).await?
            }
            Request::Doctor { folder } => {
                return Ok(Reply::Checks {
                    checks: doctor::examine(&registry.services, &folder, caller).await?,
                });
            }
            Request::Search { folder, query, limit } => {
                let folder = real_folder(&folder, caller)?;
                let limit = limit as usize;
                let on_progress = self.index_progress();
                let hits = registry.services.blocking(move |services| {
                    services.indexes.search(
                        &folder,
                        &Query { text: &query, limit, on_progress: &on_progress, stop: &Default::default() },
                    )
                });
                return Ok(Reply::Hits { hits: hits.await? });
            }
            Request::Memory { folder, action } => {
                let memory = Memory::of(&registry.services.store, &real_folder(&folder, caller)?);
                return Ok(Reply::Facts { facts: memory.perform(action, &caller.author.user).await? });
            }
            Request::Past { folder, query } => {
                let past = Past::of(&registry.services.store, &real_folder(&folder, caller)?);
                return Ok(Reply::Text { text: past.browse(&query).await? });
            }
            Request::Trust { folder } => {
                return Ok(Reply::Text {
                    text: format!("Trusted {}", registry.trust(&folder, caller).await?.display()),
                });
            }
        }
        Ok(Reply::Done)
    }

    async fn identify(&mut self, Identify { role, terminal, environment }: Identify) -> Result<()> {
        ensure!(role != Role::Unknown, Invalid.because("this broker does not know that role"));
        ensure!(
            role <= self.chosen_role,
            Forbidden.because("a connection cannot take back a role that it gave up")
        );
        self.caller.author.terminal = terminal.map(|terminal| text::preview(&terminal, 32));
        if let Some(variables) =
            environment.filter(|_| self.chosen_role == Role::Drive && self.caller.guest.is_none())
        {
            self.caller.environment = Some(Arc::new(variables.into()));
            self.broker.registry.recover_orphans(&self.caller).await;
        }
        self.chosen_role = role;
        Ok(())
    }

    async fn subscribe(&mut self, subscribe: Subscribe) -> Result<Reply> {
        self.subscriptions.retain(|_, task| !task.is_finished());
        let too_many =
            || Conflict.because(format!("a connection holds at most {SUBSCRIPTION_LIMIT} subscriptions"));
        ensure!(self.subscriptions.len() < SUBSCRIPTION_LIMIT, too_many());
        let session = self.broker.registry.open(subscribe.session).await?;
        if let Some(terminal) = subscribe.terminal {
            let quiet = Subscribe::events(session.id, Start::Tail(0));
            let screens = session.holder().watch_terminal(terminal).await?;
            self.new_subscription =
                Some(Followed::Terminal(Box::new(screens), session.subscribe(&quiet, &self.caller).await?));
            return Ok(Reply::Done);
        }
        let is_return =
            subscribe.attach && matches!(subscribe.from, Start::Tail(_)) && self.caller.guest.is_none();
        let news = if is_return { session.while_away().await? } else { None };
        self.new_subscription = Some(Followed::Session(session.subscribe(&subscribe, &self.caller).await?));
        Ok(news.map_or(Reply::Done, |text| Reply::Text { text }))
    }

    /// Asked once, it stops this broker. Asked again, of whichever broker then serves, it says how that went.
    async fn upgrade(&self, executable: String, key: String) -> Result<Reply> {
        let inherited = &self.broker.inherited;
        match &inherited.failure {
            _ if inherited.key.as_ref() != Some(&key) => {}
            Some(failure) => bail!("{executable} could not take over, so the old broker goes on: {failure}"),
            None => return self.describe_broker().await,
        }
        let _ = self.broker.successor.set(Successor { executable: executable.into(), key });
        self.broker.stopping.cancel();
        Ok(Reply::Done)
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
            sessions: registry.services.store.sessions(None).await?.len() as u64,
            loaded: registry.loaded().await as u64,
        }))
    }
}
