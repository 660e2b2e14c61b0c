use super::{Access, COMMANDS, Command, Effect};

pub const COMMAND: Command = Command {
    name: "help",
    help: "List the slash commands",
    run: |_, _| {
        let rows = COMMANDS.iter().map(|command| format!("- `{}`: {}\n", command.usage(), command.help));
        Ok(Effect::Say(rows.collect()))
    },
    needs: Access::Suggest,
    ..Command::PLAIN
};
