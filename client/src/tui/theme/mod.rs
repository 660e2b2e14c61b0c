//! Styles say what text means, in inks. The palette turns inks into colours as the last step of a
//! frame, so nothing that is laid out depends on the theme or the terminal.

mod palette;

use ratatui::style::{Color, Style};
use snaga_shared::SessionState;

pub use self::palette::{ColourDepth, Palette};
use crate::narration::Tone;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ink {
    Text,
    Quiet,
    Rule,
    Accent,
    Good,
    Warning,
    Bad,
    Keyword,
    Literal,
    Constant,
    Function,
    Type,
    // The rest are backgrounds.
    Page,
    Surface,
    Selection,
    Added,
    Removed,
    AddedWords,
    RemovedWords,
    Found,
}

impl Ink {
    pub const fn style(self) -> Style {
        let placeholder = Color::Indexed(self as u8);
        if self.is_background() { PLAIN.bg(placeholder) } else { PLAIN.fg(placeholder) }
    }

    const fn is_background(self) -> bool {
        self as u8 >= Self::Page as u8
    }
}

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = PLAIN.bold();
pub const QUIET: Style = Ink::Quiet.style();
pub const RULE: Style = Ink::Rule.style();
pub const ACCENT: Style = Ink::Accent.style();
pub const GOOD: Style = Ink::Good.style();
pub const WARNING: Style = Ink::Warning.style();
pub const BAD: Style = Ink::Bad.style();
pub const SURFACE: Style = Ink::Surface.style();
pub const SELECTED: Style = Ink::Selection.style();
pub const ADDED: Style = Ink::Added.style();
pub const REMOVED: Style = Ink::Removed.style();
pub const ADDED_WORDS: Style = Ink::AddedWords.style();
pub const REMOVED_WORDS: Style = Ink::RemovedWords.style();
pub const FOUND: Style = Ink::Found.style();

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
