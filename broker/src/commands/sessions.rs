//! Other sessions, and other folders.

use anyhow::Result;
use snaga_shared::{Create, Find, Fork, Reply};

use super::{
    Choice, CommandContext, CommandEffect, MenuEntry, SlashCommand, Values, checkpoints, flag, given, verb,
};
use crate::agent::inspect;
use crate::git::project;
use crate::session::{Session, creation, lookup, worktrees};
use crate::state::Intent;

pub const NEW: SlashCommand = SlashCommand {
    name: "new",
    argument: "[NAME] [--worktree]",
    help: "Start another session in this folder",
    entry: MenuEntry::at(1, "New session").sent(),
    run: new,
    ..SlashCommand::PLAIN
};

pub const FORK: SlashCommand = SlashCommand {
    name: "fork",
    argument: "[TURN] [NAME] [--worktree]",
    help: "Branch off a new session, now or after an earlier turn",
    values: Values::Found(checkpoints::choices),
    run: fork,
    ..SlashCommand::PLAIN
};

pub const SWITCH: SlashCommand = SlashCommand {
    name: "switch",
    argument: "NAME",
    help: "Show another session",
    values: Values::Found(|context| {
        Ok(recent(context)?.into_iter().map(|(name, folder)| Choice(name, folder)).collect())
    }),
    run: |name, context| {
        let registry = context.session.registry()?;
        let id = context.wait(lookup::find(&registry, Find::Prefix(name.into()), &context.caller))?;
        Ok(switch_to(&*context.wait(registry.open(id))?))
    },
    ..SlashCommand::PLAIN
};

pub const WORKSPACE: SlashCommand = SlashCommand {
    name: "workspace",
    argument: "[FOLDER]",
    help: "Move this session to another folder, with its guides, memory and settings",
    values: Values::Found(|context| {
        let mut folders: Vec<_> = recent(context)?.into_iter().map(|(_, folder)| folder).collect();
        folders.sort();
        folders.dedup();
        Ok(folders.into_iter().map(|folder| Choice(folder, String::new())).collect())
    }),
    entry: MenuEntry::showing(20, "Workspace", |context| Ok(context.state.workspace.display().to_string()))
        .typed(),
    run: |folder, context| match folder.trim_matches(['"', '\'']) {
        "" => Ok(CommandEffect::Say(format!("The workspace is `{}`.", context.state.workspace.display()))),
        folder => {
            let folder =
                context.caller.real_folder(&context.workspace()?.expand(folder).display().to_string())?;
            let project = project::main_root(&folder).display().to_string();
            let root_above = project::root_above(&folder);
            Ok(CommandEffect::Apply(Intent::Move {
                workspace: folder.display().to_string(),
                project,
                root_above,
            }))
        }
    },
    ..SlashCommand::PLAIN
};

fn new(argument: &str, context: &CommandContext) -> Result<CommandEffect> {
    let (worktree, name) = flag(argument, "--worktree");
    let mut folder = context.state.workspace.clone();
    // A new task does not start from the commits of this session's worktree.
    if worktree && let Some(own) = context.wait(worktrees::of(&context.session))? {
        let within = own.site.repository.join(folder.strip_prefix(own.site.root())?);
        folder = if within.is_dir() { within } else { own.site.repository };
    }
    let workspace = folder.display().to_string();
    let create =
        Create { workspace, name: given(&name), worktree, key: context.key.clone(), ..Create::default() };
    let created = context.wait(creation::create(&*context.session.registry()?, create, &context.caller))?;
    Ok(switch_to(&created.session))
}

fn fork(argument: &str, context: &CommandContext) -> Result<CommandEffect> {
    let (worktree, rest) = flag(argument, "--worktree");
    let (first, after) = verb(&rest);
    let turns = first.parse().ok();
    let name = given(if turns.is_some() { after } else { &rest });
    let fork = Fork { session: context.session.id, turns, name, worktree, key: context.key.clone() };
    context.wait(async {
        let fork = creation::fork(&*context.session.registry()?, fork, &context.caller).await?;
        let size = inspect::describe_fork(&fork, &context.caller).await;
        fork.apply(Intent::Notice(size), context.key.clone(), &context.caller).await?;
        Ok(switch_to(&fork))
    })
}

fn switch_to(session: &Session) -> CommandEffect {
    CommandEffect::Reply(Reply::Switch { session: session.id, name: session.status().name })
}

fn recent(context: &CommandContext) -> Result<Vec<(String, String)>> {
    context.wait(context.services.store.recent_sessions())
}

pub const TYPE: SlashCommand = SlashCommand {
    name: "type",
    argument: "[agent|multi-agent]",
    help: "Choose whether the agent can start sub-agents, before the first message",
    values: Values::Fixed(&["agent", "multi-agent"]),
    entry: MenuEntry::showing(7, "Type of session", |context| {
        context.state.check_type_is_open()?;
        Ok(context.state.conversation_type().into())
    })
    .typed(),
    run: |name, context| match name {
        "" => Ok(CommandEffect::Say(format!(
            "The conversation type is `{}`.",
            context.state.conversation_type()
        ))),
        "agent" | "multi" | "multi-agent" => Ok(CommandEffect::Apply(Intent::SetMultiAgent(name != "agent"))),
        _ => Err(TYPE.misused()),
    },
    ..SlashCommand::PLAIN
};
