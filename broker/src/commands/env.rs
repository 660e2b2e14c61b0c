use super::{Command, Effect, Values};

pub const COMMAND: Command = Command {
    name: "env",
    argument: "refresh",
    help: "Replace the session's environment, keys included, with this client's",
    values: Values::Fixed(&["refresh"]),
    run: |argument, _| {
        if argument == "refresh" { Ok(Effect::RefreshEnvironment) } else { Err(COMMAND.misused()) }
    },
    ..Command::PLAIN
};
