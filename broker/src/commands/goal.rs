//! `/goal` has the agent work until a review finds a goal met.

use anyhow::{Result, ensure};

use super::{
    Choice, CommandContext, CommandEffect, MenuEntry, SlashCommand, Values, compose, given, invalid,
};
use crate::record::{Goal, Record, RecordKind};
use crate::state::{GoalChange, Intent};
use crate::text;

pub const COMMAND: SlashCommand = SlashCommand {
    name: "goal",
    argument: "[TEXT [--check COMMAND]|pause|resume|off]",
    help: "Have the agent work until a separate review finds a goal met",
    values: Values::Found(choices),
    entry: MenuEntry::showing(12, "Goal", |context| {
        Ok(context.state.work.goal.as_ref().map_or("off".into(), Goal::standing))
    })
    .typed(),
    run,
    ..SlashCommand::PLAIN
};

fn choices(context: &CommandContext) -> Result<Vec<Choice>> {
    let mut choices = vec![("", "Type the goal, as in: all tests pass --check cargo test")];
    if let Some(goal) = &context.state.work.goal {
        choices.push(if goal.is_paused { ("resume", "Go on with it") } else { ("pause", "Hold it for now") });
        choices.push(("off", "Drop it"));
    }
    Ok(choices.into_iter().map(|(value, help)| Choice(value.into(), help.into())).collect())
}

fn run(argument: &str, context: &CommandContext) -> Result<CommandEffect> {
    let change = match argument {
        "" => return show(context),
        "off" => GoalChange::Off,
        "pause" => GoalChange::Pause,
        "resume" => GoalChange::Resume(compose("Go on with the goal.".into(), Vec::new(), context)?),
        _ => {
            let (text, check) = argument.split_once(" --check ").unwrap_or((argument, ""));
            ensure!(!text.starts_with("--check"), COMMAND.misused());
            let check = given(check.trim()).map(unquoted);
            GoalChange::Set { check, message: compose(text.trim().into(), Vec::new(), context)? }
        }
    };
    Ok(CommandEffect::Apply(Intent::Goal(change)))
}

fn show(context: &CommandContext) -> Result<CommandEffect> {
    let Some(goal) = &context.state.work.goal else { return show_last(context) };
    let mut lines = vec![format!("Goal: {}", goal.text)];
    lines.extend(goal.check.as_ref().map(|check| format!("Check: {check}")));
    lines.push(format!("Rounds: {}{}", goal.rounds, if goal.is_paused { ", paused" } else { "" }));
    lines.extend(given(&goal.verdict).map(|verdict| format!("Last verdict: {verdict}")));
    Ok(CommandEffect::list(lines, ""))
}

/// Says how the last goal has ended, which only the log still knows.
fn show_last(context: &CommandContext) -> Result<CommandEffect> {
    let records: Vec<_> =
        context.latest(&[RecordKind::Goal], 2)?.into_iter().map(|entry| entry.record).collect();
    let [Record::Goal { goal: Some(last), .. }, Record::Goal { goal: None, news, .. }] = &records[..] else {
        return Err(invalid("there is no goal; /goal TEXT sets one"));
    };
    let mut lines = vec![format!("No goal is set. The last was: {}", last.text), news.clone()];
    // The news of a goal that is met is its last verdict.
    if !news.starts_with(Goal::MET) {
        lines.extend(given(&last.verdict).map(|verdict| format!("Last verdict: {verdict}")));
    }
    Ok(CommandEffect::list(lines, ""))
}

/// Takes off the quotes that a person has put around the whole command.
fn unquoted(check: String) -> String {
    match text::first_word(&check) {
        (word, "") => word,
        _ => check,
    }
}
