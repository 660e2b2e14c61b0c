//! The line at the bottom of the review into which a comment, a search or a confirmation is typed.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::comment::{Comment, CommentPlace};
use crate::text;
use crate::tui::canvas::Canvas;
use crate::tui::input::{DrawnInput, Input};
use crate::tui::keys::{Action, KeyUse, Keymap};
use crate::tui::theme;

const MARKER: &str = "› ";
const MARKER_WIDTH: u16 = 2;

pub enum Purpose {
    Search,
    Comment(CommentPlace),
    /// The path is fixed when the question is put, so that a change meanwhile cannot make it another file.
    Revert(String),
}

pub struct Prompt {
    pub purpose: Purpose,
    pub input: Input,
}

impl Prompt {
    pub fn new(purpose: Purpose) -> Self {
        Self { purpose, input: Input::default() }
    }

    /// Performs the first of these actions that edits text.
    pub fn edit(&mut self, actions: &[Action]) {
        actions.iter().any(|action| self.input.perform(*action) == KeyUse::Used);
    }

    /// Returns the comment that it holds so far.
    pub fn comment(&self) -> Option<Comment> {
        let Purpose::Comment(place) = &self.purpose else { return None };
        (!self.input.is_empty()).then(|| Comment {
            place: place.clone(),
            text: self.input.text(),
            is_sent: false,
        })
    }

    pub fn draw(&mut self, canvas: &mut Canvas, keymap: &Keymap) {
        let most_rows = (canvas.free_rows() / 3).max(1);
        let DrawnInput { area, cursor } = self.input.draw(canvas, MARKER_WIDTH, most_rows);
        canvas.line(Rect { x: 0, width: area.x, ..area }, Span::styled(MARKER, theme::ACCENT.bold()));
        canvas.cursor = Some(cursor);

        let (title, style, hints) = match &self.purpose {
            Purpose::Search => ("Search".to_owned(), theme::STRONG, keymap.hints(&[(Action::Send, "finds")])),
            Purpose::Comment(place) => {
                let hints = keymap.hints(&[(Action::Send, "sends"), (Action::Complete, "holds")]);
                (format!("Comment on {place}"), theme::STRONG, hints)
            }
            Purpose::Revert(path) => {
                let hints = keymap.hints(&[(Action::Send, "reverts"), (Action::Close, "keeps")]);
                (format!("Revert {path}?"), theme::WARNING.bold(), format!("y {hints}"))
            }
        };
        let room = canvas.width().saturating_sub(hints.len() + 9).max(canvas.width() / 2);
        canvas.heading(Span::styled(text::fit_end(&title, room), style).into(), &hints);
    }
}
