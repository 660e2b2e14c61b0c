use anyhow::{Result, ensure};

use super::{Choice, Command, Effect, Entry, Values, View, invalid, verb};
use crate::knowledge::workflows::{self, Definition};
use crate::record::{Record, Workflow};
use crate::text;

pub const COMMAND: Command = Command {
    name: "workflow",
    argument: "[NAME [TASK]|off]",
    help: "Take a task through the stages of a workflow; or list them",
    values: Values::Found(|view| {
        let off = view.state.work.run.as_ref().map(|_| Choice("off".into(), "end the one under way".into()));
        Ok(off.into_iter().chain(described(view).map(|(name, about)| Choice(name + " ", about))).collect())
    }),
    entry: Entry::showing(6, "Workflow", |view| {
        Ok(view.state.work.run.as_ref().map_or("none".into(), |run| run.workflow.name.clone()))
    })
    .typed(),
    run,
    ..Command::PLAIN
};

fn described(view: &View) -> impl Iterator<Item = (String, String)> {
    let all = workflows::load(&view.services.paths.config, &view.state.workspace).into_iter();
    all.map(|(name, found)| {
        (name, found.map_or_else(|error| format!("broken: {error:#}"), |it| it.description))
    })
}

fn run(argument: &str, view: &View) -> Result<Effect> {
    let (name, task) = verb(argument);
    let work = &view.state.work;
    match (name, &work.run) {
        ("", _) => {
            return Ok(Effect::list(described(view).map(|(name, about)| format!("`{name}`: {about}")), ""));
        }
        ("off", Some(run)) => {
            return Ok(Effect::Log(vec![Record::WorkflowEnded {
                news: format!("{} ended the workflow {}", view.by, run.workflow.name),
                failed: false,
            }]));
        }
        ("off", None) => return Err(invalid("no workflow is under way")),
        (_, Some(_)) => return Err(invalid("a workflow is under way; /workflow off ends it")),
        _ => ensure!(
            work.active_goal().is_none() && view.state.turn.is_none(),
            invalid("the agent is working or has a goal; end that first")
        ),
    }
    let mut all = workflows::load(&view.services.paths.config, &view.state.workspace);
    let hint = text::did_you_mean(name, all.keys().map(String::as_str));
    let found = all
        .remove(name)
        .ok_or_else(|| invalid(format!("there is no workflow named `{}`{hint}", text::preview(name, 80))))?;
    let Definition { stages, .. } = found.map_err(|error| invalid(format!("{error:#}")))?;
    let text = if task.is_empty() { format!("Follow the workflow {name}.") } else { task.to_owned() };
    let first = Record::StageBegun { index: 0, name: stages[0].name.clone() };
    let workflow = Workflow { name: name.into(), task: text::ends(&text, 2000), stages };
    Ok(Effect::Start { settings: Vec::new(), records: vec![Record::WorkflowBegun(workflow), first], text })
}
