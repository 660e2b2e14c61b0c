//! Makes each skill and each command from a file a slash command of its own, in the menu too.

use std::sync::Arc;

use anyhow::{Result, ensure};
use snaga_shared::{MenuItem, Submit};
use tokio::task::spawn_blocking;

use super::{COMMANDS, CommandContext, Invocation, invalid, skill, verb};
use crate::knowledge::skills::Skill;
use crate::session::{Access, Caller, Session};
use crate::text;

const GROUP: &str = "Your commands and skills";

/// No file can take the name of one of snaga's own commands, since a project could then redefine `/deny`.
pub fn is_built_in(name: &str) -> bool {
    COMMANDS.iter().any(|command| command.name.eq_ignore_ascii_case(name))
}

/// Returns `/skill NAME …` for `/NAME …`, if a file has that name. Only the owner can learn which ones do.
pub(super) async fn invocation(
    session: &Arc<Session>,
    submit: &Submit,
    caller: &Caller,
) -> Result<Option<Invocation>> {
    let Some(line) = submit.text.strip_prefix('/').filter(|_| caller.access() == Access::Own) else {
        return Ok(None);
    };
    let name = verb(line).0.to_owned();
    if name.is_empty() || name.contains('/') || is_built_in(&name) {
        return Ok(None);
    }
    let is_no_message = Invocation::parse(&submit.text).is_err();
    // The file that a resent command named may be gone by now.
    let is_resent = is_no_message && session.written_by(submit.key.as_deref()).await?.is_some();
    let context = CommandContext::new(session, caller, false).await;
    let is_of_a_file = move || {
        let Ok(skills) = context.skills() else { return Ok(false) };
        if skills.find(&name)?.is_some() {
            return Ok(true);
        }
        let mut hint = text::did_you_mean(&name, skills.for_users().map(|skill| skill.card.name.as_str()));
        // A broken skill goes by its folder's name, and its own may be the one that was typed.
        if hint.is_empty() && !skills.findings.problems.is_empty() {
            hint = "; /help lists them, and /skill names the files that could not be loaded".to_owned();
        }
        let unknown = format!("there is no command /{}{hint}", text::preview(&name, 40));
        ensure!(hint.is_empty() || !is_no_message, invalid(unknown));
        anyhow::Ok(false)
    };
    let is_skill = is_resent || spawn_blocking(is_of_a_file).await??;
    Ok(is_skill.then(|| Invocation { command: &skill::COMMAND, argument: line.trim().to_owned() }))
}

/// Adds the commands from files to the `/` menu, if `input` may be the start of one. Close matches stay first.
pub(super) fn add_to_menu(items: &mut Vec<MenuItem>, input: &str, context: Option<&CommandContext>) {
    let typed = input.strip_prefix('/').filter(|it| !it.contains(|c: char| c == '/' || c.is_whitespace()));
    let Some((typed, context)) = typed.map(str::to_lowercase).zip(context) else { return };
    let Ok(skills) = context.skills() else { return };
    for skill in skills.for_users() {
        let name = skill.card.name.to_lowercase();
        if name.contains(&typed) {
            let item = MenuItem {
                text: format!("{} ", as_typed(skill)),
                label: format!("{} {}", as_typed(skill), skill.hint).trim_end().to_owned(),
                help: skill.card.description.clone(),
                group: GROUP.into(),
                loose: !name.starts_with(&typed),
                ..MenuItem::default()
            };
            let is_exact = name == typed && !is_built_in(&name);
            items.insert(if is_exact { 0 } else { items.len() }, item);
        }
    }
    items.sort_by_key(|item| item.loose);
}

fn as_typed(skill: &Skill) -> String {
    let name = &skill.card.name;
    if is_built_in(name) { format!("//{name}") } else { format!("/{name}") }
}
