//! Menus as data: a client shows the items, and knows nothing of what is in them.

use anyhow::Result;
use snaga_shared::MenuItem;

use super::{Access, COMMANDS, CommandContext, SlashCommand, references, split};

const MOST_ITEMS: usize = 200;

pub(super) enum Values {
    Fixed(&'static [&'static str]),
    /// They may block on files. Only the owner is shown them.
    Found(fn(&CommandContext) -> Result<Vec<Choice>>),
}

/// A value, and a word on it.
pub(super) struct Choice(pub String, pub String);

/// A command's line in the `+` menu.
pub(super) struct MenuEntry {
    place: u8,
    label: &'static str,
    /// The present value, or why the entry does not apply.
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

/// The menu for what has been typed so far, by someone who has `access`. `context` is of their session.
pub fn complete(text: &str, access: Access, context: Option<&CommandContext>) -> Vec<MenuItem> {
    let context = context.filter(|_| access == Access::Own);
    if let Some(files) = context.and_then(|context| references::complete(text, context)) {
        return files;
    }
    let mut items = match (text.strip_prefix('+'), split(text)) {
        (Some(typed), _) => entries(typed, context),
        (_, Some((typed, None))) => commands(typed, access, context),
        (_, Some((name, Some(typed)))) => COMMANDS
            .iter()
            .filter(|command| command.name == name)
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

fn entries(typed: &str, context: Option<&CommandContext>) -> Vec<MenuItem> {
    let mut found: Vec<_> =
        COMMANDS.iter().filter_map(|command| Some((command.entry.as_ref()?, command))).collect();
    found.retain(|(entry, command)| has_words(&format!("{} {}", entry.label, command.name), typed));
    found.sort_by_key(|(entry, _)| entry.place);
    let item = |(entry, command): (&MenuEntry, &SlashCommand)| {
        let item = command.item(context);
        let unavailable =
            item.unavailable.clone().or(context.is_none().then(|| "only the owner can".to_owned()));
        let text = if entry.is_sent { item.text.trim_end().to_owned() } else { item.text.clone() };
        MenuItem { text, label: entry.label.into(), send: entry.is_sent, unavailable, ..item }
    };
    found.into_iter().map(item).collect()
}

/// By name, and then by a word of their help.
fn commands(typed: &str, access: Access, context: Option<&CommandContext>) -> Vec<MenuItem> {
    let by_help = |command: &SlashCommand| typed.len() > 2 && has_words(command.help, typed);
    let allowed = COMMANDS.iter().filter(|command| command.needs <= access);
    let mut found: Vec<_> =
        allowed.filter(|command| has_words(command.name, typed) || by_help(command)).collect();
    found.sort_by_key(|command| {
        (!command.name.starts_with(typed), !command.name.contains(typed), command.name)
    });
    found.into_iter().map(|command| command.item(context)).collect()
}

impl SlashCommand {
    fn present(&self, context: Option<&CommandContext>) -> Result<String> {
        self.entry.as_ref().zip(context).map_or(Ok(String::new()), |(entry, context)| (entry.value)(context))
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
        }
    }

    fn choices(&self, typed: &str, context: Option<&CommandContext>) -> Vec<MenuItem> {
        let mut choices = match self.values {
            Values::Fixed(values) => {
                values.iter().map(|value| Choice((*value).into(), String::new())).collect()
            }
            Values::Found(find) => context.and_then(|context| find(context).ok()).unwrap_or_default(),
        };
        // The values of `key=` are offered once that has been typed.
        let is_due = |value: &str| {
            value
                .split_once('=')
                .is_none_or(|(key, rest)| rest.is_empty() != typed.starts_with(&format!("{key}=")))
        };
        choices.retain(|Choice(value, _)| {
            has_words(value, typed) && is_due(value) && !(value.ends_with(' ') && typed.starts_with(value))
        });
        choices.sort_by_key(|Choice(value, _)| (value != typed, !value.starts_with(typed)));
        let present = self.present(context).unwrap_or_default();
        let item = |Choice(value, help): Choice| MenuItem {
            text: format!("/{} {value}", self.name),
            // One that ends in a space wants more.
            send: !value.ends_with([' ', '=']),
            value: if value == present { "current".into() } else { String::new() },
            label: value,
            help,
            unavailable: None,
        };
        choices.into_iter().map(item).collect()
    }
}
