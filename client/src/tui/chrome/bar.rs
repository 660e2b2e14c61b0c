//! The session bar. It is there once there is more than one session to choose from.

use ratatui::text::{Line, Span};
use snaga_shared::SessionId;

use crate::text;
use crate::tui::canvas::{Canvas, ClickTarget};
use crate::tui::keys::Action;
use crate::tui::sessions::{Attention, Numbered, SessionList};
use crate::tui::theme;

const NAME_COLUMNS: usize = 20;

/// These columns are kept for the count of the sessions that do not fit.
const SPARE_COLUMNS: usize = 7;

pub fn draw(canvas: &mut Canvas, sessions: &SessionList, shown: Option<SessionId>) {
    let mut tabs: Vec<_> = sessions.in_bar(shown).collect();
    let total = tabs.len();
    if total < 2 {
        return;
    }
    // Where not all fit, the one on screen stays, and then those that matter most.
    tabs.sort_by_key(|tab| (Some(tab.session.id) != shown, Attention::of(tab.session)));
    let room = canvas.width().saturating_sub(SPARE_COLUMNS);
    let mut used = 0;
    let first_hidden = tabs.iter().position(|tab| {
        used += label(tab).width();
        used > room
    });
    tabs.truncate(first_hidden.unwrap_or(total));
    tabs.sort_by_key(|tab| tab.number);

    let row = canvas.take(1);
    canvas.buffer.set_style(row, theme::SURFACE);
    let mut column = 1;
    for tab in &tabs {
        let style = if Some(tab.session.id) == shown { theme::SELECTED.bold() } else { theme::SURFACE };
        let label = label(tab).style(style);
        let width = label.width();
        canvas.button(row, column, label, ClickTarget::Session(tab.session.id));
        column += width;
    }
    if tabs.len() < total {
        let more = Span::styled(format!(" +{}", total - tabs.len()), theme::QUIET.patch(theme::SURFACE));
        canvas.button(row, column, more.into(), ClickTarget::Action(Action::Sessions));
    }
}

fn label(Numbered { number, session }: &Numbered) -> Line<'static> {
    let mut label = Line::from(Span::styled(format!(" {number} "), theme::QUIET));
    label.push_span(format!("{} ", text::fit(&session.name, NAME_COLUMNS)));
    let attention = Attention::of(session);
    if let Some(mark) = attention.mark() {
        label.push_span(Span::styled(format!("{mark} "), attention.style()));
    }
    label
}
