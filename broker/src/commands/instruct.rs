//! Instructions with a lifetime. None of them starts a turn.

use anyhow::{Result, ensure};
use snaga_shared::{Lifetime, Timestamp};

use super::{Access, CommandContext, CommandEffect, SlashCommand, Values, invalid};
use crate::settings::TimeSpan;
use crate::state::{Instruction, Intent};
use crate::text;

pub const PIN: SlashCommand = SlashCommand {
    name: "pin",
    argument: "[TEXT]",
    help: "Give an instruction that stays until /unpin; or list them",
    run: |text, context| {
        if text.is_empty() { Ok(CommandEffect::Say(list(context))) } else { instruct(text, Lifetime::Pinned) }
    },
    needs: Access::Drive,
    ..SlashCommand::PLAIN
};

pub const ONCE: SlashCommand = SlashCommand {
    name: "once",
    argument: "TEXT",
    help: "Give an instruction for the next answer",
    run: |text, _| instruct(text, Lifetime::Turns { turns: 1 }),
    needs: Access::Drive,
    ..SlashCommand::PLAIN
};

pub const TTL: SlashCommand = SlashCommand {
    name: "ttl",
    argument: "TURNS|TIME TEXT",
    help: "Give an instruction for 3 turns, or for 20m",
    run: |argument, _| {
        let (span, text) = argument.split_once(char::is_whitespace).ok_or_else(|| TTL.misused())?;
        let lifetime = match (span.parse(), TimeSpan::try_from(toml::Value::from(span))) {
            (Ok(turns @ 1..), _) => Lifetime::Turns { turns },
            (Err(_), Ok(TimeSpan(span))) => Lifetime::Until { at: Timestamp::now().plus(span) },
            _ => return Err(TTL.misused()),
        };
        instruct(text.trim(), lifetime)
    },
    needs: Access::Drive,
    ..SlashCommand::PLAIN
};

pub const UNPIN: SlashCommand = SlashCommand {
    name: "unpin",
    argument: "[NUMBER|TEXT|all]",
    help: "End an instruction",
    values: Values::Fixed(&["all"]),
    run: |which, context| {
        let is_meant = |(index, instruction): &(usize, &Instruction)| match which.parse::<usize>() {
            Ok(number) => number == index + 1,
            Err(_) => which == "all" || instruction.text.contains(which),
        };
        let ids: Vec<_> =
            active(context).enumerate().filter(is_meant).map(|(_, instruction)| instruction.id).collect();
        let is_clear = ids.len() == 1 || (which == "all" && !ids.is_empty());
        ensure!(is_clear, invalid(format!("say which one, by its number.\n{}", list(context))));
        Ok(CommandEffect::Apply(Intent::Unpin(ids)))
    },
    needs: Access::Drive,
    is_destructive: true,
    ..SlashCommand::PLAIN
};

fn active(context: &CommandContext) -> impl Iterator<Item = &Instruction> {
    context.state.instructions.in_force(Timestamp::now())
}

fn instruct(text: &str, lifetime: Lifetime) -> Result<CommandEffect> {
    Ok(CommandEffect::Apply(Intent::Instruct { text: text.to_owned(), lifetime }))
}

fn list(context: &CommandContext) -> String {
    let line = |(index, Instruction { text, lifetime, .. }): (usize, &Instruction)| {
        let lifetime = match *lifetime {
            Lifetime::Pinned => "pinned".to_owned(),
            Lifetime::Turns { turns } => format!("turns left: {turns}"),
            Lifetime::Until { at } => {
                format!("minutes left: {}", at.since(Timestamp::now()).as_secs().div_ceil(60))
            }
        };
        format!("{}. {} ({lifetime})\n", index + 1, text::preview(text, 200))
    };
    let lines: String = active(context).enumerate().map(line).collect();
    if lines.is_empty() { "No instruction is in force.".to_owned() } else { lines }
}
