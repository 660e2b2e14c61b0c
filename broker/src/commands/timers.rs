//! Messages that are sent later.

use std::time::Duration;

use anyhow::{Result, ensure};
use snaga_shared::{TimerInfo, Timestamp};

use super::{Choice, CommandContext, CommandEffect, Invocation, SlashCommand, Values, invalid, verb};
use crate::moments::{self, FURTHEST};
use crate::record::Timer;
use crate::state::Intent;

const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);

pub const EVERY: SlashCommand = SlashCommand {
    name: "every",
    argument: "DURATION PROMPT",
    help: "Send a message again and again, as in /every 10m check the build",
    run: every,
    ..SlashCommand::PLAIN
};

pub const LOOP: SlashCommand = SlashCommand { name: "loop", help: "The same as /every", ..EVERY };

pub const AT: SlashCommand = SlashCommand {
    name: "at",
    argument: "TIME PROMPT",
    help: "Send a message later, as in /at 7:30 sum up the night",
    run: at,
    ..SlashCommand::PLAIN
};

pub const TIMERS: SlashCommand = SlashCommand {
    name: "timers",
    argument: "[cancel NUMBER|all]",
    help: "List the messages that will be sent later, or cancel one",
    values: Values::Found(|context| {
        let choice = |it: TimerInfo| {
            Choice(format!("cancel {}", it.number), format!("{}: {}", it.schedule, it.preview))
        };
        Ok(context.state.timers.shown().into_iter().map(choice).collect())
    }),
    run: |argument, context| {
        let only = match verb(argument) {
            ("", _) => return Ok(list(context)),
            ("cancel", "all") => None,
            ("cancel", number) => Some(number.parse().map_err(|_| TIMERS.misused())?),
            _ => return Err(TIMERS.misused()),
        };
        Ok(CommandEffect::Apply(Intent::CancelTimers(only)))
    },
    ..SlashCommand::PLAIN
};

fn every(argument: &str, _: &CommandContext) -> Result<CommandEffect> {
    let (every, prompt) = moments::split_off(argument, moments::interval)
        .ok_or_else(|| invalid("begin with a duration, as in `/every 10m check the build`"))?;
    ensure!(
        (SHORTEST_INTERVAL..=FURTHEST).contains(&every),
        invalid("an interval is from a second to a year")
    );
    let schedule = format!("every {}", humantime::format_duration(every));
    set(Timer { due: Timestamp::now().plus(every), every: Some(every), schedule, prompt: prompt.into() })
}

fn at(argument: &str, context: &CommandContext) -> Result<CommandEffect> {
    let now = Timestamp::now();
    let local_now = moments::in_zone(now, &context.time_zone());
    let (due, prompt) = moments::split_off(argument, |words| moments::moment(words, &local_now))
        .ok_or_else(|| invalid(format!("begin with a time, such as {}", moments::EXAMPLES)))?;
    let when = context.describe_time(due);
    ensure!(due >= now, invalid(format!("{when} is in the past")));
    ensure!(due.since(now) <= FURTHEST, invalid(format!("{when} is more than a year ahead")));
    set(Timer { due, every: None, schedule: format!("at {when}"), prompt: prompt.into() })
}

fn set(timer: Timer) -> Result<CommandEffect> {
    ensure!(!timer.prompt.is_empty(), invalid("say what is to be sent, after the time"));
    // The agent would only read it as words.
    let is_command = timer.prompt.starts_with('!') || matches!(Invocation::parse(&timer.prompt), Ok(Some(_)));
    ensure!(!is_command, invalid("a timer sends a message, not a command; ask the agent in words"));
    Ok(CommandEffect::Apply(Intent::SetTimer(timer)))
}

fn list(context: &CommandContext) -> CommandEffect {
    let line = |TimerInfo { number, due, schedule, preview }| {
        let wait = humantime::format_duration(Duration::from_secs(due.since(Timestamp::now()).as_secs()));
        format!("Timer {number}, {schedule}, due in {wait}: {preview}")
    };
    let none = "No timer is set. `/every` and `/at` set one.";
    CommandEffect::list(context.state.timers.shown().into_iter().map(line), none)
}
