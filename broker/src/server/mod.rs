//! The broker's sockets: who may connect, what they may ask, and how the process starts and ends.

mod access;
mod connection;
mod diagnostics;
mod dispatch;
mod doctor;
mod door;
mod greeting;
mod handover;
mod heap;
mod instance;
mod lifecycle;
mod slash;
mod uploads;

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use interprocess::local_socket::tokio::{Stream, prelude::*};
use snaga_shared::process::REBIND_SIGNAL;
use snaga_shared::signals::Signals;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Mutex, Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use handover::FLAG as TAKE_OVER_FLAG;
pub use lifecycle::{run_daemon, run_foreground};

use self::door::Door;
use self::handover::Handover;
use self::instance::Instance;
use crate::session::Registry;

/// Out of descriptors, `accept` fails at once, for ever; this keeps that from spinning.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

/// How long clients get to take their goodbye.
const FAREWELL: Duration = Duration::from_secs(2);

/// So that guests cannot use up the descriptors that the owner's work needs.
const GUEST_CONNECTIONS: usize = 128;

struct Broker {
    registry: Arc<Registry>,
    /// The account that the broker runs as.
    owner: String,
    door: watch::Sender<Option<Arc<Door>>>,
    /// Held while the door is opened or closed.
    doorkeeper: Mutex<()>,
    guest_seats: Semaphore,
    /// For the owner's connections: half of the descriptors, so that sessions keep the rest.
    own_seats: Semaphore,
    /// Less its environments, which the registry has taken.
    inherited: Handover,
    /// Set before `stopping`, if that is for an upgrade.
    successor: OnceLock<Successor>,
    stopping: CancellationToken,
}

#[derive(Clone)]
struct Successor {
    executable: PathBuf,
    key: String,
}

impl Broker {
    /// Opens the guests' socket if anything is shared or `is_needed`, and else closes it. Returns its path.
    async fn mind_the_door(&self, is_needed: bool) -> Result<Option<String>> {
        let _held = self.doorkeeper.lock().await;
        let services = &self.registry.services;
        let is_needed = is_needed || !services.store.shared_with(None).await?.is_empty();
        let door = self.door.borrow().clone().filter(|door| door.is_there());
        let door = match door {
            Some(door) if !is_needed => {
                door.remove();
                None
            }
            None if is_needed => Some(Arc::new(Door::open(&services.paths)?)),
            as_it_is => as_it_is,
        };
        self.door.send_replace(door.clone());
        Ok(door.map(|door| door.path()))
    }

    async fn accept_guest(&self) -> io::Result<Stream> {
        let mut doors = self.door.subscribe();
        loop {
            let door = doors.borrow_and_update().clone();
            tokio::select! {
                Some(accepted) = async { Some(door?.accept().await) } => return accepted,
                _ = doors.changed() => {}
            }
        }
    }
}

/// Serves until a signal or a client says stop. Turns are left as a crash would leave them, open in
/// the log with their commands running, so the next broker takes them up in the one way there is.
async fn serve(broker: &Arc<Broker>, instance: &Instance, on_ready: impl FnOnce()) -> Result<()> {
    let mut signals = Signals::listen()?;
    let mut rebind = signal(SignalKind::from_raw(REBIND_SIGNAL.as_raw()))?;
    let mut listener = instance.listen()?;
    let connections = TaskTracker::new();
    on_ready();
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            accepted = broker.accept_guest() => accepted,
            _ = rebind.recv() => {
                match (!instance.has_socket()).then(|| instance.listen()).transpose() {
                    Ok(fresh) => listener = fresh.unwrap_or(listener),
                    Err(error) => log::error!("cannot recreate the socket: {error:#}"),
                }
                continue;
            }
            _ = signals.next() => break,
            () = broker.stopping.cancelled() => break,
        };
        match accepted {
            Ok(stream) => drop(connections.spawn(connection::serve(broker.clone(), stream))),
            Err(error) => {
                log::warn!("cannot accept a client: {error}");
                sleep(ACCEPT_BACKOFF).await;
            }
        }
    }
    log::info!("stopping");
    instance.unlink();
    broker.door.send_replace(None).inspect(|door| door.remove());
    drop(listener);
    broker.stopping.cancel();
    connections.close();
    let _ = timeout(FAREWELL, connections.wait()).await;
    Ok(())
}
