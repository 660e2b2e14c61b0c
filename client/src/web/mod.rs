//! `snaga web`: it serves the page, and joins each page that has a token to a broker connection of its own.
//!
//! The page speaks the ordinary protocol. This process decides only who the page is, and the broker
//! decides what that person may do.

mod assets;
mod attempts;
mod door;
mod listener;
mod origins;
mod pipe;
mod presence;
mod routes;
mod saved;

use std::io::{self, IsTerminal, Write};
use std::net::IpAddr;

use anyhow::Result;
use snaga_shared::paths::Paths;
use snaga_shared::process;
use snaga_shared::signals::Signals;

use self::door::Door;
pub use self::origins::Origin;
use self::origins::Origins;
use self::presence::Presence;
use self::saved::Saved;
use crate::{qr, text};

pub struct Options {
    pub listen: IpAddr,
    /// Without one, the port is that of the last run.
    pub port: Option<u16>,
    pub tunnels: Vec<Origin>,
    pub new_token: bool,
    /// The page offers this folder for a new session.
    pub folder: String,
}

/// Serves until a signal ends it.
pub async fn serve(paths: Paths, options: Options) -> Result<()> {
    let mut signals = Signals::listen()?;
    let saved = Saved::open(&paths, options.new_token)?;
    let listener = listener::bind(options.listen, options.port, saved.port()).await?;
    let local = listener.local_addr()?;
    saved.remember_port(local.port())?;
    let origins = Origins::new(local, options.tunnels);
    let presence = Presence::announce(&paths, origins.public().to_string(), local.port()).await?;
    // This comes after the first connection, so that sessions inherit the limit that the user had.
    process::raise_open_files();

    // One write holds all of them, since a reader may close the pipe after the first line.
    let addresses: String = origins.announced().map(|it| format!("{it}/#{}\n", saved.token)).collect();
    io::stdout().write_all(addresses.as_bytes())?;
    // Only an address that a phone can reach is worth scanning.
    if let Some(tunnel) = origins.announced().nth(1).filter(|_| io::stdout().is_terminal())
        && let Some(code) = qr::draw(&format!("{tunnel}/#{}", saved.token))
    {
        writeln!(io::stdout(), "{code}")?;
    }
    text::warn("whoever has that address can run commands as you. Ctrl-c stops serving; sessions go on");
    if !local.ip().is_loopback() {
        text::warn(format!("{local} is not encrypted, so use it only on a network that is"));
    }

    let router = routes::router(origins, Door::new(paths, saved.token.clone(), options.folder));
    tokio::select! {
        never = listener::accept(listener, router) => match never {},
        never = presence.keep() => match never {},
        _ = signals.next() => Ok(()),
    }
}
