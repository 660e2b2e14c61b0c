//! `/guides` lists the guides that are loaded.

use anyhow::Result;

use super::{CommandContext, CommandEffect, SlashCommand};
use crate::knowledge::guides::{Guide, Guides};
use crate::text::{grouped, weigh};

pub const COMMAND: SlashCommand = SlashCommand {
    name: "guides",
    help: "List the guides that are loaded, such as SNAGA.md or CLAUDE.md, and what they cost",
    run,
    ..SlashCommand::PLAIN
};

fn run(_: &str, context: &CommandContext) -> Result<CommandEffect> {
    let state = &context.state;
    let config_folder = &context.services.paths.config;
    let guides = Guides::load(&context.places()?, &state.epochs.guide_paths());
    let tokens = |guide: &Guide| state.meter.scale.tokens(weigh(&guide.text));
    let mut lines = Vec::new();
    for guide in &guides.loaded {
        lines.push(format!("- `{}`: about {} tokens", guide.path.display(), grouped(tokens(guide))));
        lines.extend(guide.imports.iter().map(|path| format!("  - with `{}`", path.display())));
    }
    lines.push(match guides.loaded.iter().map(tokens).sum::<u64>() {
        0 => format!(
            "No guide is loaded. Write a SNAGA.md or an AGENTS.md in the project, or in `{}`.",
            config_folder.display()
        ),
        total => format!("\nTogether about {} tokens in every request.", grouped(total)),
    });
    lines.extend(guides.findings.problems.iter().map(|problem| format!("\n{problem}.")));
    Ok(CommandEffect::Say(lines.join("\n")))
}
