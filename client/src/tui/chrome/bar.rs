//! The session bar. It is there once there is more than one session to choose from.

use ratatui::text::{Line, Span};
use snaga_shared::{SessionId, SessionInfo};

use crate::text;
use crate::tui::canvas::{Canvas, ClickTarget};
use crate::tui::keys::Action;
use crate::tui::sessions::{SessionList, Urgency};
use crate::tui::theme;

const NAME_COLUMNS: usize = 20;

/// These columns are kept for the count of the sessions that do not fit.
const SPARE_COLUMNS: usize = 5;

/// How much of a session the bar has room for.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Form {
    Hidden,
    /// Only its number and its mark.
    Brief,
    Named,
}

struct Tab<'a> {
    session: &'a SessionInfo,
    is_shown: bool,
    form: Form,
}

pub fn draw(canvas: &mut Canvas, sessions: &SessionList, shown: Option<SessionId>) {
    let tabs = sessions.in_bar(shown);
    let mut tabs: Vec<_> =
        tabs.map(|session| Tab { session, is_shown: Some(session.id) == shown, form: Form::Named }).collect();
    if tabs.len() < 2 {
        return;
    }
    if tabs.iter().map(|tab| tab.label(tab.form).width()).sum::<usize>() >= canvas.width() {
        share_out(&mut tabs, canvas.width().saturating_sub(SPARE_COLUMNS + 1));
    }

    let row = canvas.take(1);
    canvas.buffer.set_style(row, theme::SURFACE);
    let mut column = 1;
    for tab in tabs.iter().filter(|tab| tab.form != Form::Hidden) {
        let style = if tab.is_shown { theme::SELECTED.bold() } else { theme::SURFACE };
        let label = tab.label(tab.form).style(style);
        let width = label.width();
        canvas.button(row, column, label, ClickTarget::Session(tab.session.id));
        column += width;
    }
    let hidden = tabs.iter().filter(|tab| tab.form == Form::Hidden).count();
    if hidden > 0 {
        let more = Span::styled(format!(" +{hidden}"), theme::QUIET.patch(theme::SURFACE));
        canvas.button(row, column, more.into(), ClickTarget::Action(Action::Sessions));
    }
}

/// Gives the room first to the session on screen, then to every mark, and then to names, the most urgent first.
fn share_out(tabs: &mut [Tab], mut room: usize) {
    let mut ranked: Vec<_> = tabs.iter_mut().collect();
    ranked.sort_by_key(|tab| (!tab.is_shown, Urgency::of(tab.session)));
    for tab in &mut ranked {
        tab.form = Form::Hidden;
    }
    for wish in [Tab::least_form, |_: &Tab| Form::Named] {
        for tab in &mut ranked {
            let form = wish(tab);
            let more = tab.label(form).width().saturating_sub(tab.label(tab.form).width());
            if form > tab.form && more <= room {
                tab.form = form;
                room -= more;
            }
        }
    }
}

impl Tab<'_> {
    fn least_form(tab: &Tab) -> Form {
        match Urgency::of(tab.session).mark() {
            _ if tab.is_shown => Form::Named,
            Some(_) => Form::Brief,
            None => Form::Hidden,
        }
    }

    fn label(&self, form: Form) -> Line<'static> {
        if form == Form::Hidden {
            return Line::default();
        }
        let mut label = Line::from(" ");
        let gap = if form == Form::Named { " " } else { "" };
        label.extend(self.session.number.map(|number| Span::styled(format!("{number}{gap}"), theme::QUIET)));
        if form == Form::Named {
            label.push_span(format!("{} ", text::fit(&self.session.name, NAME_COLUMNS)));
        }
        let urgency = Urgency::of(self.session);
        label.extend(urgency.mark().map(|mark| Span::styled(format!("{mark} "), urgency.style())));
        label
    }
}
