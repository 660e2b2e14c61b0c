//! `/help` lists the slash commands.

use super::{Access, CommandEffect, SlashCommand, groups};

pub const COMMAND: SlashCommand = SlashCommand {
    name: "help",
    help: "List the slash commands",
    run: |_, _| {
        let mut text = String::new();
        for group in groups::in_order().chunk_by(|one, next| one.group() == next.group()) {
            text += &format!("**{}**\n", group[0].group());
            text.extend(group.iter().map(|command| format!("- `{}`: {}\n", command.usage(), command.help)));
            text += "\n";
        }
        text.pop();
        Ok(CommandEffect::Say(text))
    },
    needs: Access::Suggest,
    ..SlashCommand::PLAIN
};
