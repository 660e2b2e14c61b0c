//! The rows above the input that say what the session waits for.

use ratatui::style::Style;
use snaga_shared::{Approval, Role, SessionInfo, SessionState};

use crate::narration::{Remark, Tone};
use crate::text;
use crate::tui::keys::{Action, Keymap};
use crate::tui::render::{Margin, Rows, columns, diff};
use crate::tui::theme;
use crate::tui::view::View;

const SUGGESTIONS_SHOWN: usize = 3;
const DIFF_SHOWN: usize = 12;

pub fn of_session(view: &View, role: Role, width: usize) -> Rows {
    let Some(session) = &view.info else { return Rows::new() };
    let mut notices = Notices { rows: Rows::new(), width };
    notices.add_suggestions(session, role);
    if let Some(problem) = &session.problem {
        match session.state {
            SessionState::Interrupted => {
                notices.add("! ", &format!("Interrupted: {problem}. /resume continues"), theme::WARNING);
            }
            SessionState::Waiting => notices.add("! ", &format!("Paused: {problem}"), theme::WARNING),
            _ => {}
        }
    }
    if let Some(problem) = view.unexplained_failure() {
        notices.add("! ", &format!("Failed: {problem}"), theme::BAD);
    }
    notices.rows
}

/// Returns the rows for an approval or a question. `how` says how to answer it.
pub fn approval(approval: &Approval, how: &str, width: usize) -> Rows {
    let Approval { tool, subject, why, .. } = approval;
    let who = approval.agent.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
    let style = theme::WARNING.bold();
    // A question and a sub-agent's call are not in the transcript above, so they are shown whole.
    let whole = |text: String| Margin::hanging("? ", style).text(&text, style, width);
    let mut rows = if approval.question {
        whole(format!("{who}{subject}"))
    } else if approval.agent.is_some() {
        whole(format!("{who}allow {tool}: {subject}"))
    } else {
        notice("? ", &format!("Allow {tool}: {}", text::fit(subject, width)), style, width)
    };
    if let Some(change) = &approval.diff
        && approval.agent.is_some()
    {
        rows.extend(diff::render(&change.lines().take(DIFF_SHOWN).collect::<Vec<_>>(), subject, width));
    }
    let advice = if approval.question { how.to_owned() } else { format!("{how}  ({why})") };
    if !approval.question && columns(&advice) + 2 > width {
        rows.extend(notice("  ", &format!("({why})"), theme::WARNING, width));
        rows.extend(notice("  ", how, theme::WARNING, width));
    } else if !advice.is_empty() {
        rows.extend(notice("  ", &advice, theme::WARNING, width));
    }
    rows
}

/// Returns the row that says so if the session waits for a person, for a sheet that hides what it waits for.
pub fn under_a_sheet(session: Option<&SessionInfo>, keymap: &Keymap, width: usize) -> Rows {
    let Some(pending) = session.and_then(|session| session.pending.as_ref()) else { return Rows::new() };
    let line = format!("{} to {pending}", keymap.hints(&[(Action::Close, "goes back")]));
    notice("? ", &text::fit(&line, width.saturating_sub(2)), theme::WARNING.bold(), width)
}

pub fn remark(remark: Option<&Remark>, width: usize) -> Rows {
    let Some(Remark { text, tone }) = remark else { return Rows::new() };
    let marker = if matches!(tone, Tone::Quiet) { "◦ " } else { "! " };
    notice(marker, text, theme::of_tone(*tone), width)
}

/// Returns about three rows at most.
fn notice(marker: &str, text: &str, style: Style, width: usize) -> Rows {
    Margin::hanging(marker, style).text(&text::fit(text, 3 * width), style, width)
}

struct Notices {
    rows: Rows,
    width: usize,
}

impl Notices {
    fn add(&mut self, marker: &str, text: &str, style: Style) {
        self.rows.extend(notice(marker, text, style, self.width));
    }

    /// Adds a notice that is cut to one row.
    fn add_row(&mut self, marker: &str, text: &str, style: Style) {
        self.add(marker, &text::fit(text, self.width.saturating_sub(2)), style);
    }

    fn add_suggestions(&mut self, session: &SessionInfo, role: Role) {
        for suggestion in session.suggestions.iter().take(SUGGESTIONS_SHOWN) {
            let number = suggestion.seq;
            let how = match role {
                Role::Drive => format!("/accept {number} or /reject {number}"),
                _ => "waiting".into(),
            };
            let line = format!("{how} · {} suggests: {}", suggestion.author, suggestion.preview);
            self.add_row("? ", &line, theme::WARNING);
        }
    }
}
