//! Commands that change a setting for this session.

use super::{CommandEffect, MenuEntry, SlashCommand, Values};
use crate::settings::Mode;

pub const COMMAND: SlashCommand = SlashCommand {
    name: "set",
    argument: "KEY=VALUE",
    help: "Change a setting for this session, as -c does",
    run: |setting, _| Ok(CommandEffect::configure(vec![setting.to_owned()])),
    ..SlashCommand::PLAIN
};

/// A command that is named after a setting, and shows it or chooses among its values.
macro_rules! choice {
    ($field:ident, $place:literal, $label:literal, $help:literal, $values:expr) => {
        SlashCommand {
            name: stringify!($field),
            argument: "[VALUE]",
            help: $help,
            values: Values::Fixed(&$values),
            entry: MenuEntry::showing($place, $label, |context| Ok(context.settings()?.$field.to_string()))
                .typed(),
            run: |value, context| match value {
                "" => Ok(CommandEffect::Say(format!(
                    "The {} is `{}`. It can be {}.",
                    stringify!($field),
                    context.settings()?.$field,
                    $values.join(", ")
                ))),
                _ => Ok(CommandEffect::set(stringify!($field), value)),
            },
            ..SlashCommand::PLAIN
        }
    };
}

const MODE_BY_NAME: SlashCommand = choice!(
    mode,
    8,
    "Mode",
    "Have the agent do the work, plan it, or only answer",
    ["execute", "plan", "ask"]
);

pub const MODE: SlashCommand = SlashCommand {
    run: |value, context| {
        if value != "next" {
            return (MODE_BY_NAME.run)(value, context);
        }
        let next = match context.settings()?.mode {
            Mode::Execute => Mode::Plan,
            Mode::Plan => Mode::Ask,
            Mode::Ask => Mode::Execute,
        };
        Ok(CommandEffect::set("mode", &next.to_string()))
    },
    ..MODE_BY_NAME
};

pub const THEME: SlashCommand =
    choice!(theme, 9, "Theme", "Choose the colours", ["classic", "light", "dark"]);

pub const NETWORK: SlashCommand =
    choice!(network, 18, "Network", "Choose whether commands reach the network", ["restricted", "open"]);

pub const PERMISSION: SlashCommand = choice!(
    permission,
    17,
    "Permission",
    "Choose what the agent may do unasked",
    ["readonly", "approval", "auto", "unrestricted"]
);

pub const EXECUTION: SlashCommand =
    choice!(execution, 19, "Execution", "Choose where commands run", ["sandbox", "direct", "container"]);

/// A command that turns a setting on or off. Without a word, it shows the setting.
macro_rules! switch {
    ($name:literal, $field:ident, $place:literal, $label:literal, $help:literal) => {
        SlashCommand {
            name: $name,
            argument: "[on|off]",
            help: $help,
            values: Values::Fixed(&["on", "off"]),
            entry: MenuEntry::showing($place, $label, |context| {
                Ok(on_or_off(context.settings()?.$field).into())
            })
            .typed(),
            run: |value, context| match value {
                "" => Ok(CommandEffect::Say(format!(
                    "`/{}` is `{}`. It can be on or off.",
                    $name,
                    on_or_off(context.settings()?.$field)
                ))),
                "on" => Ok(CommandEffect::set(stringify!($field), "true")),
                "off" => Ok(CommandEffect::set(stringify!($field), "false")),
                _ => Err(super::invalid(concat!("usage: /", $name, " [on|off]"))),
            },
            ..SlashCommand::PLAIN
        }
    };
}

fn on_or_off(is_on: bool) -> &'static str {
    if is_on { "on" } else { "off" }
}

pub const CHECKPOINTS: SlashCommand =
    switch!("checkpoints", checkpoints, 21, "Checkpoints", "Snapshot the files around each turn, for /undo");

pub const GIT_BAR: SlashCommand =
    switch!("gitbar", git_bar, 22, "Git bar", "Show the branch and its changes above the input");

pub const VIM: SlashCommand = switch!("vim", vim, 25, "Vim keys", "Edit the draft with the keys of vim");
