use std::fs;

use anyhow::{Context, Result, ensure};

use super::{Choice, CommandContext, CommandEffect, SlashCommand, Values, invalid, verb};
use crate::git::project;
use crate::knowledge::workdocs;

pub const COMMAND: SlashCommand = SlashCommand {
    name: "workdoc",
    argument: "[new|attach|detach NAME]",
    help: "List the specifications, create one, or keep one in the context",
    values: Values::Found(|context| {
        let each = all(context)?.into_iter().map(|(path, is_attached)| {
            Choice(format!("{} {path}", if is_attached { "detach" } else { "attach" }), String::new())
        });
        Ok([Choice("new ".into(), "create one and attach it".into())].into_iter().chain(each).collect())
    }),
    run,
    ..SlashCommand::PLAIN
};

/// Each with whether it is attached.
fn all(context: &CommandContext) -> Result<Vec<(String, bool)>> {
    let attached = &context.settings()?.workdocs;
    let entries = fs::read_dir(project::root(&context.state.workspace).join(workdocs::FOLDER))
        .into_iter()
        .flatten()
        .flatten();
    let names =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(|name| name.ends_with(".md"));
    let paths: std::collections::BTreeSet<_> =
        names.map(|name| workdocs::locate(&name)).chain(attached.clone()).collect();
    Ok(paths.into_iter().map(|path| (path.clone(), attached.contains(&path))).collect())
}

fn run(argument: &str, context: &CommandContext) -> Result<CommandEffect> {
    let (verb, name) = verb(argument);
    let root = project::root(&context.state.workspace);
    let name = name.trim_matches(['"', '\'']);
    let mut attached = context.settings()?.workdocs.clone();
    let is_path = verb != "new" && root.join(name).is_file();
    let path = if is_path { name.to_owned() } else { workdocs::locate(name) };
    let was_attached = attached.extract_if(.., |known| *known == path).count() > 0;
    match verb {
        "" | "list" => {
            let line =
                |(path, is_attached)| format!("`{path}`{}", if is_attached { ", attached" } else { "" });
            return Ok(CommandEffect::list(
                all(context)?.into_iter().map(line),
                "There is none. `/workdoc new NAME` creates one.",
            ));
        }
        _ if name.is_empty() => return Err(COMMAND.misused()),
        "new" | "create" => {
            ensure!(!name.contains('/'), invalid("a workdoc's name has no slash"));
            let file = context.new_file(&root.join(&path).display().to_string())?;
            let created = fs::create_dir_all(root.join(workdocs::FOLDER))
                .and_then(|()| fs::write(file, format!("# {name}\n")));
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
