//! The holder process.

mod children;
mod command;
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
use tokio::task::{JoinSet, LocalSet};
use tokio::time::{sleep, timeout};

use self::children::Children;
use self::command::Job;
use self::pty::Pty;
use super::platform;
use super::protocol::{Exit, Greeting, Order, Report, ShellCommand, Spool, VERSION};

/// Between two reports of more output.
const REPORT_PAUSE: Duration = Duration::from_millis(25);

/// For a program that does not read what is typed.
const TYPING_PATIENCE: Duration = Duration::from_secs(2);

/// Holds one session's commands. Standard input is its listening socket.
pub fn run_holder(spool: PathBuf) -> ExitCode {
    let holder = Rc::new(Holder {
        spool: Spool(spool),
        children: Children::default(),
        jobs: RefCell::default(),
        terminals: RefCell::default(),
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.and_then(|runtime| LocalSet::new().block_on(&runtime, holder.serve())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("snaga: only a broker can start a holder: {error}");
            ExitCode::FAILURE
        }
    }
}

struct Holder {
    spool: Spool,
    children: Children,
    jobs: RefCell<HashMap<Seq, Job>>,
    terminals: RefCell<HashMap<Seq, Rc<Pty>>>,
}

impl Holder {
    async fn serve(self: Rc<Self>) -> io::Result<()> {
        let listener = std::os::unix::net::UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
        listener.local_addr()?;
        listener.set_nonblocking(true)?;
        let listener = UnixListener::from_std(listener)?;
        let mut child_exited = signal(SignalKind::child())?;
        platform::adopt_orphans()?;

        // The broker connects before it starts a holder, so the first pass has something to accept.
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                accepted = listener.accept() => drop(connections.spawn_local(self.clone().obey(accepted?.0))),
                _ = child_exited.recv() => {}
                Some(_) = connections.join_next() => {}
            }
            if !self.children.reap() && connections.is_empty() {
                return Ok(());
            }
        }
    }

    fn terminal(&self, id: Seq) -> Option<Rc<Pty>> {
        self.terminals.borrow().get(&id).cloned()
    }

    async fn obey(self: Rc<Self>, stream: UnixStream) -> io::Result<()> {
        let (orders, mut reports) = stream.into_split();
        let mut orders = frame::reader(orders);
        frame::write(&mut reports, &Greeting { version: VERSION }).await?;
        let exit = match frame::expect(orders.next().await)? {
            Order::Run(run)
                if fs::rename(self.spool.ticket(run.call), self.spool.output(run.call)).is_ok() =>
            {
                let call = run.call;
                let job = Job::default();
                self.jobs.borrow_mut().insert(call, job.clone());
                let run_it = async {
                    job.run(run, &self.spool, &self.children).await;
                    self.jobs.borrow_mut().remove(&call);
                };
                // The command goes on when the broker does not.
                tokio::join!(run_it, follow(&job, &mut orders, &mut reports)).1?
            }
            Order::Run(ShellCommand { call, .. }) | Order::Follow(call) => {
                let job = self.jobs.borrow().get(&call).cloned();
                match job {
                    Some(job) => follow(&job, &mut orders, &mut reports).await?,
                    None => self.spool.read_exit(call),
                }
            }
            Order::Open(id, launch) => match Pty::open(id, &launch, &self.children) {
                Ok((pty, exited)) => {
                    let pty = Rc::new(pty);
                    self.terminals.borrow_mut().insert(id, pty.clone());
                    // This task keeps the holder alive, whether or not the broker still listens.
                    let _ = frame::write(&mut reports, &Report::Ended(Exit::Code(0))).await;
                    drop((orders, reports));
                    pty.run(exited, &self.spool, &self.children).await;
                    self.terminals.borrow_mut().remove(&id);
                    return Ok(());
                }
                Err(error) => Exit::Failed(format!("{error:#}")),
            },
            Order::Watch(id) => {
                let Some(pty) = self.terminal(id) else { return Ok(()) };
                return tokio::select! { shown = show(&pty, &mut reports) => shown, _ = orders.next() => Ok(()), };
            }
            Order::Control(id, input) => match self.terminal(id) {
                Some(pty) => match timeout(TYPING_PATIENCE, pty.control(input)).await {
                    Ok(Ok(())) => Exit::Code(0),
                    _ => Exit::Failed("its command does not read what is typed".into()),
                },
                None => Exit::Failed(format!("terminal {id} is not open")),
            },
            Order::Stop | Order::StopAll => {
                self.jobs.borrow().values().for_each(|job| job.stop.cancel());
                self.children.end(&platform::descendants(&[rustix::process::getpid()])).await;
                Exit::Stopped
            }
        };
        frame::write(&mut reports, &Report::Ended(exit)).await
    }
}

async fn follow(
    job: &Job,
    orders: &mut frame::Reader<OwnedReadHalf>,
    reports: &mut OwnedWriteHalf,
) -> io::Result<Exit> {
    let mut progress = job.exit.subscribe();
    progress.mark_changed();
    let report = async {
        loop {
            progress.changed().await.map_err(io::Error::other)?;
            if let Some(exit) = progress.borrow().clone() {
                return Ok(exit);
            }
            frame::write(reports, &Report::Grew).await?;
            let mut ended = progress.clone();
            tokio::select! {
                () = sleep(REPORT_PAUSE) => {}
                _ = ended.wait_for(Option::is_some) => {}
            }
        }
    };
    let listen = async {
        loop {
            if let Order::Stop = frame::expect(orders.next().await)? {
                job.stop.cancel();
            }
        }
    };
    tokio::select! {
        exit = report => exit,
        lost = listen => lost,
    }
}

async fn show(pty: &Pty, reports: &mut OwnedWriteHalf) -> io::Result<()> {
    let mut changes = pty.ending.subscribe();
    loop {
        let has_ended = changes.borrow_and_update().is_some();
        frame::write(reports, &Report::Screen(pty.screen())).await?;
        if has_ended {
            return Ok(());
        }
        sleep(REPORT_PAUSE).await;
        changes.changed().await.map_err(io::Error::other)?;
    }
}
