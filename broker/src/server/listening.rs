//! Accepts clients until the broker stops.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use interprocess::local_socket::tokio::prelude::*;
use snaga_shared::process::REBIND_SIGNAL;
use snaga_shared::signals::Signals;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

use super::broker::Broker;
use super::connection;
use super::instance::Instance;
use super::sweeping::Sweeper;
use crate::exec;
use crate::store::Fault;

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
    let mut sweeper = Sweeper::default();
    let services = broker.services();
    let mut database_lost = pin!(services.store.whereabouts.lost());
    on_ready();
    loop {
        sweeper.sweep_if_due(services);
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
            () = &mut database_lost => break,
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
    // No broker will ever take these commands up, unless one has begun afresh here and they are its own.
    let are_commands_ownerless = services.store.whereabouts.is_lost() && !instance.is_displaced();
    instance.unlink();
    broker.guest_socket.close();
    drop(listener);
    broker.stopping.cancel();
    connections.close();
    if are_commands_ownerless {
        tracing::error!("{}", Fault::Lost);
        let data = services.paths.data.clone();
        spawn_blocking(move || exec::end_all_holders(&data)).await?;
    }
    let _ = timeout(FAREWELL, connections.wait()).await;
    Ok(())
}
