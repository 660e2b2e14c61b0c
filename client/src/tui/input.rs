//! The message that is being written.

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::widgets::Widget;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

use super::theme;

/// A larger paste stands in the input as a label, so that typing stays quick and the rest visible.
const PASTE_BYTES_SHOWN: usize = 4000;
const MOST_ROWS: u16 = 10;

pub struct Input {
    area: TextArea<'static>,
    /// Each label with the text that it stands for.
    pastes: Vec<(String, String)>,
    /// The rows that it took at a width, until it is edited.
    measured: Option<(u16, u16)>,
}

impl Default for Input {
    fn default() -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.set_cursor_line_style(theme::PLAIN);
        // The terminal's own cursor is used, because an input method follows it.
        area.set_cursor_style(theme::PLAIN);
        Self { area, pastes: Vec::new(), measured: None }
    }
}

impl Input {
    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    /// As it stands on screen.
    pub fn shown(&self) -> String {
        self.area.lines().join("\n")
    }

    /// As it will be sent.
    pub fn text(&self) -> String {
        self.pastes.iter().fold(self.shown(), |text, (label, pasted)| text.replacen(label, pasted, 1))
    }

    pub fn key(&mut self, key: KeyEvent) {
        let before = self.shown();
        self.edit().input(key);
        // A label goes whole or not at all, so that a broken one is never sent in place of its text.
        let after = self.shown();
        let is_broken = |label: &&String| {
            before.contains(*label) && !after.contains(*label) && before.len() < after.len() + label.len()
        };
        if let Some((head, tail)) = self
            .pastes
            .iter()
            .map(|(label, _)| label)
            .find(is_broken)
            .and_then(|label| before.split_once(label))
        {
            let is_deletion = after.len() < before.len();
            self.area = Self::default().area;
            self.area.insert_str(if is_deletion { head } else { &before[..before.len() - tail.len()] });
            let cursor = self.area.cursor();
            self.area.insert_str(tail);
            self.area.move_cursor(CursorMove::Jump(cursor.0 as u16, cursor.1 as u16));
        }
    }

    pub fn break_line(&mut self) {
        self.edit().insert_newline();
    }

    pub fn paste(&mut self, text: &str) {
        // Terminals paste a line break as CR.
        let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
        if text.len() > PASTE_BYTES_SHOWN {
            let label = format!("[paste {}: {} KB]", self.pastes.len() + 1, text.len().div_ceil(1000));
            self.pastes.push((label.clone(), std::mem::replace(&mut text, label)));
        }
        self.edit().insert_str(text);
    }

    fn edit(&mut self) -> &mut TextArea<'static> {
        self.measured = None;
        &mut self.area
    }

    pub fn rows(&mut self, width: u16) -> u16 {
        if let Some((_, rows)) = self.measured.filter(|(at, _)| *at == width) {
            return rows;
        }
        // The text area tells how it wraps only by where its cursor lands.
        let (mut copy, area) = (self.area.clone(), Rect::new(0, 0, width.max(1), 1));
        copy.move_cursor(CursorMove::Jump(u16::MAX, u16::MAX));
        copy.render(area, &mut Buffer::empty(area));
        let rows = (copy.screen_cursor().row + 1).min(MOST_ROWS.into()) as u16;
        self.measured = Some((width, rows));
        rows
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, has_focus: bool) {
        if area.is_empty() {
            return;
        }
        frame.render_widget(&self.area, area);
        let (top, _) = self.area.scroll_offset();
        if top > 0 && self.rows(area.width) < MOST_ROWS.min(area.height + 1) {
            // It has shrunk to fit again.
            self.area.scroll((-(top as i16), 0));
            frame.render_widget(ratatui::widgets::Clear, area);
            frame.render_widget(&self.area, area);
        }
        if has_focus {
            let (cursor, (top, left)) = (self.area.screen_cursor(), self.area.scroll_offset());
            let column = (cursor.col as u16).saturating_sub(left).min(area.width - 1);
            frame.set_cursor_position((area.x + column, area.y + (cursor.row as u16).saturating_sub(top)));
        }
    }
}
