//! One MCP server, from its start to its failure.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use super::connect::{self, McpConnection};
use crate::settings::{self, Environment, Settings};
use crate::text;

/// A turn waits for a server at most until it has had this long, and is told of a slower one later.
const HEAD_START: Duration = Duration::from_secs(3);

/// A server that was started. Dropping it stops the server.
pub struct McpServer {
    config: settings::McpServerConfig,
    state: watch::Receiver<ServerState>,
    started: Instant,
    /// This task owns the connection, and with that the process.
    _task: AbortOnDropHandle<()>,
}

#[derive(Clone)]
pub enum ServerState {
    Starting,
    Ready(Arc<McpConnection>),
    Failed(String),
}

impl McpServer {
    pub(super) fn start(
        config: &settings::McpServerConfig,
        settings: &Settings,
        folder: &Path,
        environment: &Environment,
    ) -> Self {
        let (sender, state) = watch::channel(ServerState::Starting);
        let inherited = environment.without_keys(settings);
        let expanded = config.clone().expanded(environment);
        let folder = folder.to_owned();
        let patience = settings.mcp_timeout.0;
        let task = tokio::spawn(async move {
            let on_ready = |connection| {
                sender.send_replace(ServerState::Ready(Arc::new(connection)));
            };
            let Err(cause) = match expanded {
                Ok(config) => connect::serve(config, &folder, &inherited, patience, on_ready).await,
                Err(cause) => Err(cause),
            };
            sender.send_replace(ServerState::Failed(text::preview(&format!("{cause:#}"), 400)));
        });
        Self { config: config.clone(), state, started: Instant::now(), _task: AbortOnDropHandle::new(task) }
    }

    pub fn state(&self) -> ServerState {
        self.state.borrow().clone()
    }

    /// Returns whether this server was started from `config` and has not failed.
    pub(super) fn serves(&self, config: &settings::McpServerConfig) -> bool {
        self.config == *config && !matches!(self.state(), ServerState::Failed(_))
    }

    /// Waits until the server has started, which takes at most `mcp.timeout`.
    pub async fn connection(&self) -> Result<Arc<McpConnection>> {
        let mut state = self.state.clone();
        // An error means that the task is gone, and the state then stays `Starting`.
        let _ = state.wait_for(|state| !matches!(state, ServerState::Starting)).await;
        match self.state() {
            ServerState::Ready(connection) => Ok(connection),
            ServerState::Failed(cause) => bail!("it has failed: {cause}"),
            ServerState::Starting => bail!("it was stopped"),
        }
    }

    pub(super) async fn give_head_start(&self) {
        // Whoever waits reads the outcome from the state.
        let _ = timeout_at(self.started + HEAD_START, self.connection()).await;
    }
}
