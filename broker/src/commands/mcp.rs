use anyhow::Result;

use super::{Command, Effect, Values, View};
use crate::mcp::ServerState;
use crate::text::{counted, grouped, weigh};

pub const COMMAND: Command = Command {
    name: "mcp",
    argument: "[restart]",
    help: "Show each MCP server's state and token cost; or start them again",
    values: Values::Fixed(&["restart"]),
    run,
    ..Command::PLAIN
};

fn run(argument: &str, view: &View) -> Result<Effect> {
    let mcp = &view.services.mcp;
    match argument {
        "restart" => mcp.stop(view.session),
        "" => {}
        _ => return Err(COMMAND.misused()),
    }
    if mcp.of(view.session).is_none_or(|servers| {
        view.settings().is_ok_and(|it| !servers.all().map(|(name, _)| name).eq(it.servers.keys()))
    }) {
        mcp.start(view.session, view.settings()?, &view.state.workspace, &view.environment);
    }
    let warnings = view.settings().into_iter().flat_map(|settings| &settings.warnings);
    let ignored = warnings.filter(|warning| warning.contains(".mcp.json")).cloned();
    let Some(servers) = mcp.of(view.session) else {
        let none = "There is no MCP server. Name one under `[mcp.NAME]` in the settings, or in a trusted `.mcp.json`.";
        return Ok(Effect::list(ignored, none));
    };
    view.wait(servers.give_head_start());
    let lines = servers.all().map(|(name, server)| {
        let state = match server.state() {
            ServerState::Starting => "starting".to_owned(),
            ServerState::Ready(connected) => {
                format!("ready, with {}", counted(connected.tools.len(), "tool"))
            }
            ServerState::Failed(cause) => format!("failed: {cause}"),
        };
        let tokens = grouped(view.state.meter.scale.tokens(weigh(&servers.overview_of(name))));
        format!("`{name}`: {state}; about {tokens} tokens in each request")
    });
    Ok(Effect::list(lines.chain(ignored), ""))
}
