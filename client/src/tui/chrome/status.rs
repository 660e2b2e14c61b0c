//! The status line: the session on screen, and what a key would do now.

use std::time::Duration;

use ratatui::text::{Line, Span};
use snaga_shared::{Role, SessionInfo, SessionState, Timestamp, Viewer, prose};

use crate::text;
use crate::tui::keys::{Action, Keymap};
use crate::tui::theme;

const SPINNER: [&str; 4] = ["◐ ", "◓ ", "◑ ", "◒ "];

/// Once a turn has lasted this long, the status says how long.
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

/// Returns the line that takes the place of the status while the prefix waits for its key.
pub fn after_prefix(keymap: &Keymap) -> Line<'static> {
    let mut line = Line::default();
    for (action, does) in AFTER_PREFIX {
        if let Some(chord) = keymap.chords(action).iter().find(|chord| chord.after_prefix) {
            line.push_span(Span::styled(format!("  {}", chord.key), theme::ACCENT.bold()));
            line.push_span(format!(" {does}"));
        }
    }
    line
}

pub struct StatusLine<'a> {
    pub session: &'a SessionInfo,
    pub role: Role,
    pub is_reconnecting: bool,
    /// The keys go to a sheet, which has hints of its own.
    pub is_under_a_sheet: bool,
}

impl StatusLine<'_> {
    pub fn render(&self, keymap: &Keymap, width: usize) -> Line<'static> {
        let mut line = Line::from("  ");
        line.push_span(Span::styled(text::fit(&self.session.name, width / 3), theme::STRONG));
        for part in self.parts(width) {
            line.push_span(Span::styled(" · ", theme::QUIET));
            line.push_span(part);
        }
        let hint = Span::styled(self.hint(keymap), theme::QUIET);
        let gap = width.saturating_sub(line.width() + hint.width() + 2);
        if gap >= 2 && !self.is_under_a_sheet {
            line.extend([" ".repeat(gap).into(), hint]);
        }
        line
    }

    /// Returns what follows the name. A mode or a permission is shown only if it is not the default.
    fn parts(&self, width: usize) -> Vec<Span<'static>> {
        let session = self.session;
        let mut parts = vec![self.state()];
        if let Some(model) = &session.model {
            parts.push(Span::styled(text::fit(model, width / 3), theme::QUIET));
        }
        if session.fallback_for.is_some() {
            parts.push(Span::styled("fallback", theme::WARNING));
        }
        parts.extend(session.spent.dollars().map(|cost| Span::styled(cost, theme::QUIET)));
        if let Some(mode) = session.mode.as_ref().filter(|mode| *mode != "execute") {
            parts.push(Span::styled(format!("{} mode", text::fit(mode, 16)), theme::ACCENT));
        }
        if !session.terminals.is_empty() {
            parts.push(Span::styled(prose::counted(session.terminals.len(), "terminal"), theme::QUIET));
        }
        if let Some(permission) = session.permission.as_ref().filter(|permission| *permission != "auto") {
            parts.push(Span::styled(text::fit(permission, 16), theme::WARNING));
        }
        if let Some(others) = other_viewers(session) {
            parts.push(Span::styled(text::fit(&others, width), theme::ACCENT));
        }
        parts
    }

    fn state(&self) -> Span<'static> {
        let session = self.session;
        if self.is_reconnecting {
            return Span::styled("reconnecting", theme::WARNING);
        }
        if session.state != SessionState::Working {
            return Span::styled(session.state.to_string(), theme::of_state(session.state));
        }
        let now = Timestamp::now();
        let spinner = SPINNER[(now.0 / 250) as usize % SPINNER.len()];
        let mut state = format!("{spinner}{}", if session.compacting { "compacting" } else { "working" });
        let lasted = now.since(session.turn_began.unwrap_or(now));
        if lasted >= NOTICEABLE {
            state += &format!(" {}", text::short_duration(lasted));
        }
        Span::styled(state, theme::ACCENT)
    }

    fn hint(&self, keymap: &Keymap) -> String {
        // A session whose goal is paused waits without a turn, and so has nothing to interrupt.
        let has_turn = self.session.turn_began.is_some() || self.session.pending.is_some();
        let is_busy = matches!(self.session.state, SessionState::Working | SessionState::Waiting);
        let hint = match self.role {
            Role::Drive if is_busy && has_turn => (Action::Interrupt, "interrupts"),
            Role::Suggest => (Action::Send, "suggests"),
            _ => (Action::Help, "keys"),
        };
        keymap.hints(&[hint])
    }
}

fn other_viewers(session: &SessionInfo) -> Option<String> {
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
