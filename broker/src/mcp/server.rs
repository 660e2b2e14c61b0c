//! One MCP server, from its start to its failure.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use super::connect::{self, McpConnection};
use super::failure::Ended;
use super::launch::Launch;
use crate::settings::{Environment, McpServerConfig, Settings};
use crate::text;

/// A turn waits for a server at most until it has had this long, and is told of a slower one later.
const HEAD_START: Duration = Duration::from_secs(3);

/// A server that has closed its output is given three seconds to exit, and its reason is known after that.
const REASON_PATIENCE: Duration = Duration::from_secs(5);

/// A server that was started. Dropping it stops the server.
pub struct McpServer {
    config: McpServerConfig,
    /// The login that it was started with has this client. Another login may have another.
    client_id: Option<String>,
    state: watch::Receiver<ServerState>,
    started: Instant,
    /// This outlasts a failure, so that the call which starts the server again is judged as earlier ones were.
    connection: Arc<OnceLock<Arc<McpConnection>>>,
    /// This task owns the connection, and with that the process.
    _task: AbortOnDropHandle<()>,
}

#[derive(Clone)]
pub enum ServerState {
    Starting,
    Ready(Arc<McpConnection>),
    /// The cause may quote the server, so it must be masked before it is shown.
    Failed(String),
}

impl McpServer {
    pub fn start(
        name: &str,
        config: &McpServerConfig,
        settings: &Settings,
        folder: &Path,
        environment: &Environment,
    ) -> Self {
        let (sender, state) = watch::channel(ServerState::Starting);
        let launch = Launch::new(name, config, settings, folder, environment);
        let connection = Arc::new(OnceLock::new());
        let kept = connection.clone();
        let task = tokio::spawn(async move {
            let on_ready = |connection| {
                sender.send_replace(ServerState::Ready(Arc::clone(kept.get_or_init(|| connection))));
            };
            let cause = match launch {
                Ok(launch) => connect::serve(launch, on_ready).await,
                Err(cause) => cause,
            };
            sender.send_replace(ServerState::Failed(text::preview(&format!("{cause:#}"), 2500)));
        });
        Self {
            config: config.clone(),
            client_id: client_id(config, settings, environment),
            state,
            started: Instant::now(),
            connection,
            _task: AbortOnDropHandle::new(task),
        }
    }

    pub fn state(&self) -> ServerState {
        self.state.borrow().clone()
    }

    /// Returns whether the server has said that `tool` changes nothing.
    pub fn only_reads(&self, tool: &str) -> bool {
        self.connection.get().is_some_and(|connection| connection.only_reads(tool))
    }

    /// Returns whether this server was started as it would be now, and has not failed.
    pub(super) fn serves(
        &self,
        config: &McpServerConfig,
        settings: &Settings,
        environment: &Environment,
    ) -> bool {
        self.config == *config
            && self.client_id == client_id(config, settings, environment)
            && !matches!(self.state(), ServerState::Failed(_))
    }

    /// Waits until the server has started, which takes at most its time for that.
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

    /// Adds the server's own reason to the error of a call during which it died.
    pub async fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        if error.is::<Ended>() {
            let mut state = self.state.clone();
            let _ = timeout(REASON_PATIENCE, state.wait_for(|state| matches!(state, ServerState::Failed(_))))
                .await;
            if let ServerState::Failed(cause) = self.state() {
                return anyhow!("the outcome is unknown, since {cause}");
            }
        }
        error
    }

    pub(super) async fn give_head_start(&self) {
        // Whoever waits reads the outcome from the state.
        let _ = timeout_at(self.started + HEAD_START, self.connection()).await;
    }
}

fn client_id(config: &McpServerConfig, settings: &Settings, environment: &Environment) -> Option<String> {
    Some(config.login(&settings.logins, environment)?.client_id.clone())
}
