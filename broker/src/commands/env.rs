use super::{Command, Effect};

pub const COMMAND: Command = Command {
    name: "env",
    argument: "refresh",
    help: "Replace the session's environment, keys included, with this client's",
    values: &["refresh"],
    run: |argument, _| {
        if argument == "refresh" { Ok(Effect::RefreshEnvironment) } else { Err(COMMAND.misused()) }
    },
};
