//! A list to choose from, which narrows as the user types.

use std::rc::Rc;

use ratatui::layout::Position;
use ratatui::text::{Line, Span};

use super::Outcome;
use crate::text;
use crate::tui::canvas::{Canvas, Target};
use crate::tui::keys::{Action, Keymap};
use crate::tui::render::columns;
use crate::tui::theme;

const ROWS: usize = 12;
const QUERY_BYTES: usize = 200;

/// The filter looks at this much of an item's text.
const SEARCHED_BYTES: usize = 16 << 10;

#[derive(PartialEq)]
pub enum Source {
    /// The items complete this text. Typing goes on in the input, and the broker does the filtering.
    Input(String),
    /// More items are paged in from the session's log.
    History,
    Fixed,
}

pub struct Item {
    label: String,
    help: String,
    /// What it is set to now.
    pub value: String,
    /// It does not apply, and `help` says why.
    pub is_dimmed: bool,
    text: Rc<str>,
    /// What choosing it does with `text`.
    choose: fn(String) -> Outcome,
    searched: String,
}

impl Item {
    pub fn new(label: String, help: String, text: Rc<str>, choose: fn(String) -> Outcome) -> Self {
        let searched = format!("{label}\n{help}\n{}", &text[..text.floor_char_boundary(SEARCHED_BYTES)]);
        Self {
            label,
            help,
            value: String::new(),
            is_dimmed: false,
            text,
            choose,
            searched: searched.to_lowercase(),
        }
    }
}

pub struct Menu {
    pub source: Source,
    title: String,
    items: Vec<Item>,
    query: String,
    /// The items that pass the filter. `chosen` and `top` count among these.
    matches: Vec<usize>,
    pub(super) chosen: Option<usize>,
    top: usize,
}

impl Menu {
    pub fn new(title: &str, source: Source, items: Vec<Item>) -> Self {
        let matches = (0..items.len()).collect();
        Self { source, title: title.into(), items, query: String::new(), matches, chosen: Some(0), top: 0 }
    }

    pub fn fill(&mut self, items: Vec<Item>) {
        self.items = items;
        self.filter();
    }

    pub fn narrow(&mut self, more: &str) {
        self.query.push_str(&more[..more.floor_char_boundary(QUERY_BYTES.saturating_sub(self.query.len()))]);
        self.chosen = Some(0);
        self.filter();
    }

    /// Every word of the query must occur, in any order and any case.
    fn filter(&mut self) {
        let query = self.query.to_lowercase();
        let passes = |item: &Item| query.split_whitespace().all(|word| item.searched.contains(word));
        self.matches = (0..self.items.len()).filter(|&index| passes(&self.items[index])).collect();
    }

    pub fn is_running_out(&self) -> bool {
        self.matches.len() < self.chosen.unwrap_or(0) + ROWS
    }

    /// `command` is the slash command in the input.
    pub fn on_action(&mut self, action: Action, command: Option<&str>) -> Outcome {
        let typed = if let Source::Input(typed) = &self.source { Some(typed.as_str()) } else { None };
        match (action, typed) {
            (Action::Up | Action::ScrollUp, _) => self.step(-1),
            (Action::Down | Action::ScrollDown, _) | (Action::Search, None) => self.step(1),
            // The items are for what was typed a moment ago.
            (Action::Send, Some(stale)) if typed != command && stale.starts_with('+') => {}
            (_, Some(_)) if typed != command => return Outcome::Ignored,
            (Action::Send, Some(_)) if self.chosen.is_none() => return Outcome::Ignored,
            (Action::Complete, Some(_)) => return self.choose(Some(Outcome::Write)),
            (Action::Send, _) => return self.choose(None),
            (Action::Backspace, None) => {
                self.query.pop();
                self.narrow("");
            }
            (Action::CutToStart | Action::CutToSpace, None) => {
                self.query.clear();
                self.narrow("");
            }
            _ => return Outcome::Ignored,
        }
        Outcome::Used
    }

    pub fn on_click(&mut self, item: usize) -> Outcome {
        self.chosen = Some(item);
        self.choose(None)
    }

    fn step(&mut self, by: isize) {
        let count = self.matches.len().max(1) as isize;
        self.chosen = Some(self.chosen.map_or(by.min(0), |at| at as isize + by).rem_euclid(count) as usize);
    }

    fn choose(&self, instead: Option<fn(String) -> Outcome>) -> Outcome {
        let item = self.matches.get(self.chosen.unwrap_or(0)).map(|&index| &self.items[index]);
        item.filter(|item| !item.is_dimmed)
            .map_or(Outcome::Used, |item| instead.unwrap_or(item.choose)(item.text.to_string()))
    }

    pub fn draw(&mut self, canvas: &mut Canvas, keymap: &Keymap) {
        let width = canvas.width();
        let chosen = self.chosen.unwrap_or(0);
        let area = canvas.take(self.matches.len().clamp(1, ROWS).min(canvas.free_rows().saturating_sub(1)));
        self.top = self.top.max((chosen + 1).saturating_sub(area.height.into())).min(chosen);

        let items = || self.matches.iter().map(|&index| &self.items[index]);
        let most = if items().all(|item| item.help.is_empty()) { width.saturating_sub(4) } else { width / 2 };
        let column =
            items().take(self.top + 10 * ROWS).map(|item| columns(&text::fit(&item.label, most))).max();
        let column = column.unwrap_or(0);
        let values = items().map(|item| columns(&text::fit(&item.value, width / 5))).max().unwrap_or(0);
        for (row, (at, item)) in area.rows().zip(items().enumerate().skip(self.top)) {
            let label = text::fit(&item.label, column);
            let padding = " ".repeat(column.saturating_sub(columns(&label)));
            let value = text::fit(&item.value, values);
            let value = Span::styled(
                value.clone() + &" ".repeat(values.saturating_sub(columns(&value)) + 2 * values.min(1)),
                theme::ACCENT,
            );
            let help = Span::styled(
                text::fit(&item.help, width.saturating_sub(column + value.width() + 5)),
                theme::QUIET,
            );
            let label = Span::styled(
                format!("  {label}{padding}  "),
                if item.is_dimmed { theme::QUIET } else { theme::PLAIN },
            );
            let style = if Some(at) == self.chosen { theme::SELECTED } else { theme::PLAIN };
            canvas.line(row, Line::from_iter([label, value, help]).style(style));
            canvas.target(row, Target::Item(at));
        }
        if self.matches.is_empty() {
            canvas.line(area, Span::styled("  nothing matches", theme::QUIET));
        }
        self.draw_heading(canvas, keymap);
    }

    fn draw_heading(&self, canvas: &mut Canvas, keymap: &Keymap) {
        let mut title = Line::from(Span::styled(text::fit(&self.title, canvas.width()), theme::STRONG));
        let place = self.chosen.filter(|_| self.matches.len() > ROWS);
        let place = place.map(|at| format!("{} of {} · ", at + 1, self.matches.len())).unwrap_or_default();
        if let Source::Input(_) = self.source {
            canvas.heading(title, &(place + &keymap.hints(&[(Action::Complete, "completes")])));
        } else {
            title.extend([": ".into(), Span::styled(text::fit(&self.query, canvas.width()), theme::ACCENT)]);
            let hints = keymap.hints(&[(Action::Send, "chooses"), (Action::Close, "closes")]);
            let area = canvas.heading(title, &(place + &hints));
            canvas.cursor = Some(Position::new(area.right().saturating_sub(1), area.y));
        }
    }
}
