//! A connection to the broker that outlives the broker: when it is lost, the link starts another,
//! asks again what was not answered, and goes on from each subscription's cursor.

pub mod broker;
mod route;
pub mod ssh;
mod upload;
mod wire;

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::io::{self, IsTerminal, Write};
use std::os::unix::ffi::OsStringExt;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use snaga_shared::paths::Paths;
use snaga_shared::{
    Call, EndReason, Failure, FailureCode, Identify, List, Message, Reply, Request, RequestId, Role,
    SessionInfo, Start, Subscribe, Update, Variables,
};

pub use self::route::Route;
use self::upload::Upload;
use self::wire::Wire;

/// A broker that dies this often, each time this soon, is not coming back.
const LOSS_LIMIT: u32 = 20;
const SOON: Duration = Duration::from_secs(5);

/// How many sessions a list has that is asked for often. Scripts leave one-shots by the thousand.
pub const AT_A_GLANCE: Option<u32> = Some(200);
/// Never the id of a caller's request, so its reply is the link's own.
const IDENTIFY: RequestId = RequestId(0);

pub enum Incoming {
    Answer(RequestId, Result<Reply, Failure>),
    Update(Update),
    /// How far a slow request has come.
    Progress(String),
    /// The connection is gone, and with it any text that was streaming. The link is reconnecting.
    Lost,
}

enum Connection {
    Open { wire: Box<Wire>, since: Instant },
    Reopening(LocalBoxFuture<'static, Result<Wire>>),
}

pub struct Link {
    pub route: Route,
    role: Role,
    connection: Connection,
    quick_losses: u32,
    last_id: RequestId,
    unanswered: BTreeMap<RequestId, Request>,
    /// By the id of the `send` that each is for, under which its pieces go too.
    uploads: BTreeMap<RequestId, Upload>,
    /// Each as it would be asked for again.
    subscriptions: BTreeMap<RequestId, Subscribe>,
    /// What arrived while a call waited for its answer.
    backlog: VecDeque<Incoming>,
    warned: HashSet<String>,
    /// Sent with the environment, as if they were in it.
    more_variables: Variables,
}

/// A key that makes resending a request harmless.
pub fn fresh_key() -> Option<String> {
    Some(format!("{:x}-{:x}", snaga_shared::Timestamp::now().0, fastrand::u64(..)))
}

impl Link {
    /// Starts the broker if none runs.
    pub async fn open(route: Route, role: Role) -> Result<Self> {
        Self::over(route.open().await?, route, role)
    }

    pub async fn open_if_running(paths: Paths) -> Result<Option<Self>> {
        broker::find(&paths, false, broker::PATIENCE)
            .await?
            .map(|wire| Self::over(wire, Route::Own(paths), Role::Drive))
            .transpose()
    }

    fn over(wire: Wire, route: Route, role: Role) -> Result<Self> {
        let mut link = Self {
            route,
            role,
            connection: Connection::Open { wire: Box::new(wire), since: Instant::now() },
            quick_losses: 0,
            last_id: IDENTIFY,
            unanswered: BTreeMap::new(),
            uploads: BTreeMap::new(),
            subscriptions: BTreeMap::new(),
            backlog: VecDeque::new(),
            warned: HashSet::new(),
            more_variables: Vec::new(),
        };
        link.introduce()?;
        Ok(link)
    }

    /// Only before the first request.
    pub fn add_variables(&mut self, variables: Variables) -> Result<()> {
        self.more_variables = variables;
        self.introduce()
    }

    /// Sends a request without waiting. Its answer comes from [`Self::next`].
    pub fn ask(&mut self, request: Request) -> Result<RequestId> {
        let id = RequestId(self.last_id.0 + 1);
        self.last_id = id;
        self.transmit(id, request.clone())?;
        match request {
            Request::Subscribe(subscribe) => drop(self.subscriptions.insert(id, subscribe)),
            Request::Unsubscribe { subscription } => drop(self.subscriptions.remove(&subscription)),
            // Keys that are lost can be typed again; keys that arrive twice cannot be taken back.
            Request::Type(_) => {}
            other => drop(self.unanswered.insert(id, other)),
        }
        Ok(id)
    }

    pub async fn call(&mut self, request: Request) -> Result<Reply> {
        let id = self.ask(request)?;
        let mut has_shown_progress = false;
        loop {
            match self.receive().await? {
                Incoming::Answer(answered, answer) if answered == id => {
                    if has_shown_progress {
                        show_progress("");
                    }
                    return Ok(answer?);
                }
                Incoming::Progress(text) => has_shown_progress |= show_progress(&text),
                other => self.backlog.push_back(other),
            }
        }
    }

    /// A request that a session answers. Its warnings go to standard error.
    pub async fn session(&mut self, request: Request) -> Result<SessionInfo> {
        let Reply::Session { session, warnings } = self.call(request).await? else { bail!(unexpected()) };
        warnings.iter().for_each(|warning| self.warn_once(warning));
        Ok(*session)
    }

    /// The broker gives a warning to whoever caused it, and again to everyone in the log.
    pub fn warn_once(&mut self, warning: &str) {
        if self.warned.insert(warning.to_owned()) {
            crate::text::warn(warning);
        }
    }

    /// All of them, or the `latest` as [`List`] means it.
    pub async fn sessions(&mut self, latest: Option<u32>) -> Result<Vec<SessionInfo>> {
        let mut all = Vec::<SessionInfo>::new();
        loop {
            let page = Request::List(List { latest, after: all.last().map(|last| last.id) });
            let Reply::Sessions { sessions, more } = self.call(page).await? else { bail!(unexpected()) };
            all.extend(sessions);
            if !more {
                return Ok(all);
            }
        }
    }

    /// The next update, for a client with one subscription and no other request under way.
    pub async fn update(&mut self) -> Result<Update> {
        loop {
            match self.next().await? {
                Incoming::Update(update) => return Ok(update),
                Incoming::Answer(_, answer) => drop(answer?),
                Incoming::Lost | Incoming::Progress(_) => {}
            }
        }
    }

    /// Cancel-safe. An error is final: the broker stopped, or cannot be brought back.
    pub async fn next(&mut self) -> Result<Incoming> {
        match self.backlog.pop_front() {
            Some(incoming) => Ok(incoming),
            None => self.receive().await,
        }
    }

    async fn receive(&mut self) -> Result<Incoming> {
        loop {
            let (wire, since) = match &mut self.connection {
                Connection::Open { wire, since } => (wire, *since),
                Connection::Reopening(reopening) => {
                    let wire = reopening.await.map_err(|error| anyhow!("broker lost: {error:#}"))?;
                    self.connection = Connection::Open { wire: Box::new(wire), since: Instant::now() };
                    self.introduce()?;
                    continue;
                }
            };
            match wire.receive().await {
                Ok(message) => {
                    if let Some(incoming) = self.account_for(message)? {
                        return Ok(incoming);
                    }
                }
                Err(error) => return self.reconnect(&error, since),
            }
        }
    }

    fn account_for(&mut self, message: Message) -> Result<Option<Incoming>> {
        let (id, answer) = match message {
            Message::Reply { id, reply } => (id, Ok(reply)),
            Message::Failure { id, failure } => (id, Err(failure)),
            Message::Update { subscription, update } => {
                let is_wanted = self.advance(subscription, &update);
                return Ok(is_wanted.then_some(Incoming::Update(update)));
            }
            Message::Bye { reason } => bail!(Ended(reason)),
            Message::Progress { text } => return Ok(Some(Incoming::Progress(text))),
            Message::Unknown => return Ok(None),
        };
        if id == IDENTIFY {
            return Ok(answer.map(|_| None)?);
        }
        let answer = match (self.unanswered.remove(&id), self.uploads.remove(&id), answer) {
            (Some(Request::Send(submit)), _, Ok(Reply::Fetch { path, limit })) => {
                return Ok(Some(self.go_on(id, Upload::begin(submit, path, limit))));
            }
            (Some(Request::Upload { .. }), Some(upload), Ok(_)) => {
                return Ok(Some(self.go_on(id, Ok(upload))));
            }
            (_, _, answer) => answer,
        };
        if answer.is_err() {
            self.subscriptions.remove(&id);
        }
        Ok(Some(Incoming::Answer(id, answer)))
    }

    fn go_on(&mut self, id: RequestId, upload: Result<Upload>) -> Incoming {
        let sent = upload.and_then(|mut upload| {
            let progress = upload.to_string();
            let request = upload.next()?;
            self.transmit(id, request.clone())?;
            self.unanswered.insert(id, request);
            self.uploads.insert(id, upload);
            Ok(progress)
        });
        sent.map_or_else(
            |error| Incoming::Answer(id, Err(FailureCode::Invalid.because(format!("{error:#}")))),
            Incoming::Progress,
        )
    }

    /// Moves a subscription's cursor. Returns false if the subscription has been given up.
    fn advance(&mut self, id: RequestId, update: &Update) -> bool {
        let Some(subscribe) = self.subscriptions.get_mut(&id) else { return false };
        subscribe.detach_others = false;
        match update {
            Update::Events { events } => {
                subscribe.from = events.last().map_or(subscribe.from, |last| Start::After(last.seq))
            }
            Update::Status { session } => subscribe.from = Start::After(session.seq),
            Update::Ended { .. } => drop(self.subscriptions.remove(&id)),
            Update::Delta(_) | Update::Screen(_) | Update::Unknown => {}
        }
        true
    }

    fn reconnect(&mut self, cause: &io::Error, since: Instant) -> Result<Incoming> {
        self.quick_losses = if since.elapsed() < SOON { self.quick_losses + 1 } else { 0 };
        if self.quick_losses >= LOSS_LIMIT || cause.kind() == io::ErrorKind::InvalidData {
            bail!("broker lost: {cause}");
        }
        self.connection = Connection::Reopening(self.route.clone().reopen().boxed_local());
        Ok(Incoming::Lost)
    }

    /// Tells a new connection who this is, and everything that is still wanted.
    fn introduce(&mut self) -> Result<()> {
        // It holds keys, and describes this machine.
        let environment = matches!(self.route, Route::Own(_))
            .then(|| [own_environment(), self.more_variables.clone()].concat());
        self.transmit(
            IDENTIFY,
            Request::Identify(Identify { role: self.role, terminal: terminal_name(), environment }),
        )?;
        let mut wanted = self.unanswered.clone();
        wanted.extend(
            self.subscriptions.iter().map(|(id, subscribe)| (*id, Request::Subscribe(subscribe.clone()))),
        );
        wanted.into_iter().try_for_each(|(id, request)| self.transmit(id, request))
    }

    fn transmit(&mut self, id: RequestId, request: Request) -> Result<()> {
        match &mut self.connection {
            Connection::Open { wire, .. } => Ok(wire.queue(&Call { id, request })?),
            Connection::Reopening(_) => Ok(()),
        }
    }
}

/// The broker ended this client on purpose.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Ended(pub EndReason);

pub fn unexpected() -> anyhow::Error {
    anyhow!("the broker gave an answer that this client does not know")
}

/// In place of the last, on one line of standard error. Returns whether a person reads that.
fn show_progress(text: &str) -> bool {
    io::stderr().is_terminal() && write!(io::stderr(), "\r{:78}\r", crate::text::fit(text, 78)).is_ok()
}

fn own_environment() -> Variables {
    let bytes = |text: std::ffi::OsString| text.into_vec().into();
    std::env::vars_os().map(|(name, value)| (bytes(name), bytes(value))).collect()
}

fn terminal_name() -> Option<String> {
    let path = rustix::termios::ttyname(io::stdin(), Vec::new()).ok()?;
    Some(path.to_str().ok()?.trim_start_matches("/dev/").to_owned())
}
