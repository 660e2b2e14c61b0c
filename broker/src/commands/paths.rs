//! `/paths` shows and changes where the agent may read and write.

use anyhow::{Result, ensure};

use super::{Choice, CommandContext, CommandEffect, MenuEntry, SlashCommand, Values, invalid, verb};

pub const COMMAND: SlashCommand = SlashCommand {
    name: "paths",
    argument: "[read|write|revoke PATH]",
    help: "Show where the agent may read and write; or grant or revoke a path",
    values: Values::Found(|context| {
        let grants = [("read ", "let it read a hidden path"), ("write ", "let it write there")];
        let revokes = granted(context)?.map(|path| Choice(format!("revoke {path}"), String::new()));
        Ok(grants.map(|(verb, help)| Choice(verb.into(), help.into())).into_iter().chain(revokes).collect())
    }),
    entry: MenuEntry::showing(23, "Paths", |context| Ok(format!("{} granted", granted(context)?.count())))
        .typed(),
    run,
    ..SlashCommand::PLAIN
};

fn granted(context: &CommandContext) -> Result<impl Iterator<Item = &String>> {
    let settings = context.settings()?;
    Ok(settings.readable_paths.iter().chain(&settings.writable_paths))
}

fn run(argument: &str, context: &CommandContext) -> Result<CommandEffect> {
    let (verb, written) = verb(argument);
    let settings = context.settings()?;
    let workspace = context.workspace()?;
    let written = match verb {
        "" => return Ok(CommandEffect::list(workspace.fence.describe().lines().map(Into::into), "")),
        "read" | "write" | "revoke" if !written.is_empty() => written.trim_matches(['"', '\'']),
        _ => return Err(COMMAND.misused()),
    };
    let place = |path: &str| workspace.expand(path).canonicalize().unwrap_or_else(|_| workspace.expand(path));
    let path = place(written);
    let is_granted = granted(context)?.any(|known| place(known) == path);
    ensure!(verb != "revoke" || is_granted, invalid(format!("{} is not granted", path.display())));
    ensure!(verb == "revoke" || path.exists(), invalid(format!("{} does not exist", path.display())));
    // The path leaves both lists, and joins the one that the verb names.
    let setting = |kind: &str, known: &[String]| {
        let mut paths: Vec<_> = known.iter().filter(|known| place(known) != path).cloned().collect();
        if kind == verb {
            paths.push(path.display().to_string());
        }
        format!("paths.{kind}={}", toml::Value::from(paths))
    };
    let read = setting("read", &settings.readable_paths);
    let write = setting("write", &settings.writable_paths);
    Ok(CommandEffect::configure(vec![read, write]))
}
