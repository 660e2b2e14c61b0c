//! `/help` lists the slash commands.

use super::{Access, COMMANDS, CommandEffect, SlashCommand};

pub const COMMAND: SlashCommand = SlashCommand {
    name: "help",
    help: "List the slash commands",
    run: |_, _| {
        let rows = COMMANDS.iter().map(|command| format!("- `{}`: {}\n", command.usage(), command.help));
        Ok(CommandEffect::Say(rows.collect()))
    },
    needs: Access::Suggest,
    ..SlashCommand::PLAIN
};
