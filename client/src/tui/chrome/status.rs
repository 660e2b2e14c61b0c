//! The status line: the session on screen, and what a key would do now.

use std::time::Duration;

use ratatui::text::{Line, Span};
use snaga_shared::{Role, SessionInfo, SessionState, Timestamp, Viewer};

use crate::text;
use crate::tui::app::App;
use crate::tui::canvas::Canvas;
use crate::tui::keys::Action;
use crate::tui::theme;

const SPINNER: [&str; 4] = ["◐ ", "◓ ", "◑ ", "◒ "];

/// From here on, the status says how long a turn has lasted.
const NOTICEABLE: Duration = Duration::from_secs(2);
const AFTER_PREFIX: [(Action, &str); 7] = [
    (Action::Help, "keys"),
    (Action::Detach, "detach"),
    (Action::NewSession, "new"),
    (Action::Sessions, "sessions"),
    (Action::NextSession, "next"),
    (Action::Usage, "usage"),
    (Action::CopyReply, "copy"),
];

pub fn draw(canvas: &mut Canvas, app: &App) {
    let row = canvas.take(1);
    let width = canvas.width();
    let Some(session) = &app.view.info else { return };
    if app.has_prefix {
        let hint = |(action, does): &(Action, &str)| {
            let chord = app.keymap.chords(*action).iter().find(|chord| chord.after_prefix)?;
            Some([Span::styled(format!("  {}", chord.key), theme::ACCENT.bold()), format!(" {does}").into()])
        };
        return canvas.line(row, Line::from_iter(AFTER_PREFIX.iter().filter_map(hint).flatten()));
    }

    let mut parts =
        vec![Span::styled(text::fit(&session.name, width / 3), theme::STRONG), state(app, session)];
    parts.extend(session.model.as_ref().map(|model| Span::styled(text::fit(model, width / 3), theme::QUIET)));
    let mode = session.mode.as_ref().filter(|mode| *mode != "execute");
    parts.extend(mode.map(|mode| Span::styled(format!("{} mode", text::fit(mode, 16)), theme::ACCENT)));
    parts.extend(
        (!session.terminals.is_empty())
            .then(|| Span::styled(text::counted(session.terminals.len(), "terminal"), theme::QUIET)),
    );
    let unusual = session.permission.as_ref().filter(|permission| *permission != "auto");
    parts.extend(unusual.map(|permission| Span::styled(text::fit(permission, 16), theme::WARNING)));
    parts.extend(others(session).map(|others| Span::styled(text::fit(&others, width), theme::ACCENT)));

    let mut line = Line::from("  ");
    for (index, part) in parts.into_iter().enumerate() {
        line.extend((index > 0).then(|| Span::styled(" · ", theme::QUIET)).into_iter().chain([part]));
    }
    let hint = Span::styled(app.keymap.hints(&[hint(app.role, session.state)]), theme::QUIET);
    if let Some(gap) = width.checked_sub(line.width() + hint.width() + 2).filter(|&gap| gap >= 2) {
        line.extend([" ".repeat(gap).into(), hint]);
    }
    canvas.line(row, line);
}

fn state(app: &App, session: &SessionInfo) -> Span<'static> {
    match session.state {
        _ if app.is_reconnecting => Span::styled("reconnecting", theme::WARNING),
        SessionState::Working => {
            let spinner = SPINNER[(Timestamp::now().0 / 250) as usize % SPINNER.len()];
            let work = if session.compacting { "compacting" } else { "working" };
            let lasted =
                session.turn_began.map(|began| Timestamp::now().since(began)).filter(|it| *it >= NOTICEABLE);
            let lasted = lasted.map(|lasted| format!(" {}", text::rough(lasted))).unwrap_or_default();
            Span::styled(format!("{spinner}{work}{lasted}"), theme::ACCENT)
        }
        state => Span::styled(state.to_string(), theme::of_state(state)),
    }
}

fn others(session: &SessionInfo) -> Option<String> {
    let name = |Viewer { who, role, .. }: &Viewer| {
        format!("{who}{}", if *role == Role::Watch { " (watching)" } else { "" })
    };
    let others: Vec<_> = session.viewers.iter().filter(|viewer| !viewer.you).map(name).collect();
    match others.len() {
        0 => None,
        1 | 2 => Some(format!("with {}", others.join(", "))),
        count => Some(format!("with {count} others: {}", others.join(", "))),
    }
}

fn hint(role: Role, state: SessionState) -> (Action, &'static str) {
    match (role, state) {
        (Role::Drive, SessionState::Working | SessionState::Waiting) => (Action::Interrupt, "interrupts"),
        (Role::Suggest, _) => (Action::Send, "suggests"),
        _ => (Action::Help, "keys"),
    }
}
