//! A bare connection to this user's broker, for a client that speaks the protocol from elsewhere.
//!
//! It is no [`super::Link`], since that answers a `fetch` with a file of this machine's.

use anyhow::{Result, bail};
use snaga_shared::paths::Paths;
use snaga_shared::{Call, Identify, Message, Request};
use tokio::io::{AsyncRead, AsyncWrite};

use super::wire::{Purpose, Wire};
use super::{IDENTIFY, broker, identity, unexpected};

/// The log says that a person was at this in place of a terminal.
const TERMINAL: &str = "web";

pub struct Relay(Wire);

impl Relay {
    /// Connects to the broker, and starts it if none runs.
    pub async fn open(paths: &Paths) -> Result<Self> {
        Ok(Self(broker::reach(paths, broker::PATIENCE).await?))
    }

    pub async fn open_if_running(paths: &Paths) -> Result<Option<Self>> {
        Ok(broker::find(paths, Purpose::Talk, broker::PATIENCE).await?.map(Self))
    }

    /// Gives the sessions that this connection starts the environment of this process.
    pub async fn act_as_owner(&mut self) -> Result<()> {
        self.identify(Identify { environment: Some(identity::environment()), ..Identify::default() }).await
    }

    /// Makes this connection a link's guest, for good. The broker's refusal is a `Failure`.
    pub async fn act_as_guest(&mut self, token: &str) -> Result<()> {
        self.identify(Identify { link: Some(token.to_owned()), ..Identify::default() }).await
    }

    async fn identify(&mut self, identify: Identify) -> Result<()> {
        let request = Request::Identify(Identify { terminal: Some(TERMINAL.into()), ..identify });
        self.0.queue(&Call { id: IDENTIFY, request })?;
        match self.0.receive().await? {
            Message::Reply { .. } => Ok(()),
            Message::Failure { failure, .. } => bail!(failure),
            _ => bail!(unexpected()),
        }
    }

    pub fn into_halves(self) -> (impl AsyncRead + Unpin + Send, impl AsyncWrite + Unpin + Send) {
        self.0.into_halves()
    }
}
