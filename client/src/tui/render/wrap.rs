//! Breaks styled prose into rows, and puts margins before rows.

use ratatui::style::Style;
use ratatui::text::Span;

use super::{Row, Rows, TAB, columns, pieces};
use crate::text;

/// What stands before a block's first line, and before each of the others.
#[derive(Clone, Default)]
pub struct Margin {
    pub first: Span<'static>,
    pub rest: Span<'static>,
}

impl Margin {
    /// Returns a margin with `marker` before the first line, and the others indented under the text.
    pub fn hanging(marker: impl Into<String>, style: Style) -> Self {
        let first = Span::styled(marker.into(), style);
        Self { rest: Span::styled(" ".repeat(first.width()), style), first }
    }

    pub fn repeating(marker: &'static str, style: Style) -> Self {
        Self { first: Span::styled(marker, style), rest: Span::styled(marker, style) }
    }

    /// Returns how many columns of `width` the margin leaves.
    pub fn inside(&self, width: usize) -> usize {
        width.saturating_sub(self.first.width()).max(1)
    }

    pub fn around(&self, mut rows: Rows) -> Rows {
        for (index, row) in rows.iter_mut().enumerate() {
            row.spans.insert(0, if index == 0 { &self.first } else { &self.rest }.clone());
        }
        rows
    }

    pub fn wrap(&self, spans: &[Span], width: usize) -> Rows {
        self.around(wrap(spans, self.inside(width)))
    }

    pub fn text(&self, text: &str, style: Style, width: usize) -> Rows {
        self.wrap(&[Span::styled(text, style)], width)
    }
}

/// Breaks at spaces where it can, and within a word where it must.
pub fn wrap(spans: &[Span], width: usize) -> Rows {
    let mut filler = RowFiller { done: Vec::new(), line: Row::default(), used: 0, width };
    for span in spans {
        for (index, line) in text::clean(&span.content).replace('\t', TAB).split('\n').enumerate() {
            if index > 0 {
                filler.break_line();
            }
            for word in line.split_inclusive(' ') {
                filler.add_word(word, span.style);
            }
        }
    }
    filler.break_line();
    filler.done
}

struct RowFiller {
    done: Rows,
    line: Row,
    used: usize,
    width: usize,
}

impl RowFiller {
    fn add_word(&mut self, word: &str, style: Style) {
        let letters = word.trim_end_matches(' ');
        let needed = columns(letters);
        if needed <= self.width {
            self.add(letters, needed, style);
        } else {
            // The word breaks anyway, so it may as well begin on this row.
            let room = self.width.saturating_sub(self.used);
            let (head, rest) = letters.split_at(pieces(letters, room).next().map_or(0, str::len));
            for piece in [head].into_iter().chain(pieces(rest, self.width)) {
                self.add(piece, columns(piece), style);
            }
        }
        // A space at the edge is swallowed by the break.
        if letters.len() < word.len() && self.used < self.width {
            self.add(" ", 1, style);
        }
    }

    fn add(&mut self, text: &str, columns: usize, style: Style) {
        if self.used + columns > self.width && self.used > 0 && columns > 0 {
            self.break_line();
        }
        self.used += columns;
        match self.line.spans.last_mut() {
            Some(last) if last.style == style => last.content.to_mut().push_str(text),
            _ => self.line.spans.push(Span::styled(text.to_owned(), style)),
        }
    }

    fn break_line(&mut self) {
        self.done.push(std::mem::take(&mut self.line));
        self.used = 0;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn lines_fit_and_lose_only_white_space(text in "[a한，e\u{301} \n\t]{0,80}", width in 2..30usize) {
            let lines = wrap(&[Span::raw(&text)], width);
            prop_assert!(lines.iter().all(|line| line.width() <= width));
            let letters = |text: &str| text.split_whitespace().collect::<String>();
            prop_assert_eq!(letters(&lines.iter().flat_map(|row| &row.spans).map(Span::to_string).collect::<String>()), letters(&text));
        }
    }
}
