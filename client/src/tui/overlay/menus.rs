//! The menus that there are.

use std::rc::Rc;

use snaga_shared::MenuItem;

use super::Outcome;
use super::menu::{Item, Menu, Source};
use crate::text;
use crate::tui::input::History;
use crate::tui::render::markdown::{self, CodeBlock};

const CODE_BLOCKS: usize = 100;

/// No screen shows more of a label.
const LABEL_COLUMNS: usize = 300;

impl Menu {
    /// The broker's completions of a slash command.
    pub fn completing(typed: String, items: Vec<MenuItem>) -> Self {
        let item = |MenuItem { text, label, help, .. }| {
            // Enter sends it, unless it is only now completed and takes an argument.
            let is_unfinished = text.ends_with(' ') && text.trim_end() != typed;
            Item::new(label, help, text.into(), if is_unfinished { Outcome::Write } else { Outcome::Send })
        };
        let (items, command) = (items.into_iter().map(item).collect(), typed.split_once(' '));
        let mut menu =
            Self::new(command.map_or("Commands", |(name, _)| name), Source::Input(typed.clone()), items);
        // A value is chosen on purpose; a name is completed by default.
        menu.chosen = command.is_none().then_some(0);
        menu
    }

    pub fn history(history: &History) -> Self {
        Self::new("Search sent messages", Source::History, sent(history))
    }

    /// Nothing, if there are none. `replies` and the items come newest first.
    pub fn code_blocks<'a>(replies: impl Iterator<Item = &'a str>) -> Option<Self> {
        let item = |CodeBlock { language, code }| {
            let help = format!("{} {language}", text::count(code.lines().count(), "line"));
            let first = text::fit(code.trim().lines().next().unwrap_or_default(), LABEL_COLUMNS);
            // With its last line break, a command would run as soon as it is pasted.
            Item::new(first, help, code.trim_end_matches('\n').into(), Outcome::Copy)
        };
        let blocks = replies.flat_map(|reply| markdown::code_blocks(reply).into_iter().rev());
        let items: Vec<_> = blocks.take(CODE_BLOCKS).map(item).collect();
        (!items.is_empty()).then(|| Self::new("Copy a code block", Source::Fixed, items))
    }
}

pub fn sent(history: &History) -> Vec<Item> {
    let item = |text: &Rc<str>| {
        Item::new(text::fit(text, LABEL_COLUMNS), String::new(), text.clone(), Outcome::Write)
    };
    history.newest_first().map(item).collect()
}
