//! The holder process.

mod awaited_line;
mod children;
mod command;
mod hook;
mod network;
mod pty;

use std::cell::RefCell;
use std::collections::HashMap;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;
use std::{fs, io};

use futures_util::StreamExt;
use snaga_shared::{Seq, frame};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::{JoinSet, LocalSet, spawn_local};
use tokio::time::{sleep, timeout};

use self::children::Children;
use self::command::HeldCommand;
use self::pty::Pty;
use super::held_secrets;
use super::launch::Launch;
use super::network::NetworkService;
use super::platform;
use super::protocol::{
    Exit, HolderGreeting, HolderOrder, HolderReport, ShellCommand, TerminalInput, VERSION,
};
use super::spool::Spool;

/// Two reports of more output are at least this far apart.
const REPORT_PAUSE: Duration = Duration::from_millis(25);

/// A terminal's program gets this long to read what is typed.
const TYPING_PATIENCE: Duration = Duration::from_secs(2);

/// This is the answer to an order that succeeded and ran no command.
const DONE: Exit = Exit::Code(0);

/// Holds one session's commands. Standard input is its listening socket.
pub fn run_holder(spool: PathBuf) -> ExitCode {
    let serve = async {
        let spool = Spool(spool);
        let children = Children::new(spool.clone())?;
        let holder = HolderProcess {
            spool,
            children,
            network: NetworkService::default(),
            commands: RefCell::default(),
            terminals: RefCell::default(),
        };
        Rc::new(holder).serve().await
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.and_then(|runtime| LocalSet::new().block_on(&runtime, serve)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("snaga: only a broker can start a holder: {error}");
            ExitCode::FAILURE
        }
    }
}

struct HolderProcess {
    spool: Spool,
    children: Children,
    network: NetworkService,
    commands: RefCell<HashMap<Seq, HeldCommand>>,
    terminals: RefCell<HashMap<Seq, Rc<Pty>>>,
}

/// The holder's end of one connection.
struct BrokerConnection {
    orders: frame::Reader<OwnedReadHalf>,
    reports: OwnedWriteHalf,
}

impl HolderProcess {
    /// Serves until there is no child and no connection.
    async fn serve(self: Rc<Self>) -> io::Result<()> {
        let listener = std::os::unix::net::UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
        // This fails if standard input is not a socket.
        listener.local_addr()?;
        listener.set_nonblocking(true)?;
        let listener = UnixListener::from_std(listener)?;
        let mut child_exited = signal(SignalKind::child())?;
        platform::adopt_orphans()?;

        // The broker connects before it starts a holder, so the first pass has something to accept.
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                accepted = listener.accept() => {
                    let (stream, _) = accepted?;
                    connections.spawn_local(self.clone().obey(stream));
                }
                _ = child_exited.recv() => {}
                () = self.children.rung() => {}
                Some(_) = connections.join_next() => {}
            }
            self.children.reap();
            if !self.children.has_confined_processes() {
                self.network.rest();
            }
            if connections.is_empty() {
                self.children.end_init_if_empty();
                if self.children.is_empty() {
                    return Ok(());
                }
            }
        }
    }

    async fn obey(self: Rc<Self>, stream: UnixStream) -> io::Result<()> {
        let (orders, reports) = stream.into_split();
        let mut broker = BrokerConnection { orders: frame::reader(orders), reports };
        let secrets = held_secrets::mask().secrets().to_owned();
        frame::write(&mut broker.reports, &HolderGreeting { version: VERSION, secrets }).await?;
        let exit = match frame::expect(broker.orders.next().await)? {
            HolderOrder::Run(command) => self.run(command, &mut broker).await?,
            HolderOrder::Follow(call) => self.follow(call, &mut broker).await?,
            HolderOrder::Open(id, launch) => return self.run_terminal(id, &launch, broker).await,
            HolderOrder::Watch(id) => return self.watch(id, broker).await,
            HolderOrder::Control(id, input) => self.control(id, input).await,
            HolderOrder::AwaitLine { terminal, call, pattern } => {
                return self.await_line(terminal, call, &pattern, broker).await;
            }
            HolderOrder::FollowNetwork => {
                let BrokerConnection { orders, reports } = broker;
                spawn_local(async move { network::report_to_broker(&self.network, orders, reports).await });
                return Ok(());
            }
            HolderOrder::ConfirmPolicy { .. } => {
                Exit::Failed("this connection does not follow the network".into())
            }
            HolderOrder::TakeNetworkNews => {
                let news = HolderReport::NetworkNews(self.network.take_news());
                return frame::write(&mut broker.reports, &news).await;
            }
            HolderOrder::Release(call, patience) => {
                tokio::select! {
                    () = self.network.gatekeeper.run_clock(call, patience) => self.network.gatekeeper.end(call),
                    _hung_up = broker.orders.next() => return Ok(()),
                }
                DONE
            }
            HolderOrder::Stay => {
                let _hung_up = broker.orders.next().await;
                return Ok(());
            }
            HolderOrder::RunHook(hook) => {
                let output = hook::run(hook, &self.children, &self.network, broker.orders.next()).await;
                return frame::write(&mut broker.reports, &HolderReport::HookEnded(output)).await;
            }
            HolderOrder::Stop | HolderOrder::StopAll => self.stop_all().await,
        };
        broker.report_end(exit).await
    }

    async fn run(&self, command: ShellCommand, broker: &mut BrokerConnection) -> io::Result<Exit> {
        let call = command.call;
        if fs::rename(self.spool.ticket(call), self.spool.output(call)).is_err() {
            // The ticket is used, so an earlier order has started it.
            return self.follow(call, broker).await;
        }
        let held = HeldCommand::default();
        self.commands.borrow_mut().insert(call, held.clone());
        let running = async {
            held.run(command, &self.spool, &self.children, &self.network).await;
            self.commands.borrow_mut().remove(&call);
        };
        // The command goes on when the broker does not.
        let ((), exit) = tokio::join!(running, broker.follow(&held));
        exit
    }

    async fn follow(&self, call: Seq, broker: &mut BrokerConnection) -> io::Result<Exit> {
        let held = self.commands.borrow().get(&call).cloned();
        match held {
            Some(held) => broker.follow(&held).await,
            None => Ok(self.spool.read_exit(call).unwrap_or(Exit::Unknown)),
        }
    }

    fn terminal(&self, id: Seq) -> Option<Rc<Pty>> {
        self.terminals.borrow().get(&id).cloned()
    }

    /// Opens a terminal and runs it to its end. That keeps the holder alive with no broker connected.
    async fn run_terminal(&self, id: Seq, launch: &Launch, broker: BrokerConnection) -> io::Result<()> {
        // An id comes twice only if its first terminal never got into the log, where nobody could close it.
        if let Some(unlisted) = self.terminal(id) {
            unlisted.close_and_wait().await;
        }
        let (pty, shell) = match Pty::open(id, launch, &self.children, &self.network) {
            Ok(opened) => opened,
            Err(error) => return broker.report_end(Exit::Failed(format!("{error:#}"))).await,
        };
        let pty = Rc::new(pty);
        self.terminals.borrow_mut().insert(id, pty.clone());
        // If the broker has died, the next one takes the terminal up.
        let _ = broker.report_end(DONE).await;
        let network = launch.network.is_some().then_some(&self.network);
        pty.run(shell, &self.spool, &self.children, network).await;
        self.terminals.borrow_mut().remove(&id);
        Ok(())
    }

    async fn watch(&self, id: Seq, mut broker: BrokerConnection) -> io::Result<()> {
        let Some(pty) = self.terminal(id) else { return Ok(()) };
        tokio::select! {
            reported = report_screens(&pty, &mut broker.reports) => reported,
            _hung_up = broker.orders.next() => Ok(()),
        }
    }

    async fn await_line(
        &self,
        id: Seq,
        call: Seq,
        pattern: &str,
        mut broker: BrokerConnection,
    ) -> io::Result<()> {
        let Some(pty) = self.terminal(id) else { return broker.report_end(DONE).await };
        let report = tokio::select! {
            found = pty.await_line(call, pattern) => match found {
                Ok(line) => line.map_or(HolderReport::Ended(DONE), HolderReport::Line),
                Err(error) => HolderReport::Ended(Exit::Failed(format!("The pattern is not valid: {error}"))),
            },
            _hung_up = broker.orders.next() => return Ok(()),
        };
        frame::write(&mut broker.reports, &report).await
    }

    async fn control(&self, id: Seq, input: TerminalInput) -> Exit {
        let Some(pty) = self.terminal(id) else { return Exit::Failed(format!("terminal {id} is not open")) };
        match timeout(TYPING_PATIENCE, pty.control(input)).await {
            Ok(Ok(())) => DONE,
            Ok(Err(_)) | Err(_) => Exit::Failed("its command does not read what is typed".into()),
        }
    }

    async fn stop_all(&self) -> Exit {
        for command in self.commands.borrow().values() {
            command.stop.cancel();
        }
        self.children.end_all().await;
        Exit::Stopped
    }
}

impl BrokerConnection {
    /// Sends the last report, and hangs up.
    async fn report_end(mut self, exit: Exit) -> io::Result<()> {
        frame::write(&mut self.reports, &HolderReport::Ended(exit)).await
    }

    /// Reports a command's progress until it ends, and stops it if the broker says so.
    async fn follow(&mut self, command: &HeldCommand) -> io::Result<Exit> {
        let listen = async {
            loop {
                if let HolderOrder::Stop = frame::expect(self.orders.next().await)? {
                    command.stop.cancel();
                }
            }
        };
        tokio::select! {
            exit = report_progress(command, &mut self.reports) => exit,
            hung_up = listen => hung_up,
        }
    }
}

async fn report_progress(command: &HeldCommand, reports: &mut OwnedWriteHalf) -> io::Result<Exit> {
    let mut progress = command.exit.subscribe();
    progress.mark_changed();
    loop {
        progress.changed().await.map_err(io::Error::other)?;
        if let Some(exit) = progress.borrow().clone() {
            return Ok(exit);
        }
        frame::write(reports, &HolderReport::Grew).await?;
        let mut ended = progress.clone();
        tokio::select! {
            () = sleep(REPORT_PAUSE) => {}
            _ = ended.wait_for(Option::is_some) => {}
        }
    }
}

async fn report_screens(pty: &Pty, reports: &mut OwnedWriteHalf) -> io::Result<()> {
    let mut changes = pty.ending.subscribe();
    loop {
        let has_ended = changes.borrow_and_update().is_some();
        frame::write(reports, &HolderReport::Screen(pty.screen())).await?;
        if has_ended {
            return Ok(());
        }
        sleep(REPORT_PAUSE).await;
        changes.changed().await.map_err(io::Error::other)?;
    }
}
