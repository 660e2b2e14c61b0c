//! The settings panel: a menu of keys with their values, which writes the user's own file.

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, Table};

use super::{Choice, CommandContext, CommandEffect, MenuEntry, SlashCommand, Values, invalid};
use crate::context::Budget;
use crate::files;
use crate::settings::Settings;

pub const COMMAND: SlashCommand = SlashCommand {
    name: "settings",
    argument: "[KEY=VALUE]",
    help: "Show your personal settings, or change one in your file for every session",
    values: Values::Found(choices),
    entry: MenuEntry::at(13, "Personal settings").typed(),
    run: |assignment, context| match assignment.split_once(['=', ' ']) {
        Some((key, value)) => write(key.trim(), value.trim_start_matches([' ', '=']), context),
        None => {
            let shown =
                panel(context.settings()?).into_iter().filter(|(key, ..)| key.starts_with(assignment));
            Ok(CommandEffect::list(
                shown.map(|(key, value, _, about)| format!("`{key}` = {value}: {about}")),
                "The panel has no such key.",
            ))
        }
    },
    ..SlashCommand::PLAIN
};

const SWITCH: &[&str] = &["true", "false"];

/// Each key with its value, the values to choose from, and what it means.
#[rustfmt::skip]
fn panel(it: &Settings) -> Vec<(&'static str, String, &'static [&'static str], &'static str)> {
    let budget = Budget::new(it, None);
    let chosen = |value: Option<String>| value.unwrap_or("default".into());
    let index = it.memory_index.0.map_or("unlimited".into(), |count| count.to_string());
    vec![
        ("theme", it.theme.to_string(), &["classic", "light", "dark"], "the colours"),
        ("git_bar", it.git_bar.to_string(), SWITCH, "show the branch above the input"),
        ("notify.bell", it.bell.to_string(), SWITCH, "ring when the agent stops"),
        ("context.budget", budget.budget.to_string(), &[], "the most tokens in a request"),
        ("context.auto", it.auto_compact.to_string(), SWITCH, "compact by itself"),
        ("context.threshold", chosen(it.threshold.map(|it| it.0.to_string())), &[], "at this share of the budget"),
        ("context.trigger", chosen(it.trigger.map(|it| it.0.to_string())), &[], "or at this many tokens"),
        ("context.max_turns", it.max_turns.0.to_string(), &[], "or after this many turns"),
        ("context.headroom", it.headroom.0.to_string(), &[], "tokens reserved for the reply"),
        ("context.keep_turns", it.keep_turns.0.to_string(), &[], "turns kept word for word"),
        ("context.keep_tail", it.keep_tail.0.to_string(), &[], "share of the budget kept so"),
        ("context.form", it.summary_form.to_string(), &["inject", "file"], "where the summary goes"),
        ("shallow.enabled", it.shallow.to_string(), SWITCH, "replace old results with stubs"),
        ("shallow.trigger", it.shallow_trigger.0.to_string(), &[], "from this many tokens on"),
        ("shallow.keep_results", it.shallow_keep_results.0.to_string(), &[], "latest results spared"),
        ("shallow.keep_turns", it.shallow_keep_turns.0.to_string(), &[], "latest turns spared"),
        ("shallow.every_calls", it.shallow_every_calls.0.to_string(), &[], "calls between two rounds"),
        ("shallow.max_per_round", it.shallow_max_per_round.0.to_string(), &[], "stubs in one round"),
        ("hints.recent", it.recent_hints.to_string(), SWITCH, "tell a new session of the last ones"),
        ("hints.recent_count", it.recent_count.0.to_string(), &[], "of this many, 1 to 30"),
        ("hints.continuity", it.continuity.to_string(), &["low", "medium", "high"], "how readily it draws on them"),
        ("hints.skills", it.skill_hints.to_string(), SWITCH, "suggest skills that fit"),
        ("memory.passive", it.passive_memory.to_string(), SWITCH, "pick up facts after a turn"),
        ("memory.index", index, &["20", "50", "unlimited"], "facts in the context, 5 or more"),
        ("images.tier", it.image_tier.to_string(), &["original", "1080p", "720p", "540p"], "how large an image is sent"),
        ("guides.agents_md", it.agents_md.to_string(), SWITCH, "load AGENTS.md too"),
    ]
}

fn choices(context: &CommandContext) -> Result<Vec<Choice>> {
    let rows = panel(context.settings()?).into_iter().flat_map(|(key, present, values, about)| {
        let heading = Choice(format!("{key}="), format!("{present} · {about}"));
        let mark = move |value: &str| if value == present { "current" } else { "" }.into();
        [heading]
            .into_iter()
            .chain(values.iter().map(move |value| Choice(format!("{key}={value}"), mark(value))))
    });
    Ok(rows.collect())
}

fn write(key: &str, value: &str, context: &CommandContext) -> Result<CommandEffect> {
    let value = Settings::check(&format!("{key}={value}")).map_err(|error| invalid(format!("{error:#}")))?;
    let written = context.services.paths.config.join("config.toml");
    // It is often a link into a repository of dotfiles.
    let path = written.canonicalize().unwrap_or(written);
    let save = || {
        let mut document: DocumentMut = files::read_authored(&path, 1 << 20)?.unwrap_or_default().parse()?;
        assign(&mut document, key, value.to_string().parse()?)
            .context("it has a value where a table belongs")?;
        anyhow::Ok(
            files::replacement(&path, document.to_string().as_bytes(), files::PRIVATE)?.persist(&path)?,
        )
    };
    save().with_context(|| format!("cannot write {}", path.display()))?;
    let is_overridden = context.state.overrides.iter().any(|own| crate::settings::key_of(own) == key);
    Ok(CommandEffect::Configure {
        settings: Vec::from_iter(is_overridden.then(|| format!("{key}={value}"))),
        report: Some(format!("Saved `{key} = {value}` in `{}`.", path.display())),
    })
}

/// The comments around an earlier value stay.
fn assign(document: &mut DocumentMut, key: &str, mut value: toml_edit::Value) -> Option<()> {
    let mut table = document.as_item_mut().as_table_like_mut()?;
    let mut names = key.split('.');
    let last = names.next_back()?;
    for name in names {
        table = table.entry(name).or_insert(Item::Table(Table::new())).as_table_like_mut()?;
    }
    match table.get_mut(last).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(last, Item::Value(value))),
    }
    Some(())
}
