//! Cuts what the terminal sends into events, wherever its reads happen to end.

use crossterm::event::{Event, KeyCode};
use terminput_crossterm::to_crossterm;

const ESC: u8 = 0x1b;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

/// A sequence that is longer than this is none that a terminal sends.
const LONGEST_SEQUENCE: usize = 64;

#[derive(Default)]
pub struct Decoder {
    /// These are not yet a whole event.
    unread: Vec<u8>,
    /// The text so far of a paste that has not ended.
    paste: Option<Vec<u8>>,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        for (at, &byte) in bytes.iter().enumerate() {
            self.push(byte, at + 1 == bytes.len(), &mut events);
        }
        events
    }

    pub fn is_in_paste(&self) -> bool {
        self.paste.is_some()
    }

    pub fn end_paste(&mut self) -> Option<Event> {
        let text = self.paste.take()?;
        Some(Event::Paste(String::from_utf8_lossy(text.strip_suffix(PASTE_END).unwrap_or(&text)).into()))
    }

    fn push(&mut self, byte: u8, is_last: bool, events: &mut Vec<Event>) {
        if let Some(text) = &mut self.paste {
            text.push(byte);
            if text.ends_with(PASTE_END) {
                events.extend(self.end_paste());
            }
            return;
        }
        // It begins a sequence, whatever came before it.
        if byte == ESC && std::mem::take(&mut self.unread) == [ESC] {
            events.push(Event::Key(KeyCode::Esc.into()));
        }
        self.unread.push(byte);
        if self.unread == PASTE_START {
            self.unread.clear();
            self.paste = Some(Vec::new());
        } else if byte != ESC || is_last {
            self.parse(is_last, events);
        }
    }

    fn parse(&mut self, is_last: bool, events: &mut Vec<Event>) {
        match terminput::Event::parse_from(&self.unread) {
            Ok(None) if self.unread.len() < LONGEST_SEQUENCE => return,
            Ok(Some(event)) => events.extend(to_crossterm(event)),
            // A byte that is not UTF-8 is shown as such, and takes none of the next ones with it.
            Err(_) if !self.unread.starts_with(&[ESC]) => {
                events.push(Event::Key(KeyCode::Char(char::REPLACEMENT_CHARACTER).into()));
                for byte in std::mem::take(&mut self.unread).into_iter().skip(1) {
                    self.push(byte, is_last, events);
                }
                return;
            }
            Ok(None) | Err(_) => {}
        }
        self.unread.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(event: Event) -> String {
        match event {
            Event::Key(key) => crate::tui::keys::Key::from(key).to_string(),
            Event::Paste(text) => format!("<{text}>"),
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn events_are_whole_wherever_the_reads_end() {
        let rows: &[(&[&[u8]], &str)] = &[
            (&[b"a\x1b[A\x1b\r\n\x1b[Z"], "a Up Alt-Enter Ctrl-j Shift-Tab"),
            (&[b"\x1b", b"a"], "Esc a"),
            (&[b"\x1b\x1b\x1b[B"], "Esc Esc Down"),
            (&[b"\xc3", b"\xa9\x1b[1;", b"3A"], "é Alt-Up"),
            (&[b"f\xe9", b" a\xff"], "f \u{fffd} Space a \u{fffd}"),
            (&[b"\x1b[200~a\r\x1b[31m\x1b", b"[201~\r"], "<a\r\x1b[31m> Enter"),
            (&[b"\x1b[31mx\x1b[0m\x1b[O"], "x FocusLost"),
        ];
        for (reads, expected) in rows {
            let mut decoder = Decoder::default();
            let events: Vec<_> = reads.iter().flat_map(|read| decoder.feed(read)).map(describe).collect();
            assert_eq!(events.join(" "), *expected);
        }
    }
}
