//! `/workdoc` keeps specifications in the context.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::{Choice, CommandContext, CommandEffect, SlashCommand, Values, invalid, verb};
use crate::files::replace::{Expected, replace};
use crate::git::project;
use crate::knowledge::workdocs;

pub const COMMAND: SlashCommand = SlashCommand {
    name: "workdoc",
    argument: "[new|attach|detach NAME]",
    help: "List the specifications, create one, or keep one in the context",
    values: Values::Found(choices),
    run,
    ..SlashCommand::PLAIN
};

struct Workdoc {
    path: String,
    is_attached: bool,
}

/// Returns those in the usual folder, and those that are attached from elsewhere.
fn all(context: &CommandContext) -> Result<Vec<Workdoc>> {
    let attached = &context.settings()?.workdocs;
    let mut paths: BTreeSet<_> = attached.iter().cloned().collect();
    paths.extend(workdocs::all(project::root(&context.state.workspace)));
    Ok(paths.into_iter().map(|path| Workdoc { is_attached: attached.contains(&path), path }).collect())
}

fn choices(context: &CommandContext) -> Result<Vec<Choice>> {
    let mut choices = vec![Choice("new ".into(), "create one and attach it".into())];
    for Workdoc { path, is_attached } in all(context)? {
        let verb = if is_attached { "detach" } else { "attach" };
        choices.push(Choice(format!("{verb} {path}"), String::new()));
    }
    Ok(choices)
}

fn list(context: &CommandContext) -> Result<CommandEffect> {
    let line =
        |Workdoc { path, is_attached }| format!("`{path}`{}", if is_attached { ", attached" } else { "" });
    let lines = all(context)?.into_iter().map(line);
    Ok(CommandEffect::list(lines, "There is none. `/workdoc new NAME` creates one."))
}

fn run(argument: &str, context: &CommandContext) -> Result<CommandEffect> {
    let (verb, name) = verb(argument);
    if matches!(verb, "" | "list") {
        return list(context);
    }
    let name = name.trim_matches(['"', '\'']);
    ensure!(!name.is_empty(), COMMAND.misused());
    let root = project::root(&context.state.workspace);
    let is_path = verb != "new" && root.join(name).is_file();
    let path = if is_path { name.to_owned() } else { workdocs::locate(root, name) };
    let mut attached = context.settings()?.workdocs.clone();
    let was_attached = attached.contains(&path);
    attached.retain(|known| *known != path);
    match verb {
        "new" | "create" => {
            ensure!(!name.contains('/'), invalid("a workdoc's name has no slash"));
            let file = context.new_file(&root.join(&path).display().to_string())?;
            let writer = context.services.writer(&context.session.environment());
            let real = context.workspace()?.fence.resolve(&file);
            let created = replace(&real, format!("# {name}\n").as_bytes(), Expected::Nothing, writer);
            created.with_context(|| format!("cannot write {path}"))?;
            attached.push(path);
        }
        "attach" => {
            workdocs::read(root, &path)
                .map_err(|cause| invalid(format!("cannot attach {path}: {cause:#}")))?;
            attached.push(path);
        }
        "detach" => ensure!(was_attached, invalid(format!("{path} is not attached"))),
        _ => return Err(COMMAND.misused()),
    }
    Ok(CommandEffect::set("workdocs", &toml::Value::from(attached).to_string()))
}
