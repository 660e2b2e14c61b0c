use anyhow::{Result, ensure};
use snaga_shared::Usage;

use super::{Command, Effect, Entry, Values, View, given, invalid};
use crate::record::{Goal, Record};

/// It is in every request, and no compaction can shrink it.
const GOAL_BYTES: usize = 8 << 10;

pub const COMMAND: Command = Command {
    name: "goal",
    argument: "[TEXT [--check COMMAND]|pause|resume|off]",
    help: "Have the agent work until a separate review finds a goal met",
    values: Values::Fixed(&["pause", "resume", "off"]),
    entry: Entry::showing(12, "Goal mode", |view| {
        Ok(view.state.work.goal.as_ref().map_or("off".into(), Goal::standing))
    })
    .typed(),
    run,
    ..Command::PLAIN
};

fn run(argument: &str, view: &View) -> Result<Effect> {
    let work = &view.state.work;
    let present = || work.goal.clone().ok_or_else(|| invalid("there is no goal; /goal TEXT sets one"));
    let record = |goal, what: &str| {
        vec![Record::Goal { goal, news: format!("{} {what}", view.by), usage: Usage::default() }]
    };
    let start = |goal, what, text| {
        ensure!(work.run.is_none(), invalid("a workflow is under way; /workflow off ends it"));
        Ok(Effect::Start { settings: Vec::new(), records: record(Some(goal), what), text })
    };
    match argument {
        "" => {
            let Goal { text, check, rounds, verdict, is_paused, .. } = present()?;
            let facts = [
                ("Goal", given(&text)),
                ("Check", check),
                ("Rounds", Some(format!("{rounds}{}", if is_paused { ", paused" } else { "" }))),
                ("Last verdict", given(&verdict)),
            ];
            Ok(Effect::list(
                facts.into_iter().filter_map(|(name, fact)| Some(format!("{name}: {}", fact?))),
                "",
            ))
        }
        "off" => present().map(|_| Effect::Log(record(None, "turned the goal off"))),
        "pause" => Ok(Effect::Log(record(Some(Goal { is_paused: true, ..present()? }), "paused the goal"))),
        "resume" => start(
            Goal { is_paused: false, stalls: 0, ..present()? },
            "resumed the goal",
            "Go on with the goal.".into(),
        ),
        _ => {
            let (text, check) = argument
                .split_once(" --check ")
                .map_or((argument, None), |(text, check)| (text, given(check.trim())));
            ensure!(!text.starts_with("--check"), COMMAND.misused());
            ensure!(
                argument.len() <= GOAL_BYTES,
                invalid("a goal holds at most 8 KiB; put the details in a workdoc")
            );
            let unquoted = |check: String| match crate::text::first_word(&check) {
                (word, "") => word,
                _ => check,
            };
            start(
                Goal { text: text.trim().into(), check: check.map(unquoted), ..Goal::default() },
                "set a goal",
                text.trim().into(),
            )
        }
    }
}
