//! The part of `snaga doctor` that starts each MCP server, as a session would.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use snaga_shared::Check;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::git::project;
use crate::mcp::{McpServer, ServerState};
use crate::secrets::Secrets;
use crate::settings::{Environment, McpServerConfig, Settings};
use crate::text::counted;

/// A server may first have to be downloaded, which is no fault.
const START_PATIENCE: Duration = Duration::from_secs(15);

pub async fn examine(
    settings: &Settings,
    folder: &Path,
    environment: &Arc<Environment>,
) -> Result<Vec<Check>> {
    let running = settings.servers.iter().filter(|(_, config)| config.should_run());
    let trials = running.map(|(name, config)| try_to_start(name, config, settings, folder, environment));
    let mut checks = join_all(trials).await;
    if checks.iter().all(|check| check.fix.is_none()) {
        return Ok(checks);
    }
    // A server's last words may hold the key that it was given.
    let secrets = Secrets::of_project(project::main_root(folder));
    secrets.look_at_settings(settings);
    let environment = environment.clone();
    let mask = move || {
        secrets.look_around(&environment, &[]);
        for check in &mut checks {
            secrets.mask().apply(&mut check.found);
        }
        checks
    };
    Ok(spawn_blocking(mask).await?)
}

async fn try_to_start(
    name: &str,
    config: &McpServerConfig,
    settings: &Settings,
    folder: &Path,
    environment: &Environment,
) -> Check {
    let server = McpServer::start(name, config, settings, folder, environment);
    let _ = timeout(START_PATIENCE, server.connection()).await;
    let mut fix = None;
    let found = match server.state() {
        ServerState::Starting => format!("is still starting after {} s", START_PATIENCE.as_secs()),
        ServerState::Ready(connection) => {
            format!("starts, with {}", counted(connection.tools().len(), "tool"))
        }
        ServerState::Failed(cause) => {
            fix = Some(format!("mend that, or set `mcp.{name}.disabled = true`"));
            format!("fails: {cause}")
        }
    };
    Check { name: "mcp".into(), found: format!("`{name}` {found}"), fix }
}
