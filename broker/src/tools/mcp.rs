//! One tool for all MCP servers, so that the tool list is the same however many they have and whenever they start.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use snaga_shared::ToolStatus;
use tokio::time::timeout;

use super::{Action, CallContext, Effect, Output, Tool, ToolName, parse};
use crate::mcp::ServerState;

pub const TOOL: Tool = Tool {
    name: ToolName::Mcp,
    description: "Call a `tool` of an MCP server. Without `tool`, get the full schemas of those that match `query`.",
    required: &[("server", "string", "")],
    optional: &[("tool", "string", ""), ("arguments", "object", ""), ("query", "string", "")],
    parse: parse::<Mcp>,
};

const MOST_LISTED: usize = 30;

#[derive(Deserialize)]
struct Mcp {
    server: String,
    tool: Option<String>,
    arguments: Option<Map<String, Value>>,
    query: Option<String>,
}

impl Action for Mcp {
    fn effect(&self, context: &CallContext) -> Effect {
        let Some(tool) = &self.tool else { return Effect::None };
        match context
            .services
            .mcp
            .of(context.session)
            .and_then(|servers| Some(servers.named(&self.server).ok()?.state()))
        {
            Some(ServerState::Ready(connected)) if connected.only_reads(tool) => Effect::None,
            _ => Effect::Foreign,
        }
    }

    /// Without its arguments, so that "always" allows the tool.
    fn subject(&self) -> Option<String> {
        Some(format!("{}/{}", self.server, self.tool.as_ref()?))
    }

    fn diff(&self) -> Result<Option<String>> {
        let arguments = serde_json::to_string_pretty(&self.arguments)?;
        Ok(Some(arguments.lines().map(|line| format!(" {line}\n")).collect()))
    }

    fn run(self: Arc<Self>, context: CallContext) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move {
            let answer = context
                .stop
                .run_until_cancelled(timeout(context.settings.mcp_timeout.0, self.ask(&context)))
                .await;
            let Some(answer) = answer else {
                return Ok(Output::new(
                    ToolStatus::Interrupted,
                    "The user interrupted; the outcome is unknown.",
                ));
            };
            let answer = answer
                .unwrap_or_else(|_| Err(anyhow!("it did not answer in time, so the outcome is unknown")));
            answer.with_context(|| format!("MCP server {}", self.server))
        })
    }
}

impl Mcp {
    async fn ask(&self, context: &CallContext) -> Result<Output> {
        let servers = context.services.mcp.of(context.session).context("it does not run")?;
        let connected = servers.named(&self.server)?.connection().await?;
        if let Some(tool) = &self.tool {
            let (text, is_error) = connected.call(tool, self.arguments.clone().unwrap_or_default()).await?;
            return Ok(Output::new(if is_error { ToolStatus::Error } else { ToolStatus::Ok }, text));
        }
        let query = self.query.clone().unwrap_or_default().to_lowercase();
        let all = connected.tools.iter().map(|it| {
            json!({"tool": it.name, "description": it.description, "arguments": it.input_schema}).to_string()
        });
        let matching =
            all.filter(|spec| query.split_whitespace().all(|word| spec.to_lowercase().contains(word)));
        Ok(Output::listing(matching.take(MOST_LISTED + 1).collect(), MOST_LISTED, &context.stop))
    }
}
