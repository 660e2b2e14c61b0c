//! The holder's children: how they start, are collected and are ended.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::{self, PipeWriter};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{self, Pid, Signal, WaitOptions};
use tokio::net::unix::pipe;
use tokio::sync::{Notify, oneshot};
use tokio::time::{sleep, timeout};

use crate::exec::platform;
use crate::exec::program::{Program, Streams};
use crate::exec::protocol::Exit;
use crate::exec::sandbox::{self, Confinement, Init, Method};
use crate::exec::spool::Spool;
use crate::exec::strays;

/// SIGKILL follows SIGTERM after this long, so that git, for one, can remove its lock file.
const GRACE: Duration = Duration::from_secs(1);

/// Where orphans cannot be adopted, the holder looks this often whether any are left.
const ORPHAN_INTERVAL: Duration = Duration::from_secs(2);

/// The holder's children: its commands' shells, and the background processes that they leave. Those that
/// namespaces confine are the children of an init, which is asked about them.
pub struct Children {
    spool: Spool,
    awaited: RefCell<HashMap<Pid, oneshot::Sender<ExitStatus>>>,
    reaped: Notify,
    has_any: Cell<bool>,
    /// Where orphans cannot be adopted, these are the shells whose sessions may still hold some.
    leaders: RefCell<Vec<Pid>>,
    /// This is started for the first command that needs it.
    init: RefCell<Option<Rc<Init>>>,
    is_init_empty: Cell<bool>,
    /// A confined command or terminal has been started since the sandbox was last empty.
    has_agents_processes: Cell<bool>,
    bell: pipe::Receiver,
    bell_rope: PipeWriter,
}

/// The shell that runs a command or a terminal.
pub struct ChildShell {
    pub pid: Pid,
    status: oneshot::Receiver<ExitStatus>,
}

impl ChildShell {
    /// Waits for the shell to exit. This is cancel-safe.
    pub async fn exited(&mut self) -> Exit {
        (&mut self.status).await.map_or(Exit::Unknown, exit_of)
    }
}

impl Children {
    pub fn new(spool: Spool) -> io::Result<Self> {
        let (bell, bell_rope) = io::pipe()?;
        Ok(Self {
            spool,
            awaited: RefCell::default(),
            reaped: Notify::new(),
            has_any: Cell::new(false),
            leaders: RefCell::default(),
            init: RefCell::default(),
            is_init_empty: Cell::new(true),
            has_agents_processes: Cell::new(false),
            bell: pipe::Receiver::from_owned_fd(bell.into())?,
            bell_rope,
        })
    }

    pub fn spawn(
        &self,
        mut program: Program,
        confinement: Option<&Confinement>,
        streams: Streams,
    ) -> Result<ChildShell> {
        self.has_agents_processes.update(|had| had || (confinement.is_some() && !streams.has_input()));
        if confinement.is_none_or(|confinement| confinement.method != Method::Namespaces) {
            program.environment.push(strays::mark(self.spool.folder()));
        }
        let pid = match confinement {
            None => Pid::from_child(&program.command(streams)?.spawn()?),
            Some(confinement) => match self.init_for(confinement)? {
                Some(init) => {
                    self.is_init_empty.set(false);
                    init.spawn(program, confinement.clone(), streams)?
                }
                None => Pid::from_child(&sandbox::confined_command(&program, confinement, streams)?.spawn()?),
            },
        };
        let (exited, status) = oneshot::channel();
        self.awaited.borrow_mut().insert(pid, exited);
        self.has_any.set(true);
        if !platform::CAN_ADOPT_ORPHANS {
            self.leaders.borrow_mut().push(pid);
        }
        Ok(ChildShell { pid, status })
    }

    /// Returns the init that starts commands under `confinement`, if that takes one. An init ends once it is
    /// empty and nobody is connected, and the next has another network.
    pub fn init_for(&self, confinement: &Confinement) -> Result<Option<Rc<Init>>> {
        if confinement.method != Method::Namespaces {
            return Ok(None);
        }
        let mut slot = self.init.borrow_mut();
        if slot.is_none() {
            let init =
                Init::start(self.bell_rope.try_clone()?.into()).context("cannot set up the sandbox")?;
            self.has_any.set(true);
            *slot = Some(Rc::new(init));
        }
        Ok(slot.clone())
    }

    /// Returns when there may be something to reap that no SIGCHLD announces. This is cancel-safe.
    pub async fn rung(&self) {
        if !platform::CAN_ADOPT_ORPHANS {
            return sleep(ORPHAN_INTERVAL).await;
        }
        // The holder keeps the other end open, so this cannot fail.
        while self.bell.readable().await.is_ok() && self.bell.try_read(&mut [0; 512]).is_err() {}
    }

    /// Collects the children that have exited.
    pub fn reap(&self) {
        self.collect_from_init();
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => self.note_exit(pid, status.as_raw()),
                Ok(None) => break,
                Err(_no_child) => {
                    self.has_any.set(!platform::CAN_ADOPT_ORPHANS && !self.all_processes().is_empty());
                    // Whatever is still awaited went with an init that was killed.
                    self.awaited.borrow_mut().clear();
                    break;
                }
            }
        }
        self.has_agents_processes.update(|had| had && self.has_confined_processes());
        self.reaped.notify_waiters();
    }

    fn collect_from_init(&self) {
        let Some(init) = self.init.borrow().clone() else { return };
        let Ok(collected) = init.collect() else { return self.abandon_init() };
        for notice in &collected.notices {
            // With no room on the disk, the guard is back all the same.
            let _ = self.spool.add_notice(notice);
        }
        for (pid, status) in collected.exits {
            Pid::from_raw(pid).into_iter().for_each(|pid| self.note_exit(pid, status));
        }
        self.is_init_empty.set(collected.is_empty);
    }

    /// Lets go of an init that has died or does not answer. Its commands get no exit status.
    fn abandon_init(&self) {
        self.end_init();
        let is_own_child = |pid: &Pid| {
            let options = process::WaitIdOptions::EXITED
                | process::WaitIdOptions::NOHANG
                | process::WaitIdOptions::NOWAIT;
            process::waitid(process::WaitId::Pid(*pid), options).is_ok()
        };
        self.awaited.borrow_mut().retain(|pid, _| is_own_child(pid));
    }

    fn note_exit(&self, pid: Pid, status: i32) {
        if let Some(waiter) = self.awaited.borrow_mut().remove(&pid) {
            // Nobody waits any more for a shell that was stopped.
            let _ = waiter.send(ExitStatus::from_raw(status));
        }
    }

    /// Lets the init go if nothing runs below it. Until then it is a child like any other.
    pub fn end_init_if_empty(&self) {
        if self.is_init_empty.get() {
            self.end_init();
        }
    }

    fn end_init(&self) {
        if let Some(init) = self.init.take() {
            init.end();
        }
    }

    /// Says whether a process may be left that goes through the proxy.
    pub fn has_confined_processes(&self) -> bool {
        if platform::CAN_ADOPT_ORPHANS { !self.is_init_empty.get() } else { self.has_any.get() }
    }

    /// Says whether something that the agent has started may still run in the sandbox.
    pub fn has_agents_processes(&self) -> bool {
        self.has_agents_processes.get()
    }

    /// Returns whether every child has been collected.
    pub fn is_empty(&self) -> bool {
        !self.has_any.get()
    }

    /// Returns how `shell` exited, if it has. After the holder was stopped for a while, a timeout or
    /// an order can be noticed before an exit that came long before it.
    pub fn exit_so_far(&self, shell: &mut ChildShell) -> Option<Exit> {
        self.reap();
        shell.status.try_recv().ok().map(exit_of)
    }

    /// Ends every process that commands have started.
    pub async fn end_all(&self) {
        self.end(&self.all_processes()).await;
        self.reap();
        self.end_init_if_empty();
    }

    fn all_processes(&self) -> Vec<Pid> {
        let mut leaders = self.leaders.borrow_mut();
        // The number of a session that is empty may be given to another process.
        leaders.retain(|leader| {
            self.awaited.borrow().contains_key(leader) || !platform::descendants(&[*leader]).is_empty()
        });
        let mut all = platform::descendants(&[&[process::getpid()], leaders.as_slice()].concat());
        let init = self.init.borrow().as_ref().map(|init| init.pid());
        all.retain(|pid| Some(*pid) != init);
        all
    }

    /// Ends `roots` and everything below them, politely at first.
    pub async fn end(&self, roots: &[Pid]) {
        let mut victims = [roots, &platform::descendants(roots)].concat();
        for signal in [Signal::TERM, Signal::KILL] {
            let all_gone = async {
                while !victims.is_empty() {
                    let reaped = self.reaped.notified();
                    for &pid in &victims {
                        signal_with_group(pid, signal);
                        // A stopped process would not act on SIGTERM.
                        signal_with_group(pid, Signal::CONT);
                    }
                    reaped.await;
                    victims = survivors(&victims);
                }
            };
            if timeout(GRACE, all_gone).await.is_ok() {
                return;
            }
            victims = survivors(&victims);
        }
    }
}

fn signal_with_group(pid: Pid, signal: Signal) {
    // An error means that it leads no group, or is gone already.
    let _ = process::kill_process_group(pid, signal);
    let _ = process::kill_process(pid, signal);
}

/// Returns those of `victims` that live, and what they have started since.
fn survivors(victims: &[Pid]) -> Vec<Pid> {
    let mut alive = victims.to_vec();
    alive.retain(|&pid| process::test_kill_process(pid).is_ok());
    alive.extend(platform::descendants(&alive));
    alive.sort_by_key(|pid| pid.as_raw_nonzero());
    alive.dedup();
    alive
}

fn exit_of(status: ExitStatus) -> Exit {
    if let Some(code) = status.code() {
        return Exit::Code(code);
    }
    status.signal().map_or(Exit::Unknown, Exit::Signal)
}
