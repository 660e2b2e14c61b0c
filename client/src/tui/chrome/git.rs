//! The Git status bar, in the rule above the input.

use ratatui::text::{Line, Span};
use snaga_shared::GitStatus;

use crate::text;
use crate::tui::theme;

/// What does not fit in `room` is dropped from the end.
pub fn label(
    GitStatus { branch, ahead, behind, added, removed, untracked }: &GitStatus,
    room: usize,
) -> Line<'static> {
    let counts = [
        ("↑", ahead, "", theme::ACCENT),
        ("↓", behind, "", theme::WARNING),
        ("+", added, "", theme::GOOD),
        ("−", removed, "", theme::BAD),
        ("", untracked, " untracked", theme::QUIET),
    ];
    let counts = counts.into_iter().filter(|(_, count, ..)| **count > 0);
    let counts =
        counts.map(|(before, count, after, style)| Span::styled(format!("{before}{count}{after} "), style));
    let branch = Span::styled(format!(" on {} ", text::fit(branch, (room * 2 / 3).max(8))), theme::QUIET);
    let mut used = 0;
    [branch]
        .into_iter()
        .chain(counts)
        .take_while(|part| {
            used += part.width();
            used <= room
        })
        .collect()
}
