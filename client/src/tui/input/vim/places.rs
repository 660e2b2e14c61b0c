//! Where the motions and objects of vim lead in a text. Places are bytes, at the start of a grapheme.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Blank,
    Word,
    Punctuation,
}

/// For `W`, `B` and `E`, all that is not blank is one class.
fn class(grapheme: &str, key: char) -> Class {
    match grapheme.chars().next() {
        None => Class::Blank,
        Some(c) if c.is_whitespace() => Class::Blank,
        Some(c) if key.is_uppercase() || c.is_alphanumeric() || c == '_' => Class::Word,
        Some(_) => Class::Punctuation,
    }
}

#[derive(Clone, Copy)]
pub struct Text<'a>(pub &'a str);

impl<'a> Text<'a> {
    fn at(self, place: usize) -> &'a str {
        self.0[place..].graphemes(true).next().unwrap_or_default()
    }

    pub fn after(self, place: usize) -> usize {
        place + self.at(place).len()
    }

    pub fn before(self, place: usize) -> usize {
        place - self.0[..place].graphemes(true).next_back().map_or(0, str::len)
    }

    /// Returns the line around a place, without its line break.
    pub fn line(self, place: usize) -> Range<usize> {
        let start = self.0[..place].rfind('\n').map_or(0, |end| end + 1);
        start..self.0[place..].find('\n').map_or(self.0.len(), |length| place + length)
    }

    fn skip(self, from: usize, skips: impl Fn(&str) -> bool) -> usize {
        from + self.0[from..].graphemes(true).take_while(|it| skips(it)).map(str::len).sum::<usize>()
    }

    fn skip_back(self, from: usize, skips: impl Fn(&str) -> bool) -> usize {
        from - self.0[..from].graphemes(true).rev().take_while(|it| skips(it)).map(str::len).sum::<usize>()
    }

    /// Returns the end of the run of one class that `place` is in.
    pub fn word_end(self, place: usize, key: char) -> usize {
        self.skip(place, |it| class(it, key) == class(self.at(place), key))
    }

    pub fn is_blank(self, place: usize) -> bool {
        class(self.at(place), 'w') == Class::Blank
    }

    /// Returns where one step of a motion leads.
    pub fn step(self, from: usize, key: char) -> usize {
        let is_blank = |it: &str| class(it, key) == Class::Blank;
        let line = self.line(from);
        match key {
            'h' => self.before(from).max(line.start),
            'l' => self.after(from).min(line.end),
            'j' if line.end < self.0.len() => line.end + 1,
            'k' => line.start.saturating_sub(1),
            '0' => line.start,
            '^' => self.skip(line.start, is_blank).min(line.end),
            '$' => line.end,
            'g' => 0,
            'G' => self.line(self.0.len()).start,
            'w' | 'W' => self.skip(self.word_end(from, key), is_blank),
            'e' | 'E' => self.before(self.word_end(self.skip(self.after(from), is_blank), key)).max(from),
            'b' | 'B' => {
                let end = self.skip_back(from, is_blank);
                self.skip_back(end, |it| class(it, key) == class(self.at(self.before(end)), key))
            }
            _ => from,
        }
    }

    /// Returns where `f`, `F`, `t` or `T` lead, if the line has `wanted` that often.
    pub fn find(self, from: usize, key: char, wanted: char, count: usize) -> Option<usize> {
        let line = self.line(from);
        if key.is_lowercase() {
            let start = self.after(from).min(line.end);
            let found = start + self.0[start..line.end].match_indices(wanted).nth(count - 1)?.0;
            Some(if key == 't' { self.before(found) } else { found })
        } else {
            let found = line.start + self.0[line.start..from].rmatch_indices(wanted).nth(count - 1)?.0;
            Some(if key == 'T' { self.after(found) } else { found })
        }
    }

    /// Returns the word, the quotation or the brackets around a place.
    pub fn object(self, place: usize, of: char, is_around: bool) -> Option<Range<usize>> {
        let (open, close) = match of {
            'w' | 'W' => return Some(self.word(place, of, is_around)),
            '"' | '\'' | '`' => self.quotes(place, of)?,
            '(' | ')' | 'b' => self.brackets(place, '(', ')')?,
            '{' | '}' | 'B' => self.brackets(place, '{', '}')?,
            '[' | ']' => self.brackets(place, '[', ']')?,
            '<' | '>' => self.brackets(place, '<', '>')?,
            _ => return None,
        };
        Some(if is_around { open..close + 1 } else { open + 1..close })
    }

    fn word(self, place: usize, key: char, with_space: bool) -> Range<usize> {
        let line = self.line(place);
        let start = self.skip_back(place, |it| class(it, key) == class(self.at(place), key)).max(line.start);
        let end = self.word_end(place, key).min(line.end);
        match self.skip(end, |it| it == " ") {
            _ if !with_space => start..end,
            further if further > end => start..further,
            _ => self.skip_back(start, |it| it == " ")..end,
        }
    }

    fn quotes(self, place: usize, quote: char) -> Option<(usize, usize)> {
        let line = self.line(place);
        let mut marks = self.0[line.clone()].match_indices(quote).map(|(at, _)| line.start + at);
        std::iter::from_fn(|| marks.next().zip(marks.next())).find(|(_, close)| *close >= place)
    }

    fn brackets(self, place: usize, open: char, close: char) -> Option<(usize, usize)> {
        let mut opened = Vec::new();
        for (at, bracket) in self.0.match_indices([open, close]) {
            if bracket.starts_with(open) {
                opened.push(at);
            } else if let Some(start) = opened.pop().filter(|start| (*start..=at).contains(&place)) {
                return Some((start, at));
            }
        }
        None
    }
}
