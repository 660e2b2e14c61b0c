//! Markdown to read, which scrolls where it does not fit.

use std::collections::BTreeMap;

use ratatui::text::Span;

use super::Reaction;
use super::key_help::{self, KeyLine};
use crate::text;
use crate::tui::canvas::Canvas;
use crate::tui::keys::{Action, Keymap};
use crate::tui::render::{Highlighter, Margin, Rows, markdown};
use crate::tui::theme;

#[derive(Default)]
pub struct Panel {
    /// The panel closes when the mouse leaves what opened it.
    pub is_hovered: bool,
    title: String,
    /// Sections are keyed by their place, since they can arrive in any order.
    sections: BTreeMap<usize, String>,
    /// The panel of keys has these, and no sections.
    keys: Vec<KeyLine>,
    rows: Rows,
    /// The width that `rows` were laid out for, or `None` if they are out of date.
    rows_width: Option<usize>,
    top: usize,
    height: usize,
}

impl Panel {
    /// Returns an empty panel, which is not drawn until it has text.
    pub fn new(title: &str, is_hovered: bool) -> Self {
        Self { title: title.into(), is_hovered, ..Self::default() }
    }

    pub fn keys(keymap: &Keymap) -> Self {
        Self { keys: key_help::lines(keymap), ..Self::new("Keys", false) }
    }

    pub fn set_section(&mut self, number: usize, text: String) {
        self.sections.insert(number, text);
        self.rows_width = None;
    }

    pub fn on_action(&mut self, action: Action) -> Reaction {
        let page = self.height.saturating_sub(1).max(1) as isize;
        let by = match action {
            Action::Up | Action::ScrollUp => -1,
            Action::Down | Action::ScrollDown => 1,
            Action::PageUp => -page,
            Action::PageDown => page,
            Action::Top => isize::MIN,
            Action::Follow => isize::MAX,
            Action::Send if !self.is_hovered => return Reaction::Close,
            _ => return Reaction::Ignored,
        };
        self.top = self.top.saturating_add_signed(by);
        Reaction::Used
    }

    pub fn draw(&mut self, canvas: &mut Canvas, keymap: &Keymap, highlighter: &mut Highlighter) {
        if self.sections.is_empty() && self.keys.is_empty() {
            return;
        }
        let width = canvas.width();
        if self.rows_width != Some(width) {
            let text: String = self.sections.values().map(|section| format!("{section}\n\n")).collect();
            let margin = Margin::hanging("  ", theme::PLAIN);
            self.rows = if self.keys.is_empty() {
                margin.around(markdown::render(&text, margin.inside(width)))
            } else {
                key_help::lay_out(&self.keys, width)
            };
            self.rows_width = Some(width);
        }
        let rows = &self.rows;

        let area = canvas.take(rows.len().min(canvas.free_rows().saturating_sub(1)));
        self.height = area.height.into();
        self.top = self.top.min(rows.len() - self.height);
        canvas.lines(area, rows[self.top..].iter().map(|row| highlighter.colour(row.clone()).filled(width)));

        let mut hints = Vec::new();
        if self.top + self.height < rows.len() {
            hints.push((Action::PageDown, "for more"));
        } else if self.top > 0 {
            hints.push((Action::PageUp, "for more"));
        }
        hints.push((Action::Close, "closes"));
        let title = Span::styled(text::fit(&self.title, width), theme::STRONG);
        canvas.heading(title.into(), &keymap.hints(&hints));
    }
}
