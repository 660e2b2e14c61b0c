//! What later sessions will know.

use anyhow::{Context, Result};
use snaga_shared::{Fact, Remember, Scope};

use super::{CommandContext, CommandEffect, SlashCommand, Values, compose, flag, verb};
use crate::knowledge::memory::Memory;
use crate::state::Intent;
use crate::text;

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
    is_destructive: true,
    ..SlashCommand::PLAIN
};

fn run(argument: &str, context: &CommandContext) -> Result<CommandEffect> {
    let (what, rest) = verb(argument);
    let (number, new_text) = verb(rest);
    let id = || number.parse().map_err(|_| MEMORY.misused());
    match what {
        "" | "list" => {
            let facts = perform(Remember::List { query: rest.into() }, context)?;
            Ok(CommandEffect::list(facts.iter().map(describe), "Nothing is remembered."))
        }
        "export" if !rest.is_empty() => export(rest, context),
        "add" => {
            let (is_users, text) = flag(rest, "--user");
            let scope = if is_users { Scope::User } else { Scope::Project };
            change("Saved", Remember::Add { text, scope }, context)
        }
        "edit" => change("Saved", Remember::Edit { id: id()?, text: new_text.into() }, context),
        "forget" => change("Forgot", Remember::Forget { id: id()? }, context),
        _ => Err(MEMORY.misused()),
    }
}

fn change(deed: &str, action: Remember, context: &CommandContext) -> Result<CommandEffect> {
    let lines = perform(action, context)?.into_iter().map(|fact| format!("{deed} {}", describe(&fact)));
    Ok(CommandEffect::list(lines, "").acknowledged())
}

fn export(name: &str, context: &CommandContext) -> Result<CommandEffect> {
    let facts = perform(Remember::List { query: String::new() }, context)?;
    let path = context.new_file(name)?;
    let list: String = facts.iter().map(|fact| format!("- {}\n", describe(fact))).collect();
    std::fs::write(&path, list).with_context(|| format!("cannot write {}", path.display()))?;
    let report = format!("Wrote {} to `{}`.", text::counted(facts.len(), "fact"), path.display());
    Ok(CommandEffect::Say(report).acknowledged())
}

fn perform(action: Remember, context: &CommandContext) -> Result<Vec<Fact>> {
    let memory = Memory::of(&context.services.store, &context.state.workspace);
    context.wait(memory.perform(action, &context.caller.author.user))
}

fn describe(fact: &Fact) -> String {
    format!("[{}] {} ({}, {}, {})", fact.id, fact.text, fact.scope, fact.source, text::when(fact.at))
}
