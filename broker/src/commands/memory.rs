//! What later sessions will know.

use anyhow::Result;
use snaga_shared::{Remember, Scope};

use super::{Command, Effect, Values, View, flag, verb};
use crate::knowledge::memory::Memory;

pub const MEMORY: Command = Command {
    name: "memory",
    argument: "[list WORDS|add [--user] TEXT|edit ID TEXT|forget ID|export FILE]",
    help: "List or change what the agent remembers",
    values: Values::Fixed(&["list", "add ", "add --user ", "edit ", "forget ", "export "]),
    run,
    ..Command::PLAIN
};

pub const INIT: Command = Command {
    name: "init",
    help: "Have the agent draft a SNAGA.md for this project",
    run: |_, _| {
        Ok(Effect::Attach {
            enclosures: Vec::new(),
            text: Some(include_str!("prompts/init.md").trim_end().into()),
        })
    },
    ..Command::PLAIN
};

fn run(argument: &str, view: &View) -> Result<Effect> {
    let (what, rest) = verb(argument);
    let id = || verb(rest).0.parse().map_err(|_| MEMORY.misused());
    let (done, action) = match what {
        "" | "list" => ("", Remember::List { query: rest.into() }),
        "export" if !rest.is_empty() => ("", Remember::List { query: String::new() }),
        "add" => {
            let (is_users, text) = flag(rest, "--user");
            ("Saved ", Remember::Add { text, scope: if is_users { Scope::User } else { Scope::Project } })
        }
        "edit" => ("Saved ", Remember::Edit { id: id()?, text: verb(rest).1.into() }),
        "forget" => ("Forgot ", Remember::Forget { id: id()? }),
        _ => return Err(MEMORY.misused()),
    };
    let facts =
        view.wait(Memory::of(&view.services.store, &view.state.workspace).perform(action, &view.by.user))?;
    let lines = facts.iter().map(|it| {
        format!("{done}[{}] {} ({}, {}, {})", it.id, it.text, it.scope, it.source, crate::text::when(it.at))
    });
    if what != "export" {
        return Ok(Effect::list(lines, "Nothing is remembered."));
    }
    let path = view.new_file(rest)?;
    std::fs::write(&path, lines.map(|line| format!("- {line}\n")).collect::<String>())?;
    Ok(Effect::Say(format!("Wrote {} to `{}`.", crate::text::counted(facts.len(), "fact"), path.display())))
}
