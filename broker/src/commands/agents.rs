//! `/agents` lists the roles that files give to sub-agents.

use anyhow::Result;

use super::{CommandContext, CommandEffect, SlashCommand, skill};
use crate::knowledge::roles::{AgentRole, Roles};
use crate::knowledge::skills::Skills;

const NONE: &str = "There are no roles. One is a Markdown file in `.snaga/agents` or `.claude/agents`.";

pub const COMMAND: SlashCommand =
    SlashCommand { name: "agents", help: "List the roles for sub-agents", run, ..SlashCommand::PLAIN };

fn run(_: &str, context: &CommandContext) -> Result<CommandEffect> {
    let places = context.places()?;
    let roles = Roles::load(&places, &Skills::load(&places));
    Ok(CommandEffect::list(roles.all().map(describe).chain(roles.findings.problems.clone()), NONE))
}

fn describe(role: &AgentRole) -> String {
    let mut remarks: Vec<_> = role.settings.iter().map(|setting| format!("Sets `{setting}`")).collect();
    remarks.extend(role.terms.tools.as_ref().map(|tools| format!("Has only {}", tools.join(", "))));
    remarks.extend(role.wants_worktree.then(|| "Works in a worktree of its own".to_owned()));
    skill::list_item(&role.card.name, &role.card, remarks)
}
