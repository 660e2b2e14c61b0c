//! The input. Its unsent text is the draft.

mod buffer;
mod chips;
pub mod clipboard;
pub mod external;
mod history;
mod layout;
mod vim;

use ratatui::layout::{Position, Rect};
use snaga_shared::Event;

use self::buffer::{Motion, TextBuffer};
use self::chips::Chips;
pub use self::history::History;
use self::history::{HistoryKey, SentMessage};
use self::layout::{DraftLayout, RowAndColumn};
use self::vim::{RowsToMove, Vim};
use super::canvas::Canvas;
use super::keys::{Action, KeyUse};

/// The broker is asked to complete nothing longer.
const COMMAND_BYTES: usize = 1024;

#[derive(Default)]
pub struct Input {
    pub history: History,
    buffer: TextBuffer,
    chips: Chips,
    cut: String,
    streak: Streak,
    vim: Vim,
    recalled: Option<Recalled>,
    /// The columns that it was last drawn in.
    width: Option<usize>,
    /// The first byte on screen.
    top: usize,
}

/// An earlier message that is on show, and the draft that it stands in for.
struct Recalled {
    key: HistoryKey,
    draft: String,
}

/// Where the input's text and its cursor are on screen.
pub struct DrawnInput {
    pub area: Rect,
    pub cursor: Position,
}

/// What the last key leaves for the next one to go on with.
#[derive(Clone, Copy, Default)]
enum Streak {
    #[default]
    None,
    /// Cuts in a row are yanked together.
    Cutting,
    /// The column that Up and Down return to after a short line.
    Column(usize),
    /// Steps into the past that wait for a page of history.
    Recalling(usize),
}

impl Input {
    pub fn is_empty(&self) -> bool {
        self.buffer.text().is_empty()
    }

    /// Returns the text as it will be sent.
    pub fn text(&self) -> String {
        self.chips.unpack(self.buffer.text())
    }

    /// Returns the text without what the large pastes in it stand for.
    pub fn typed(&self) -> &str {
        self.buffer.text()
    }

    /// Returns the size of the text as it will be sent.
    pub fn bytes(&self) -> usize {
        self.chips.unpacked_bytes(self.buffer.text())
    }

    /// Returns the draft if the broker may have a menu for it: it starts with `/` or `+`, or ends
    /// in a reference.
    pub fn command(&self) -> Option<&str> {
        let text = Some(self.buffer.text()).filter(|text| text.len() <= COMMAND_BYTES)?;
        let ends_in_reference =
            text.rsplit(char::is_whitespace).next().is_some_and(|word| word.starts_with('@'));
        (text.starts_with(['/', '+']) || ends_in_reference).then_some(text)
    }

    /// Returns the text on show, and the draft that a recalled message stands in for.
    pub fn drafts(&self) -> impl Iterator<Item = String> {
        self.recalled.iter().map(|recalled| self.chips.unpack(&recalled.draft)).chain([self.text()])
    }

    /// Hands the text over to be sent. A draft that a recalled message stood in for comes back.
    pub fn take(&mut self) -> String {
        let text = self.text();
        let draft = self.recalled.take().map(|recalled| self.chips.unpack(&recalled.draft));
        self.buffer = TextBuffer::default();
        self.chips = Chips::default();
        // What vim has copied may hold chips.
        self.vim = Vim::default();
        self.insert(&draft.unwrap_or_default());
        text
    }

    pub fn set(&mut self, text: &str) {
        let packed = self.chips.pack(text);
        self.buffer.replace(0..self.buffer.text().len(), &packed);
    }

    /// Puts a refused message back, above whatever has been typed since.
    pub fn give_back(&mut self, text: &str) {
        let packed = self.chips.pack(text) + if self.is_empty() { "" } else { "\n" };
        self.buffer.replace(0..0, &packed);
        self.buffer.go_to(usize::MAX);
    }

    pub fn insert(&mut self, text: &str) {
        self.streak = Streak::None;
        self.buffer.insert(&self.chips.pack(text));
    }

    pub fn type_char(&mut self, c: char) {
        self.streak = Streak::None;
        // These begin a command or a menu in either mode.
        self.vim.is_normal &= !(self.is_empty() && "/+!@".contains(c));
        if !self.vim.is_normal {
            return if chips::is_chip(c) { self.insert(&c.to_string()) } else { self.buffer.type_char(c) };
        }
        let RowsToMove(rows) = self.vim.press(c, &mut self.buffer);
        for _ in 0..rows.abs() {
            if rows < 0 { self.up() } else { self.down() }
        }
        self.vim.settle(&mut self.buffer);
    }

    /// Does what Esc does in vim, unless that is nothing.
    pub fn escape_to_normal_mode(&mut self) -> KeyUse {
        if self.vim.escape(&mut self.buffer) { KeyUse::Used } else { KeyUse::Passed }
    }

    pub fn is_in_normal_mode(&self) -> bool {
        self.vim.is_normal
    }

    pub fn prompt(&self) -> &'static str {
        if self.vim.is_normal { "▪ " } else { "› " }
    }

    /// Performs an action if it is one of editing.
    pub fn perform(&mut self, action: Action) -> KeyUse {
        let was_cutting = matches!(std::mem::take(&mut self.streak), Streak::Cutting);
        match action {
            Action::Left => self.go(Motion::Left),
            Action::Right => self.go(Motion::Right),
            Action::WordLeft => self.go(Motion::WordLeft),
            Action::WordRight => self.go(Motion::WordRight),
            Action::LineStart => self.go(Motion::LineStart),
            Action::LineEnd => self.go(Motion::LineEnd),
            Action::Newline => self.buffer.type_char('\n'),
            Action::Backspace => self.delete(Motion::Left),
            Action::Delete => self.delete(Motion::Right),
            Action::CutWordLeft => self.cut(Motion::WordLeft, Motion::Left, was_cutting),
            Action::CutWordRight => self.cut(Motion::WordRight, Motion::Right, was_cutting),
            Action::CutToSpace => self.cut(Motion::SpaceLeft, Motion::Left, was_cutting),
            Action::CutToStart => self.cut(Motion::LineStart, Motion::Left, was_cutting),
            Action::CutToEnd => self.cut(Motion::LineEnd, Motion::Right, was_cutting),
            Action::Yank => self.insert(&self.cut.clone()),
            Action::Transpose => self.buffer.transpose(),
            Action::Undo => self.buffer.undo(),
            Action::Redo => self.buffer.redo(),
            Action::Clear if !self.is_empty() => {
                self.show_draft();
                self.set("");
                self.vim.is_normal = false;
            }
            _ => return KeyUse::Passed,
        }
        KeyUse::Used
    }

    fn go(&mut self, motion: Motion) {
        self.buffer.go_to(self.buffer.reach(motion));
    }

    fn delete(&mut self, motion: Motion) {
        self.buffer.remove_to(self.buffer.reach(motion));
    }

    /// Cuts as far as `motion` leads. Where that is nowhere, `at_least` takes the line break.
    fn cut(&mut self, motion: Motion, at_least: Motion, was_cutting: bool) {
        let from = self.buffer.cursor();
        let mut to = self.buffer.reach(motion);
        if to == from {
            to = self.buffer.reach(at_least);
        }
        let cut = self.chips.unpack(&self.buffer.remove_to(to));
        if was_cutting {
            self.cut.insert_str(if to < from { 0 } else { self.cut.len() }, &cut);
        } else if cut.is_empty() {
            return;
        } else {
            self.cut = cut;
        }
        self.streak = Streak::Cutting;
    }

    pub fn up(&mut self) {
        if let Streak::Recalling(steps) = self.streak {
            self.streak = Streak::Recalling(steps + 1);
        } else if !self.change_row(-1) {
            self.recall_older(1);
        }
    }

    pub fn down(&mut self) {
        if !self.change_row(1) {
            self.streak = Streak::None;
            match self.recalled.as_ref().and_then(|recalled| self.history.after(recalled.key)) {
                Some(newer) => self.show_recalled(newer),
                None => self.show_draft(),
            }
        }
    }

    /// Moves the cursor by a row, and returns whether there is such a row.
    fn change_row(&mut self, by: isize) -> bool {
        let layout = self.layout();
        let RowAndColumn { row, column } = layout.place(self.buffer.cursor());
        let column = if let Streak::Column(wanted) = self.streak { wanted } else { column };
        let Some(byte) = row.checked_add_signed(by).and_then(|row| layout.byte(row, column)) else {
            return false;
        };
        self.buffer.go_to(byte);
        self.streak = Streak::Column(column);
        true
    }

    fn recall_older(&mut self, steps: usize) {
        self.streak = Streak::None;
        for left in (1..=steps).rev() {
            let shown = self.recalled.as_ref().map(|recalled| recalled.key);
            let Some(older) = self.history.before(shown) else {
                if self.history.unseen_before().is_some() {
                    self.streak = Streak::Recalling(left);
                }
                return;
            };
            self.show_recalled(older);
        }
    }

    fn show_recalled(&mut self, SentMessage { key, text }: SentMessage) {
        let draft = match self.recalled.take() {
            Some(recalled) => recalled.draft,
            None => self.buffer.text().to_owned(),
        };
        self.recalled = Some(Recalled { key, draft });
        self.set(&text);
    }

    fn show_draft(&mut self) {
        if let Some(recalled) = self.recalled.take() {
            self.buffer.replace(0..self.buffer.text().len(), &recalled.draft);
        }
    }

    pub fn wants_history(&self) -> bool {
        matches!(self.streak, Streak::Recalling(_))
    }

    pub fn add_older(&mut self, events: &[Event]) {
        self.history.add_older(events);
        if let Streak::Recalling(steps) = self.streak {
            self.recall_older(steps);
        }
    }

    fn layout(&self) -> DraftLayout<'_> {
        DraftLayout::new(&self.buffer, &self.chips, self.width.unwrap_or(usize::MAX / 2))
    }

    /// Moves the cursor to a click, which is counted from the first character on screen.
    pub fn point_at(&mut self, at: Position) {
        let layout = self.layout();
        if let Some(byte) = layout.byte(layout.place(self.top).row + usize::from(at.y), at.x.into()) {
            self.buffer.go_to(byte);
        }
    }

    /// Draws in up to `most_rows` of the canvas.
    pub fn draw(&mut self, canvas: &mut Canvas, indent: u16, most_rows: usize) -> DrawnInput {
        // One column is spared for the cursor at the end of a full line.
        self.width = Some(canvas.width().saturating_sub(usize::from(indent) + 1));
        let layout = self.layout();
        let rows = canvas.take(layout.height().min(most_rows));
        let indent = indent.min(rows.width.saturating_sub(1));
        let area = Rect { x: rows.x + indent, width: rows.width - indent, ..rows };

        let height = usize::from(area.height).max(1);
        let RowAndColumn { row, column } = layout.place(self.buffer.cursor());
        let top = layout.place(self.top).row.min(layout.height() - height);
        // It scrolls only as far as keeps the cursor on screen.
        let top = top.clamp((row + 1).saturating_sub(height), row);
        canvas.lines(area, layout.lines(top));
        self.top = layout.byte(top, 0).unwrap_or(0);
        let column = column.min(area.width.saturating_sub(1).into());
        DrawnInput { area, cursor: Position::new(area.x + column as u16, area.y + (row - top) as u16) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::tui::keys::ACTIONS;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_editing_can_be_undone_and_redone(
            steps in prop::collection::vec(("[a한e\u{301}ل\u{100000} \r\n\t]{0,4}", any::<Index>()), 0..40),
            width in 0..9usize,
        ) {
            let mut input = Input { width: Some(width), ..Input::default() };
            for (typed, index) in &steps {
                typed.chars().for_each(|c| input.type_char(c));
                if index.index(2) == 0 { input.up() } else { input.down() }
                input.perform(index.get(ACTIONS).action);
            }
            input.type_char('.');
            let edited = input.text();
            (0..300).for_each(|_| input.buffer.undo());
            prop_assert!(input.is_empty());
            (0..300).for_each(|_| input.buffer.redo());
            prop_assert_eq!(input.text(), edited);
        }
    }
}
