//! The Git status bar, in the rule above the input.

use ratatui::text::{Line, Span};
use snaga_shared::GitStatus;

use crate::text;
use crate::tui::theme;

/// Returns the branch and each count that is not zero. What does not fit in `room` is dropped from the end.
pub fn label(status: &GitStatus, room: usize) -> Line<'static> {
    let GitStatus { branch, ahead, behind, added, removed, untracked } = status;
    let branch = text::fit(branch, (room * 2 / 3).max(8));
    let count = |count: &u64, text, style| (*count > 0).then(|| Span::styled(text, style));
    let parts = [
        Some(Span::styled(format!(" on {branch} "), theme::QUIET)),
        count(ahead, format!("↑{ahead} "), theme::ACCENT),
        count(behind, format!("↓{behind} "), theme::WARNING),
        count(added, format!("+{added} "), theme::GOOD),
        count(removed, format!("−{removed} "), theme::BAD),
        count(untracked, format!("{untracked} untracked "), theme::QUIET),
    ];
    let mut label = Line::default();
    for part in parts.into_iter().flatten() {
        if label.width() + part.width() > room {
            break;
        }
        label.push_span(part);
    }
    label
}
