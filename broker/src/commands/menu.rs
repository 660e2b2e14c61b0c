//! Menus as data: a client shows the items, and knows nothing of what is in them.

use std::collections::BTreeMap;

use anyhow::Result;
use snaga_shared::{FileKind, MenuItem};

use super::{Access, COMMANDS, CommandContext, SlashCommand, groups, reference_menu, split};

const MOST_ITEMS: usize = 200;

pub(super) enum Values {
    Fixed(&'static [&'static str]),
    /// Finding these may block on files, and only the owner is shown them.
    Found(fn(&CommandContext) -> Result<Vec<Choice>>),
    /// The argument begins with the path of a file on the sender's machine.
    File(FileKind),
}

/// A value for an argument, and a word about it. An empty value stands for whatever the person types.
pub(super) struct Choice(pub String, pub String);

/// A command's line in the `+` menu.
pub(super) struct MenuEntry {
    place: u8,
    label: &'static str,
    /// This returns the present value, or why the entry does not apply.
    value: fn(&CommandContext) -> Result<String>,
    is_sent: bool,
}

impl MenuEntry {
    pub const fn at(place: u8, label: &'static str) -> Self {
        Self::showing(place, label, |_| Ok(String::new()))
    }

    pub const fn showing(
        place: u8,
        label: &'static str,
        value: fn(&CommandContext) -> Result<String>,
    ) -> Self {
        Self { place, label, value, is_sent: false }
    }

    /// Choosing it runs the command.
    pub const fn sent(self) -> Option<Self> {
        Some(Self { is_sent: true, ..self })
    }

    /// Choosing it leaves the command in the input, for its argument.
    pub const fn typed(self) -> Option<Self> {
        Some(self)
    }
}

/// Returns the menu for what someone with `access` has typed so far.
pub fn complete(text: &str, access: Access, context: Option<&CommandContext>) -> Vec<MenuItem> {
    let context = context.filter(|_| access == Access::Own);
    if let Some(files) = context.and_then(|context| reference_menu::complete(text, context)) {
        return files;
    }
    let mut items = match (text.strip_prefix('+'), split(text)) {
        (Some(typed), _) => entries(typed, context),
        (_, Some((typed, None))) => commands(typed, access, context),
        (_, Some((name, Some(typed)))) => COMMANDS
            .iter()
            .filter(|command| command.name.eq_ignore_ascii_case(name))
            .flat_map(|command| command.choices(typed, context))
            .collect(),
        (None, None) => Vec::new(),
    };
    items.truncate(MOST_ITEMS);
    items
}

fn has_words(text: &str, typed: &str) -> bool {
    let text = text.to_lowercase();
    typed.to_lowercase().split_whitespace().all(|word| text.contains(word))
}

/// Returns the `+` menu.
fn entries(typed: &str, context: Option<&CommandContext>) -> Vec<MenuItem> {
    let mut placed = BTreeMap::new();
    for command in COMMANDS {
        let Some(entry) = &command.entry else { continue };
        if !has_words(&format!("{} {}", entry.label, command.name), typed) {
            continue;
        }
        let mut item = MenuItem { label: entry.label.into(), send: entry.is_sent, ..command.item(context) };
        if entry.is_sent {
            item.text = item.text.trim_end().to_owned();
        }
        if context.is_none() {
            item.unavailable = Some("only the owner can".into());
        }
        placed.insert((entry.place, command.name), item);
    }
    placed.into_values().collect()
}

/// Returns the commands whose names begin with `typed`, then those whose names hold it, and then those whose
/// help does.
fn commands(typed: &str, access: Access, context: Option<&CommandContext>) -> Vec<MenuItem> {
    let typed = &typed.to_lowercase();
    let by_help = |command: &SlashCommand| typed.len() > 2 && has_words(command.help, typed);
    let mut found = groups::in_order();
    found.retain(|command| command.needs <= access && (command.name.contains(typed) || by_help(command)));
    found.sort_by_key(|command| {
        (command.name != typed, !command.name.starts_with(typed), !command.name.contains(typed))
    });
    let item = |command: &SlashCommand| MenuItem {
        loose: !command.name.starts_with(typed),
        ..command.item(context)
    };
    found.into_iter().map(item).collect()
}

impl SlashCommand {
    /// Returns what the command is set to now, or why it does not apply.
    fn present(&self, context: Option<&CommandContext>) -> Result<String> {
        match self.entry.as_ref().zip(context) {
            Some((entry, context)) => (entry.value)(context),
            None => Ok(String::new()),
        }
    }

    fn item(&self, context: Option<&CommandContext>) -> MenuItem {
        let present = self.present(context);
        MenuItem {
            text: format!("/{}{}", self.name, if self.argument.is_empty() { "" } else { " " }),
            label: self.usage(),
            help: self.help.into(),
            send: self.argument.is_empty(),
            unavailable: present.as_ref().err().map(|error| error.to_string()),
            value: present.unwrap_or_default(),
            group: self.group().into(),
            destructive: self.is_destructive,
            ..MenuItem::default()
        }
    }

    fn choices(&self, typed: &str, context: Option<&CommandContext>) -> Vec<MenuItem> {
        let mut choices = match self.values {
            Values::Fixed(values) => {
                values.iter().map(|value| Choice((*value).into(), String::new())).collect()
            }
            Values::Found(find) => context.and_then(|context| find(context).ok()).unwrap_or_default(),
            Values::File(kind) => {
                let wanted = MenuItem { file: Some(kind), ..self.item(context) };
                return Vec::from_iter(context.map(|_| wanted));
            }
        };
        // The values of `key=` are offered once that has been typed.
        let is_due = |value: &str| match value.split_once('=') {
            Some((key, "")) => !typed.starts_with(&format!("{key}=")),
            Some((key, _)) => typed.starts_with(&format!("{key}=")),
            None => true,
        };
        let is_typed_already = |value: &str| value.ends_with(' ') && typed.starts_with(value);
        choices
            .retain(|Choice(value, _)| has_words(value, typed) && is_due(value) && !is_typed_already(value));
        choices.sort_by_key(|Choice(value, _)| (value != typed, !value.starts_with(typed)));
        let present = self.present(context).unwrap_or_default();
        let item = |Choice(value, help): Choice| MenuItem {
            text: format!("/{} {value}", self.name),
            // One that ends in a space wants more.
            send: !value.is_empty() && !value.ends_with([' ', '=']),
            value: if !value.is_empty() && value == present { "current".into() } else { String::new() },
            loose: !value.to_lowercase().starts_with(&typed.to_lowercase()),
            destructive: self.is_destructive,
            label: if value.is_empty() { "…".into() } else { value },
            help,
            ..MenuItem::default()
        };
        choices.into_iter().map(item).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plus_menu_calls_each_command_by_its_name() {
        for item in entries("", None) {
            let label = item.label.to_lowercase().replace(' ', "");
            assert!(label.contains(item.text.trim_matches(['/', ' '])), "{} is {}", item.label, item.text);
        }
    }

    #[test]
    fn only_the_start_of_a_name_is_a_close_match() {
        for (typed, first, is_loose) in
            [("back", "undo", true), ("ill", "kill", true), ("COST", "cost", false), ("mode", "mode", false)]
        {
            let item = commands(typed, Access::Own, None).remove(0);
            assert_eq!((item.text.trim_matches(['/', ' ']), item.loose), (first, is_loose), "{typed}");
        }
    }
}
