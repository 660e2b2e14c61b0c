//! The broker's socket: who may connect, what they may ask, and how the process starts and ends.

mod connection;
mod diagnostics;
mod dispatch;
mod instance;
mod lifecycle;
mod slash;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use interprocess::local_socket::tokio::prelude::*;
use snaga_shared::process::REBIND_SIGNAL;
use snaga_shared::signals::Signals;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use lifecycle::{run_daemon, run_foreground};

use self::instance::Instance;
use crate::session::Registry;

/// Out of descriptors, `accept` fails at once, for ever; this keeps that from spinning.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

/// How long clients get to take their goodbye.
const FAREWELL: Duration = Duration::from_secs(2);

struct Broker {
    registry: Registry,
    /// The account that the broker runs as.
    owner: String,
    stopping: CancellationToken,
}

/// Serves until a signal or a client says stop. Turns are left as a crash would leave them, open in
/// the log with their commands running, so the next broker takes them up in the one way there is.
async fn serve(broker: Arc<Broker>, instance: &mut Instance, mut signals: Signals) -> Result<()> {
    let mut rebind = signal(SignalKind::from_raw(REBIND_SIGNAL.as_raw()))?;
    let connections = TaskTracker::new();
    loop {
        tokio::select! {
            accepted = instance.listener.accept() => match accepted {
                Ok(stream) => drop(connections.spawn(connection::serve(broker.clone(), stream))),
                Err(error) => {
                    log::warn!("cannot accept a client: {error}");
                    sleep(ACCEPT_BACKOFF).await;
                }
            },
            _ = rebind.recv() => {
                instance.rebind().unwrap_or_else(|error| log::error!("cannot recreate the socket: {error:#}"));
            }
            _ = signals.next() => break,
            () = broker.stopping.cancelled() => break,
        }
    }
    log::info!("stopping");
    instance.unlink();
    broker.stopping.cancel();
    connections.close();
    let _ = timeout(FAREWELL, connections.wait()).await;
    broker.registry.services.store.flush().await
}
