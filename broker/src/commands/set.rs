//! Commands that change a setting for this session.

use super::{Command, Effect};

pub const COMMAND: Command = Command {
    name: "set",
    argument: "KEY=VALUE",
    help: "Change a setting for this session, as -c does",
    values: &[],
    run: |setting, _| Ok(Effect::Configure(setting.to_owned())),
};

pub const PERMISSION: Command = Command {
    name: "permission",
    argument: "[LEVEL]",
    help: "Show or change what the agent may do unasked",
    values: &["readonly", "approval", "auto", "unrestricted"],
    run: |level, view| match level {
        "" => Ok(Effect::Say(format!("The permission is `{}`.", view.settings()?.permission))),
        _ => Ok(Effect::Configure(format!("permission={level}"))),
    },
};

pub const EXECUTION: Command = Command {
    name: "execution",
    argument: "sandbox|direct",
    help: "Choose where commands run",
    values: &["sandbox", "direct"],
    run: |place, _| Ok(Effect::Configure(format!("execution={place}"))),
};
