//! A connection to the broker that outlives the broker: when it is lost, the link starts another,
//! asks again what was not answered, and goes on from each subscription's cursor.
//!
//! Replies may come in any order, and are matched to their requests by id alone.

pub mod bridge;
pub mod broker;
mod identity;
mod outstanding;
pub mod relay;
mod route;
pub mod ssh;
mod upload;
mod wire;

use std::collections::{HashSet, VecDeque};
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use indicatif::ProgressBar;
use snaga_shared::paths::Paths;
use snaga_shared::{
    Call, EndReason, Identify, List, Message, Reply, Request, RequestId, Role, SessionInfo, Subscribe,
    Timestamp, Update, Variables,
};

pub use self::outstanding::{Incoming, Resume};
use self::outstanding::{Outstanding, Step};
pub use self::route::Route;
use self::wire::{Purpose, Wire};
use crate::text;

/// A broker that is lost this many times in a row, each within `QUICK_LOSS` and with no event between, is not
/// coming back.
const LOSS_LIMIT: u32 = 20;
const QUICK_LOSS: Duration = Duration::from_secs(5);

/// The length of a list of sessions that is asked for often. Scripts leave one-shots by the thousand.
pub const SHORT_LIST: Option<u32> = Some(200);

/// The id of the link's own `identify`. Callers' requests count from 1.
const IDENTIFY: RequestId = RequestId(0);

enum Connection {
    Open { wire: Box<Wire>, since: Instant },
    Reopening(LocalBoxFuture<'static, Result<Wire>>),
}

pub struct Link {
    pub route: Route,
    /// If this is set, it shows the progress of a request that knows its percentage.
    pub progress_bar: Option<ProgressBar>,
    identity: Identify,
    connection: Connection,
    quick_losses: u32,
    outstanding: Outstanding,
    /// What arrived while [`Self::call`] waited for its reply.
    backlog: VecDeque<Incoming>,
    warned: HashSet<String>,
}

/// Returns a key that makes resending a request harmless.
pub fn fresh_key() -> Option<String> {
    Some(format!("{:x}-{:x}", Timestamp::now().0, fastrand::u64(..)))
}

impl Link {
    /// Connects to the broker, and starts it if none runs.
    pub async fn open(route: Route, role: Role) -> Result<Self> {
        Self::open_with(route, role, Variables::new()).await
    }

    /// Connects as [`Self::open`] does, and adds `variables` to the environment that sessions get.
    pub async fn open_with(route: Route, role: Role, variables: Variables) -> Result<Self> {
        let wire = route.open().await?;
        Self::over(wire, route, role, variables)
    }

    pub async fn open_if_running(paths: Paths) -> Result<Option<Self>> {
        match broker::find(&paths, Purpose::Talk, broker::PATIENCE).await? {
            Some(wire) => Ok(Some(Self::over(wire, Route::Own(paths), Role::Drive, Variables::new())?)),
            None => Ok(None),
        }
    }

    fn over(wire: Wire, route: Route, role: Role, variables: Variables) -> Result<Self> {
        // The environment holds keys and describes this machine, so no other broker gets it.
        let is_own = matches!(route, Route::Own(_));
        let environment = is_own.then(|| [identity::environment(), variables].concat());
        let mut link = Self {
            route,
            progress_bar: None,
            identity: Identify { role, terminal: identity::terminal_name(), environment, link: None },
            connection: Connection::Open { wire: Box::new(wire), since: Instant::now() },
            quick_losses: 0,
            outstanding: Outstanding::default(),
            backlog: VecDeque::new(),
            warned: HashSet::new(),
        };
        link.introduce()?;
        Ok(link)
    }

    /// Sends a request without waiting for any other. Its reply comes from [`Self::next`].
    pub fn ask(&mut self, request: Request) -> Result<RequestId> {
        let call = Call { id: self.outstanding.next_id(), request };
        self.transmit(&call)?;
        self.outstanding.add_request(call.id, call.request);
        Ok(call.id)
    }

    /// Starts a subscription, and returns the id that its updates carry.
    pub fn subscribe(&mut self, subscribe: Subscribe, resume: Resume) -> Result<RequestId> {
        let id = self.outstanding.next_id();
        self.transmit(&Call { id, request: Request::Subscribe(subscribe.clone()) })?;
        self.outstanding.add_subscription(id, subscribe, resume);
        Ok(id)
    }

    /// Starts a watch on all sessions, and returns the id that its updates carry.
    pub fn watch(&mut self, latest: Option<u32>) -> Result<RequestId> {
        self.ask(Request::Watch { latest })
    }

    /// Tells the broker whether a person is looking, if that is news. A new connection is told again.
    pub fn set_focus(&mut self, focused: bool) -> Result<()> {
        if focused != self.is_focused() {
            self.ask(Request::Focus { focused })?;
        }
        Ok(())
    }

    pub fn is_focused(&self) -> bool {
        self.outstanding.is_focused()
    }

    /// Moves to a new connection with this role, since no connection gets a role back that it has given up.
    /// As after a loss, each subscription goes on there. On an error, the old connection stays.
    pub async fn change_role(&mut self, role: Role) -> Result<()> {
        let wire = self.route.attempt(ssh::Prompts::Forbidden).await?;
        self.identity.role = role;
        self.connection = Connection::Open { wire: Box::new(wire), since: Instant::now() };
        self.introduce()
    }

    /// Ends a subscription. Nothing more of it is handed out, not even what has already arrived.
    pub fn unsubscribe(&mut self, subscription: RequestId) -> Result<()> {
        self.outstanding.remove_subscription(subscription);
        self.backlog.retain(|incoming| incoming.id() != Some(subscription));
        let id = self.outstanding.next_id();
        self.transmit(&Call { id, request: Request::Unsubscribe { subscription } })
    }

    /// Sends a request and waits for its reply. Whatever else arrives is kept for [`Self::next`].
    pub async fn call(&mut self, request: Request) -> Result<Reply> {
        let id = self.ask(request)?;
        let mut has_shown_progress = false;
        loop {
            match self.receive().await? {
                Incoming::Reply(answered, reply) if answered == id => {
                    if has_shown_progress {
                        show_progress("");
                    }
                    return Ok(reply?);
                }
                Incoming::Progress(text) => {
                    show_progress(&text);
                    has_shown_progress = true;
                }
                other => self.backlog.push_back(other),
            }
        }
    }

    /// Makes a call that is answered with a session, and prints its warnings on standard error.
    pub async fn session(&mut self, request: Request) -> Result<SessionInfo> {
        let Reply::Session { session, warnings } = self.call(request).await? else { bail!(unexpected()) };
        for warning in &warnings {
            self.warn_once(warning);
        }
        Ok(*session)
    }

    /// Prints a warning unless it has been printed: the broker puts one both in a reply and in the log.
    pub fn warn_once(&mut self, warning: &str) {
        if self.warned.insert(warning.to_owned()) {
            text::warn(warning);
        }
    }

    /// Lists all sessions, or the `latest` as [`List`] means it.
    pub async fn sessions(&mut self, latest: Option<u32>) -> Result<Vec<SessionInfo>> {
        self.list(List { latest, ..List::default() }).await
    }

    /// Asks for every page of a list.
    pub async fn list(&mut self, list: List) -> Result<Vec<SessionInfo>> {
        let mut all = Vec::<SessionInfo>::new();
        loop {
            let page = Request::List(List { after: all.last().map(|last| last.id), ..list.clone() });
            let Reply::Sessions { sessions, more } = self.call(page).await? else { bail!(unexpected()) };
            all.extend(sessions);
            if !more {
                return Ok(all);
            }
        }
    }

    /// Waits for the next update of `subscription`, and discards all else that arrives.
    /// The failure of any request is an error, and so is the subscription's end. Cancel-safe.
    pub async fn update(&mut self, subscription: RequestId) -> Result<Update> {
        loop {
            match self.next().await? {
                Incoming::Update(id, _) if id != subscription => {}
                Incoming::Update(_, Update::Ended { reason }) => bail!(Ended(reason)),
                Incoming::Update(_, update) => return Ok(update),
                Incoming::Reply(_, Err(failure)) => bail!(failure),
                Incoming::Reply(_, Ok(_)) | Incoming::Lost | Incoming::Progress(_) => {}
            }
        }
    }

    /// Waits for whatever comes next. An error is final: the broker stopped, or cannot be brought back.
    /// Cancel-safe.
    pub async fn next(&mut self) -> Result<Incoming> {
        match self.backlog.pop_front() {
            Some(incoming) => Ok(incoming),
            None => self.receive().await,
        }
    }

    async fn receive(&mut self) -> Result<Incoming> {
        loop {
            match &mut self.connection {
                Connection::Open { wire, since } => {
                    let since = *since;
                    let message = match wire.receive().await {
                        Ok(message) => message,
                        Err(error) => return self.reconnect(&error, since),
                    };
                    if let Some(incoming) = self.on_message(message)? {
                        return Ok(incoming);
                    }
                }
                Connection::Reopening(reopening) => {
                    let wire = reopening.await.map_err(|error| anyhow!("broker lost: {error:#}"))?;
                    self.connection = Connection::Open { wire: Box::new(wire), since: Instant::now() };
                    self.introduce()?;
                }
            }
        }
    }

    fn on_message(&mut self, message: Message) -> Result<Option<Incoming>> {
        let step = match message {
            Message::Failure { id: IDENTIFY, failure } => bail!(failure),
            Message::Bye { reason } => bail!(Ended(reason)),
            Message::Reply { id, reply } => self.outstanding.on_reply(id, Ok(reply)),
            Message::Failure { id, failure } => self.outstanding.on_reply(id, Err(failure)),
            Message::Update { subscription, update } => self.outstanding.on_update(subscription, update),
            Message::Progress { percent: Some(percent), .. } if let Some(bar) = &self.progress_bar => {
                bar.set_position(percent.into());
                Step::Ignore
            }
            Message::Progress { text, .. } => Step::Deliver(Incoming::Progress(text)),
            Message::Unknown => Step::Ignore,
        };
        if matches!(&step, Step::Deliver(Incoming::Update(_, Update::Events { events })) if !events.is_empty())
        {
            self.quick_losses = 0;
        }
        match step {
            Step::Ignore => Ok(None),
            Step::Deliver(incoming) => Ok(Some(incoming)),
            Step::Upload { call, progress } => {
                self.transmit(&call)?;
                Ok(Some(Incoming::Progress(progress)))
            }
        }
    }

    fn reconnect(&mut self, cause: &io::Error, since: Instant) -> Result<Incoming> {
        self.quick_losses = if since.elapsed() < QUICK_LOSS { self.quick_losses + 1 } else { 0 };
        if self.quick_losses >= LOSS_LIMIT || cause.kind() == io::ErrorKind::InvalidData {
            bail!("broker lost: {cause}");
        }
        self.connection = Connection::Reopening(self.route.clone().reopen().boxed_local());
        Ok(Incoming::Lost)
    }

    /// Tells a new connection who this is, and everything that is still wanted.
    fn introduce(&mut self) -> Result<()> {
        self.transmit(&Call { id: IDENTIFY, request: Request::Identify(self.identity.clone()) })?;
        for call in self.outstanding.calls_to_resend() {
            self.transmit(&call)?;
        }
        Ok(())
    }

    fn transmit(&mut self, call: &Call) -> Result<()> {
        if let Connection::Open { wire, .. } = &mut self.connection {
            wire.queue(call)?;
        }
        Ok(())
    }
}

/// The broker ended this client, or its subscription, on purpose.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Ended(pub EndReason);

pub fn unexpected() -> anyhow::Error {
    anyhow!("the broker gave an answer that this client does not know")
}

/// Overwrites one line of standard error with `progress`, if that is a terminal.
fn show_progress(progress: &str) {
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r{:78}\r", text::fit(progress, 78));
    }
}
