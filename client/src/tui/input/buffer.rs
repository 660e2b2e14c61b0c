//! Text with a cursor, and the record of its changes that undo walks back.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::chips;

#[derive(Clone, Copy)]
pub enum Motion {
    Left,
    Right,
    WordLeft,
    WordRight,
    SpaceLeft,
    LineStart,
    LineEnd,
}

/// What it takes to reverse an edit. Applying it gives the change that reverses that again.
struct Change {
    range: Range<usize>,
    text: String,
    cursor: usize,
}

#[derive(Default)]
pub struct TextBuffer {
    text: String,
    cursor: usize,
    undo: Vec<Change>,
    redo: Vec<Change>,
    /// The last change is a word that is still being typed.
    is_typing: bool,
}

impl TextBuffer {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn cursor(&self) -> usize {
        self.cursor
    }

    pub fn go_to(&mut self, cursor: usize) {
        self.cursor = self.text.floor_char_boundary(cursor);
        self.is_typing = false;
    }

    /// Returns where the motion would take the cursor.
    pub fn reach(&self, motion: Motion) -> usize {
        let (before, after) = self.text.split_at(self.cursor);
        let mut back = before.graphemes(true).rev();
        let mut ahead = after.graphemes(true);
        let is_letter = |c: char| c.is_alphanumeric() || c == '_';
        match motion {
            Motion::Left => self.cursor - back.next().map_or(0, str::len),
            Motion::Right => self.cursor + ahead.next().map_or(0, str::len),
            Motion::WordLeft => self.cursor - past_a_word(back, is_letter),
            Motion::WordRight => self.cursor + past_a_word(ahead, is_letter),
            Motion::SpaceLeft => self.cursor - past_a_word(back, |c| !c.is_whitespace()),
            Motion::LineStart => before.rfind('\n').map_or(0, |end| end + 1),
            Motion::LineEnd => self.cursor + after.find('\n').unwrap_or(after.len()),
        }
    }

    /// Replaces a range, and leaves the cursor after the new text.
    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        if self.text[range.clone()] != *text {
            let cursor = range.start + text.len();
            let reverse = self.apply(Change { range, text: text.into(), cursor });
            self.undo.push(reverse);
            self.redo.clear();
        }
    }

    pub fn insert(&mut self, text: &str) {
        self.replace(self.cursor..self.cursor, text);
    }

    /// Types a character. A word, with the space after it, is one step of undo.
    pub fn type_char(&mut self, c: char) {
        match self.undo.last_mut().filter(|_| self.is_typing) {
            Some(word) => {
                self.text.insert(self.cursor, c);
                self.cursor += c.len_utf8();
                word.range.end = self.cursor;
            }
            None => self.insert(c.encode_utf8(&mut [0; 4])),
        }
        self.is_typing = !c.is_whitespace();
    }

    /// Removes and returns what lies between the cursor and `to`.
    pub fn remove_to(&mut self, to: usize) -> String {
        let range = to.min(self.cursor)..to.max(self.cursor);
        let removed = self.text[range.clone()].to_owned();
        self.replace(range, "");
        removed
    }

    /// Swaps the characters around the cursor, or the last two of a line.
    pub fn transpose(&mut self) {
        let end = self.reach(Motion::Right).min(self.reach(Motion::LineEnd));
        let mut back = self.text[self.reach(Motion::LineStart)..end].graphemes(true).rev();
        if let Some((second, first)) = back.next().zip(back.next()) {
            let swapped = format!("{second}{first}");
            self.replace(end - swapped.len()..end, &swapped);
            self.go_to(end);
        }
    }

    pub fn undo(&mut self) {
        if let Some(change) = self.undo.pop() {
            let reverse = self.apply(change);
            self.redo.push(reverse);
        }
    }

    pub fn redo(&mut self) {
        if let Some(change) = self.redo.pop() {
            let reverse = self.apply(change);
            self.undo.push(reverse);
        }
    }

    fn apply(&mut self, Change { range, text, cursor }: Change) -> Change {
        let reverse = Change {
            range: range.start..range.start + text.len(),
            text: self.text[range.clone()].to_owned(),
            cursor: self.cursor,
        };
        self.text.replace_range(range, &text);
        self.go_to(cursor);
        reverse
    }
}

/// Counts the bytes up to the far side of the next word. A chip is a word by itself.
fn past_a_word<'a>(graphemes: impl Iterator<Item = &'a str>, is_part: impl Fn(char) -> bool) -> usize {
    let mut bytes = 0;
    let mut is_inside = false;
    for grapheme in graphemes {
        if grapheme.contains(chips::is_chip) {
            return if is_inside { bytes } else { bytes + grapheme.len() };
        }
        let is_in_word = grapheme.starts_with(&is_part);
        if is_inside && !is_in_word {
            break;
        }
        bytes += grapheme.len();
        is_inside = is_in_word;
    }
    bytes
}
