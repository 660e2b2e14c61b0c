//! A list to choose from, which narrows as the user types.

use std::rc::Rc;

use ratatui::layout::Position;
use ratatui::text::{Line, Span};
use snaga_shared::Seq;

use super::Reaction;
use crate::text;
use crate::tui::canvas::{Canvas, ClickTarget};
use crate::tui::keys::{Action, Keymap};
use crate::tui::render::{columns, padded};
use crate::tui::theme;

/// A list has this many rows, or on a tall screen half of those that are free.
const ROWS: usize = 12;

/// Further out, the eye would lose the way from a name to its value.
const WIDEST: usize = 120;

const QUERY_BYTES: usize = 200;

/// The filter looks at this much of an entry's text.
const SEARCHED_BYTES: usize = 16 << 10;

#[derive(PartialEq)]
pub enum MenuKind {
    /// The entries complete this text. Typing goes on in the input, and the broker does the filtering.
    Completions(String),
    /// More entries are paged in from the session's log.
    History,
    Fixed,
}

/// What choosing an entry does. All but the last act on the entry's text.
#[derive(Clone, Copy, Default)]
pub enum Choice {
    #[default]
    Write,
    Send,
    Copy,
    Terminal(Seq),
}

#[derive(Default)]
pub struct MenuEntry {
    label: String,
    help: String,
    /// What the setting that it stands for is set to now.
    pub value: String,
    /// How it is written in full. The heading shows this while it is chosen.
    pub usage: String,
    /// The heading that it stands under, if the list has any.
    pub group: String,
    /// The entry does not apply, and `help` says why.
    pub is_dimmed: bool,
    text: Rc<str>,
    choice: Choice,
    searched: String,
}

impl MenuEntry {
    pub fn new(label: String, help: String, text: Rc<str>, choice: Choice) -> Self {
        let start = &text[..text.floor_char_boundary(SEARCHED_BYTES)];
        let searched = format!("{label}\n{help}\n{start}").to_lowercase();
        Self { label, help, text, choice, searched, ..Self::default() }
    }

    /// The value stands at the right edge, so that only an entry that has one gives room up for it.
    fn line(&self, label_columns: usize, width: usize) -> Line<'static> {
        let style = if self.is_dimmed { theme::QUIET } else { theme::PLAIN };
        let label = Span::styled(format!("  {}  ", padded(&self.label, label_columns)), style);
        let gap = if self.value.is_empty() { "" } else { "  " };
        let value = Span::styled(format!("{gap}{}", text::fit(&self.value, width / 4)), theme::ACCENT);
        let room = width.min(WIDEST).saturating_sub(label_columns + value.width() + 5);
        let help = if self.help.is_empty() { String::new() } else { padded(&self.help, room) };
        Line::from_iter([label, Span::styled(help, theme::QUIET), value])
    }
}

/// A row of the list.
enum Shown<'a> {
    Group(&'a str),
    /// An entry, and its place among those that match.
    Entry(usize, &'a MenuEntry),
}

pub struct Menu {
    pub kind: MenuKind,
    title: String,
    entries: Vec<MenuEntry>,
    query: String,
    /// The indices of the entries that pass the filter. `chosen` counts among these.
    matches: Vec<usize>,
    pub(super) chosen: Option<usize>,
    /// The first row on screen.
    top: usize,
}

impl Menu {
    pub fn new(title: &str, kind: MenuKind, entries: Vec<MenuEntry>) -> Self {
        let matches = (0..entries.len()).collect();
        Self { kind, title: title.into(), entries, query: String::new(), matches, chosen: Some(0), top: 0 }
    }

    pub fn fill(&mut self, entries: Vec<MenuEntry>) {
        self.entries = entries;
        self.filter();
    }

    /// Adds to the query.
    pub fn narrow(&mut self, more: &str) {
        let room = QUERY_BYTES.saturating_sub(self.query.len());
        self.query.push_str(&more[..more.floor_char_boundary(room)]);
        self.chosen = Some(0);
        self.filter();
    }

    /// Keeps the entries that hold every word of the query, in any order and any case.
    fn filter(&mut self) {
        let query = self.query.to_lowercase();
        let passes = |entry: &MenuEntry| query.split_whitespace().all(|word| entry.searched.contains(word));
        self.matches = (0..self.entries.len()).filter(|&index| passes(&self.entries[index])).collect();
    }

    pub fn is_running_out(&self) -> bool {
        self.matches.len() < self.chosen.unwrap_or(0) + ROWS
    }

    /// Reacts to an action. `command` is the slash command in the input.
    pub fn on_action(&mut self, action: Action, command: Option<&str>) -> Reaction {
        match action {
            Action::Up | Action::ScrollUp => self.step(-1),
            Action::Down | Action::ScrollDown => self.step(1),
            _ if let MenuKind::Completions(typed) = &self.kind => {
                return self.complete(action, typed, command);
            }
            Action::Search => self.step(1),
            Action::Send => return self.choose(None),
            Action::Backspace => {
                self.query.pop();
                self.narrow("");
            }
            Action::CutToStart | Action::CutToSpace => {
                self.query.clear();
                self.narrow("");
            }
            _ => return Reaction::Ignored,
        }
        Reaction::Used
    }

    fn complete(&self, action: Action, typed: &str, command: Option<&str>) -> Reaction {
        // The entries may be for what was in the input a moment ago.
        let is_stale = command != Some(typed);
        match action {
            // What follows a `+` filters the menu, and is never meant as a message.
            Action::Send if is_stale && typed.starts_with('+') => Reaction::Used,
            _ if is_stale => Reaction::Ignored,
            Action::Send if self.chosen.is_some() => self.choose(None),
            Action::Complete => self.choose(Some(Choice::Write)),
            _ => Reaction::Ignored,
        }
    }

    pub fn on_click(&mut self, item: usize) -> Reaction {
        self.chosen = Some(item);
        self.choose(None)
    }

    /// Moves the choice, around the ends. With nothing chosen, it enters the list from either end.
    fn step(&mut self, by: isize) {
        let count = self.matches.len().max(1) as isize;
        let moved = self.chosen.map_or(by.min(0), |at| at as isize + by);
        self.chosen = Some(moved.rem_euclid(count) as usize);
    }

    fn matching(&self) -> impl Iterator<Item = &MenuEntry> {
        self.matches.iter().map(|&index| &self.entries[index])
    }

    fn choose(&self, instead: Option<Choice>) -> Reaction {
        let entry = self.matching().nth(self.chosen.unwrap_or(0));
        let Some(entry) = entry.filter(|entry| !entry.is_dimmed) else { return Reaction::Used };
        let text = entry.text.to_string();
        match instead.unwrap_or(entry.choice) {
            Choice::Write => Reaction::Write(text),
            Choice::Send => Reaction::Send(text),
            Choice::Copy => Reaction::Copy(text),
            Choice::Terminal(id) => Reaction::Terminal(id),
        }
    }

    fn rows(&self) -> Vec<Shown<'_>> {
        let mut rows = Vec::new();
        let mut group = "";
        for (at, entry) in self.matching().enumerate() {
            if entry.group != group {
                group = &entry.group;
                rows.push(Shown::Group(group));
            }
            rows.push(Shown::Entry(at, entry));
        }
        rows
    }

    pub fn draw(&mut self, canvas: &mut Canvas, keymap: &Keymap) {
        let width = canvas.width();
        let rows = self.rows();
        let most = ROWS.max(canvas.free_rows() / 2);
        let area = canvas.take(rows.len().clamp(1, most).min(canvas.free_rows().saturating_sub(1)));
        let is_chosen = |row: &Shown| matches!(row, Shown::Entry(at, _) if Some(*at) == self.chosen);
        let chosen = rows.iter().position(is_chosen).unwrap_or(0);
        // The first of a group comes on screen with its heading.
        let above = usize::from(matches!(rows.get(chosen.wrapping_sub(1)), Some(Shown::Group(_))));
        let top = self.top.min(chosen - above).max((chosen + 1).saturating_sub(area.height.into()));

        let has_help = self.matching().any(|entry| !entry.help.is_empty());
        let label_room = if has_help { width / 2 } else { width.saturating_sub(4) };
        // Only the labels up to a little below the screen are measured, since a history can be long.
        let measured = self.matching().take(top + 10 * ROWS);
        let labels = measured.map(|entry| columns(&text::fit(&entry.label, label_room)));
        let label_columns = labels.max().unwrap_or(0);
        for (place, row) in area.rows().zip(rows.iter().skip(top)) {
            match *row {
                Shown::Group(name) => {
                    canvas.line(place, Span::styled(format!(" {}", text::fit(name, width)), theme::STRONG));
                }
                Shown::Entry(at, entry) => {
                    let style = if is_chosen(row) { theme::SELECTED } else { theme::PLAIN };
                    canvas.line(place, entry.line(label_columns, width).style(style));
                    canvas.target(place, ClickTarget::Item(at));
                }
            }
        }
        self.top = top;
        if self.matches.is_empty() {
            canvas.line(area, Span::styled("  nothing matches", theme::QUIET));
        }
        self.draw_heading(canvas, keymap);
    }

    fn draw_heading(&self, canvas: &mut Canvas, keymap: &Keymap) {
        let mut title = Line::from(Span::styled(text::fit(&self.title, canvas.width()), theme::STRONG));
        let place = match self.chosen {
            Some(at) if self.matches.len() > ROWS => format!("{} of {} · ", at + 1, self.matches.len()),
            _ => String::new(),
        };
        if let MenuKind::Completions(_) = self.kind {
            if let Some(entry) =
                self.chosen.and_then(|at| self.matching().nth(at)).filter(|it| !it.usage.is_empty())
            {
                title.extend([
                    ": ".into(),
                    Span::styled(text::fit(&entry.usage, canvas.width()), theme::ACCENT),
                ]);
            }
            canvas.heading(title, &(place + &keymap.hints(&[(Action::Complete, "completes")])));
        } else {
            title.extend([": ".into(), Span::styled(text::fit(&self.query, canvas.width()), theme::ACCENT)]);
            let hints = keymap.hints(&[(Action::Send, "chooses"), (Action::Close, "closes")]);
            let area = canvas.heading(title, &(place + &hints));
            canvas.cursor = Some(Position::new(area.right().saturating_sub(1), area.y));
        }
    }
}
