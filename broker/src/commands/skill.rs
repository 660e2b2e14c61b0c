//! `/skill` has the agent use a skill, or a command from a file.

use anyhow::{Result, ensure};

use super::{Choice, CommandContext, CommandEffect, MenuEntry, SlashCommand, Values, compose, verb};
use crate::knowledge::catalog::Card;
use crate::knowledge::skills::{Skill, Skills};
use crate::media::NewAttachment;
use crate::state::{Intent, NewMessage};
use crate::text;

const NONE: &str = "there are no skills; one is a folder with a SKILL.md, in .agents/skills";

pub const COMMAND: SlashCommand = SlashCommand {
    name: "skill",
    argument: "[NAME [MESSAGE]]",
    help: "Have the agent use a skill, also as /NAME or //NAME; or list them",
    values: Values::Found(|context| {
        let choice = |skill: &Skill| {
            let help = format!("{} {}", skill.hint, skill.card.description);
            Choice(format!("{} ", skill.card.name), help.trim_start().to_owned())
        };
        Ok(context.skills()?.for_users().map(choice).collect())
    }),
    entry: MenuEntry::showing(5, "Skill", |context| {
        let count = context.skills()?.for_users().count();
        ensure!(count > 0, NONE);
        Ok(text::counted(count, "skill"))
    })
    .typed(),
    run,
    ..SlashCommand::PLAIN
};

/// Describes a skill or a role, with a line below it for each remark and for each thing that is ignored.
pub(super) fn list_item(label: &str, card: &Card, remarks: Vec<String>) -> String {
    let ignored = card.ignored.iter().map(|it| format!("Ignored: {}, because {}", it.what, it.why));
    let below: String = remarks.into_iter().chain(ignored).map(|line| format!("\n  - {line}")).collect();
    format!("`{label}`: {}{below}", card.description)
}

fn describe(skill: &Skill) -> String {
    let mut remarks: Vec<_> = skill.settings.iter().map(|setting| format!("Sets `{setting}`")).collect();
    remarks.extend((!skill.is_for_the_model).then(|| "Only you can start it".to_owned()));
    remarks.extend((!skill.is_for_users).then(|| "Only the agent can load it".to_owned()));
    list_item(format!("//{} {}", skill.card.name, skill.hint).trim_end(), &skill.card, remarks)
}

fn run(argument: &str, context: &CommandContext) -> Result<CommandEffect> {
    let (name, arguments) = verb(argument);
    let places = context.places()?;
    let skills = Skills::load(&places);
    if name.is_empty() {
        return Ok(CommandEffect::list(
            skills.all().map(describe).chain(skills.findings.problems.clone()),
            NONE,
        ));
    }
    let skill = skills.typed(name)?;
    let Card { name, kind, .. } = &skill.card;
    let filled = skill.render(arguments, context.session.id)?;
    let mut attachments = vec![NewAttachment::text(format!("{kind} {name}"), filled.text)];
    let files = skill.referenced_files(arguments, &places)?;
    attachments.extend(files.into_iter().map(|(label, text)| NewAttachment::text(label, text)));
    let text = match arguments {
        "" => format!("Use the {kind} {name}."),
        _ if filled.has_taken_arguments => format!("Use the {kind} {name}: {arguments}"),
        _ => arguments.to_owned(),
    };
    let message = NewMessage { settings: skill.settings.clone(), ..compose(text, attachments, context)? };
    Ok(CommandEffect::Apply(Intent::Prompt(message)))
}
