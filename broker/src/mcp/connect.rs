//! One connection to an MCP server, over standard input and output or streamable HTTP.

use std::collections::HashMap;
use std::convert::Infallible;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rmcp::model::{CallToolRequestParams, JsonObject, ProtocolVersion, Tool};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{Peer, RoleClient};
use serde_json::Value;
use tokio::time::timeout;

use crate::model::http_builder;
use crate::settings::{self, Environment};

const LONGEST_MESSAGE: usize = 16 << 20;

/// A connection to a server that has started and has listed its tools.
pub struct McpConnection {
    peer: Peer<RoleClient>,
    pub tools: Vec<Tool>,
}

/// Connects within `patience`, and keeps the connection. Returns only with the reason that it ended.
pub async fn serve(
    config: settings::McpServerConfig,
    folder: &Path,
    environment: &Environment,
    patience: Duration,
    on_ready: impl FnOnce(McpConnection),
) -> Result<Infallible> {
    let start = async {
        // Most servers still begin with a handshake, and some never answer anything else. The newest refuse it.
        let discover =
            ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
        let service = match open(&config, folder, environment, ClientLifecycleMode::Initialize).await {
            Ok(service) => service,
            Err(first) => open(&config, folder, environment, discover).await.map_err(|_| first)?,
        };
        let tools = service.peer().list_all_tools().await.context("it does not list its tools")?;
        on_ready(McpConnection { peer: service.peer().clone(), tools });
        anyhow::Ok(service)
    };
    let Ok(started) = timeout(patience, start).await else { bail!("it did not start within mcp.timeout") };
    started?.waiting().await?;
    bail!("it closed the connection")
}

async fn open(
    config: &settings::McpServerConfig,
    folder: &Path,
    environment: &Environment,
    lifecycle: ClientLifecycleMode,
) -> Result<RunningService<RoleClient, ()>> {
    // The unit type is rmcp's client that offers a server nothing.
    let client = ();
    match (&config.command, &config.url) {
        (Some(program), None) => {
            let child = spawn(program, config, folder, environment)?;
            Ok(client.serve_with_lifecycle(child, lifecycle).await?)
        }
        (None, Some(url)) => {
            let transport = http_transport(url, config, environment).await?;
            Ok(client.serve_with_lifecycle(transport, lifecycle).await?)
        }
        _ => bail!("it needs either a command or a url"),
    }
}

fn spawn(
    program: &str,
    config: &settings::McpServerConfig,
    folder: &Path,
    environment: &Environment,
) -> Result<TokioChildProcess> {
    let mut command = tokio::process::Command::new(program);
    command.args(&config.args).current_dir(folder).kill_on_drop(true);
    command.env_clear().envs(environment.iter()).envs(&config.env);
    let (child, _stderr) = TokioChildProcess::builder(command)
        .stderr(Stdio::null())
        .max_line_length(LONGEST_MESSAGE)
        .process_tree_cleanup(true)
        .spawn()
        .with_context(|| format!("cannot run {program}"))?;
    Ok(child)
}

async fn http_transport(
    url: &str,
    config: &settings::McpServerConfig,
    environment: &Environment,
) -> Result<StreamableHttpClientTransport<reqwest::Client>> {
    let mut headers = HashMap::new();
    for (name, value) in &config.headers {
        headers.insert(name.parse()?, value.parse()?);
    }
    let builder = http_builder(&url.parse().context("its url is not a URL")?, None, environment)?;
    // Building a client may load the system's certificates.
    let client = tokio::task::spawn_blocking(|| builder.build()).await??;
    let target = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
    Ok(StreamableHttpClientTransport::with_client(client, target))
}

impl McpConnection {
    /// Returns whether the server says that `tool` changes nothing.
    pub fn only_reads(&self, tool: &str) -> bool {
        let listed = self.tools.iter().find(|listed| listed.name == tool);
        let hints = listed.and_then(|tool| tool.annotations.as_ref());
        hints.is_some_and(|hints| hints.read_only_hint == Some(true))
    }

    /// Returns the result as text, and whether the server calls it an error. The caller sets the
    /// deadline, since `mcp.timeout` can change while a server runs.
    pub async fn call(&self, tool: &str, arguments: JsonObject) -> Result<(String, bool)> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let result = serde_json::to_value(self.peer.call_tool(request).await?)?;
        let parts: Vec<_> = result["content"].as_array().into_iter().flatten().map(part_as_text).collect();
        let text = if parts.is_empty() {
            result.get("structuredContent").map(Value::to_string).unwrap_or_default()
        } else {
            parts.join("\n")
        };
        Ok((text, result["isError"] == true))
    }
}

fn part_as_text(part: &Value) -> String {
    if let Some(text) = part["text"].as_str().or(part["resource"]["text"].as_str()) {
        return text.to_owned();
    }
    let label = part.get("uri").or(part.get("mimeType")).unwrap_or(&part["type"]);
    format!("[not shown: {label}]")
}
