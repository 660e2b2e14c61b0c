//! Commands that change what the model remembers.

use super::{CommandContext, CommandEffect, MenuEntry, SlashCommand, Values};
use crate::agent::inspect;
use crate::record::Chore;

pub const COMPACT: SlashCommand = SlashCommand {
    name: "compact",
    argument: "[FOCUS]",
    help: "Compact the context now; or preview, show, undo",
    values: Values::Fixed(&["preview", "show", "undo"]),
    entry: MenuEntry::showing(4, "Compress conversation", CommandContext::fullness).sent(),
    run: |argument, context| {
        Ok(match argument {
            "preview" => CommandEffect::Say(
                context.wait(inspect::preview_compaction(&context.session, &context.caller))?,
            ),
            "show" => {
                CommandEffect::Say(context.wait(inspect::show_compaction(&context.session, &context.caller))?)
            }
            "undo" => CommandEffect::chore(Chore::UndoCompaction),
            focus => CommandEffect::chore(Chore::Compact {
                focus: (!focus.is_empty()).then(|| crate::text::head(focus, 1000).to_owned()),
            }),
        })
    },
    ..SlashCommand::PLAIN
};

pub const CLEAR: SlashCommand = SlashCommand {
    name: "clear",
    help: "Start a fresh thread; guides and pins stay",
    run: |_, _| Ok(CommandEffect::chore(Chore::Clear)),
    ..SlashCommand::PLAIN
};
