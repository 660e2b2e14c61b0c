//! Commands that change a setting for this session.

use super::{Command, Effect, Entry, Values};

pub const COMMAND: Command = Command {
    name: "set",
    argument: "KEY=VALUE",
    help: "Change a setting for this session, as -c does",
    run: |setting, _| Ok(Effect::Configure(vec![setting.to_owned()])),
    ..Command::PLAIN
};

/// A command that is named after a setting, and shows it or chooses among its values.
macro_rules! choice {
    ($field:ident, $place:literal, $label:literal, $help:literal, $values:expr) => {
        Command {
            name: stringify!($field),
            argument: "[VALUE]",
            help: $help,
            values: Values::Fixed(&$values),
            entry: Entry::showing($place, $label, |view| Ok(view.settings()?.$field.to_string())).typed(),
            run: |value, view| match value {
                "" => Ok(Effect::Say(format!(
                    "The {} is `{}`. It can be {}.",
                    stringify!($field),
                    view.settings()?.$field,
                    $values.join(", ")
                ))),
                _ => Ok(Effect::set(stringify!($field), value)),
            },
            ..Command::PLAIN
        }
    };
}

pub const MODE: Command = choice!(
    mode,
    8,
    "Work mode",
    "Have the agent do the work, plan it, or only answer",
    ["execute", "plan", "ask"]
);

pub const THEME: Command = choice!(theme, 9, "Theme", "Choose the colours", ["classic", "light", "dark"]);

pub const NETWORK: Command = choice!(
    network,
    18,
    "Network permission",
    "Choose whether commands reach the network",
    ["restricted", "open"]
);

pub const PERMISSION: Command = choice!(
    permission,
    17,
    "Permission mode",
    "Choose what the agent may do unasked",
    ["readonly", "approval", "auto", "unrestricted"]
);

pub const EXECUTION: Command =
    choice!(execution, 19, "Execution environment", "Choose where commands run", ["sandbox", "direct"]);

/// A command that turns a setting on or off. Without a word, it turns it over.
macro_rules! switch {
    ($name:literal, $field:ident, $place:literal, $label:literal, $help:literal) => {
        Command {
            name: $name,
            argument: "[on|off]",
            help: $help,
            values: Values::Fixed(&["on", "off"]),
            entry: Entry::showing($place, $label, |view| {
                Ok(if view.settings()?.$field { "on" } else { "off" }.to_owned())
            })
            .sent(),
            run: |value, view| {
                let is_on = match value {
                    "" => !view.settings()?.$field,
                    "on" | "off" => value == "on",
                    _ => return Err(super::invalid(concat!("usage: /", $name, " [on|off]"))),
                };
                Ok(Effect::set(stringify!($field), &is_on.to_string()))
            },
            ..Command::PLAIN
        }
    };
}

pub const CHECKPOINTS: Command = switch!(
    "checkpoints",
    checkpoints,
    21,
    "Version control",
    "Snapshot the files around each turn, for /undo"
);

pub const GIT_BAR: Command =
    switch!("gitbar", git_bar, 22, "Git status bar", "Show the branch and its changes above the input");
