//! One connection to an MCP server, over standard input and output or streamable HTTP.

use std::convert::Infallible;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use rmcp::model::{CallToolRequestParams, JsonObject, ProtocolVersion, Tool};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{Peer, RoleClient};
use serde_json::Value;
use tokio::time::timeout;

use crate::model::http_builder;
use crate::settings::{Environment, Server};

const LONGEST_MESSAGE: usize = 16 << 20;

pub struct Connected {
    peer: Peer<RoleClient>,
    pub tools: Vec<Tool>,
}

/// Returns only with the reason that it ended.
pub async fn serve(
    config: Server,
    folder: &Path,
    environment: &Environment,
    patience: Duration,
    on_ready: impl FnOnce(Connected),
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
        anyhow::Ok((service, tools))
    };
    let (service, tools) =
        timeout(patience, start).await.map_err(|_| anyhow!("it did not start within mcp.timeout"))??;
    on_ready(Connected { peer: service.peer().clone(), tools });
    service.waiting().await?;
    bail!("it closed the connection")
}

async fn open(
    config: &Server,
    folder: &Path,
    environment: &Environment,
    lifecycle: ClientLifecycleMode,
) -> Result<RunningService<RoleClient, ()>> {
    match (&config.command, &config.url) {
        (Some(program), None) => {
            let mut command = tokio::process::Command::new(program);
            command
                .args(&config.args)
                .current_dir(folder)
                .env_clear()
                .envs(environment.iter())
                .envs(&config.env)
                .kill_on_drop(true);
            let builder =
                TokioChildProcess::builder(command).stderr(Stdio::null()).max_line_length(LONGEST_MESSAGE);
            let (child, _) = builder
                .process_tree_cleanup(true)
                .spawn()
                .with_context(|| format!("cannot run {program}"))?;
            Ok(().serve_with_lifecycle(child, lifecycle).await?)
        }
        (None, Some(url)) => {
            let headers = config.headers.iter().map(|(name, value)| Ok((name.parse()?, value.parse()?)));
            let http = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                .custom_headers(headers.collect::<Result<_>>()?);
            let builder = http_builder(&url.parse().context("its url is not a URL")?, None, environment)?;
            let client = tokio::task::spawn_blocking(|| builder.build()).await??;
            Ok(
                ().serve_with_lifecycle(StreamableHttpClientTransport::with_client(client, http), lifecycle)
                    .await?,
            )
        }
        _ => bail!("it needs either a command or a url"),
    }
}

impl Connected {
    pub fn only_reads(&self, tool: &str) -> bool {
        let hints =
            self.tools.iter().find(|known| known.name == tool).and_then(|tool| tool.annotations.as_ref());
        hints.is_some_and(|hints| hints.read_only_hint == Some(true))
    }

    /// Returns the result as text, and whether the server calls it an error.
    pub async fn call(&self, tool: &str, arguments: JsonObject) -> Result<(String, bool)> {
        let result = serde_json::to_value(
            self.peer
                .call_tool(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments))
                .await?,
        )?;
        let shown = |part: &Value| match part["text"].as_str().or(part["resource"]["text"].as_str()) {
            Some(text) => text.to_owned(),
            None => {
                format!("[not shown: {}]", part.get("uri").or(part.get("mimeType")).unwrap_or(&part["type"]))
            }
        };
        let parts: Vec<_> = result["content"].as_array().into_iter().flatten().map(shown).collect();
        let text = if parts.is_empty() {
            result.get("structuredContent").map(Value::to_string).unwrap_or_default()
        } else {
            parts.join("\n")
        };
        Ok((text, result["isError"] == true))
    }
}
