//! A unified diff as numbered, tinted and highlighted rows, in which the changed words stand out.

use std::ops::Range;
use std::sync::Arc;

use ratatui::text::Span;

use super::code::{Marks, Snippet, visible};
use super::{Margin, Row, Rows, words};
use crate::tui::theme;

/// A longer run of changed lines has been written anew, and its words are not compared.
const MOST_PAIRED: usize = 100;

/// One line of a diff, as it is laid out.
pub struct DiffLine {
    /// A removed line has its number in the old text, and any other that in the new. A header has none.
    pub number: Option<usize>,
    pub rows: Rows,
}

/// The old text or the new, within one hunk. Each is highlighted by itself, as the code that it is.
struct Side {
    snippet: Arc<Snippet>,
    first_number: usize,
    passed: usize,
}

impl Side {
    /// Takes the lines that start with `sign` or a space. `header` reads like `@@ -3,7 +3,8 @@`.
    fn new(sign: char, header: &str, lines: &[&str], language: &str) -> Self {
        let number = header.split(sign).nth(1).and_then(|range| range.split([',', ' ']).next()?.parse().ok());
        let own = lines.iter().filter_map(|line| line.strip_prefix([sign, ' ']));
        Self { snippet: Snippet::new(language, own), first_number: number.unwrap_or(1), passed: 0 }
    }

    /// Lays out this side's next line, which starts with its sign.
    fn next_line(&mut self, line: &str, parts: Vec<Range<usize>>, width: usize) -> DiffLine {
        let (sign, code) = line.split_at(1);
        let (tint, ink, style) = match sign {
            "-" => (theme::REMOVED, theme::BAD, theme::REMOVED_WORDS),
            "+" => (theme::ADDED, theme::GOOD, theme::ADDED_WORDS),
            _ => (theme::PLAIN, theme::QUIET, theme::PLAIN),
        };
        let number = self.first_number.saturating_add(self.passed);
        let margin = Margin::hanging(format!("{number:>4} {sign} "), ink.patch(tint));
        let rows = self.snippet.rows(self.passed, code, tint, &Marks { parts, style }, margin.inside(width));
        self.passed += 1;
        DiffLine { number: Some(number), rows: margin.around(rows) }
    }
}

pub fn render(lines: &[&str], path: &str, width: usize) -> Rows {
    lay_out(lines, path, width).into_iter().flat_map(|line| line.rows).collect()
}

/// Returns one for each of `lines`.
pub fn lay_out(lines: &[&str], path: &str, width: usize) -> Vec<DiffLine> {
    let language = path.rsplit(['/', '.']).next().unwrap_or_default();
    let mut laid_out = Vec::new();
    for hunk in lines.chunk_by(|_, next| !next.starts_with('@')) {
        let (header, body) = match hunk {
            [header, body @ ..] if header.starts_with('@') => {
                let gap = (!laid_out.is_empty()).then(|| Row::from([Span::styled("   ⋮", theme::QUIET)]));
                laid_out.push(DiffLine { number: None, rows: Rows::from_iter(gap) });
                (*header, body)
            }
            _ => ("", hunk),
        };
        let mut old = Side::new('-', header, body, language);
        let mut new = Side::new('+', header, body, language);
        for (line, parts) in body.iter().zip(changed_words(body)) {
            laid_out.push(match line.as_bytes().first() {
                Some(b'-') => old.next_line(line, parts, width),
                Some(b'+') => new.next_line(line, parts, width),
                Some(b' ') => {
                    old.passed += 1;
                    new.next_line(line, parts, width)
                }
                // This is a remark of the broker's, such as that the rest is too long.
                _ => DiffLine { number: None, rows: Margin::default().text(line, theme::QUIET, width) },
            });
        }
    }
    laid_out
}

/// Returns the changed parts of each line. The added lines of a run are paired with its removed ones, in order.
fn changed_words(lines: &[&str]) -> Vec<Vec<Range<usize>>> {
    let mut parts = vec![Vec::new(); lines.len()];
    let run_of =
        |sign: char, from: usize| lines[from..].iter().take_while(|line| line.starts_with(sign)).count();
    let mut at = 0;
    while at < lines.len() {
        let removed = run_of('-', at);
        let added = run_of('+', at + removed);
        let pairs = if removed.max(added) > MOST_PAIRED { 0 } else { removed.min(added) };
        for old in at..at + pairs {
            let changed = words::compare(&visible(&lines[old][1..]), &visible(&lines[old + removed][1..]));
            parts[old] = changed.old;
            parts[old + removed] = changed.new;
        }
        at += (removed + added).max(1);
    }
    parts
}

/// Counts the changed lines of a diff.
pub fn summary(diff: &str) -> Vec<Span<'static>> {
    let count = |sign| diff.lines().filter(|line| line.starts_with(sign)).count() as u64;
    counts(count('+'), count('-'))
}

/// Writes the counts that are not zero, as in ` +3 -1`.
pub fn counts(added: u64, removed: u64) -> Vec<Span<'static>> {
    let signed = [('+', added, theme::GOOD), ('-', removed, theme::BAD)].into_iter();
    signed
        .filter(|(_, count, _)| *count > 0)
        .map(|(sign, count, style)| Span::styled(format!(" {sign}{count}"), style))
        .collect()
}
