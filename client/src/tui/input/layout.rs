//! Where the draft's characters stand on screen. Only the text near the cursor is laid out, so a key
//! costs the same in a draft of any size.

use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use super::buffer::TextBuffer;
use super::chips::Chips;
use crate::text;
use crate::tui::render::{TAB, columns};
use crate::tui::theme;

/// At least this many bytes are laid out on each side of the cursor.
const NEAR: usize = 4096;

struct Glyph<'a> {
    at: usize,
    span: Span<'a>,
    columns: usize,
}

pub struct RowAndColumn {
    pub row: usize,
    pub column: usize,
}

pub struct DraftLayout<'a> {
    /// No row is empty: the end of a line is a glyph too, for the cursor to stand on.
    rows: Vec<Vec<Glyph<'a>>>,
}

impl<'a> DraftLayout<'a> {
    /// Lays the draft out. A space or the cursor may stand one column past `width`.
    pub fn new(buffer: &'a TextBuffer, chips: &'a Chips, width: usize) -> Self {
        // The part that is laid out moves in steps, so that the rows do not shift with every key.
        let text = buffer.text();
        let step = buffer.cursor() / NEAR;
        let start = text.floor_char_boundary(step.saturating_sub(1) * NEAR);
        let end = text.floor_char_boundary((step + 2) * NEAR);
        let graphemes = text[start..end].grapheme_indices(true).chain([(end - start, "\n")]);

        let mut rows = Vec::new();
        let mut row = Vec::<Glyph>::new();
        let mut used = 0;
        for (offset, grapheme) in graphemes {
            let span = shown(grapheme, chips);
            let glyph = Glyph { at: start + offset, columns: columns(&span.content), span };
            while used > 0 && used + glyph.columns > width + usize::from(grapheme == " ") {
                let word =
                    row.iter().rposition(|glyph| glyph.span.content == " ").map_or(row.len(), |at| at + 1);
                let carried = row.split_off(word);
                used = carried.iter().map(|glyph| glyph.columns).sum();
                rows.push(std::mem::replace(&mut row, carried));
            }
            used += glyph.columns;
            row.push(glyph);
            if grapheme.ends_with('\n') {
                rows.push(std::mem::take(&mut row));
                used = 0;
            }
        }
        Self { rows }
    }

    pub fn height(&self) -> usize {
        self.rows.len()
    }

    /// Returns where the byte `at` stands.
    pub fn place(&self, at: usize) -> RowAndColumn {
        let row = self.rows.partition_point(|row| row[0].at <= at).saturating_sub(1);
        let before = self.rows[row].iter().take_while(|glyph| glyph.at < at);
        RowAndColumn { row, column: before.map(|glyph| glyph.columns).sum() }
    }

    /// Returns the byte at a column, or the last one of its row.
    pub fn byte(&self, row: usize, column: usize) -> Option<usize> {
        let row = self.rows.get(row)?;
        let mut used = 0;
        let covering = row.iter().find(|glyph| {
            used += glyph.columns;
            used > column
        });
        covering.or(row.last()).map(|glyph| glyph.at)
    }

    pub fn lines(&self, from: usize) -> impl Iterator<Item = Line<'a>> {
        self.rows.iter().skip(from).map(|row| row.iter().map(|glyph| glyph.span.clone()).collect())
    }
}

fn shown<'a>(grapheme: &'a str, chips: &'a Chips) -> Span<'a> {
    if let Some(label) = chips.label(grapheme) {
        return Span::styled(label, theme::ACCENT.patch(theme::SURFACE));
    }
    match grapheme {
        "\n" | "\r\n" => Span::default(),
        "\t" => Span::raw(TAB),
        _ => Span::raw(text::clean(grapheme)),
    }
}
