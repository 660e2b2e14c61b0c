//! `/terminal` lists, shows, opens and closes live terminals.

use anyhow::Result;
use snaga_shared::{Reply, Seq, Terminal};

use super::{
    Access, Choice, CommandContext, CommandEffect, MenuEntry, SlashCommand, Values, given, invalid, verb,
};
use crate::state::Intent;
use crate::text;

pub const COMMAND: SlashCommand = SlashCommand {
    name: "terminal",
    argument: "[NUMBER|new [COMMAND]|read NUMBER|close NUMBER]",
    help: "List the live terminals, watch and type into one, or open your own",
    values: Values::Found(|context| {
        let each = |verb: &'static str| {
            context
                .state
                .terminals
                .iter()
                .map(move |open| Choice(format!("{verb}{}", open.number), open.command.clone()))
        };
        Ok(each("")
            .chain([Choice("new".into(), "a shell of your own".into())])
            .chain(each("close "))
            .collect())
    }),
    entry: MenuEntry::showing(14, "Terminal", |context| {
        Ok(format!("{} open", context.state.terminals.len()))
    })
    .typed(),
    run,
    needs: Access::Drive,
    ..SlashCommand::PLAIN
};

fn run(argument: &str, context: &CommandContext) -> Result<CommandEffect> {
    let open = |number: &str| -> Result<Seq> {
        let is_meant =
            |open: &&Terminal| number.parse().is_ok_and(|it| [open.number, open.id.0].contains(&it));
        let found = context.state.terminals.iter().find(is_meant);
        Ok(found.ok_or_else(|| invalid(format!("no terminal `{}` is open", text::preview(number, 20))))?.id)
    };
    Ok(match verb(argument) {
        ("", _) => {
            let line =
                |Terminal { number, command, .. }: &Terminal| format!("`/terminal {number}`: {command}");
            CommandEffect::list(
                context.state.terminals.iter().map(line),
                "No terminal is open. `/terminal new` opens a shell.",
            )
        }
        ("new", command) => CommandEffect::Apply(Intent::OpenTerminal(given(command))),
        ("close", number) => CommandEffect::Apply(Intent::CloseTerminal(open(number)?)),
        ("read", number) => {
            let holder = context.session.holder();
            let mut screens = context.wait(holder.watch_terminal(open(number)?))?;
            CommandEffect::Say(text::fenced("text", &context.wait(screens.next()).text))
        }
        (number, _) => CommandEffect::Reply(Reply::Terminal { terminal: open(number)? }),
    })
}
