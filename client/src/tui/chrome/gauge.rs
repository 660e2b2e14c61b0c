//! How full the context is, at the right end of the rule above the input.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use snaga_shared::Gauge;

use crate::text;
use crate::tui::canvas::{Canvas, Target};
use crate::tui::keys::Action;
use crate::tui::theme;

const CELLS: u64 = 10;

/// Returns how many columns it takes.
pub fn draw(
    canvas: &mut Canvas,
    rule: Rect,
    Gauge { used, budget, compacts_at, will_compact }: Gauge,
) -> usize {
    let share = |whole: u64| used.saturating_mul(whole) / budget.max(1);
    let is_near = used >= compacts_at.unwrap_or(budget) / 10 * 9;
    let (ink, words) = if will_compact || is_near {
        (theme::WARNING, theme::WARNING)
    } else {
        (theme::ACCENT, theme::QUIET)
    };
    let filled = (share(100).div_ceil(100 / CELLS)).min(CELLS) as usize;
    // Before the first request the server has not been asked for its window, and the budget is a guess.
    let tokens = (used > 0).then(|| format!(" {} of {} ·", text::thousands(used), text::thousands(budget)));
    let parts = [
        Span::styled(format!(" {}", "▰".repeat(filled)), ink),
        Span::styled("▱".repeat(CELLS as usize - filled), theme::QUIET),
        Span::styled(tokens.unwrap_or_default(), theme::QUIET),
        Span::styled(
            format!(
                " {}%{} ",
                share(100),
                if will_compact { ", will compact before next request" } else { "" }
            ),
            words,
        ),
    ];
    // A narrow screen loses the bar first, and then the tokens.
    let room = canvas.width() * 2 / 3;
    let from = [0, 2].into_iter().find(|&from| parts[from..].iter().map(Span::width).sum::<usize>() <= room);
    let label = Line::from_iter(parts.into_iter().skip(from.unwrap_or(3)));
    let width = label.width();
    canvas.button(rule, canvas.width().saturating_sub(width + 1), label, Target::Action(Action::Usage));
    width
}
