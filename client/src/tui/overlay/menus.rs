//! The menus that there are.

use std::rc::Rc;

use snaga_shared::{MenuItem, Terminal, prose};

use super::file_picker;
use super::menu::{Choice, Menu, MenuEntry, MenuKind};
use crate::text;
use crate::tui::input::History;
use crate::tui::render::markdown::{self, CodeBlock};

const CODE_BLOCKS: usize = 100;

/// No screen shows more of a label.
const LABEL_COLUMNS: usize = 300;

impl Menu {
    /// Returns the broker's menu for what is in the input, unless there is nothing to offer.
    pub fn completing(typed: String, mut items: Vec<MenuItem>) -> Option<Self> {
        let wanted_file = items.first()?.file;
        if let Some(kind) = wanted_file {
            items = file_picker::files_for(&items[0].text, kind, &typed);
        }
        let first = items.first()?;
        let is_reference = first.text.trim_end().ends_with(&format!("@{}", first.label))
            || (first.text.ends_with("\" ") && typed.contains('@'));
        let command =
            typed.split_once(' ').filter(|_| !is_reference && typed.starts_with('/')).map(|it| it.0);
        let title = match command {
            Some(name) => name,
            None if is_reference => "Files",
            None if typed.starts_with('+') => "Menu",
            None if typed.starts_with("//") => "Skills",
            None => "Commands",
        };
        // A command's value is chosen on purpose. Enter completes only the start of a name, and never to
        // something destructive.
        let is_safe_guess = !first.loose && (!first.destructive || is_typed_out(first, &typed));
        let is_chosen = is_safe_guess && (command.is_none() || wanted_file.is_some());

        let entries = items.into_iter().map(|item| completion(item, &typed, title == "Commands")).collect();
        let mut menu = Self::new(title, MenuKind::Completions(typed.clone()), entries);
        menu.chosen = is_chosen.then_some(0);
        Some(menu)
    }

    pub fn terminals(open: &[Terminal]) -> Self {
        let entry = |Terminal { id, number, command, .. }: &Terminal| {
            MenuEntry::new(
                number.to_string(),
                command.clone(),
                number.to_string().into(),
                Choice::Terminal(*id),
            )
        };
        Self::new("Terminals", MenuKind::Fixed, open.iter().map(entry).collect())
    }

    pub fn history(history: &History) -> Self {
        Self::new("Search sent messages", MenuKind::History, sent_messages(history))
    }

    /// Returns a menu of the code blocks in `replies`, which come newest first, unless there are none.
    pub fn code_blocks<'a>(replies: impl Iterator<Item = &'a str>) -> Option<Self> {
        let entry = |CodeBlock { language, code }| {
            let help = format!("{} {language}", prose::counted(code.lines().count(), "line"));
            let first = text::fit(code.trim().lines().next().unwrap_or_default(), LABEL_COLUMNS);
            // With its last line break, a command would run as soon as it is pasted.
            MenuEntry::new(first, help, code.trim_end_matches('\n').into(), Choice::Copy)
        };
        let blocks = replies.flat_map(|reply| markdown::code_blocks(reply).into_iter().rev());
        let entries: Vec<_> = blocks.take(CODE_BLOCKS).map(entry).collect();
        (!entries.is_empty()).then(|| Self::new("Copy a code block", MenuKind::Fixed, entries))
    }
}

fn is_typed_out(item: &MenuItem, typed: &str) -> bool {
    item.text.trim_end().eq_ignore_ascii_case(typed)
}

fn completion(item: MenuItem, typed: &str, is_command: bool) -> MenuEntry {
    // What is typed out in full is sent, though it could take more.
    let is_sent = (item.send && !item.destructive) || is_typed_out(&item, typed);
    let MenuItem { text, label, help, value, unavailable, group, .. } = item;
    // A command's arguments would leave its description no room, so they are shown while it is chosen.
    let (name, usage) = match label.split_once(' ').filter(|_| is_command) {
        Some((name, _)) => (name.to_owned(), label),
        None => (label, String::new()),
    };
    let choice = if is_sent { Choice::Send } else { Choice::Write };
    let mut entry = MenuEntry::new(name, unavailable.clone().unwrap_or(help), text.into(), choice);
    entry.value = value;
    entry.usage = usage;
    entry.group = if typed == "/" { group } else { String::new() };
    entry.is_dimmed = unavailable.is_some() && typed.starts_with('+');
    entry
}

pub fn sent_messages(history: &History) -> Vec<MenuEntry> {
    let entry = |text: &Rc<str>| {
        MenuEntry::new(text::fit(text, LABEL_COLUMNS), String::new(), text.clone(), Choice::Write)
    };
    history.newest_first().map(entry).collect()
}
