//! The menus that there are.

use std::rc::Rc;

use snaga_shared::{MenuItem, Terminal, prose};

use super::menu::{Choice, Menu, MenuEntry, MenuKind};
use crate::text;
use crate::tui::input::History;
use crate::tui::render::markdown::{self, CodeBlock};

const CODE_BLOCKS: usize = 100;

/// No screen shows more of a label.
const LABEL_COLUMNS: usize = 300;

impl Menu {
    /// Returns the broker's menu for what is in the input.
    pub fn completing(typed: String, items: Vec<MenuItem>) -> Self {
        let is_reference = items.first().is_some_and(|first| {
            first.text.trim_end().ends_with(&format!("@{}", first.label)) || first.text.ends_with("\" ")
        });
        let entry = |MenuItem { text, label, help, value, send, unavailable }| {
            // What is typed out in full is sent, though it could take more.
            let choice = if send || text.trim_end() == typed { Choice::Send } else { Choice::Write };
            let mut entry = MenuEntry::new(label, unavailable.clone().unwrap_or(help), text.into(), choice);
            entry.value = value;
            entry.is_dimmed = unavailable.is_some() && typed.starts_with('+');
            entry
        };
        let mut command = None;
        let title = if is_reference {
            "Files"
        } else if typed.starts_with('+') {
            "Menu"
        } else if let Some((name, _)) = typed.split_once(' ') {
            command = Some(name);
            name
        } else if typed.starts_with("//") {
            "Skills"
        } else {
            "Commands"
        };
        let mut menu =
            Self::new(title, MenuKind::Completions(typed.clone()), items.into_iter().map(entry).collect());
        // A command's value is chosen on purpose; anything else is completed by default.
        if command.is_some() {
            menu.chosen = None;
        }
        menu
    }

    pub fn terminals(open: &[Terminal]) -> Self {
        let entry = |Terminal { id, command, .. }: &Terminal| {
            MenuEntry::new(id.to_string(), command.clone(), id.to_string().into(), Choice::Terminal(*id))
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

pub fn sent_messages(history: &History) -> Vec<MenuEntry> {
    let entry = |text: &Rc<str>| {
        MenuEntry::new(text::fit(text, LABEL_COLUMNS), String::new(), text.clone(), Choice::Write)
    };
    history.newest_first().map(entry).collect()
}
