//! Styles. They use the terminal's own sixteen colours, so they suit a light one and a dark one.

use ratatui::style::{Color, Style};
use snaga_shared::SessionState;

use crate::narration::Tone;

pub const PLAIN: Style = Style::new();
pub const QUIET: Style = Style::new().dim();
pub const STRONG: Style = Style::new().bold();
pub const ACCENT: Style = Style::new().fg(Color::Cyan);
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const WARNING: Style = Style::new().fg(Color::Yellow);
pub const BAD: Style = Style::new().fg(Color::Red);
pub const SELECTED: Style = Style::new().reversed();

pub fn of_tone(tone: Tone) -> Style {
    match tone {
        Tone::Quiet => QUIET,
        Tone::Warning => WARNING,
        Tone::Error => BAD,
    }
}

pub fn of_state(state: SessionState) -> Style {
    match state {
        SessionState::Working => ACCENT,
        SessionState::Waiting | SessionState::Interrupted => WARNING,
        SessionState::Failed => BAD,
        SessionState::Idle | SessionState::Stopped | SessionState::Unknown => QUIET,
    }
}
