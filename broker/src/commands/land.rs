//! Putting the work of worktrees on the branch that they started from.

use anyhow::Result;
use snaga_shared::{Find, Reply, SessionId};

use super::{CommandContext, CommandEffect, SlashCommand, invalid};
use crate::record::LandingOrder;
use crate::session::{lookup, worktrees};
use crate::text;

pub const COMMAND: SlashCommand = SlashCommand {
    name: "land",
    argument: "[NAME…] [--squash] [--keep] [--force] [--onto BRANCH] [--check COMMAND]",
    help: "Put the work of this worktree, or of these sessions, on the branch that it started from",
    run: land,
    is_destructive: true,
    ..SlashCommand::PLAIN
};

#[derive(Debug, Default)]
struct Arguments {
    names: Vec<String>,
    order: LandingOrder,
}

/// A check without quotes takes the rest of the line.
fn parse(argument: &str) -> Option<Arguments> {
    let mut parsed = Arguments::default();
    let mut rest = argument.trim();
    let next_word = |rest: &mut &str| {
        let (word, after) = text::first_word(rest);
        *rest = after.trim_start();
        Some(word).filter(|word| !word.is_empty())
    };
    while !rest.is_empty() {
        match next_word(&mut rest)?.as_str() {
            "--squash" => parsed.order.squash = true,
            "--keep" => parsed.order.keep = true,
            "--force" => parsed.order.force = true,
            "--onto" => parsed.order.onto = Some(next_word(&mut rest)?),
            "--check" if rest.is_empty() || rest.starts_with(['"', '\'']) => {
                parsed.order.check = Some(next_word(&mut rest)?)
            }
            "--check" => parsed.order.check = Some(std::mem::take(&mut rest).to_owned()),
            "-t" => parsed.names.push(next_word(&mut rest)?),
            unknown if unknown.starts_with('-') => return None,
            name => parsed.names.push(name.to_owned()),
        }
    }
    Some(parsed)
}

fn land(argument: &str, context: &CommandContext) -> Result<CommandEffect> {
    let Arguments { names, mut order } = parse(argument).ok_or_else(|| COMMAND.misused())?;
    order.unattended = context.unattended;
    if names.is_empty() {
        let asked =
            worktrees::ask_to_land(&context.session, order, &[], context.key.clone(), &context.caller);
        return Ok(CommandEffect::Reply(Reply::Landing { seq: context.wait(asked)? }));
    }
    context.wait(land_in_order(&names, order, context))
}

async fn land_in_order(
    names: &[String],
    order: LandingOrder,
    context: &CommandContext,
) -> Result<CommandEffect> {
    let registry = context.session.registry()?;
    let mut ids: Vec<SessionId> = Vec::new();
    for name in names {
        let id = lookup::find(&registry, Find::Prefix(name.clone()), &context.caller).await?;
        anyhow::ensure!(!ids.contains(&id), invalid(format!("`{name}` is named twice")));
        ids.push(id);
    }
    // Under the command's own key, a resend would be taken for done as soon as this session was asked.
    let key = context.key.as_ref().map(|key| format!("land-{key}"));
    let mut lines = Vec::new();
    for (index, id) in ids.iter().enumerate() {
        let session = registry.open(*id).await?;
        let name = session.status().name;
        lines.push(
            match worktrees::ask_to_land(&session, order.clone(), &ids[..index], key.clone(), &context.caller)
                .await
            {
                Ok(_) => format!("`{name}` is in the queue. Its own transcript will say how it went."),
                Err(error) => format!("`{name}` cannot land: {error:#}."),
            },
        );
    }
    Ok(CommandEffect::list(lines, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_options_come_in_any_order() {
        let describe = |Arguments { names, order }| {
            let LandingOrder { squash, keep, onto, check, .. } = order;
            format!("{names:?} {squash} {keep} {onto:?} {check:?}")
        };
        for (argument, expected) in [
            ("", Some("[] false false None None")),
            ("a --keep -t 'b c' --onto dev", Some(r#"["a", "b c"] false true Some("dev") None"#)),
            ("--check 'make test' --squash", Some(r#"[] true false None Some("make test")"#)),
            ("a --check cargo test --keep", Some(r#"["a"] false false None Some("cargo test --keep")"#)),
            ("--check", None),
            ("--onto", None),
            ("--hard", None),
        ] {
            assert_eq!(parse(argument).map(describe).as_deref(), expected, "{argument}");
        }
    }
}
