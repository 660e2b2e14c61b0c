//! The holder's children: how they start, are collected and are ended.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};
use tokio::sync::{Notify, oneshot};
use tokio::time::timeout;

use crate::exec::platform;
use crate::exec::protocol::Exit;
use crate::exec::sandbox::{Confinement, Placeholders, Sandbox};

/// SIGKILL follows SIGTERM after this long, so that git, for one, can remove its lock file.
const GRACE: Duration = Duration::from_secs(1);

/// The holder's children: its commands' shells, and the background processes that they leave.
#[derive(Default)]
pub struct Children {
    awaited: RefCell<HashMap<Pid, oneshot::Sender<WaitStatus>>>,
    reaped: Notify,
    has_any: Cell<bool>,
    /// This is created for the first confined command.
    sandbox: RefCell<Option<Sandbox>>,
    placeholders: RefCell<Placeholders>,
}

/// The shell that runs a command or a terminal.
pub struct ChildShell {
    pub pid: Pid,
    status: oneshot::Receiver<WaitStatus>,
}

impl ChildShell {
    /// Waits for the shell to exit. This is cancel-safe.
    pub async fn exited(&mut self) -> Exit {
        (&mut self.status).await.map_or(Exit::Unknown, exit_of)
    }
}

impl Children {
    pub fn spawn(&self, mut command: Command, confinement: Option<&Confinement>) -> Result<ChildShell> {
        let child = match confinement {
            None => command.spawn()?,
            Some(confinement) => {
                let mut slot = self.sandbox.borrow_mut();
                let sandbox = match &mut *slot {
                    Some(sandbox) => sandbox,
                    none => none.insert(Sandbox::new(confinement)?),
                };
                self.placeholders.borrow_mut().place(confinement)?;
                sandbox.spawn(command, confinement)?
            }
        };
        let pid = Pid::from_child(&child);
        let (exited, status) = oneshot::channel();
        self.awaited.borrow_mut().insert(pid, exited);
        self.has_any.set(true);
        Ok(ChildShell { pid, status })
    }

    /// Collects the children that have exited.
    pub fn reap(&self) {
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => {
                    if let Some(waiter) = self.awaited.borrow_mut().remove(&pid) {
                        // Nobody waits any more for a shell that was stopped.
                        let _ = waiter.send(status);
                    }
                    self.reaped.notify_waiters();
                }
                Ok(None) => return,
                Err(_no_child) => {
                    self.has_any.set(false);
                    self.placeholders.borrow_mut().clear();
                    return;
                }
            }
        }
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

fn exit_of(status: WaitStatus) -> Exit {
    if let Some(code) = status.exit_status() {
        return Exit::Code(code);
    }
    status.terminating_signal().map_or(Exit::Unknown, Exit::Signal)
}
