//! `/workflow` starts and ends workflows.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Choice, CommandContext, CommandEffect, MenuEntry, SlashCommand, Values, compose, invalid, verb};
use crate::knowledge::workflows::{self, Definition};
use crate::record::Workflow;
use crate::state::Intent;
use crate::text;

pub const COMMAND: SlashCommand = SlashCommand {
    name: "workflow",
    argument: "[NAME [TASK]|off]",
    help: "Take a task through the stages of a workflow; or list them",
    values: Values::Found(|context| {
        let off =
            context.state.work.run.as_ref().map(|_| Choice("off".into(), "end the one under way".into()));
        Ok(off.into_iter().chain(described(context).map(|(name, about)| Choice(name + " ", about))).collect())
    }),
    entry: MenuEntry::showing(6, "Workflow", |context| {
        Ok(context.state.work.run.as_ref().map_or("none".into(), |run| run.workflow.name.clone()))
    })
    .typed(),
    run,
    ..SlashCommand::PLAIN
};

fn load(context: &CommandContext) -> BTreeMap<String, Result<Definition>> {
    let trust = context.settings().map(|settings| settings.trust.clone()).unwrap_or_default();
    workflows::load(&context.services.paths.config, &context.state.workspace, &trust)
}

fn described(context: &CommandContext) -> impl Iterator<Item = (String, String)> {
    load(context).into_iter().map(|(name, found)| {
        (name, found.map_or_else(|error| format!("broken: {error:#}"), |it| it.description))
    })
}

fn run(argument: &str, context: &CommandContext) -> Result<CommandEffect> {
    let (name, task) = verb(argument);
    match name {
        "" => {
            let lines = described(context).map(|(name, about)| format!("`{name}`: {about}"));
            return Ok(CommandEffect::list(lines, ""));
        }
        "off" => return Ok(CommandEffect::Apply(Intent::EndWorkflow)),
        _ => {}
    }
    let mut all = load(context);
    let hint = text::did_you_mean(name, all.keys().map(String::as_str));
    let spelt =
        all.keys().filter(|known| known.eq_ignore_ascii_case(name)).min_by_key(|known| *known != name);
    let found = spelt
        .cloned()
        .and_then(|spelt| all.remove(&spelt))
        .ok_or_else(|| invalid(format!("there is no workflow named `{}`{hint}", text::preview(name, 80))))?;
    let Definition { stages, .. } = found.map_err(|error| invalid(format!("{error:#}")))?;
    let text = if task.is_empty() { format!("Follow the workflow {name}.") } else { task.to_owned() };
    let workflow = Workflow { name: name.into(), task: text::ends(&text, 2000), stages };
    Ok(CommandEffect::Apply(Intent::StartWorkflow(workflow, compose(text, Vec::new(), context)?)))
}
