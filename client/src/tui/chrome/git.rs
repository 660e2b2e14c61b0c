//! The Git status bar.

use ratatui::text::{Line, Span};
use snaga_shared::GitStatus;

use crate::text;
use crate::tui::canvas::Canvas;
use crate::tui::theme;

pub fn draw(canvas: &mut Canvas, GitStatus { branch, ahead, behind, added, removed, untracked }: &GitStatus) {
    let counts = [
        ("↑", ahead, "", theme::ACCENT),
        ("↓", behind, "", theme::WARNING),
        ("+", added, "", theme::GOOD),
        ("−", removed, "", theme::BAD),
        ("", untracked, " untracked", theme::QUIET),
    ];
    let counts = counts.into_iter().filter(|(_, count, ..)| **count > 0);
    let counts =
        counts.map(|(before, count, after, style)| Span::styled(format!("  {before}{count}{after}"), style));
    let branch = Span::styled(format!("  on {}", text::fit(branch, canvas.width() / 2)), theme::QUIET);
    let row = canvas.take(1);
    canvas.line(row, Line::from_iter([branch].into_iter().chain(counts)));
}
