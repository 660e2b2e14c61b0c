//! `/mcp` shows the MCP servers, and starts them again.

use anyhow::Result;

use super::{CommandContext, CommandEffect, SlashCommand, Values};
use crate::mcp::{McpServers, ServerState};
use crate::settings::{McpServerConfig, ProjectFile};
use crate::text::{counted, grouped, weigh};

const NONE: &str =
    "There is no MCP server. Name one under `[mcp.NAME]` in the settings, or in a trusted `.mcp.json`.";

pub const COMMAND: SlashCommand = SlashCommand {
    name: "mcp",
    argument: "[restart]",
    help: "Show each MCP server's state and token cost; or start them again",
    values: Values::Fixed(&["restart"]),
    run: |argument, context| match argument {
        "" => list(context),
        "restart" => {
            context.services.mcp.stop(context.session.id);
            Ok(list(context)?.acknowledged())
        }
        _ => Err(COMMAND.misused()),
    },
    ..SlashCommand::PLAIN
};

fn list(context: &CommandContext) -> Result<CommandEffect> {
    let mcp = &context.services.mcp;
    let session = &context.session;
    // Servers that run are left alone while the settings are broken.
    let are_as_named = |servers: &McpServers| match context.settings() {
        Ok(settings) => {
            servers.names().eq(settings.servers.iter().filter(|it| it.1.should_run()).map(|it| it.0))
        }
        Err(_) => true,
    };
    if !mcp.of(session.id).is_some_and(|servers| are_as_named(&servers)) {
        mcp.start(session.id, context.settings()?, &context.state.workspace, &session.environment());
    }
    let mut lines = Vec::new();
    if let Some(servers) = mcp.of(session.id) {
        context.wait(servers.give_head_start());
        lines.extend(servers.names().filter_map(|name| describe_running(name, &servers, context)));
    }
    if let Ok(settings) = context.settings() {
        lines.extend(settings.servers.iter().filter_map(|(name, config)| describe_idle(name, config)));
        let ignored = settings.warnings.iter().filter(|warning| warning.file == Some(ProjectFile::Mcp));
        lines.extend(ignored.map(|warning| warning.text.clone()));
    }
    Ok(CommandEffect::list(lines, NONE))
}

fn describe_running(name: &str, servers: &McpServers, context: &CommandContext) -> Option<String> {
    let state = match servers.named(name)?.state() {
        ServerState::Starting => "starting".to_owned(),
        ServerState::Ready(connected) => format!("ready, with {}", counted(connected.tools().len(), "tool")),
        ServerState::Failed(cause) => {
            let secrets = context.session.secrets();
            secrets.look_around(&context.session.environment(), &[]);
            return Some(format!("`{name}`: failed: {}", secrets.mask_text(&cause)));
        }
    };
    let tokens = grouped(context.state.meter.scale.tokens(weigh(&servers.overview_of(name))));
    Some(format!("`{name}`: {state}; about {tokens} tokens in each request"))
}

/// Says why a server is not started, or returns `None` if it is.
fn describe_idle(name: &str, config: &McpServerConfig) -> Option<String> {
    let state = match config.describe_fault() {
        _ if config.should_run() => return None,
        _ if config.disabled => "disabled".to_owned(),
        Some(fault) => format!("failed: {fault}"),
        None => "not started, since it has neither a command nor a url".to_owned(),
    };
    Some(format!("`{name}`: {state}"))
}
