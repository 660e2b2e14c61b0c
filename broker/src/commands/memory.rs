//! What later sessions will know.

use anyhow::Result;
use snaga_shared::{Remember, Scope};

use super::{CommandContext, CommandEffect, SlashCommand, Values, compose, flag, verb};
use crate::knowledge::memory::Memory;
use crate::state::Intent;

pub const MEMORY: SlashCommand = SlashCommand {
    name: "memory",
    argument: "[list WORDS|add [--user] TEXT|edit ID TEXT|forget ID|export FILE]",
    help: "List or change what the agent remembers",
    values: Values::Fixed(&["list", "add ", "add --user ", "edit ", "forget ", "export "]),
    run,
    ..SlashCommand::PLAIN
};

pub const INIT: SlashCommand = SlashCommand {
    name: "init",
    help: "Have the agent draft a SNAGA.md for this project",
    run: |_, context| {
        let text = include_str!("prompts/init.md").trim_end().into();
        Ok(CommandEffect::Apply(Intent::Prompt(compose(text, Vec::new(), context)?)))
    },
    ..SlashCommand::PLAIN
};

fn run(argument: &str, context: &CommandContext) -> Result<CommandEffect> {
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
    let facts = context.wait(
        Memory::of(&context.services.store, &context.state.workspace)
            .perform(action, &context.caller.author.user),
    )?;
    let lines = facts.iter().map(|it| {
        format!("{done}[{}] {} ({}, {}, {})", it.id, it.text, it.scope, it.source, crate::text::when(it.at))
    });
    if what != "export" {
        let listed = CommandEffect::list(lines, "Nothing is remembered.");
        return Ok(if done.is_empty() { listed } else { listed.acknowledged() });
    }
    let path = context.new_file(rest)?;
    std::fs::write(&path, lines.map(|line| format!("- {line}\n")).collect::<String>())?;
    Ok(CommandEffect::Say(format!(
        "Wrote {} to `{}`.",
        crate::text::counted(facts.len(), "fact"),
        path.display()
    ))
    .acknowledged())
}
