//! The status line, and the lines above the input that say what the session waits for.

use ratatui::text::{Line, Span};
use snaga_shared::{Gauge, Role, SessionInfo, SessionState, Timestamp, Viewer};

use super::app::App;
use super::theme;
use super::wrap::{Lines, Margin};
use crate::text;

const SPINNER: [&str; 4] = ["◐ ", "◓ ", "◑ ", "◒ "];
const QUEUED_SHOWN: usize = 3;

pub fn line(app: &App, width: usize) -> Line<'static> {
    let Some(session) = &app.view.info else {
        return Span::styled(" Enter attaches · Esc leaves", theme::QUIET).into();
    };
    let state = match session.state {
        _ if app.is_reconnecting => Span::styled("reconnecting", theme::WARNING),
        SessionState::Working => {
            let spinner = SPINNER[(Timestamp::now().0 / 250) as usize % SPINNER.len()];
            Span::styled(
                format!("{spinner}{}", if session.compacting { "compacting" } else { "working" }),
                theme::ACCENT,
            )
        }
        state => Span::styled(state.to_string(), theme::of_state(state)),
    };
    let mut parts = vec![Span::styled(text::fit(&session.name, width / 3), theme::STRONG), state];
    parts.extend(session.model.as_ref().map(|model| Span::styled(text::fit(model, width / 3), theme::QUIET)));
    parts.extend(session.context.filter(|gauge| gauge.used > 0).map(gauge));
    let unusual = session.permission.as_ref().filter(|permission| *permission != "auto");
    parts.extend(unusual.map(|permission| Span::styled(text::fit(permission, 16), theme::WARNING)));
    parts.extend(others(session).map(|others| Span::styled(text::fit(&others, width), theme::ACCENT)));

    let mut line = Line::from(" ");
    for (index, part) in parts.into_iter().enumerate() {
        line.extend((index > 0).then(|| Span::styled(" · ", theme::QUIET)).into_iter().chain([part]));
    }
    let hint = Span::styled(hint(app, session), theme::QUIET);
    if let Some(gap) = width.checked_sub(line.width() + hint.width() + 1).filter(|&gap| gap >= 2) {
        line.extend([" ".repeat(gap).into(), hint]);
    }
    line
}

fn gauge(Gauge { used, budget, will_compact, .. }: Gauge) -> Span<'static> {
    let percent = used.saturating_mul(100) / budget.max(1);
    match will_compact {
        true => Span::styled(format!("{percent}%, will compact before next request"), theme::WARNING),
        false => Span::styled(format!("{percent}%"), theme::QUIET),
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

fn hint(app: &App, session: &SessionInfo) -> &'static str {
    match session.state {
        _ if app.has_prefix => "d detach · c new · s sessions · ? keys",
        SessionState::Working | SessionState::Waiting if app.role == Role::Drive => "Esc interrupts",
        _ if app.role == Role::Suggest => "Enter suggests",
        _ => "Ctrl-x ? keys",
    }
}

pub fn notices(app: &App, width: usize) -> Lines {
    let mut lines = Lines::new();
    let mut add = |marker: &str, text: &str, style| {
        lines.extend(Margin::hanging(marker, style).text(&text::fit(text, 3 * width), style, width));
    };
    if let Some(session) = &app.view.info {
        for queued in session.queued.iter().take(QUEUED_SHOWN) {
            add(
                "↳ ",
                &text::fit(
                    &format!("queued by {}: {}", queued.author, queued.preview),
                    width.saturating_sub(2),
                ),
                theme::QUIET,
            );
        }
        if session.queued.len() > QUEUED_SHOWN {
            add("↳ ", &format!("and {} more", session.queued.len() - QUEUED_SHOWN), theme::QUIET);
        }
        if let Some(retry) = &session.retry {
            add("↻ ", &text::countdown(retry), theme::WARNING);
        }
        for waiting in session.suggestions.iter().take(QUEUED_SHOWN) {
            let (number, author) = (waiting.seq, &waiting.author);
            let how = if app.role == Role::Drive {
                format!("/accept {number} or /reject {number}")
            } else {
                "waiting".to_owned()
            };
            add(
                "? ",
                &text::fit(
                    &format!("{how} · {author} suggests: {}", waiting.preview),
                    width.saturating_sub(2),
                ),
                theme::WARNING,
            );
        }
        match (session.state, &session.problem) {
            (SessionState::Interrupted, Some(problem)) => {
                add("! ", &format!("Interrupted: {problem}. /resume continues"), theme::WARNING)
            }
            (SessionState::Waiting, Some(problem)) => {
                add("! ", &format!("Paused: {problem}"), theme::WARNING)
            }
            _ => {}
        }
        if let Some(approval) = &session.pending {
            let subject = text::fit(&approval.subject, width);
            add("? ", &format!("Allow {}: {subject}", approval.tool), theme::WARNING.bold());
            let how = match app.role {
                Role::Drive => "y Enter allows · n Enter denies · /deny REASON",
                _ => "a driver can answer",
            };
            add("  ", &format!("{how}  ({})", approval.why), theme::WARNING);
        }
    }
    if let Some(complaint) = &app.complaint {
        add("! ", complaint, theme::BAD);
    }
    lines
}
