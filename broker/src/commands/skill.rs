//! `/skill` has the agent use a skill.

use anyhow::{Result, ensure};

use super::{Choice, CommandContext, CommandEffect, MenuEntry, SlashCommand, Values, compose, verb};
use crate::media::NewAttachment;
use crate::state::Intent;

const NONE: &str = "there are no skills; one is a folder with a SKILL.md, in .agents/skills";

pub const COMMAND: SlashCommand = SlashCommand {
    name: "skill",
    argument: "[NAME [MESSAGE]]",
    help: "Have the agent use a skill, also as //NAME; or list them",
    values: Values::Found(|context| {
        Ok(context
            .skills()?
            .all()
            .map(|it| Choice(format!("{} ", it.name), it.description.clone()))
            .collect())
    }),
    entry: MenuEntry::showing(5, "Select skill", |context| {
        let count = context.skills()?.all().count();
        ensure!(count > 0, NONE);
        Ok(crate::text::counted(count, "skill"))
    })
    .typed(),
    run,
    ..SlashCommand::PLAIN
};

fn run(argument: &str, context: &CommandContext) -> Result<CommandEffect> {
    let (name, message) = verb(argument);
    let skills = context.skills()?;
    if name.is_empty() {
        let lines = skills.all().map(|skill| format!("`//{}`: {}", skill.name, skill.description));
        return Ok(CommandEffect::list(lines.chain(skills.problems.clone()), NONE));
    }
    let attachments = vec![NewAttachment::text(format!("skill {name}"), skills.named(name)?.render())];
    let text = if message.is_empty() { format!("Use the skill {name}.") } else { message.to_owned() };
    Ok(CommandEffect::Apply(Intent::Prompt(compose(text, attachments, context)?)))
}
