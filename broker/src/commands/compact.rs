//! Commands that change what the model remembers.

use anyhow::{Result, bail};

use super::{Access, CommandContext, CommandEffect, MenuEntry, SlashCommand, Values, invalid};
use crate::agent::inspect;
use crate::record::Chore;
use crate::text;

const ACTIONS: &[&str] = &["preview", "show", "undo"];

pub const COMPACT: SlashCommand = SlashCommand {
    name: "compact",
    argument: "[FOCUS]",
    help: "Compact the context now; or preview, show, undo",
    values: Values::Fixed(ACTIONS),
    entry: MenuEntry::showing(4, "Compact", CommandContext::fullness).sent(),
    run: |argument, context| {
        let action = action_in(argument)?;
        // These show what the model is told, which is more than the log has.
        if matches!(action, Some("preview" | "show")) {
            context.caller.require(Access::Own)?;
        }
        Ok(match action {
            Some("preview") => CommandEffect::Say(
                context.wait(inspect::preview_compaction(&context.session, &context.caller))?,
            ),
            Some("show") => {
                CommandEffect::Say(context.wait(inspect::show_compaction(&context.session, &context.caller))?)
            }
            Some("undo") => CommandEffect::chore(Chore::UndoCompaction),
            _ => CommandEffect::chore(Chore::Compact {
                focus: (!argument.is_empty()).then(|| text::head(argument, 1000).to_owned()),
            }),
        })
    },
    needs: Access::Drive,
    ..SlashCommand::PLAIN
};

pub const CLEAR: SlashCommand = SlashCommand {
    name: "clear",
    help: "Start a fresh thread; guides and pins stay",
    run: |_, _| Ok(CommandEffect::chore(Chore::Clear)),
    is_destructive: true,
    ..SlashCommand::PLAIN
};

/// Returns the action that the argument names, or `None` for a focus. A slip of the finger must not compact.
fn action_in(argument: &str) -> Result<Option<&'static str>> {
    let word = text::head(argument, 100).trim_start_matches('-').to_lowercase();
    for &action in ACTIONS {
        let slips = strsim::damerau_levenshtein(&word, action);
        if slips == 0 {
            return Ok(Some(action));
        }
        if slips <= action.len() / 3 || (word.len() >= 3 && action.starts_with(&word)) {
            bail!(invalid(format!(
                "nothing was compacted; did you mean `/compact {action}`? A focus can be written `/compact on {word}`"
            )));
        }
    }
    if argument.starts_with('-') { Err(COMPACT.misused()) } else { Ok(None) }
}
