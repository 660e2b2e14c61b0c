//! Instructions with a lifetime. None of them starts a turn.

use anyhow::{Result, ensure};
use snaga_shared::{Lifetime, Timestamp};

use super::{Access, Command, Effect, Values, View, invalid};
use crate::record::Record;
use crate::settings::TimeSpan;
use crate::state::Instruction;
use crate::text::{self, grouped};

/// They are in every request, and no compaction can shrink them.
const TOTAL_BYTES: usize = 16 << 10;

pub const PIN: Command = Command {
    name: "pin",
    argument: "[TEXT]",
    help: "Give an instruction that stays until /unpin; or list them",
    run: |text, view| {
        if text.is_empty() { Ok(Effect::Say(list(view))) } else { instruct(text, Lifetime::Pinned, view) }
    },
    ..Command::PLAIN
};

pub const ONCE: Command = Command {
    name: "once",
    argument: "TEXT",
    help: "Give an instruction for the next answer",
    run: |text, view| instruct(text, Lifetime::Turns { turns: 1 }, view),
    needs: Access::Drive,
    ..Command::PLAIN
};

pub const TTL: Command = Command {
    name: "ttl",
    argument: "TURNS|TIME TEXT",
    help: "Give an instruction for 3 turns, or for 20m",
    run: |argument, view| {
        let (span, text) = argument.split_once(char::is_whitespace).ok_or_else(|| TTL.misused())?;
        let lifetime = match (span.parse(), TimeSpan::try_from(toml::Value::from(span))) {
            (Ok(turns @ 1..), _) => Lifetime::Turns { turns },
            (Err(_), Ok(TimeSpan(span))) => Lifetime::Until { at: Timestamp::now().plus(span) },
            _ => return Err(TTL.misused()),
        };
        instruct(text.trim(), lifetime, view)
    },
    needs: Access::Drive,
    ..Command::PLAIN
};

pub const UNPIN: Command = Command {
    name: "unpin",
    argument: "[NUMBER|TEXT|all]",
    help: "End an instruction",
    values: Values::Fixed(&["all"]),
    run: |which, view| {
        let is_meant = |(index, instruction): &(usize, &Instruction)| match which.parse::<usize>() {
            Ok(number) => number == index + 1,
            Err(_) => which == "all" || instruction.text.contains(which),
        };
        let ids: Vec<_> =
            active(view).enumerate().filter(is_meant).map(|(_, instruction)| instruction.id).collect();
        let is_clear = ids.len() == 1 || (which == "all" && !ids.is_empty());
        ensure!(is_clear, invalid(format!("say which one, by its number.\n{}", list(view))));
        Ok(Effect::Log(ids.into_iter().map(|id| Record::Unpinned { id, by: view.by.clone() }).collect()))
    },
    ..Command::PLAIN
};

fn active(view: &View) -> impl Iterator<Item = &Instruction> {
    view.state.instructions_at(Timestamp::now())
}

fn instruct(text: &str, lifetime: Lifetime, view: &View) -> Result<Effect> {
    let bytes = text.len() + active(view).map(|instruction| instruction.text.len()).sum::<usize>();
    let limit = grouped(TOTAL_BYTES);
    ensure!(
        bytes <= TOTAL_BYTES,
        invalid(format!("instructions hold at most {limit} bytes together; put long ones in SNAGA.md"))
    );
    Ok(Effect::Log(vec![Record::Instruction { text: text.to_owned(), lifetime, by: view.by.clone() }]))
}

fn list(view: &View) -> String {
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
    let lines: String = active(view).enumerate().map(line).collect();
    if lines.is_empty() { "No instruction is in force.".to_owned() } else { lines }
}
