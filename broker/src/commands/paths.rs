use anyhow::{Result, ensure};

use super::{Choice, Command, Effect, Entry, Values, View, invalid, verb};

pub const COMMAND: Command = Command {
    name: "paths",
    argument: "[read|write|revoke PATH]",
    help: "Show where the agent may read and write; or grant or revoke a path",
    values: Values::Found(|view| {
        let grants = [("read ", "let it read a hidden path"), ("write ", "let it write there")];
        let revokes = granted(view)?.map(|path| Choice(format!("revoke {path}"), String::new()));
        Ok(grants.map(|(verb, help)| Choice(verb.into(), help.into())).into_iter().chain(revokes).collect())
    }),
    entry: Entry::showing(23, "Path authorisation", |view| Ok(format!("{} granted", granted(view)?.count())))
        .typed(),
    run,
    ..Command::PLAIN
};

fn granted(view: &View) -> Result<impl Iterator<Item = &String>> {
    let settings = view.settings()?;
    Ok(settings.readable_paths.iter().chain(&settings.writable_paths))
}

fn run(argument: &str, view: &View) -> Result<Effect> {
    let (verb, written) = verb(argument);
    let settings = view.settings()?;
    let workspace = view.workspace()?;
    let written = match verb {
        "" => return Ok(Effect::list(workspace.fence.describe().lines().map(Into::into), "")),
        "read" | "write" | "revoke" if !written.is_empty() => written.trim_matches(['"', '\'']),
        _ => return Err(COMMAND.misused()),
    };
    let place = |path: &str| workspace.expand(path).canonicalize().unwrap_or_else(|_| workspace.expand(path));
    let path = place(written);
    let is_granted = granted(view)?.any(|known| place(known) == path);
    ensure!(verb != "revoke" || is_granted, invalid(format!("{} is not granted", path.display())));
    ensure!(verb == "revoke" || path.exists(), invalid(format!("{} does not exist", path.display())));
    let list = |(kind, known): (&str, &Vec<String>)| {
        let others = known.iter().filter(|known| place(known) != path).cloned();
        let all: Vec<_> = others.chain((kind == verb).then(|| path.display().to_string())).collect();
        format!("paths.{kind}={}", toml::Value::from(all))
    };
    Ok(Effect::Configure(
        [("read", &settings.readable_paths), ("write", &settings.writable_paths)].map(list).into(),
    ))
}
