//! The broker's side of a holder. Every answer that a holder owes has a deadline.

mod hook;
mod jobs;
mod leftovers;
mod network_link;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use snaga_shared::paths::{self, Paths};
use snaga_shared::{Screen, Seq, SessionId};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

pub use self::network_link::NetworkLink;
use super::connection::{self, HolderConnection};
use super::launch::Launch;
use super::live_output::LiveOutput;
use super::network::NetworkNews;
use super::platform;
use super::protocol::{Exit, HolderOrder, HolderReport, ShellCommand, TerminalInput, VERSION};
use super::sandbox::{self, Scratch};
use super::spool::Spool;
use super::strays;
use super::watchdog::{HolderError, SilentHolder, Watchdog};
use crate::secrets::{Mask, Secret};

/// A holder gets this long for an answer that someone waits for. It needs up to two seconds to end
/// a stubborn command, or to find that one does not read what is typed.
const ANSWER_PATIENCE: Duration = Duration::from_secs(5);

/// A holder gets this long to start, and to start a terminal, for which it may set up a sandbox.
const START_PATIENCE: Duration = Duration::from_secs(15);

/// A holder that is stuck must not hold a message up, and the next order that it gets deals with it.
const SECRETS_PATIENCE: Duration = Duration::from_secs(1);

/// While a command is overdue, or its timeout is not known, the holder is checked this often. Nobody
/// waits for such a check, so the holder gets as long again to answer it.
const CHECK_INTERVAL: Duration = Duration::from_secs(60);

/// One session's holder, whether or not its process runs now.
#[derive(Clone)]
pub struct Holder {
    socket: PathBuf,
    spool: Spool,
    scratch: Scratch,
    on_proxied_launch: Option<Arc<dyn Fn() + Send + Sync>>,
    stays_until: Option<CancellationToken>,
}

/// A command that has ended.
pub struct Finished {
    pub exit: Exit,
    /// This is `None` if the command never started.
    pub output: Option<PathBuf>,
}

type OnOutput<'a> = &'a (dyn Fn(&str) + Sync);

/// A terminal's screen as it is, and then as it changes.
pub struct Screens {
    terminal: Seq,
    first: Option<Screen>,
    connection: Option<HolderConnection>,
    spool: Spool,
}

impl Screens {
    /// Returns the first screen at once, and each later one when it changes. This is cancel-safe.
    pub async fn next(&mut self) -> Screen {
        if let Some(first) = self.first.take() {
            return first;
        }
        if let Some(connection) = &mut self.connection
            && let Ok(HolderReport::Screen(screen)) = connection.receive().await
        {
            return screen;
        }
        self.spool.read_last_screen(self.terminal)
    }
}

impl Holder {
    pub fn of(paths: &Paths, session: SessionId) -> Self {
        let socket = paths.sockets().join(format!("holder-{session}.sock"));
        let spool = Spool(paths.data.join("spool").join(session.to_string()));
        Self {
            socket,
            spool,
            scratch: Scratch::of(&paths.data, session),
            on_proxied_launch: None,
            stays_until: None,
        }
    }

    /// Has `hook` called whenever a holder runs and is about to start something that goes through its proxy.
    pub fn on_proxied_launch(self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        Self { on_proxied_launch: Some(Arc::new(hook)), ..self }
    }

    /// Has a holder that this starts stay until `end` is cancelled, and not only while something runs in it.
    pub fn staying_until(self, end: CancellationToken) -> Self {
        Self { stays_until: Some(end), ..self }
    }

    /// Returns the sessions whose holders run.
    pub async fn running(paths: &Paths) -> Vec<SessionId> {
        let session_of = |name: &str| name.strip_prefix("holder-")?.strip_suffix(".sock")?.parse().ok();
        let mut sessions = Vec::new();
        for entry in fs::read_dir(paths.sockets()).into_iter().flatten().flatten() {
            if let Some(id) = entry.file_name().to_str().and_then(session_of)
                && connection::is_in_use(&entry.path()).await
            {
                sessions.push(SessionId(id));
            }
        }
        sessions
    }

    /// Allows `call` to run once.
    pub fn issue_ticket(&self, call: Seq) -> Result<()> {
        let failure = "cannot create a file for the command's output";
        fs::create_dir_all(self.spool.folder()).context(failure)?;
        File::create(self.spool.ticket(call)).context(failure)?;
        self.scratch.touch();
        Ok(())
    }

    pub fn has_room_for_output(&self) -> bool {
        self.spool.has_room()
    }

    /// Returns whether it is certain that `call` never started.
    pub fn has_ticket(&self, call: Seq) -> bool {
        !platform::boot_id().is_empty() && self.spool.ticket(call).exists()
    }

    /// Says whether nothing of a command's dates from this boot.
    pub fn is_from_an_earlier_boot(&self, call: Seq) -> bool {
        !self.has_ticket(call) && self.ended_at(call).is_none_or(|at| at < platform::booted_at())
    }

    pub fn is_running(&self, call: Seq) -> bool {
        self.spool.output(call).exists() && !self.spool.exit(call).exists()
    }

    /// Runs a command until it ends, overruns its timeout, or `stop` is cancelled.
    pub async fn run(
        &self,
        command: ShellCommand,
        stop: &CancellationToken,
        on_output: OnOutput<'_>,
    ) -> Result<Finished> {
        let call = command.call;
        let Some(connection) = stop.run_until_cancelled(self.connect_to_launch(&command.launch)).await else {
            return Ok(self.finished(call, Exit::Stopped));
        };
        let outcome = self.await_exit(connection?, call, HolderOrder::Run(command), stop, on_output).await;
        Ok(self.conclude(call, outcome, stop).await)
    }

    /// Takes up a command that an earlier broker started.
    pub async fn follow(
        &self,
        call: Seq,
        stop: &CancellationToken,
        on_output: OnOutput<'_>,
    ) -> Result<Finished> {
        let outcome = match self.connect().await {
            Ok(Some(connection)) => {
                self.await_exit(connection, call, HolderOrder::Follow(call), stop, on_output).await
            }
            Ok(None) => Ok(self.spool.read_exit(call).unwrap_or(Exit::Unknown)),
            Err(HolderError::Io(error)) => return Err(error.into()),
            Err(silence) => Err(silence),
        };
        Ok(self.conclude(call, outcome, stop).await)
    }

    /// Names a file for the text of a command's output, which is dropped with the command's other files.
    pub fn scratch_file(&self, call: Seq) -> PathBuf {
        self.spool.shown(call)
    }

    /// Returns when a command ended: by the file that its holder wrote then, or else by its last output.
    pub fn ended_at(&self, call: Seq) -> Option<SystemTime> {
        let modified = |path: PathBuf| path.metadata().ok()?.modified().ok();
        modified(self.spool.exit(call)).or_else(|| modified(self.spool.output(call)))
    }

    /// Returns the secrets that the processes of a running holder were started with.
    pub async fn secrets(&self) -> Vec<Secret> {
        match timeout(SECRETS_PATIENCE, HolderConnection::open(&self.socket)).await {
            Ok(Ok(Some(connection))) => connection.secrets,
            _ => Vec::new(),
        }
    }

    /// Masks what the holder did not know to be secret in the last screen of a terminal, if that has ended.
    pub fn mask_last_screen(&self, terminal: Seq, mask: &Mask) {
        let screen = self.spool.read_last_screen(terminal);
        if mask.first_secret_in(screen.text.as_bytes()).is_some() {
            // The file is emptied even if there is no room for the new one.
            let _ = self.spool.save_last_screen(&mask.screen(screen));
        }
    }

    pub async fn open_terminal(&self, id: Seq, launch: Launch) -> Result<()> {
        let connection = self.connect_to_launch(&launch).await?;
        self.carry_out(connection, HolderOrder::Open(id, launch), START_PATIENCE).await
    }

    pub async fn control_terminal(&self, id: Seq, input: TerminalInput) -> Result<()> {
        let connection = self.connect().await?.with_context(|| format!("terminal {id} is not open"))?;
        self.carry_out(connection, HolderOrder::Control(id, input), ANSWER_PATIENCE).await
    }

    pub async fn watch_terminal(&self, id: Seq) -> Result<Screens> {
        let mut screens = Screens { terminal: id, first: None, connection: None, spool: self.spool.clone() };
        let Some(mut connection) = self.connect_unless_killed().await? else { return Ok(screens) };
        match self.watchdog().demand(ANSWER_PATIENCE, connection.ask(&HolderOrder::Watch(id))).await {
            Ok(HolderReport::Screen(first)) => {
                screens.first = Some(first);
                screens.connection = Some(connection);
            }
            // The terminal has ended, and the spool has what is known of that.
            Ok(_) | Err(HolderError::Io(_) | HolderError::Killed) => {}
            Err(error @ HolderError::OutOfReach) => return Err(error.into()),
        }
        Ok(screens)
    }

    /// Returns the first new line of a terminal's that matches, or `None` if the terminal ends first.
    pub async fn await_line(&self, terminal: Seq, call: Seq, pattern: String) -> Result<Option<String>> {
        let Some(mut connection) = self.connect_unless_killed().await? else { return Ok(None) };
        match connection.ask(&HolderOrder::AwaitLine { terminal, call, pattern }).await {
            Ok(HolderReport::Line(line)) => Ok(Some(line)),
            Ok(HolderReport::Ended(Exit::Failed(cause))) => bail!(cause),
            Ok(_) | Err(_) => Ok(None),
        }
    }

    /// Returns `None` if no holder runs.
    pub async fn follow_network(&self) -> Option<NetworkLink> {
        NetworkLink::open(&self.socket).await
    }

    /// Returns what happened to the network of a command that has ended. It may block.
    pub fn network_news_of(&self, call: Seq) -> NetworkNews {
        self.spool.read_network_news(call)
    }

    /// Returns what has happened to the network since the agent was last told.
    pub async fn take_network_news(&self) -> NetworkNews {
        let ask = async {
            let mut connection = self.connect().await.ok()?.filter(|it| it.version == VERSION)?;
            self.watchdog().demand(ANSWER_PATIENCE, connection.ask(&HolderOrder::TakeNetworkNews)).await.ok()
        };
        match ask.await {
            Some(HolderReport::NetworkNews(news)) => news,
            _ => NetworkNews::default(),
        }
    }

    /// Ends everything that the session's commands left running, and drops their temporary files.
    pub async fn stop_all(&self) -> Result<()> {
        if let Some(mut connection) = self.connect_unless_killed().await? {
            match self.watchdog().demand(ANSWER_PATIENCE, connection.ask(&HolderOrder::StopAll)).await {
                // A holder that has died meanwhile cannot be asked for more.
                Ok(_) | Err(HolderError::Io(_) | HolderError::Killed) => {}
                Err(error @ HolderError::OutOfReach) => return Err(error.into()),
            }
        }
        // The socket is there if a holder has run since this broker began, which looked for strays then.
        if self.socket.exists() {
            strays::end_beside(self.spool.folder()).await;
        }
        let scratch = self.scratch.clone();
        let sweep = move || {
            sandbox::remove_abandoned_placeholders(&scratch);
            scratch.remove();
        };
        Ok(tokio::task::spawn_blocking(sweep).await?)
    }

    /// Returns what the sandbox has done about lifted guards since the last call of this. It may block.
    pub fn take_notices(&self) -> impl Iterator<Item = String> + use<> {
        self.spool.take_notices().into_iter()
    }

    /// Drops a command's files, once its result is in the log.
    pub fn forget(&self, call: Seq) {
        // Some of them are not there, and the folder stays while it holds others.
        for file in [
            self.spool.ticket(call),
            self.spool.output(call),
            self.spool.shown(call),
            self.spool.exit(call),
            self.spool.network_news(call),
        ] {
            let _ = fs::remove_file(file);
        }
        let _ = fs::remove_dir(self.spool.folder());
    }

    /// Drops all files, once the session is removed.
    pub fn forget_all(&self) {
        // A session that never ran a command has neither.
        let _ = fs::remove_dir_all(self.spool.folder());
        let _ = fs::remove_file(&self.socket);
    }

    fn watchdog(&self) -> Watchdog {
        Watchdog { spool: self.spool.folder().to_owned(), socket: self.socket.clone() }
    }

    /// Returns `None` if no holder runs.
    async fn connect(&self) -> Result<Option<HolderConnection>, HolderError> {
        self.watchdog().demand(ANSWER_PATIENCE, HolderConnection::open(&self.socket)).await
    }

    /// Also returns `None` if the holder was silent and had to be killed.
    async fn connect_unless_killed(&self) -> Result<Option<HolderConnection>, HolderError> {
        match self.connect().await {
            Err(HolderError::Killed) => Ok(None),
            connected => connected,
        }
    }

    /// Connects to a holder that can start something, which may be a new one.
    async fn connect_to_launch(&self, launch: &Launch) -> Result<HolderConnection> {
        let connection = match self.connect_unless_killed().await? {
            Some(connection) => connection,
            None => self.start().await.context("cannot start the process that holds commands")?,
        };
        ensure!(
            connection.version == VERSION,
            "another version of snaga still holds this session's background processes; nothing can start \
             until they end, or the user runs `snaga kill`"
        );
        if let Some(hook) = self.on_proxied_launch.as_ref().filter(|_| launch.network.is_some()) {
            hook();
        }
        Ok(connection)
    }

    async fn start(&self) -> Result<HolderConnection> {
        if let Some(sockets) = self.socket.parent() {
            paths::ensure_private(sockets)?;
        }
        let started = HolderConnection::start_holder(&self.socket, self.spool.folder());
        let connection = self.watchdog().demand(START_PATIENCE, started).await?;
        if let Some(end) = self.stays_until.clone()
            && let Some(mut staying) = self.connect().await?
        {
            // The holder answers this only by hanging up.
            tokio::spawn(
                async move { end.run_until_cancelled(staying.ask(&HolderOrder::Stay)).await.is_some() },
            );
        }
        Ok(connection)
    }

    /// Gives an order that has one report for an answer.
    async fn carry_out(
        &self,
        mut connection: HolderConnection,
        order: HolderOrder,
        patience: Duration,
    ) -> Result<()> {
        match self.watchdog().demand(patience, connection.ask(&order)).await? {
            HolderReport::Ended(Exit::Failed(cause)) => bail!(cause),
            _ => Ok(()),
        }
    }

    /// Gives the order to run or to follow `call`, and shows its output until it ends.
    async fn await_exit(
        &self,
        mut connection: HolderConnection,
        call: Seq,
        order: HolderOrder,
        stop: &CancellationToken,
        on_output: OnOutput<'_>,
    ) -> Result<Exit, HolderError> {
        let watchdog = self.watchdog();
        let timeout = match &order {
            HolderOrder::Run(command) => Some(command.timeout),
            _ => None,
        };
        watchdog.demand(ANSWER_PATIENCE, connection.send(&order)).await?;
        let mut output = LiveOutput::new(self.spool.output(call));
        tokio::select! {
            exit = show_until_exit(&mut connection, &mut output, on_output) => return Ok(exit?),
            silent = self.check_until_silent(timeout) => return Err(silent.kill().await),
            () = stop.cancelled() => {}
        }
        let stopped = async {
            connection.send(&HolderOrder::Stop).await?;
            show_until_exit(&mut connection, &mut output, on_output).await
        };
        watchdog.demand(ANSWER_PATIENCE, stopped).await
    }

    /// Checks that the holder still greets, from the moment when it should enforce `timeout`. To be
    /// overdue is not enough for it to be killed, since it rightly waits while the disk is full.
    async fn check_until_silent(&self, timeout: Option<Duration>) -> SilentHolder {
        let watchdog = self.watchdog();
        let mut pause = timeout.unwrap_or(CHECK_INTERVAL);
        let mut patience = if timeout.is_some() { ANSWER_PATIENCE } else { CHECK_INTERVAL };
        loop {
            sleep(pause).await;
            if let Err(silent) = watchdog.wait(patience, HolderConnection::open(&self.socket)).await {
                return silent;
            }
            pause = CHECK_INTERVAL;
            patience = CHECK_INTERVAL;
        }
    }

    /// Says how `call` ended, also when the holder did not.
    async fn conclude(
        &self,
        call: Seq,
        outcome: Result<Exit, HolderError>,
        stop: &CancellationToken,
    ) -> Finished {
        if matches!(outcome, Err(_) | Ok(Exit::Unknown)) {
            strays::end_beside(self.spool.folder()).await;
        }
        let exit = outcome.unwrap_or_else(|error| {
            tracing::debug!("no exit was reported for call {call}: {error}");
            self.spool.read_exit(call).unwrap_or_else(|| match error {
                HolderError::Killed if stop.is_cancelled() => Exit::Stopped,
                HolderError::Killed => Exit::Failed(format!("{error}; check how far this one got")),
                HolderError::OutOfReach | HolderError::Io(_) => Exit::Unknown,
            })
        });
        self.finished(call, exit)
    }

    fn finished(&self, call: Seq, exit: Exit) -> Finished {
        let output = self.spool.output(call);
        Finished { exit, output: output.exists().then_some(output) }
    }
}

async fn show_until_exit(
    connection: &mut HolderConnection,
    output: &mut LiveOutput,
    on_output: OnOutput<'_>,
) -> io::Result<Exit> {
    loop {
        match connection.receive().await? {
            HolderReport::Grew => on_output(&output.read_new().unwrap_or_default()),
            HolderReport::Ended(exit) => return Ok(exit),
            HolderReport::Screen(_)
            | HolderReport::HookEnded(_)
            | HolderReport::Line(_)
            | HolderReport::Network(_)
            | HolderReport::NetworkNews(_) => {}
        }
    }
}
