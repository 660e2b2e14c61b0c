//! `/hooks` shows which hooks run, and where, and which do not.

use std::path::Path;

use anyhow::Result;

use super::{CommandContext, CommandEffect, SlashCommand};
use crate::git::project;
use crate::hooks::Placement;
use crate::settings::{Adoption, Hook};
use crate::text;
use crate::tools::Workspace;

pub const COMMAND: SlashCommand = SlashCommand {
    name: "hooks",
    help: "Show the hooks that run, and those that are ignored",
    run: |_, context| list(context),
    ..SlashCommand::PLAIN
};

fn list(context: &CommandContext) -> Result<CommandEffect> {
    let settings = context.settings()?;
    let workspace = &context.state.workspace;
    let Workspace { fence, home, .. } = context.workspace()?;
    let name_of =
        |file: &Path| file.strip_prefix(project::root(workspace)).unwrap_or(file).display().to_string();
    let active = settings.hooks.active.iter().map(|hook| {
        let place = match Placement::of(hook, &fence, home.as_deref()) {
            Placement::Inside(_) => "in",
            Placement::Outside => "outside",
        };
        let command = text::preview(&hook.command, 200);
        format!("{}: `` {command} ``, {place} the sandbox, from {}", moment_of(hook), name_of(&hook.file))
    });
    let ignored = settings.hooks.ignored.iter().map(|Adoption { file, what, ignored_because }| {
        format!(
            "Ignored in {}: {what}, because {}",
            name_of(file),
            ignored_because.as_deref().unwrap_or_default()
        )
    });
    let none = "There is no hook. Write one in `hooks.json` beside your settings, or in `.snaga/hooks.json`.";
    Ok(CommandEffect::list(active.chain(ignored), none))
}

fn moment_of(hook: &Hook) -> String {
    let mut moment = hook.event.to_string();
    if !hook.matcher.as_str().is_empty() {
        moment += &format!(" for `{}`", text::preview(hook.matcher.as_str(), 80));
    }
    if let Some(condition) = &hook.condition {
        moment += &format!(" if `{}`", text::preview(&condition.written, 80));
    }
    moment
}
