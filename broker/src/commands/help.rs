use super::{Command, Effect, commands};

pub const COMMAND: Command = Command {
    name: "help",
    argument: "",
    help: "List the slash commands",
    values: &[],
    run: |_, _| {
        let rows = commands().map(|command| format!("- `{}`: {}\n", command.usage(), command.help));
        Ok(Effect::Say(rows.collect()))
    },
};
