//! The holder's children: how they start, are collected and are ended.

use std::cell::RefCell;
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

/// Between SIGTERM and SIGKILL, for such things as git removing its lock file.
const GRACE: Duration = Duration::from_secs(1);

/// The holder's children: its commands' shells, and the background processes that they leave.
#[derive(Default)]
pub struct Children {
    awaited: RefCell<HashMap<Pid, oneshot::Sender<WaitStatus>>>,
    reaped: Notify,
    /// Created for the first confined command.
    sandbox: RefCell<Option<Sandbox>>,
    placeholders: RefCell<Placeholders>,
}

impl Children {
    /// Returns the child, and its exit to come.
    pub fn spawn(
        &self,
        mut command: Command,
        confinement: Option<&Confinement>,
    ) -> Result<(Pid, impl Future<Output = Exit> + use<>)> {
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
        Ok((pid, async { status.await.ok().and_then(exit_of).unwrap_or(Exit::Unknown) }))
    }

    /// Collects those that have exited, and returns whether any is left.
    pub fn reap(&self) -> bool {
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => {
                    self.awaited.borrow_mut().remove(&pid).map(|waiter| waiter.send(status));
                    self.reaped.notify_waiters();
                }
                Ok(None) => return true,
                Err(_) => {
                    self.placeholders.borrow_mut().clear();
                    return false;
                }
            }
        }
    }

    /// Ends `roots` and everything below them, politely at first.
    pub async fn end(&self, roots: &[Pid]) {
        let mut victims = [roots, &platform::descendants(roots)].concat();
        for signal in [Signal::TERM, Signal::KILL] {
            let all_gone = async {
                while !victims.is_empty() {
                    let reaped = self.reaped.notified();
                    for &pid in &victims {
                        // An error means that it is gone already.
                        let _ =
                            (process::kill_process_group(pid, signal), process::kill_process(pid, signal));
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

/// Those of `victims` that live, and what they have started since.
fn survivors(victims: &[Pid]) -> Vec<Pid> {
    let mut alive: Vec<_> =
        victims.iter().copied().filter(|&pid| process::test_kill_process(pid).is_ok()).collect();
    alive.extend(platform::descendants(&alive));
    alive.sort_by_key(|pid| pid.as_raw_nonzero());
    alive.dedup();
    alive
}

fn exit_of(status: WaitStatus) -> Option<Exit> {
    status.exit_status().map(Exit::Code).or(status.terminating_signal().map(Exit::Signal))
}
