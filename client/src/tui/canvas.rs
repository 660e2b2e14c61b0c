//! One frame while it is drawn. Its parts take their rows from the bottom up, and say where they can
//! be clicked.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};
use snaga_shared::SessionId;

use super::block_key::BlockKey;
use super::keys::Action;
use super::render::{Rows, columns};
use super::theme;

/// What a click reaches.
#[derive(Clone, Copy, PartialEq)]
pub enum ClickTarget {
    Action(Action),
    Session(SessionId),
    /// A block of the transcript that folds.
    Block(BlockKey),
    /// A part of the open overlay, by a number of the overlay's own.
    Item(usize),
    /// An option of the agent's question, by its place.
    Option(usize),
    /// A part of the open sheet, by a number of the sheet's own.
    OnSheet(usize),
    Input,
}

#[derive(Clone, Copy)]
pub struct Clickable {
    pub area: Rect,
    pub target: ClickTarget,
}

/// Where the mouse is, and what the last frame put within its reach.
#[derive(Default)]
pub struct Pointer {
    pub at: Option<Position>,
    /// The mouse has moved since its button went down.
    pub is_dragging: bool,
    targets: Vec<Clickable>,
}

impl Pointer {
    /// Returns the topmost target under the mouse.
    pub fn clickable(&self) -> Option<Clickable> {
        let at = self.at?;
        self.targets.iter().rfind(|clickable| clickable.area.contains(at)).copied()
    }
}

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    /// The terminal's own cursor is used, because an input method follows it.
    pub cursor: Option<Position>,
    pub pointer: Pointer,
    free: Rect,
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, pointer: Pointer) -> Self {
        Self { free: buffer.area, buffer, cursor: None, pointer: Pointer { targets: Vec::new(), ..pointer } }
    }

    pub fn width(&self) -> usize {
        self.free.width.into()
    }

    pub fn free_rows(&self) -> usize {
        self.free.height.into()
    }

    pub fn free_area(&self) -> Rect {
        self.free
    }

    /// Takes the lowest rows that are free, or as many as there are.
    pub fn take(&mut self, rows: usize) -> Rect {
        let height = rows.min(self.free_rows()) as u16;
        self.free.height -= height;
        Rect { y: self.free.bottom(), height, ..self.free }
    }

    /// Makes `area` clickable until the next frame.
    pub fn target(&mut self, area: Rect, target: ClickTarget) {
        self.pointer.targets.push(Clickable { area, target });
    }

    /// Draws `label` from `column` of `row` on, and returns the area that it takes.
    pub fn label(&mut self, row: Rect, column: usize, label: Line) -> Rect {
        let x = column.min(row.width.into()) as u16;
        let width = label.width().min((row.width - x).into()) as u16;
        let area = Rect { x: row.x + x, width, ..row };
        Clear.render(area, self.buffer);
        self.line(area, label);
        area
    }

    pub fn button(&mut self, row: Rect, column: usize, label: Line, target: ClickTarget) {
        let area = self.label(row, column, label);
        self.target(area, target);
    }

    pub fn line<'l>(&mut self, area: Rect, line: impl Into<Line<'l>>) {
        line.into().render(area, self.buffer);
    }

    pub fn lines<'l>(&mut self, area: Rect, lines: impl IntoIterator<Item = impl Into<Line<'l>>>) {
        for (row, line) in area.rows().zip(lines) {
            self.line(row, line);
        }
    }

    /// Makes each of these words stand out where `row` shows it, in any case. They are in lower case.
    pub fn mark(&mut self, row: Rect, words: &[String]) {
        let mut shown = String::new();
        let mut column_of_byte = Vec::new();
        let mut x = row.x;
        while x < row.right() {
            let symbol = self.buffer[(x, row.y)].symbol();
            shown += &symbol.to_lowercase();
            column_of_byte.resize(shown.len(), x);
            x += columns(symbol).max(1) as u16;
        }
        for word in words.iter().filter(|word| !word.is_empty()) {
            for (start, _) in shown.match_indices(word) {
                for &x in &column_of_byte[start..start + word.len()] {
                    self.buffer[(x, row.y)].set_style(theme::FOUND);
                }
            }
        }
    }

    /// Draws `rows` in as many of the lowest free rows as they need.
    pub fn stack(&mut self, rows: Rows) {
        let area = self.take(rows.len());
        self.lines(area, rows);
    }

    /// Takes a row for a horizontal line.
    pub fn rule(&mut self) -> Rect {
        let row = self.take(1);
        self.line(row, Span::styled("─".repeat(row.width.into()), theme::RULE));
        row
    }

    /// Takes a row for the top edge of an overlay. Returns the title's area.
    pub fn heading(&mut self, title: Line, hint: &str) -> Rect {
        let row = self.take(1);
        self.heading_in(row, title, hint)
    }

    /// Does the same in a row that has been taken already.
    pub fn heading_in(&mut self, row: Rect, title: Line, hint: &str) -> Rect {
        self.line(row, Span::styled("─".repeat(row.width.into()), theme::RULE));
        let hint = Span::styled(format!(" {hint} "), theme::QUIET);
        let column = self.width().saturating_sub(hint.width() + 1);
        if hint.width() > 2 && column > title.width() + 4 {
            self.label(row, column, hint.into());
        }
        self.label(row, 1, [" ".into()].into_iter().chain(title).chain([" ".into()]).collect())
    }
}
