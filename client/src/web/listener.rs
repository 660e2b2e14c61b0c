//! The TCP port, and the bounds on what connects to it.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};

const CONNECTIONS: usize = 256;
const HEAD_BYTES: usize = 64 << 10;
const HEAD_PATIENCE: Duration = Duration::from_secs(10);

/// A connection that has not become a socket by then has stopped reading.
const HTTP_PATIENCE: Duration = Duration::from_secs(120);

/// No system hands these out for port 0, so no other program gets ours by chance between two runs.
const FIRST_PORTS: Range<u16> = 20_000..32_000;
const FIRST_PORTS_TRIED: usize = 20;

const FULL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\nretry-after: 10\r\n\r\n\
    snaga web has too many connections.\n";

/// One of the [`CONNECTIONS`]. A socket keeps it after its request has been answered.
pub type Slot = Arc<OwnedSemaphorePermit>;

pub async fn bind(address: IpAddr, given: Option<u16>, remembered: Option<u16>) -> Result<TcpListener> {
    let ports = match given.or(remembered) {
        Some(port) => vec![port],
        None => (0..FIRST_PORTS_TRIED).map(|_| fastrand::u16(FIRST_PORTS)).collect(),
    };
    for &port in &ports {
        match TcpListener::bind((address, port)).await {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => {}
            bound => return bound.with_context(|| format!("cannot listen on port {port} of {address}")),
        }
    }
    bail!("port {} is in use, perhaps by another `snaga web`; stop that, or give another --port", ports[0])
}

pub async fn accept(listener: TcpListener, router: Router) -> Infallible {
    let slots = Arc::new(Semaphore::new(CONNECTIONS));
    loop {
        let Ok((mut stream, _)) = listener.accept().await else {
            // The process is out of descriptors until some connection ends.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        match slots.clone().try_acquire_owned() {
            Ok(slot) => drop(tokio::spawn(serve(stream, router.clone().layer(Extension(Slot::new(slot)))))),
            // A new connection has room for this, so the write does not wait for the peer.
            Err(_) => drop(stream.write_all(FULL).await),
        }
    }
}

/// How a connection fails concerns only its peer.
async fn serve(stream: TcpStream, router: Router) {
    let _ = stream.set_nodelay(true);
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_PATIENCE)
        .max_buf_size(HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router))
        .with_upgrades();
    let _ = timeout(HTTP_PATIENCE, connection).await;
}
