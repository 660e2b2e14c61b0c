//! The three ways to a broker.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use snaga_shared::paths::Paths;
use snaga_shared::socket;
use tokio::time::{Instant, sleep};

use super::wire::{Purpose, Refused, Wire};
use super::{broker, ssh};

/// How long a broker that cannot be started from here gets to come back.
const RETURN_PATIENCE: Duration = Duration::from_secs(15 * 60);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const SLOWEST_RETRY: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub enum Route {
    /// This user's own broker, on this machine.
    Own(Paths),
    /// Another account's broker, through the socket that it shares sessions on.
    Guest(PathBuf),
    /// This user's broker on another host.
    Ssh(String),
}

impl Route {
    pub(super) async fn open(&self) -> Result<Wire> {
        self.attempt(ssh::Prompts::Allowed).await
    }

    pub(super) async fn attempt(&self, prompts: ssh::Prompts) -> Result<Wire> {
        match self {
            Self::Own(paths) => broker::reach(paths, broker::PATIENCE).await,
            Self::Ssh(host) => ssh::connect(host, prompts).await,
            Self::Guest(path) => {
                let stream = socket::connect(path)
                    .await
                    .with_context(|| format!("nothing is shared at {}", path.display()))?;
                let (reader, writer) = socket::split(stream)?;
                Wire::new(reader, writer).greet(Purpose::Talk).await
            }
        }
    }

    /// Connects again after a loss, and keeps trying unless the broker refuses.
    pub(super) async fn reopen(self) -> Result<Wire> {
        if let Self::Own(paths) = &self {
            // An upgrade may be migrating the database.
            return broker::reach(paths, RETURN_PATIENCE).await;
        }
        let deadline = Instant::now() + RETURN_PATIENCE;
        let mut pause = FIRST_RETRY;
        loop {
            match self.attempt(ssh::Prompts::Forbidden).await {
                Ok(wire) => return Ok(wire),
                Err(error) if error.is::<Refused>() || Instant::now() > deadline => bail!(error),
                Err(_) => sleep(pause).await,
            }
            pause = SLOWEST_RETRY.min(2 * pause);
        }
    }
}
