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
        if is_mouse_off_screen(&self.unread) {
            return self.unread.clear();
        }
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

/// Rows and columns count from 1, and the parser takes 1 from each without a check.
fn is_mouse_off_screen(sequence: &[u8]) -> bool {
    let [ESC, b'[', fields @ .., b'M' | b'm'] = sequence else { return false };
    let is_zero = |field: &[u8]| str::from_utf8(field).is_ok_and(|number| number.parse() == Ok(0_u16));
    fields.split(|byte| *byte == b';').skip(1).any(is_zero)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::string::bytes_regex;
    use proptest::test_runner::RngSeed;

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
            (&[b"\x1b[<0;0;5Ma\x1b[32;5;0Mb"], "a b"),
        ];
        for (reads, expected) in rows {
            let mut decoder = Decoder::default();
            let events: Vec<_> = reads.iter().flat_map(|read| decoder.feed(read)).map(describe).collect();
            assert_eq!(events.join(" "), *expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_bytes_cost_the_paste_that_follows(
            before in bytes_regex("(\x1b[\\[O]?[<?M]?|\x1b\\[<?[03]2?;[01];[01][Mm]|[0-9;:]{1,3}|0|99999|[~uMmRcAZ]|한|(?s-u:.)){0,16}").unwrap(),
            pasted in "(\\PC|[\r\n\x1b]){0,12}",
            length in 1..9usize,
        ) {
            let mut decoder = Decoder::default();
            for read in before.chunks(length) {
                decoder.feed(read);
                prop_assert!(decoder.unread.len() < LONGEST_SEQUENCE);
            }
            decoder.end_paste();
            let mut events = decoder.feed(&[PASTE_START, pasted.as_bytes(), PASTE_END].concat());
            prop_assert_eq!(events.pop(), Some(Event::Paste(pasted)));
        }
    }
}
