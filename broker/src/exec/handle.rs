//! The broker's side of a holder.

use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use futures_util::StreamExt;
use snaga_shared::paths::{self, Paths};
use snaga_shared::socket::{self, ShortPath};
use snaga_shared::{Screen, Seq, SessionId, frame, process};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio_util::sync::CancellationToken;

use super::protocol::{Exit, Greeting, Input, Order, Report, ShellCommand, Spool, VERSION};
use super::sandbox::Scratch;
use super::{Launch, platform};

/// Clients are shown the latest output, so a flood is skipped down to this much at a time.
const LIVE_OUTPUT: u64 = 16 << 10;

/// One session's holder, whether or not its process runs now.
#[derive(Clone)]
pub struct Holder {
    socket: PathBuf,
    spool: Spool,
    scratch: Scratch,
}

pub struct Finished {
    pub exit: Exit,
    /// Missing if the command never started.
    pub output: Option<PathBuf>,
}

type OnOutput<'a> = &'a (dyn Fn(&str) + Sync);

struct Connection {
    reports: frame::Reader<OwnedReadHalf>,
    orders: OwnedWriteHalf,
    version: u32,
}

impl Connection {
    async fn carry_out(mut self, order: &Order) -> Result<()> {
        frame::write(&mut self.orders, order).await?;
        match frame::expect(self.reports.next().await)? {
            Report::Ended(Exit::Failed(cause)) => bail!(cause),
            _ => Ok(()),
        }
    }
}

/// A terminal's screen as it is, and then as it changes.
pub struct Screens {
    id: Seq,
    connection: Option<Connection>,
    spool: Spool,
}

impl Screens {
    /// Cancel-safe.
    pub async fn next(&mut self) -> Screen {
        if let Some(connection) = &mut self.connection
            && let Ok(Report::Screen(screen)) = frame::expect(connection.reports.next().await)
        {
            return screen;
        }
        self.spool.read_screen(self.id)
    }
}

impl Holder {
    pub fn of(paths: &Paths, session: SessionId) -> Self {
        let socket = paths.sockets().join(format!("holder-{session}.sock"));
        let spool = Spool(paths.data.join("spool").join(session.to_string()));
        Self { socket, spool, scratch: Scratch::of(&paths.data, session) }
    }

    /// Allows `call` to run once.
    pub fn issue_ticket(&self, call: Seq) -> Result<()> {
        let issued =
            fs::create_dir_all(self.spool.folder()).and_then(|()| File::create(self.spool.ticket(call)));
        issued.map(drop).context("cannot create a file for the command's output")
    }

    /// Whether it is certain that `call` never started.
    pub fn has_ticket(&self, call: Seq) -> bool {
        !platform::boot_id().is_empty() && self.spool.ticket(call).exists()
    }

    pub fn is_running(&self, call: Seq) -> bool {
        self.spool.output(call).exists() && !self.spool.exit(call).exists()
    }

    pub async fn run(
        &self,
        run: ShellCommand,
        stop: &CancellationToken,
        on_output: OnOutput<'_>,
    ) -> Result<Finished> {
        let connection = self.connect_to_launch().await?;
        Ok(self.await_exit(Some(connection), run.call, Order::Run(run), stop, on_output).await)
    }

    /// Takes up a command that an earlier broker started.
    pub async fn follow(
        &self,
        call: Seq,
        stop: &CancellationToken,
        on_output: OnOutput<'_>,
    ) -> Result<Finished> {
        Ok(self.await_exit(self.connect().await?, call, Order::Follow(call), stop, on_output).await)
    }

    pub async fn open_terminal(&self, id: Seq, launch: Launch) -> Result<()> {
        self.connect_to_launch().await?.carry_out(&Order::Open(id, launch)).await
    }

    pub async fn control_terminal(&self, id: Seq, input: Input) -> Result<()> {
        let connection = self.connect().await?.with_context(|| format!("terminal {id} is not open"))?;
        connection.carry_out(&Order::Control(id, input)).await
    }

    pub async fn watch_terminal(&self, id: Seq) -> Result<Screens> {
        let mut connection = self.connect().await?;
        if let Some(Connection { orders, .. }) = &mut connection {
            frame::write(orders, &Order::Watch(id)).await?;
        }
        Ok(Screens { id, connection, spool: self.spool.clone() })
    }

    /// Ends everything that the session's commands left running, and drops their temporary files.
    pub async fn stop_all(&self) -> Result<()> {
        if let Some(mut connection) = self.connect().await? {
            frame::write(&mut connection.orders, &Order::StopAll).await?;
            connection.reports.next().await;
        }
        let scratch = self.scratch.clone();
        Ok(tokio::task::spawn_blocking(move || scratch.remove()).await?)
    }

    /// Drops a command's files, once its result is in the log.
    pub fn forget(&self, call: Seq) {
        // Some of them are not there, and the folder stays while it holds others.
        let _ =
            [self.spool.ticket(call), self.spool.output(call), self.spool.exit(call)].map(fs::remove_file);
        let _ = fs::remove_dir(self.spool.folder());
    }

    /// Drops all files, once the session is removed.
    pub fn forget_all(&self) {
        let _ = (fs::remove_dir_all(self.spool.folder()), fs::remove_file(&self.socket));
    }

    async fn connect_to_launch(&self) -> Result<Connection> {
        let Some(connection) = self.connect().await? else {
            return self.start().await.context("cannot start the process that holds commands");
        };
        ensure!(
            connection.version == VERSION,
            "another version of snaga still holds this session's background processes; nothing can start \
             until they end, or the user runs `snaga kill`"
        );
        Ok(connection)
    }

    async fn connect(&self) -> Result<Option<Connection>> {
        match UnixStream::connect(ShortPath::to(&self.socket)?.as_path()).await {
            Ok(stream) => greet(stream).await,
            Err(error) if socket::nobody_listens(&error) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// The broker binds and connects before the holder exists, so there is no moment to wait for.
    async fn start(&self) -> Result<Connection> {
        self.socket.parent().map(paths::ensure_private).transpose()?;
        let _ = fs::remove_file(&self.socket);
        let address = ShortPath::to(&self.socket)?;
        let listener = std::os::unix::net::UnixListener::bind(address.as_path())?;
        let stream = UnixStream::connect(address.as_path()).await?;

        let mut command = Command::new(process::own_executable()?);
        command.arg(super::HOLDER_FLAG).arg(self.spool.folder()).env_clear();
        process::detach(command.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(Stdio::null()));
        let mut child = tokio::process::Command::from(command).spawn()?;
        tokio::spawn(async move { child.wait().await });
        greet(stream).await?.context("it exited at once")
    }

    async fn await_exit(
        &self,
        connection: Option<Connection>,
        call: Seq,
        order: Order,
        stop: &CancellationToken,
        on_output: OnOutput<'_>,
    ) -> Finished {
        let mut live =
            LiveOutput { path: self.spool.output(call), shown: 0, decoder: encoding_rs::UTF_8.new_decoder() };
        let reported = async {
            let Some(Connection { mut reports, mut orders, .. }) = connection else {
                bail!("no holder runs")
            };
            frame::write(&mut orders, &order).await?;
            let mut stopping = false;
            loop {
                tokio::select! {
                    report = reports.next() => match frame::expect(report)? {
                        Report::Grew => on_output(&live.read().unwrap_or_default()),
                        Report::Ended(exit) => return Ok(exit),
                        Report::Screen(_) => {}
                    },
                    () = stop.cancelled(), if !stopping => {
                        stopping = true;
                        frame::write(&mut orders, &Order::Stop).await?;
                    }
                }
            }
        };
        let exit = reported.await.unwrap_or_else(|_| self.spool.read_exit(call));
        Finished { exit, output: Some(self.spool.output(call)).filter(|path| path.exists()) }
    }
}

/// `None` if the holder exited, being empty, before it took this connection.
async fn greet(stream: UnixStream) -> Result<Option<Connection>> {
    let (reports, orders) = stream.into_split();
    let mut reports = frame::reader(reports);
    let Ok(Greeting { version }) = frame::expect(reports.next().await) else { return Ok(None) };
    Ok(Some(Connection { reports, orders, version }))
}

struct LiveOutput {
    path: PathBuf,
    shown: u64,
    decoder: encoding_rs::Decoder,
}

impl LiveOutput {
    fn read(&mut self) -> Option<String> {
        let file = File::open(&self.path).ok()?;
        let size = file.metadata().ok()?.len();
        let from = self.shown.max(size.saturating_sub(LIVE_OUTPUT));
        let mut bytes = vec![0; size.checked_sub(from)? as usize];
        file.read_exact_at(&mut bytes, from).ok()?;
        self.shown = size;
        let mut text = String::with_capacity(self.decoder.max_utf8_buffer_length(bytes.len())?);
        let _ = self.decoder.decode_to_string(&bytes, &mut text, false);
        Some(text)
    }
}
