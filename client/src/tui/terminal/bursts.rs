//! Tells a paste that comes without brackets from typing. Nobody types on within an instant of Enter, so
//! a line break that has more text right behind it is a part of that text.

use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use tokio::time::Instant;

/// An Enter that follows text as closely as this was not pressed by a finger.
const FASTER_THAN_FINGERS: Duration = Duration::from_millis(8);

/// Such an Enter waits this long for more text. It may be the last key of a script, which must send.
const NEXT_LINE: Duration = Duration::from_millis(25);

/// A paste has ended once the terminal has been quiet for this long.
const QUIET: Duration = Duration::from_millis(80);

#[derive(Default)]
pub struct Bursts {
    /// This text has come together, and is not yet known to be keys or the whole of a paste.
    held: String,
    is_paste: bool,
    last_text: Option<Instant>,
    /// The last event was a key that types nothing, or a paste in brackets, and came then.
    last_command: Option<Instant>,
}

impl Bursts {
    /// Takes events that have arrived together, and returns those that need not wait.
    pub fn sort(&mut self, arrived: Vec<Event>, now: Instant) -> Vec<Event> {
        let is_recent = |moment: Option<Instant>, span| moment.is_some_and(|moment| now - moment < span);
        let mut follows_text = is_recent(self.last_text, FASTER_THAN_FINGERS);
        let mut events = Vec::new();
        for event in arrived {
            match text_of(&event) {
                // This may be the second key of a chord, or the Enter that sends a paste.
                Some(c) if is_recent(self.last_command.take(), QUIET) => {
                    follows_text = c != '\r';
                    events.push(event);
                }
                Some(c) => {
                    let is_another_enter = c == '\r' && self.held.bytes().all(|byte| byte == b'\r');
                    self.is_paste |= self.held.ends_with(['\r', '\n']) && !is_another_enter;
                    self.held.push(c);
                    self.last_text = Some(now);
                }
                None if matches!(event, Event::Key(_) | Event::Paste(_)) => {
                    // A control character within a paste, such as a form feed, does not end it.
                    let was_paste = self.is_paste;
                    events.extend(self.release());
                    events.push(event);
                    self.is_paste = was_paste;
                    self.last_command = (!was_paste).then_some(now);
                    follows_text = false;
                }
                None if self.is_paste => events.push(event),
                None => {
                    events.extend(self.release());
                    events.push(event);
                }
            }
        }
        let may_be_a_line = self.held.ends_with('\r') && (follows_text || self.held.len() > 1);
        if !self.is_paste && !may_be_a_line {
            events.extend(self.release());
        }
        events
    }

    /// Returns when what is held is to be released.
    pub fn due(&self) -> Option<Instant> {
        let wait = if self.is_paste { Some(QUIET) } else { (!self.held.is_empty()).then_some(NEXT_LINE) };
        Some(self.last_text? + wait?)
    }

    pub fn release(&mut self) -> Vec<Event> {
        let held = std::mem::take(&mut self.held);
        if std::mem::take(&mut self.is_paste) && !held.is_empty() {
            return vec![Event::Paste(held)];
        }
        held.chars().map(key_of).map(Event::Key).collect()
    }
}

/// Returns the character of a text that would arrive as this event.
fn text_of(event: &Event) -> Option<char> {
    let key = event.as_key_press_event()?;
    match (key.code, key.modifiers) {
        (KeyCode::Enter, KeyModifiers::NONE) => Some('\r'),
        (KeyCode::Tab, KeyModifiers::NONE) => Some('\t'),
        (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
        (KeyCode::Char(c), KeyModifiers::NONE) => Some(c),
        (KeyCode::Char(c), KeyModifiers::SHIFT) => Some(c.to_ascii_uppercase()),
        _ => None,
    }
}

fn key_of(c: char) -> KeyEvent {
    match c {
        '\r' => KeyCode::Enter.into(),
        '\t' => KeyCode::Tab.into(),
        '\n' => KeyEvent::new(KeyCode::Char('j'), KeyModifiers::CONTROL),
        _ => KeyCode::Char(c).into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::decoder::Decoder;
    use super::*;

    /// Each read comes so many milliseconds after the start. A paste is written `<so>`, and other keys as `^`.
    fn sorted(reads: &[(u64, &str)]) -> String {
        let start = Instant::now();
        let mut bursts = Bursts::default();
        let mut events = Vec::new();
        for (after, read) in reads {
            let now = start + Duration::from_millis(*after);
            if bursts.due().is_some_and(|due| due <= now) {
                events.extend(bursts.release());
            }
            events.extend(bursts.sort(Decoder::default().feed(read.as_bytes()), now));
        }
        let describe = |event: Event| match event {
            Event::Paste(text) => format!("<{text}>"),
            other => text_of(&other).unwrap_or('^').into(),
        };
        events.into_iter().chain(bursts.release()).map(describe).collect()
    }

    #[test]
    fn an_enter_is_a_key_unless_text_comes_right_behind_it() {
        let rows: &[(&[(u64, &str)], &str)] = &[
            (&[(0, "a\r!b\rc")], "<a\r!b\rc>"),
            (&[(0, "a\r\nb\r\n"), (500, "\r")], "<a\r\nb\r\n>\r"),
            (&[(0, "!a\r"), (20, "b\r"), (90, "c\r")], "<!a\rb\rc\r>"),
            (&[(0, "a"), (1, "\r"), (2, "b"), (3, "\r")], "a<\rb\r>"),
            (&[(0, "a\rb\x0c\rc\r")], "<a\rb>^<\rc\r>"),
            (&[(0, "hello\r"), (200, "again\r")], "hello\ragain\r"),
            (&[(0, "a"), (60, "\r"), (70, "b")], "a\rb"),
            (&[(0, "\x1b[200~a\x1b[201~"), (1, "\rb")], "<a>\rb"),
            (&[(0, "\x18ca\rb")], "^c<a\rb>"),
            (&[(0, "\r\r")], "\r\r"),
        ];
        for (reads, expected) in rows {
            assert_eq!(sorted(reads), *expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn text_arrives_whole_and_in_order_at_any_pace(reads in prop::collection::vec((0..100u64, "[aZ한 \r\n\t]{1,4}"), 0..12)) {
            let mut now = 0;
            let mut timed = Vec::new();
            for (pause, read) in &reads {
                now += pause;
                timed.push((now, read.as_str()));
            }
            let typed: String = timed.iter().map(|(_, read)| *read).collect();
            prop_assert_eq!(sorted(&timed).replace(['<', '>'], ""), typed);
        }
    }
}
