//! Accepts clients until the broker stops.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use interprocess::local_socket::tokio::prelude::*;
use snaga_shared::process::REBIND_SIGNAL;
use snaga_shared::signals::Signals;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

use super::broker::Broker;
use super::connection;
use super::instance::Instance;

/// Out of descriptors, `accept` fails at once and for ever. This keeps that from spinning.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

/// Clients have this long to take their goodbye.
const FAREWELL: Duration = Duration::from_secs(2);

/// Serves until a signal or a client says stop. Turns are left as a crash would leave them, open in
/// the log with their commands running, so the next broker takes them up in the one way there is.
pub async fn serve(broker: &Arc<Broker>, instance: &Instance, on_ready: impl FnOnce()) -> Result<()> {
    let mut signals = Signals::listen()?;
    let mut rebind = signal(SignalKind::from_raw(REBIND_SIGNAL.as_raw()))?;
    let mut listener = instance.listen()?;
    let connections = TaskTracker::new();
    on_ready();
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            accepted = broker.guest_socket.accept() => accepted,
            _ = rebind.recv() => {
                if !instance.has_socket() {
                    match instance.listen() {
                        Ok(fresh) => listener = fresh,
                        Err(error) => tracing::error!("cannot recreate the socket: {error:#}"),
                    }
                }
                continue;
            }
            _ = signals.next() => break,
            () = broker.stopping.cancelled() => break,
        };
        match accepted {
            Ok(stream) => {
                connections.spawn(connection::serve(broker.clone(), stream));
            }
            Err(error) => {
                tracing::warn!("cannot accept a client: {error}");
                sleep(ACCEPT_BACKOFF).await;
            }
        }
    }
    tracing::info!("stopping");
    instance.unlink();
    broker.guest_socket.close();
    drop(listener);
    broker.stopping.cancel();
    connections.close();
    let _ = timeout(FAREWELL, connections.wait()).await;
    Ok(())
}
