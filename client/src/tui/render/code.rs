//! Code as rows. It is laid out plain, and each row remembers which part of which snippet it shows.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::Span;

use super::{Margin, Row, Rows, TAB, pieces};
use crate::text;
use crate::tui::theme;

/// What a snippet has beyond either of these stays plain.
const HIGHLIGHTED_LINES: usize = 2000;
const HIGHLIGHTED_BYTES: usize = 64 << 10;

/// A hash of a line and of all before it, which decide its colours. So the lines of a snippet
/// keep their keys, and their colours, while it grows.
pub type LineKey = u64;

pub struct SnippetLine {
    pub key: LineKey,
    pub text: String,
}

pub struct Snippet {
    /// The language goes by its name or by a file extension.
    pub language: String,
    pub lines: Vec<SnippetLine>,
}

#[derive(Clone)]
pub struct Excerpt {
    pub snippet: Arc<Snippet>,
    pub line: usize,
    /// The byte of the line at which the row begins.
    pub start: usize,
    /// So many spans at the end of the row show it.
    pub spans: usize,
}

/// The parts of a line that stand out, as bytes of its [`visible`] text, in order and apart from each other.
#[derive(Default)]
pub struct Marks {
    pub parts: Vec<Range<usize>>,
    pub style: Style,
}

impl Marks {
    /// Splits the `piece` of the line that begins at `start`.
    fn spans(&self, piece: &str, start: usize, unmarked: Style) -> Vec<Span<'static>> {
        let within = |byte: usize| piece.floor_char_boundary(byte.saturating_sub(start));
        let mut spans = Vec::new();
        let mut done = 0;
        for part in
            self.parts.iter().map(|part| within(part.start)..within(part.end)).filter(|it| !it.is_empty())
        {
            spans.push(Span::styled(piece[done..part.start].to_owned(), unmarked));
            done = part.end;
            spans.push(Span::styled(piece[part].to_owned(), self.style));
        }
        // The last span's background fills the row, so it is there even if it is empty.
        spans.push(Span::styled(piece[done..].to_owned(), unmarked));
        spans
    }
}

impl Snippet {
    pub fn new<'a>(language: &str, lines: impl Iterator<Item = &'a str>) -> Arc<Self> {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let mut key = hasher.hash_one(language);
        let mut bytes = 0;
        let mut keyed = Vec::new();
        for line in lines.take(if language.is_empty() { 0 } else { HIGHLIGHTED_LINES }) {
            bytes += line.len();
            if bytes > HIGHLIGHTED_BYTES {
                break;
            }
            key = hasher.hash_one((key, line));
            keyed.push(SnippetLine { key, text: visible(line) });
        }
        Arc::new(Self { language: language.into(), lines: keyed })
    }

    /// Lays out the snippet's line `number`, which reads `text`.
    pub fn rows(
        self: &Arc<Self>,
        number: usize,
        text: &str,
        style: Style,
        marks: &Marks,
        width: usize,
    ) -> Rows {
        let text = visible(text);
        let mut start = 0;
        let row = |piece: &str| {
            let spans = marks.spans(piece, start, style);
            let excerpt = || Excerpt { snippet: self.clone(), line: number, start, spans: spans.len() };
            let code = (number < self.lines.len()).then(excerpt);
            start += piece.len();
            Row { spans, code }
        };
        pieces(&text, width).chain(text.is_empty().then_some("")).map(row).collect()
    }
}

pub fn visible(line: &str) -> String {
    text::clean(line).replace('\t', TAB)
}

pub fn block(language: &str, code: &str, width: usize) -> Rows {
    let margin = Margin::repeating("  ", theme::SURFACE);
    let inside = margin.inside(width);
    // A line that is still streaming would flicker between plain and coloured.
    let whole_lines = &code[..code.rfind('\n').map_or(0, |end| end + 1)];
    let snippet = Snippet::new(language, whole_lines.lines());
    let mut rows = Rows::new();
    if !language.is_empty() {
        let style = theme::QUIET.patch(theme::SURFACE).italic();
        rows.push([Span::styled(text::fit(language, inside), style)].into());
    }
    for (number, line) in code.lines().enumerate() {
        rows.extend(snippet.rows(number, line, theme::SURFACE, &Marks::default(), inside));
    }
    margin.around(rows)
}
