//! The normal mode of vim. Insert mode is the input as it is without this.

mod grammar;
mod places;

use std::ops::Range;

use self::grammar::{Command, Deed, NoCommand, Operator, Reach};
use self::places::Text;
use super::buffer::TextBuffer;

/// A count of digits alone never becomes a command.
const LONGEST_COMMAND: usize = 32;

#[derive(Default)]
pub struct Vim {
    pub is_normal: bool,
    /// These keys are not yet a command.
    keys: String,
    register: Register,
    last_change: Option<Command>,
    /// What was typed after the last change, which `.` types again.
    inserted: String,
    insert_began: Option<usize>,
}

#[derive(Default)]
struct Register {
    text: String,
    is_lines: bool,
}

/// `j` and `k` go by rows of the screen and on into the history, which only the input knows.
pub struct RowsToMove(pub isize);

impl Vim {
    /// Goes to normal mode, or drops a command that has been begun. Returns false if there was neither to do.
    pub fn escape(&mut self, buffer: &mut TextBuffer) -> bool {
        if self.is_normal {
            return !std::mem::take(&mut self.keys).is_empty();
        }
        if let Some(began) = self.insert_began.take() {
            self.inserted = buffer.text().get(began..buffer.cursor()).unwrap_or_default().to_owned();
        }
        self.is_normal = true;
        buffer.go_to(Text(buffer.text()).step(buffer.cursor(), 'h'));
        true
    }

    pub fn press(&mut self, key: char, buffer: &mut TextBuffer) -> RowsToMove {
        self.keys.push(key);
        let parsed = grammar::parse(&self.keys);
        if !matches!(parsed, Err(NoCommand::Unfinished)) || self.keys.len() > LONGEST_COMMAND {
            self.keys.clear();
        }
        match parsed {
            Ok(Command { count, deed: Deed::Move(Reach::Motion('j')) }) => return RowsToMove(count as isize),
            Ok(Command { count, deed: Deed::Move(Reach::Motion('k')) }) => {
                return RowsToMove(-(count as isize));
            }
            Ok(command) => self.run(command, buffer),
            Err(_) => {}
        }
        RowsToMove(0)
    }

    /// In normal mode the cursor stands on a character, and not behind the last.
    pub fn settle(&self, buffer: &mut TextBuffer) {
        let text = Text(buffer.text());
        if self.is_normal && buffer.cursor() == text.line(buffer.cursor()).end {
            buffer.go_to(text.step(buffer.cursor(), 'h'));
        }
    }

    fn run(&mut self, command: Command, buffer: &mut TextBuffer) {
        let Command { count, deed } = command;
        self.settle(buffer);
        let cursor = buffer.cursor();
        let text = Text(buffer.text());
        match deed {
            Deed::Move(reach) => buffer.go_to(destination(text, cursor, reach, count).unwrap_or(cursor)),
            Deed::Operate(operator, reach) => self.operate(operator, reach, count, buffer),
            Deed::Replace(c) => {
                let range = cursor..repeated(text, cursor, 'l', count);
                let replacement = c.to_string().repeat(text.0[range.clone()].chars().count().min(count));
                buffer.replace(range, &replacement);
                buffer.go_to(cursor + replacement.len().saturating_sub(c.len_utf8()));
            }
            Deed::Simple('.') => return self.repeat(buffer),
            Deed::Simple(key) => self.run_simple(key, count, buffer),
        }
        if !matches!(deed, Deed::Move(_) | Deed::Operate(Operator::Yank, _) | Deed::Simple('u')) {
            self.last_change = Some(command);
            self.insert_began = (!self.is_normal).then(|| buffer.cursor());
        }
    }

    fn repeat(&mut self, buffer: &mut TextBuffer) {
        let Some(command) = self.last_change else { return };
        self.run(command, buffer);
        if !self.is_normal {
            buffer.insert(&self.inserted);
            self.escape(buffer);
        }
    }

    fn run_simple(&mut self, key: char, count: usize, buffer: &mut TextBuffer) {
        let cursor = buffer.cursor();
        let text = Text(buffer.text());
        let line = text.line(cursor);
        self.is_normal = !"iaIAoO".contains(key);
        match key {
            'a' => buffer.go_to(text.step(cursor, 'l')),
            'I' => buffer.go_to(text.step(cursor, '^')),
            'A' => buffer.go_to(line.end),
            'o' => buffer.replace(line.end..line.end, "\n"),
            'O' => {
                buffer.replace(line.start..line.start, "\n");
                buffer.go_to(line.start);
            }
            'p' | 'P' => self.put(key == 'p', count, buffer),
            'u' => (0..count).for_each(|_| buffer.undo()),
            'J' if line.end < text.0.len() => {
                buffer.replace(line.end..text.step(line.end + 1, '^'), " ");
                buffer.go_to(line.end);
            }
            '~' => {
                let range = cursor..repeated(text, cursor, 'l', count);
                let toggle = |c: char| {
                    if c.is_lowercase() { c.to_uppercase().to_string() } else { c.to_lowercase().to_string() }
                };
                let toggled: String = text.0[range.clone()].chars().map(toggle).collect();
                buffer.replace(range, &toggled);
                buffer.go_to(cursor + toggled.len());
            }
            _ => {}
        }
    }

    fn put(&self, is_after: bool, count: usize, buffer: &mut TextBuffer) {
        let cursor = buffer.cursor();
        let text = Text(buffer.text());
        let line = text.line(cursor);
        let held = &self.register.text;
        let (at, piece) = match (self.register.is_lines, is_after) {
            (true, true) => (line.end, format!("\n{held}")),
            (true, false) => (line.start, format!("{held}\n")),
            (false, true) => (text.step(cursor, 'l'), held.clone()),
            (false, false) => (cursor, held.clone()),
        };
        let count = count.min(snaga_shared::limits::MESSAGE / piece.len().max(1));
        buffer.replace(at..at, &piece.repeat(count));
        let on_its_end = Text(buffer.text()).step(buffer.cursor(), 'h');
        buffer.go_to(if self.register.is_lines { at + usize::from(is_after) } else { on_its_end });
    }

    fn operate(&mut self, operator: Operator, reach: Reach, count: usize, buffer: &mut TextBuffer) {
        let text = Text(buffer.text());
        let Some(mut range) = covered(text, buffer.cursor(), operator, reach, count) else { return };
        let is_lines = is_by_lines(reach);
        if is_lines || !range.is_empty() {
            self.register = Register { text: text.0[range.clone()].to_owned(), is_lines };
        }
        let start = range.start;
        match operator {
            Operator::Yank if is_lines => return,
            Operator::Yank => return buffer.go_to(start),
            Operator::Change => self.is_normal = false,
            Operator::Delete if is_lines && range.end < text.0.len() => range.end += 1,
            Operator::Delete if is_lines => range.start = start.saturating_sub(1),
            Operator::Delete => {}
        }
        buffer.replace(range, "");
        buffer.go_to(start);
    }
}

fn is_by_lines(reach: Reach) -> bool {
    matches!(reach, Reach::Lines | Reach::Motion('j' | 'k' | 'g' | 'G'))
}

fn repeated(text: Text, from: usize, key: char, count: usize) -> usize {
    (0..count).fold(from, |place, _| text.step(place, key))
}

fn destination(text: Text, from: usize, reach: Reach, count: usize) -> Option<usize> {
    match reach {
        Reach::Motion(key) => Some(repeated(text, from, key, count)),
        Reach::Find(key, wanted) => text.find(from, key, wanted, count),
        Reach::Lines => Some(repeated(text, from, 'j', count - 1)),
        Reach::Object { .. } => None,
    }
}

/// Returns what an operator acts on. Whole lines are without the last one's line break.
fn covered(text: Text, from: usize, operator: Operator, reach: Reach, count: usize) -> Option<Range<usize>> {
    let to = match reach {
        Reach::Object { is_around, of } => return text.object(from, of, is_around),
        // `cw` leaves the space after the word, and `dw` the line break.
        Reach::Motion(key @ ('w' | 'W')) => {
            let last = repeated(text, from, key, count - 1);
            let keeps_space = operator == Operator::Change && !text.is_blank(last);
            let end = if keeps_space { text.word_end(last, key) } else { text.step(last, key) };
            end.min(text.line(last).end)
        }
        Reach::Motion('e' | 'E') | Reach::Find('f' | 't', _) => {
            text.after(destination(text, from, reach, count)?)
        }
        _ => destination(text, from, reach, count)?,
    };
    let range = from.min(to)..from.max(to);
    Some(if is_by_lines(reach) { text.line(range.start).start..text.line(range.end).end } else { range })
}

#[cfg(test)]
mod tests {
    use crate::tui::input::Input;

    /// `␛` stands for Esc, and `|` marks the cursor.
    fn after(keys: &str) -> String {
        let mut input = Input::default();
        for key in keys.chars() {
            if key == '␛' {
                input.escape_to_normal_mode();
            } else {
                input.type_char(key);
            }
        }
        let mut text = input.text();
        text.insert(input.buffer.cursor(), '|');
        text
    }

    #[test]
    fn keys_do_what_they_do_in_vim() {
        for (keys, expected) in [
            ("one two␛", "one tw|o"),
            ("one two.three␛0w", "one |two.three"),
            ("one two.three␛0wW", "one two.thre|e"),
            ("one two three␛0d2w", "|three"),
            ("one two three␛bbcw2␛", "one |2 three"),
            ("one two three␛0dw.", "|three"),
            ("one two three␛0cwx␛w.", "x |x three"),
            ("one two␛0de", "| two"),
            ("a, b, c␛02dt,", "|, c"),
            ("a, b, c␛dF,", "a, b|c"),
            ("f(a, (b), c) d␛0fbllci(x", "f(x|) d"),
            ("say \"hi there\" now␛0di\"", "say \"|\" now"),
            ("one two three␛bbdaw", "one |three"),
            ("a␛ob␛oc␛ggddp", "b\n|a\nc"),
            ("a␛ob␛dd", "|a"),
            ("a␛ob␛kJ", "a| b"),
            ("ab␛0xp", "b|a"),
            ("héé␛02~", "HÉ|é"),
            ("abc␛02rx", "x|xc"),
            ("abc␛0Du", "|abc"),
            ("  abc␛I-␛A!", "  -abc!|"),
            ("abc␛d␛x", "a|b"),
            ("␛/help", "/help|"),
        ] {
            assert_eq!(after(keys), expected, "{keys}");
        }
    }

    #[test]
    fn no_keys_make_it_panic() {
        let keys: Vec<_> =
            "␛␛␛hjklwbeWBE0^$gGfFtTdcyxXsSDCYr~JpPu.iaIAoO2(\")한e\u{301} \n".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            assert!(
                after(&(0..80).map(|_| keys[random.usize(..keys.len())]).collect::<String>()).contains('|')
            );
        }
    }
}
