//! One tool serves all MCP servers, so the tool list stays the same whatever they offer and whenever
//! they start.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use humantime::format_duration;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use snaga_shared::ToolStatus;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::act::Act;
use super::action::{Action, FutureOutput};
use super::{CallContext, Effect, ToolOutput, mcp_result};
use crate::mcp::McpConnection;
use crate::settings::Logins;

const MOST_LISTED: usize = 30;

/// Call a `tool` of an MCP server. Without `tool`, get the full schemas of those that match `query`.
#[derive(Deserialize, JsonSchema)]
pub struct UseMcp {
    server: String,
    tool: Option<String>,
    arguments: Option<Map<String, Value>>,
    query: Option<String>,
}

impl Action for UseMcp {
    fn effect(&self, context: &CallContext) -> Effect {
        match &self.tool {
            Some(tool) if !self.only_reads(tool, context) => Effect::Foreign,
            _ => Effect::None,
        }
    }

    fn acts(&self, _: &CallContext) -> Vec<Act> {
        Vec::from_iter(self.tool.clone().map(|tool| Act::Mcp { server: self.server.clone(), tool }))
    }

    /// The subject leaves out the arguments, so that "always" allows the tool.
    fn subject(&self) -> Option<String> {
        Some(format!("{}/{}", self.server, self.tool.as_ref()?))
    }

    fn diff(&self, _: &CallContext) -> Result<Option<String>> {
        let arguments = serde_json::to_string_pretty(&self.arguments)?;
        Ok(Some(arguments.lines().map(|line| format!(" {line}\n")).collect()))
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        Box::pin(async move {
            let Some(answer) = context.stop.run_until_cancelled(self.ask(&context)).await else {
                let text = "The user interrupted; the outcome is unknown.";
                return Ok(ToolOutput::new(ToolStatus::Interrupted, text));
            };
            learn_renewed_tokens(&context).await?;
            answer.with_context(|| format!("MCP server {}", self.server))
        })
    }
}

impl UseMcp {
    /// A server that has not yet listed its tools has promised nothing.
    fn only_reads(&self, tool: &str, context: &CallContext) -> bool {
        let Some(servers) = context.services.mcp.of(context.session) else { return false };
        servers.named(&self.server).is_some_and(|server| server.only_reads(tool))
    }

    async fn ask(&self, context: &CallContext) -> Result<ToolOutput> {
        let CallContext { session, settings, workspace, environment, .. } = context;
        let server = context.services.mcp.for_call(
            *session,
            &self.server,
            settings,
            &workspace.folder,
            environment,
        )?;
        let connection = server.connection().await?;
        let own_limit = settings.servers.get(&self.server).and_then(|config| config.timeout);
        let limit = own_limit.unwrap_or(settings.mcp_timeout).0;
        let Some(tool) = self.tool.clone() else {
            // Not every server says when its tools change. If it gives no new list, the last one stands.
            let _ = timeout(limit, connection.list_tools()).await;
            return Ok(self.describe_tools(&connection, context));
        };
        let result =
            match timeout(limit, connection.call(&tool, self.arguments.clone().unwrap_or_default())).await {
                Ok(Ok(result)) => result,
                Ok(Err(error)) => return Err(server.explain(error).await),
                Err(_) => {
                    bail!("it did not answer in time ({}), so the outcome is unknown", format_duration(limit))
                }
            };
        let settings = settings.clone();
        Ok(spawn_blocking(move || mcp_result::render(result, &tool, &settings)).await?)
    }

    fn describe_tools(&self, connection: &McpConnection, context: &CallContext) -> ToolOutput {
        let query = self.query.clone().unwrap_or_default().to_lowercase();
        let wants_instructions = query.trim().is_empty() && !connection.instructions.is_empty();
        let instructions =
            wants_instructions.then(|| json!({"instructions": connection.instructions}).to_string());
        let tools = connection.tools();
        let all = tools.iter().map(|it| {
            json!({"tool": it.name, "description": it.description, "arguments": it.input_schema}).to_string()
        });
        let matching =
            all.filter(|spec| query.split_whitespace().all(|word| spec.to_lowercase().contains(word)));
        let lines = instructions.into_iter().chain(matching).take(MOST_LISTED + 1);
        ToolOutput::listing(lines.collect(), MOST_LISTED, &context.stop)
    }
}

/// The call may have renewed a token, which its result could hold.
async fn learn_renewed_tokens(context: &CallContext) -> Result<()> {
    let logins = &context.settings.logins;
    if !logins.mcp.is_empty() {
        let file = logins.file.clone();
        // The settings warn of a file that cannot be read, and no token comes from one.
        let logins = spawn_blocking(move || Logins::read(&file)).await?.unwrap_or_default();
        context.workspace.secrets.look_at_logins(&logins);
    }
    Ok(())
}
