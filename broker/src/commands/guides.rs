//! `/guides` lists the guides that are loaded.

use anyhow::Result;

use super::{CommandContext, CommandEffect, SlashCommand};
use crate::knowledge::guides::{Guide, Guides};
use crate::text::{grouped, weigh};

pub const COMMAND: SlashCommand = SlashCommand {
    name: "guides",
    help: "List the SNAGA.md and AGENTS.md files that are loaded, and what they cost",
    run,
    ..SlashCommand::PLAIN
};

fn run(_: &str, context: &CommandContext) -> Result<CommandEffect> {
    let state = &context.state;
    let config_folder = &context.services.paths.config;
    let guides = Guides::load(
        config_folder,
        &state.workspace,
        context.settings()?.agents_md,
        &state.epochs.guide_paths(),
    );
    let tokens = |guide: &Guide| state.meter.scale.tokens(weigh(&guide.text));
    let mut lines: Vec<_> = guides
        .loaded
        .iter()
        .map(|guide| format!("- `{}`: about {} tokens", guide.path.display(), grouped(tokens(guide))))
        .collect();
    lines.push(match guides.loaded.iter().map(tokens).sum::<u64>() {
        0 => format!(
            "No guide is loaded. Write a SNAGA.md or an AGENTS.md in the project, or in `{}`.",
            config_folder.display()
        ),
        total => format!("\nTogether about {} tokens in every request.", grouped(total)),
    });
    lines.extend(guides.problems.iter().map(|problem| format!("\n{problem}.")));
    Ok(CommandEffect::Say(lines.join("\n")))
}
