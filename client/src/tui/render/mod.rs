//! Text as rows of the screen. Everything in the transcript passes through here, and is made safe for
//! the terminal on the way.

pub mod code;
pub mod diff;
mod highlight;
pub mod markdown;
mod syntax;
mod table;
mod words;
mod wrap;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use self::code::Excerpt;
pub use self::highlight::Highlighter;
pub use self::wrap::{Margin, wrap};

pub const TAB: &str = "    ";

pub type Rows = Vec<Row>;

#[derive(Clone, Default)]
pub struct Row {
    pub spans: Vec<Span<'static>>,
    /// The code that the last spans show. It is highlighted only while it is on screen.
    pub code: Option<Excerpt>,
}

impl Row {
    pub fn width(&self) -> usize {
        self.spans.iter().map(|span| columns(&span.content)).sum()
    }

    /// Puts `style` under each span's own. A margin that is added later does not get it.
    pub fn styled(mut self, style: Style) -> Self {
        for span in &mut self.spans {
            span.style = style.patch(span.style);
        }
        self
    }

    /// Carries the last span's background on to `width`.
    pub fn filled(mut self, width: usize) -> Self {
        if let Some(background) = self.spans.last().and_then(|span| span.style.bg) {
            let padding = " ".repeat(width.saturating_sub(self.width()));
            self.spans.push(Span::styled(padding, Style::new().bg(background)));
        }
        self
    }
}

impl<const N: usize> From<[Span<'static>; N]> for Row {
    fn from(spans: [Span<'static>; N]) -> Self {
        Self { spans: spans.into(), code: None }
    }
}

impl From<Row> for Line<'static> {
    fn from(row: Row) -> Self {
        row.spans.into()
    }
}

/// Measures text without controls cell by cell, as it is drawn, so an Arabic ligature is not one column.
pub fn columns(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(UnicodeWidthStr::width).sum() }
}

/// Returns `text` as one clean line of exactly `width` columns.
pub fn padded(text: &str, width: usize) -> String {
    let line = crate::text::fit(text, width);
    let padding = " ".repeat(width.saturating_sub(columns(&line)));
    line + &padding
}

/// Cuts text without controls into pieces of at most `width` columns, or of one character that is wider.
fn pieces(mut text: &str, width: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = text.as_bytes();
        let end = if bytes[..bytes.len().min(width.saturating_add(1))].is_ascii() {
            bytes.len().min(width.max(1))
        } else {
            let mut used = 0;
            let mut past = text.grapheme_indices(true).filter(|(at, grapheme)| {
                used += grapheme.width();
                used > width && *at > 0
            });
            past.next().map_or(text.len(), |(at, _)| at)
        };
        let (piece, rest) = text.split_at(end);
        text = rest;
        (!piece.is_empty()).then_some(piece)
    })
}
