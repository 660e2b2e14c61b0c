//! `/env` gives a session the environment of the client that sends it.

use anyhow::ensure;

use super::{CommandEffect, SlashCommand, Values};
use crate::state::Intent;

pub const COMMAND: SlashCommand = SlashCommand {
    name: "env",
    argument: "refresh",
    help: "Replace the session's environment, keys included, with this client's",
    values: Values::Fixed(&["refresh"]),
    run: |argument, _| {
        ensure!(argument == "refresh", COMMAND.misused());
        Ok(CommandEffect::ApplyAndSay(
            Intent::RefreshEnvironment,
            "The session now has this client's environment.".into(),
        ))
    },
    ..SlashCommand::PLAIN
};
