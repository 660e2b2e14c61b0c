//! One key, as a terminal reports it, a setting names it and a hint shows it.

use std::fmt;

use crossterm::event::KeyCode::{self, Char};
use crossterm::event::{KeyEvent, KeyModifiers};
use snaga_shared::key_names::{BaseKey, WrittenKey};

const MODIFIERS: [(&str, KeyModifiers); 3] =
    [("Ctrl-", KeyModifiers::CONTROL), ("Alt-", KeyModifiers::ALT), ("Shift-", KeyModifiers::SHIFT)];

const NAMES: [(BaseKey, KeyCode); 16] = [
    (BaseKey::Enter, KeyCode::Enter),
    (BaseKey::Esc, KeyCode::Esc),
    (BaseKey::Tab, KeyCode::Tab),
    (BaseKey::Backspace, KeyCode::Backspace),
    (BaseKey::Delete, KeyCode::Delete),
    (BaseKey::Insert, KeyCode::Insert),
    (BaseKey::Up, KeyCode::Up),
    (BaseKey::Down, KeyCode::Down),
    (BaseKey::Left, KeyCode::Left),
    (BaseKey::Right, KeyCode::Right),
    (BaseKey::Home, KeyCode::Home),
    (BaseKey::End, KeyCode::End),
    (BaseKey::PgUp, KeyCode::PageUp),
    (BaseKey::PgDn, KeyCode::PageDown),
    (BaseKey::Space, Char(' ')),
    (BaseKey::Comma, Char(',')),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    code: KeyCode,
    modifiers: KeyModifiers,
}

impl Key {
    /// Returns the same key for all those that a terminal cannot tell apart.
    fn new(code: KeyCode, modifiers: KeyModifiers) -> Self {
        let has_control = modifiers.contains(KeyModifiers::CONTROL);
        let code = match code {
            KeyCode::BackTab => KeyCode::Tab,
            Char('4') if has_control => Char('\\'),
            Char('5') if has_control => Char(']'),
            Char('6') if has_control => Char('^'),
            Char('7' | '/') if has_control => Char('_'),
            Char(c) if has_control => Char(c.to_ascii_lowercase()),
            Char(c) if modifiers.contains(KeyModifiers::SHIFT) => Char(c.to_ascii_uppercase()),
            other => other,
        };
        // A character's case already says whether Shift was held.
        let modifiers = if matches!(code, Char(_)) { modifiers - KeyModifiers::SHIFT } else { modifiers };
        Self { code, modifiers }
    }

    /// Returns what an xterm sends for this key. A program may have asked for its own form of the arrows.
    pub fn encoded(self, application_cursor: bool) -> String {
        let arrow = |letter| format!("\x1b{}{letter}", if application_cursor { 'O' } else { '[' });
        let plain = match self.code {
            Char(c) if self.modifiers.contains(KeyModifiers::CONTROL) && c.is_ascii() => {
                char::from(c as u8 & 0x1f).into()
            }
            Char(c) => c.into(),
            KeyCode::Enter => "\r".into(),
            KeyCode::Tab if self.modifiers.contains(KeyModifiers::SHIFT) => "\x1b[Z".into(),
            KeyCode::Tab => "\t".into(),
            KeyCode::Backspace => "\x7f".into(),
            KeyCode::Esc => "\x1b".into(),
            KeyCode::Up => arrow('A'),
            KeyCode::Down => arrow('B'),
            KeyCode::Right => arrow('C'),
            KeyCode::Left => arrow('D'),
            KeyCode::Home => arrow('H'),
            KeyCode::End => arrow('F'),
            KeyCode::Insert => "\x1b[2~".into(),
            KeyCode::Delete => "\x1b[3~".into(),
            KeyCode::PageUp => "\x1b[5~".into(),
            KeyCode::PageDown => "\x1b[6~".into(),
            KeyCode::F(number @ 1..=4) => format!("\x1bO{}", char::from(b'O' + number)),
            KeyCode::F(number @ 5..=12) => {
                format!("\x1b[{}~", [15, 17, 18, 19, 20, 21, 23, 24][usize::from(number) - 5])
            }
            _ => String::new(),
        };
        if self.modifiers.contains(KeyModifiers::ALT) { format!("\x1b{plain}") } else { plain }
    }

    pub fn is_escape(self) -> bool {
        self.code == KeyCode::Esc
    }

    pub fn typed_with_alt(self) -> Option<char> {
        self.code.as_char().filter(|_| self.modifiers == KeyModifiers::ALT)
    }

    /// Returns the character that this key types, if any.
    pub fn typed(self) -> Option<char> {
        self.code.as_char().filter(|_| self.modifiers.is_empty())
    }
}

impl From<WrittenKey> for Key {
    fn from(written: WrittenKey) -> Self {
        let mut modifiers = KeyModifiers::NONE;
        modifiers.set(KeyModifiers::CONTROL, written.control);
        modifiers.set(KeyModifiers::ALT, written.alt);
        modifiers.set(KeyModifiers::SHIFT, written.shift);
        let code = match written.base {
            BaseKey::Character(c) => Char(c),
            BaseKey::Function(number) => KeyCode::F(number),
            named => NAMES.iter().find(|(known, _)| *known == named).map_or(KeyCode::Null, |(_, code)| *code),
        };
        Self::new(code, modifiers)
    }
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        Self::new(event.code, event.modifiers)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (prefix, _) in MODIFIERS.iter().filter(|(_, modifier)| self.modifiers.contains(*modifier)) {
            f.write_str(prefix)?;
        }
        match NAMES.iter().find(|(_, code)| *code == self.code) {
            Some((name, _)) => write!(f, "{name:?}"),
            None => self.code.fmt(f),
        }
    }
}
