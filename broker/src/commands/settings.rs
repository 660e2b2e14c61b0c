//! The settings panel: a menu of keys with their values, which writes the user's own file.

use std::fmt::Display;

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
    entry: MenuEntry::at(13, "Settings").typed(),
    run: |assignment, context| match assignment.split_once(['=', ' ']) {
        Some((key, value)) => write(key.trim(), value.trim_start_matches([' ', '=']), context),
        None => show(assignment, context),
    },
    ..SlashCommand::PLAIN
};

const SWITCH: &[&str] = &["true", "false"];

struct PanelRow {
    key: &'static str,
    present: String,
    /// The values to choose from, where there are few.
    values: &'static [&'static str],
    about: &'static str,
}

#[rustfmt::skip]
fn panel(settings: &Settings) -> Vec<PanelRow> {
    let row = |key, present: &dyn Display, values, about| PanelRow { key, present: present.to_string(), values, about };
    let budget = Budget::new(settings, None).budget;
    let threshold = settings.threshold.map_or("default".into(), |share| share.0.to_string());
    let trigger = settings.trigger.map_or("default".into(), |size| size.to_string());
    let first_round = settings.shallow_trigger.map_or("default".into(), |size| size.to_string());
    let every_calls = settings.shallow_every_calls.map_or("default".into(), |calls| calls.0.to_string());
    let index = settings.memory_index.0.map_or("unlimited".into(), |count| count.to_string());
    vec![
        row("theme", &settings.theme, &["classic", "light", "dark"], "the colours"),
        row("git_bar", &settings.git_bar, SWITCH, "show the branch above the input"),
        row("vim", &settings.vim, SWITCH, "edit with the keys of vim"),
        row("notify.bell", &settings.bell, SWITCH, "ring when the agent stops"),
        row("notify.desktop", &settings.desktop_notices, SWITCH, "send notices through the terminal"),
        row("context.budget", &budget, &[], "the most tokens in a request"),
        row("context.auto", &settings.auto_compact, SWITCH, "compact by itself"),
        row("context.threshold", &threshold, &[], "at this share of the budget"),
        row("context.trigger", &trigger, &[], "or at this many tokens"),
        row("context.max_turns", &settings.max_turns.0, &[], "or after this many turns"),
        row("context.headroom", &settings.headroom.0, &[], "tokens reserved for the reply"),
        row("context.keep_turns", &settings.keep_turns.0, &[], "turns kept word for word"),
        row("context.keep_tail", &settings.keep_tail.0, &[], "share of the budget kept so"),
        row("context.form", &settings.summary_form, &["inject", "file"], "where the summary goes"),
        row("shallow.enabled", &settings.prunes(), SWITCH, "replace old results with stubs"),
        row("shallow.trigger", &first_round, &[], "from this many tokens on"),
        row("shallow.keep_results", &settings.shallow_keep_results.0, &[], "latest results spared"),
        row("shallow.keep_turns", &settings.shallow_keep_turns.0, &[], "latest turns spared"),
        row("shallow.every_calls", &every_calls, &[], "calls between two rounds"),
        row("shallow.max_per_round", &settings.shallow_max_per_round.0, &[], "stubs in one round"),
        row("hints.recent", &settings.recent_hints, SWITCH, "tell a new session of the last ones"),
        row("hints.recent_count", &settings.recent_count.0, &[], "of this many, 1 to 30"),
        row("hints.continuity", &settings.continuity, &["low", "medium", "high"], "how readily it draws on them"),
        row("hints.skills", &settings.skill_hints, SWITCH, "suggest skills that fit"),
        row("memory.passive", &settings.passive_memory, SWITCH, "pick up facts after a turn"),
        row("memory.index", &index, &["20", "50", "unlimited"], "facts in the context, 5 or more"),
        row("images.tier", &settings.image_tier, &["original", "1080p", "720p", "540p"], "how large an image is sent"),
        row("guides.agents_md", &settings.agents_md, SWITCH, "load AGENTS.md too"),
    ]
}

/// Shows the keys that start with `prefix`.
fn show(prefix: &str, context: &CommandContext) -> Result<CommandEffect> {
    let rows = panel(context.settings()?).into_iter().filter(|row| row.key.starts_with(prefix));
    let lines = rows.map(|PanelRow { key, present, about, .. }| format!("`{key}` = {present}: {about}"));
    Ok(CommandEffect::list(lines, "The panel has no such key."))
}

fn choices(context: &CommandContext) -> Result<Vec<Choice>> {
    let mut choices = Vec::new();
    for PanelRow { key, present, values, about } in panel(context.settings()?) {
        choices.push(Choice(format!("{key}="), format!("{present} · {about}")));
        for value in values {
            let mark = if *value == present { "current" } else { "" };
            choices.push(Choice(format!("{key}={value}"), mark.into()));
        }
    }
    Ok(choices)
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

/// Keeps the comments around an earlier value. Returns `None` if a value stands where a table belongs.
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
        None => {
            table.insert(last, Item::Value(value));
        }
    }
    Some(())
}
