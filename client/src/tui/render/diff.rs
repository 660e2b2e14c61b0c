//! A unified diff as numbered, tinted and highlighted rows.

use std::sync::Arc;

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
    /// `header` reads like `@@ -3,7 +3,8 @@`.
    fn new(sign: char, header: &str, lines: &[&str], language: &str) -> Self {
        let number = header.split(sign).nth(1).and_then(|range| range.split([',', ' ']).next()?.parse().ok());
        let own = lines.iter().filter_map(|line| line.strip_prefix([sign, ' ']));
        Self { snippet: Snippet::new(language, own), first_number: number.unwrap_or(1), passed: 0 }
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
        rows.extend((!rows.is_empty()).then(|| [Span::styled("   ⋮", theme::QUIET)].into()));
        let [mut old, mut new] = ['-', '+'].map(|sign| Side::new(sign, header, body, language));
        rows.extend(body.iter().flat_map(|line| line_rows(line, &mut old, &mut new, width)));
    }
    rows
}

fn line_rows(line: &str, old: &mut Side, new: &mut Side, width: usize) -> Rows {
    let (side, tint, ink) = match line.as_bytes().first() {
        Some(b'-') => (old, theme::REMOVED, theme::BAD),
        Some(b'+') => (new, theme::ADDED, theme::GOOD),
        Some(b' ') => {
            old.passed += 1;
            (new, theme::PLAIN, theme::QUIET)
        }
        // A remark of the broker's, such as that the rest is too long.
        _ => return Margin::default().text(line, theme::QUIET, width),
    };
    let (sign, code) = line.split_at(1);
    let number = side.first_number.saturating_add(side.passed);
    let margin = Margin::hanging(format!("{number:>4} {sign} "), ink.patch(tint));
    let rows = side.snippet.rows(side.passed, code, tint, margin.inside(width));
    side.passed += 1;
    margin.around(rows)
}

/// Such as ` +3 -1`.
pub fn summary(diff: &str) -> impl Iterator<Item = Span<'_>> {
    [('+', theme::GOOD), ('-', theme::BAD)].into_iter().filter_map(|(sign, style)| {
        let count = diff.lines().filter(|line| line.starts_with(sign)).count();
        (count > 0).then(|| Span::styled(format!(" {sign}{count}"), style))
    })
}
