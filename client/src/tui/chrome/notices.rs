//! The rows above the input that say what the session waits for.

use ratatui::style::Style;
use snaga_shared::{Approval, Role, SessionInfo, SessionState};

use crate::narration::{self, Remark, Tone};
use crate::text;
use crate::tui::app::App;
use crate::tui::render::{Margin, Rows, diff};
use crate::tui::theme;

const QUEUED_SHOWN: usize = 3;
const TODOS_SHOWN: usize = 5;
const DIFF_SHOWN: usize = 12;

pub fn rows(app: &App, width: usize) -> Rows {
    let mut rows = app.view.info.as_ref().map_or_else(Rows::new, |session| waiting(session, app.role, width));
    if let Some(pending) = app.view.info.as_ref().and_then(|session| session.pending.as_ref()) {
        let how = match app.role {
            Role::Drive if pending.question => "your next message answers it",
            Role::Drive => "y Enter allows · a always · n denies · /deny REASON",
            _ => "a driver can answer",
        };
        rows.extend(approval(pending, how, width));
    }
    rows.extend(remark(app.remark.as_ref(), width));
    rows
}

pub fn approval(
    Approval { tool, subject, why, question, agent, diff, .. }: &Approval,
    how: &str,
    width: usize,
) -> Rows {
    let who = agent.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
    let style = theme::WARNING.bold();
    let mut rows = match (question, agent) {
        (false, None) => notice("? ", &format!("Allow {tool}: {}", text::fit(subject, width)), style, width),
        // These are not in the transcript above, so they are shown whole.
        (false, Some(_)) => {
            Margin::hanging("? ", style).text(&format!("{who}allow {tool}: {subject}"), style, width)
        }
        (true, _) => Margin::hanging("? ", style).text(&format!("{who}{subject}"), style, width),
    };
    if let (Some(change), Some(_)) = (diff, agent) {
        rows.extend(diff::render(&change.lines().take(DIFF_SHOWN).collect::<Vec<_>>(), subject, width));
    }
    rows.extend(notice(
        "  ",
        &if *question { how.into() } else { format!("{how}  ({why})") },
        theme::WARNING,
        width,
    ));
    rows
}

pub fn remark(remark: Option<&Remark>, width: usize) -> Rows {
    remark.map_or_else(Rows::new, |Remark { text, tone }| {
        notice(if matches!(tone, Tone::Quiet) { "◦ " } else { "! " }, text, theme::of_tone(*tone), width)
    })
}

fn notice(marker: &str, text: &str, style: Style, width: usize) -> Rows {
    Margin::hanging(marker, style).text(&text::fit(text, 3 * width), style, width)
}

fn waiting(session: &SessionInfo, role: Role, width: usize) -> Rows {
    let mut rows = Rows::new();
    let mut add = |marker, text: String, style| rows.extend(notice(marker, &text, style, width));
    let one_row = |text: String| text::fit(&text, width.saturating_sub(2));
    for line in &session.progress {
        add("◆ ", one_row(line.clone()), theme::ACCENT);
    }
    if let Some(open) = session.todos.iter().position(|todo| !todo.done) {
        let shown = session.todos.iter().enumerate().skip(open.saturating_sub(1)).take(TODOS_SHOWN);
        for (at, todo) in shown {
            let place =
                if at == open { format!("  ({} of {})", at + 1, session.todos.len()) } else { String::new() };
            add(
                if todo.done { "✓ " } else { "○ " },
                one_row(format!("{}{place}", todo.text)),
                if at == open { theme::PLAIN } else { theme::QUIET },
            );
        }
    }
    if !session.staged.is_empty() {
        add(
            "+ ",
            one_row(format!("with the next message: {}", narration::attachments(&session.staged))),
            theme::QUIET,
        );
    }
    for queued in session.queued.iter().take(QUEUED_SHOWN) {
        add("↳ ", one_row(format!("queued by {}: {}", queued.author, queued.preview)), theme::QUIET);
    }
    if session.queued.len() > QUEUED_SHOWN {
        add("↳ ", format!("and {} more", session.queued.len() - QUEUED_SHOWN), theme::QUIET);
    }
    if let Some(retry) = &session.retry {
        add("↻ ", text::countdown(retry), theme::WARNING);
    }
    for suggestion in session.suggestions.iter().take(QUEUED_SHOWN) {
        let number = suggestion.seq;
        let author = &suggestion.author;
        let how = if role == Role::Drive {
            format!("/accept {number} or /reject {number}")
        } else {
            "waiting".into()
        };
        add("? ", one_row(format!("{how} · {author} suggests: {}", suggestion.preview)), theme::WARNING);
    }
    match (session.state, &session.problem) {
        (SessionState::Interrupted, Some(problem)) => {
            add("! ", format!("Interrupted: {problem}. /resume continues"), theme::WARNING)
        }
        (SessionState::Waiting, Some(problem)) => add("! ", format!("Paused: {problem}"), theme::WARNING),
        _ => {}
    }
    rows
}
