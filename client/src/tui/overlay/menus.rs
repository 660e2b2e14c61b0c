//! The menus that there are.

use std::rc::Rc;

use snaga_shared::{MenuItem, Seq, Terminal};

use super::Outcome;
use super::menu::{Item, Menu, Source};
use crate::text;
use crate::tui::input::History;
use crate::tui::render::markdown::{self, CodeBlock};

const CODE_BLOCKS: usize = 100;

/// No screen shows more of a label.
const LABEL_COLUMNS: usize = 300;

impl Menu {
    /// The broker's menu for what is in the input.
    pub fn completing(typed: String, items: Vec<MenuItem>) -> Self {
        let is_reference = items.first().is_some_and(|first| {
            first.text.trim_end().ends_with(&format!("@{}", first.label)) || first.text.ends_with("\" ")
        });
        let item = |MenuItem { text, label, help, value, send, unavailable }| {
            // What is typed out in full is sent, though it could take more.
            let choose = if send || text.trim_end() == typed { Outcome::Send } else { Outcome::Write };
            let mut item = Item::new(label, unavailable.clone().unwrap_or(help), text.into(), choose);
            item.value = value;
            item.is_dimmed = unavailable.is_some() && typed.starts_with('+');
            item
        };
        // A value is chosen on purpose; anything else is completed by default.
        let (title, chosen) = match typed.split_once(' ') {
            _ if is_reference => ("Files", Some(0)),
            _ if typed.starts_with('+') => ("Menu", Some(0)),
            None if typed.starts_with("//") => ("Skills", Some(0)),
            None => ("Commands", Some(0)),
            Some((name, _)) => (name, None),
        };
        let mut menu = Self::new(title, Source::Input(typed.clone()), items.into_iter().map(item).collect());
        menu.chosen = chosen;
        menu
    }

    pub fn terminals(open: &[Terminal]) -> Self {
        let item = |Terminal { id, command, .. }: &Terminal| {
            Item::new(id.to_string(), command.clone(), id.to_string().into(), |id| {
                Outcome::Terminal(Seq(id.parse().unwrap_or(0)))
            })
        };
        Self::new("Terminals", Source::Fixed, open.iter().map(item).collect())
    }

    pub fn history(history: &History) -> Self {
        Self::new("Search sent messages", Source::History, sent(history))
    }

    /// Nothing, if there are none. `replies` and the items come newest first.
    pub fn code_blocks<'a>(replies: impl Iterator<Item = &'a str>) -> Option<Self> {
        let item = |CodeBlock { language, code }| {
            let help = format!("{} {language}", text::counted(code.lines().count(), "line"));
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
