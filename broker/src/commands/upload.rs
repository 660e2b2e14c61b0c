//! `/upload` copies a file from the sender's machine into the workspace.

use std::fs::{File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use snaga_shared::{FileKind, Reply, limits};

use super::{CommandContext, CommandEffect, MenuEntry, SlashCommand, Values, invalid};
use crate::files::replace::{Expected, replace};
use crate::media::NewAttachment;
use crate::{files, text};

pub const COMMAND: SlashCommand = SlashCommand {
    name: "upload",
    argument: "PATH [TO] [--force]",
    help: "Copy a file from your machine into the workspace",
    values: Values::File(FileKind::Any),
    entry: MenuEntry::at(2, "Upload file").typed(),
    run,
    ..SlashCommand::PLAIN
};

fn run(argument: &str, context: &CommandContext) -> Result<CommandEffect> {
    let unforced = argument.strip_suffix(" --force");
    let (path, rest) = text::first_word(unforced.unwrap_or(argument));
    let (to, rest) = text::first_word(rest.trim());
    ensure!(
        rest.is_empty(),
        invalid("usage: /upload PATH [TO] [--force], with quotes around a path that has spaces")
    );

    let workspace = context.workspace()?;
    let mut target = workspace.resolve(&to);
    if target.is_dir() || to.ends_with('/') {
        target.push(Path::new(&path).file_name().ok_or_else(|| COMMAND.misused())?);
    }
    let shown = workspace.show(&target);
    ensure!(workspace.contains(&target), invalid(format!("{shown} is outside the workspace")));
    let is_free = unforced.is_some() || target.symlink_metadata().is_err();
    ensure!(
        is_free,
        invalid(format!("{shown} exists already; give another name, or end with --force to replace it"))
    );

    let Some(file) = &context.fetched else {
        return Ok(CommandEffect::Reply(Reply::Fetch { path, limit: limits::UPLOAD }));
    };
    let expected = if unforced.is_some() { Expected::Anything } else { Expected::Nothing };
    let size = place(file, &target, expected, context).with_context(|| format!("cannot write {shown}"))?;
    let note = format!("<snaga>The user has uploaded {shown}.</snaga>");
    let label = format!("uploaded {shown}, {} bytes", text::grouped(size));
    context.stage(vec![NewAttachment::text(label, note)])
}

/// It appears whole or not at all.
fn place(file: &Path, target: &Path, expected: Expected, context: &CommandContext) -> Result<u64> {
    let file = File::open(file)?;
    replace(target, &file, expected, context.services.writer(&context.session.environment()))?;
    let uploaded = file.metadata()?;
    if uploaded.mode() & 0o100 != 0 {
        // Whoever may read it may run it.
        let placed = files::real::open(target)?;
        let mode = placed.metadata()?.mode();
        placed.set_permissions(Permissions::from_mode(mode | (mode & 0o444) >> 2))?;
    }
    Ok(uploaded.len())
}
