use anyhow::Result;
use snaga_shared::{Seq, Terminal};

use super::{Access, Choice, Command, Effect, Entry, Values, View, given, invalid, verb};
use crate::text;

pub const COMMAND: Command = Command {
    name: "terminal",
    argument: "[NUMBER|new [COMMAND]|read NUMBER|close NUMBER]",
    help: "List the live terminals, watch and type into one, or open your own",
    values: Values::Found(|view| {
        let each = |verb: &'static str| {
            view.state
                .terminals
                .iter()
                .map(move |open| Choice(format!("{verb}{}", open.id), open.command.clone()))
        };
        Ok(each("")
            .chain([Choice("new".into(), "a shell of your own".into())])
            .chain(each("close "))
            .collect())
    }),
    entry: Entry::showing(14, "Live terminal", |view| Ok(format!("{} open", view.state.terminals.len())))
        .typed(),
    run,
    needs: Access::Drive,
    ..Command::PLAIN
};

fn run(argument: &str, view: &View) -> Result<Effect> {
    let open = |number: &str| -> Result<Seq> {
        let found = view.state.terminals.iter().find(|open| open.id.to_string() == number);
        Ok(found.ok_or_else(|| invalid(format!("no terminal `{}` is open", text::preview(number, 20))))?.id)
    };
    Ok(match verb(argument) {
        ("", _) => {
            let line = |Terminal { id, command, .. }: &Terminal| format!("`/terminal {id}`: {command}");
            Effect::list(
                view.state.terminals.iter().map(line),
                "No terminal is open. `/terminal new` opens a shell.",
            )
        }
        ("new", command) => Effect::OpenTerminal(given(command)),
        ("close", number) => Effect::CloseTerminal(open(number)?),
        ("read", number) => {
            let holder = crate::exec::Holder::of(&view.services.paths, view.session);
            let mut screens = view.wait(holder.watch_terminal(open(number)?))?;
            Effect::Say(text::fenced("text", &view.wait(screens.next()).text))
        }
        (number, _) => Effect::ShowTerminal(open(number)?),
    })
}
