use anyhow::{Result, ensure};

use super::{Choice, Command, Effect, Entry, Values, View, verb};
use crate::media::NewAttachment;

const NONE: &str = "there are no skills; one is a folder with a SKILL.md, in .agents/skills";

pub const COMMAND: Command = Command {
    name: "skill",
    argument: "[NAME [MESSAGE]]",
    help: "Have the agent use a skill, also as //NAME; or list them",
    values: Values::Found(|view| {
        Ok(view.skills()?.all().map(|it| Choice(format!("{} ", it.name), it.description.clone())).collect())
    }),
    entry: Entry::showing(5, "Select skill", |view| {
        let count = view.skills()?.all().count();
        ensure!(count > 0, NONE);
        Ok(crate::text::counted(count, "skill"))
    })
    .typed(),
    run,
    ..Command::PLAIN
};

fn run(argument: &str, view: &View) -> Result<Effect> {
    let (name, message) = verb(argument);
    let skills = view.skills()?;
    if name.is_empty() {
        let lines = skills.all().map(|skill| format!("`//{}`: {}", skill.name, skill.description));
        return Ok(Effect::list(lines.chain(skills.problems.clone()), NONE));
    }
    let enclosures = vec![NewAttachment::text(format!("skill {name}"), skills.named(name)?.render())];
    let text = if message.is_empty() { format!("Use the skill {name}.") } else { message.to_owned() };
    Ok(Effect::Attach { enclosures, text: Some(text) })
}
