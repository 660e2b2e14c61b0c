//! A unified diff as numbered, tinted and highlighted rows.

use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::Span;

use super::code::Snippet;
use super::{Margin, Rows};
use crate::tui::theme;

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
    fn next_rows(&mut self, line: &str, tint: Style, ink: Style, width: usize) -> Rows {
        let (sign, code) = line.split_at(1);
        let number = self.first_number.saturating_add(self.passed);
        let margin = Margin::hanging(format!("{number:>4} {sign} "), ink.patch(tint));
        let rows = self.snippet.rows(self.passed, code, tint, margin.inside(width));
        self.passed += 1;
        margin.around(rows)
    }
}

pub fn render(lines: &[&str], path: &str, width: usize) -> Rows {
    let language = path.rsplit(['/', '.']).next().unwrap_or_default();
    let mut rows = Rows::new();
    for hunk in lines.chunk_by(|_, next| !next.starts_with('@')) {
        let (header, body) = match hunk {
            [header, body @ ..] if header.starts_with('@') => (*header, body),
            _ => ("", hunk),
        };
        if !rows.is_empty() {
            rows.push([Span::styled("   ⋮", theme::QUIET)].into());
        }
        let mut old = Side::new('-', header, body, language);
        let mut new = Side::new('+', header, body, language);
        rows.extend(body.iter().flat_map(|line| line_rows(line, &mut old, &mut new, width)));
    }
    rows
}

fn line_rows(line: &str, old: &mut Side, new: &mut Side, width: usize) -> Rows {
    match line.as_bytes().first() {
        Some(b'-') => old.next_rows(line, theme::REMOVED, theme::BAD, width),
        Some(b'+') => new.next_rows(line, theme::ADDED, theme::GOOD, width),
        Some(b' ') => {
            old.passed += 1;
            new.next_rows(line, theme::PLAIN, theme::QUIET, width)
        }
        // This is a remark of the broker's, such as that the rest is too long.
        _ => Margin::default().text(line, theme::QUIET, width),
    }
}

/// Counts the changed lines, as in ` +3 -1`.
pub fn summary(diff: &str) -> impl Iterator<Item = Span<'_>> {
    [('+', theme::GOOD), ('-', theme::BAD)].into_iter().filter_map(|(sign, style)| {
        let count = diff.lines().filter(|line| line.starts_with(sign)).count();
        (count > 0).then(|| Span::styled(format!(" {sign}{count}"), style))
    })
}
