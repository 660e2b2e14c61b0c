//! The session bar. It is there once there is more than one session to choose from.

use ratatui::text::{Line, Span};
use snaga_shared::{SessionId, SessionInfo};

use crate::text;
use crate::tui::canvas::{Canvas, Target};
use crate::tui::keys::Action;
use crate::tui::sessions::{Roster, Standing};
use crate::tui::theme;

const NAME_COLUMNS: usize = 20;

/// For the count of those that do not fit.
const SPARE_COLUMNS: usize = 7;

pub fn draw(canvas: &mut Canvas, roster: &Roster, shown: Option<SessionId>) {
    let mut tabs: Vec<_> = roster.in_use(shown).collect();
    let total = tabs.len();
    if total < 2 {
        return;
    }
    // Where not all fit, the one on screen stays, and then those that matter most.
    tabs.sort_by_key(|(_, session)| (Some(session.id) != shown, Standing::of(session)));
    let mut room = Some(canvas.width().saturating_sub(SPARE_COLUMNS));
    let mut tabs: Vec<_> = tabs
        .into_iter()
        .map(|(number, session)| (number, session.id, tab(number, session, Some(session.id) == shown)))
        .take_while(|(.., label)| {
            room = room.and_then(|room| room.checked_sub(label.width()));
            room.is_some()
        })
        .collect();
    tabs.sort_by_key(|(number, ..)| *number);

    let row = canvas.take(1);
    let hidden = total - tabs.len();
    let mut column = 1;
    canvas.buffer.set_style(row, theme::SURFACE);
    for (_, session, label) in tabs {
        let width = label.width();
        canvas.button(row, column, label, Target::Session(session));
        column += width;
    }
    if hidden > 0 {
        let more = Span::styled(format!(" +{hidden}"), theme::QUIET.patch(theme::SURFACE));
        canvas.button(row, column, more.into(), Target::Action(Action::Sessions));
    }
}

fn tab(number: usize, session: &SessionInfo, is_shown: bool) -> Line<'static> {
    let standing = Standing::of(session);
    let name = text::fit(&session.name, NAME_COLUMNS);
    let mut label =
        Line::from_iter([Span::styled(format!(" {number} "), theme::QUIET), format!("{name} ").into()]);
    label.extend(standing.mark().map(|mark| Span::styled(format!("{mark} "), standing.style())));
    label.style(if is_shown { theme::SELECTED.bold() } else { theme::SURFACE })
}
