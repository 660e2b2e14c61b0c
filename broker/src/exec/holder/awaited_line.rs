//! Looks for a line in what a terminal prints, also if that scrolls away or no broker is there to hear of it.

use std::collections::VecDeque;

use regex::{Regex, RegexBuilder};
use snaga_shared::Seq;
use vte::{Parser, Perform};

/// A search that begins late looks back over this many bytes.
const BYTES_KEPT: usize = 64 << 10;

/// A longer line is searched in pieces of this size.
const LINE_BYTES: usize = 4 << 10;

const COMPILED_PATTERN_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct AwaitedLine {
    /// What was printed since something was last typed or found.
    unheard: VecDeque<u8>,
    search: Option<Search>,
}

struct Search {
    call: Seq,
    parser: Parser,
    lines: Lines,
    is_reported: bool,
}

struct Lines {
    pattern: Regex,
    present: String,
    found: Option<String>,
}

impl AwaitedLine {
    pub fn add(&mut self, printed: &[u8]) {
        self.unheard.extend(printed);
        self.unheard.drain(..self.unheard.len().saturating_sub(BYTES_KEPT));
        if let Some(search) = &mut self.search {
            search.add(printed);
        }
    }

    /// What was printed before something is typed is no answer to that. A search that has found nothing goes on.
    pub fn forget(&mut self) {
        self.unheard.clear();
        self.search.take_if(|search| search.lines.found.is_some());
    }

    /// Begins a search, or goes on with the one that a crash or a message has left.
    pub fn look_for(&mut self, call: Seq, pattern: &str) -> Result<(), regex::Error> {
        if let Some(search) = &mut self.search
            && (search.call == call || (!search.is_reported && search.lines.pattern.as_str() == pattern))
        {
            search.call = call;
            return Ok(());
        }
        let pattern = RegexBuilder::new(pattern).size_limit(COMPILED_PATTERN_BYTES).build()?;
        let lines = Lines { pattern, present: String::new(), found: None };
        let search = self.search.insert(Search { call, parser: Parser::new(), lines, is_reported: false });
        search.add(self.unheard.make_contiguous());
        Ok(())
    }

    /// Returns the line once it has come. The next search then looks only at what is printed after this.
    pub fn report(&mut self) -> Option<String> {
        let search = self.search.as_mut()?;
        let line = search.lines.found.clone()?;
        if !std::mem::replace(&mut search.is_reported, true) {
            self.unheard.clear();
        }
        Some(line)
    }
}

impl Search {
    fn add(&mut self, printed: &[u8]) {
        if self.lines.found.is_none() {
            self.parser.advance(&mut self.lines, printed);
            // A prompt ends with no line break.
            self.lines.try_present();
        }
    }
}

impl Lines {
    fn try_present(&mut self) {
        if self.found.is_none() && !self.present.is_empty() && self.pattern.is_match(&self.present) {
            self.found = Some(self.present.clone());
        }
    }

    fn end_line(&mut self) {
        self.try_present();
        self.present.clear();
    }
}

impl Perform for Lines {
    fn print(&mut self, character: char) {
        self.present.push(character);
        if self.present.len() >= LINE_BYTES {
            self.end_line();
        }
    }

    fn execute(&mut self, control: u8) {
        match control {
            b'\n' | b'\r' => self.end_line(),
            b'\t' => self.print('\t'),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_found_once_however_it_comes() {
        let mut awaited = AwaitedLine::default();
        awaited.add(b"3 \x1b[32mpass");
        awaited.look_for(Seq(1), r"^\d passed").unwrap();
        assert_eq!(awaited.report(), None);
        awaited.add(b"ed\x1b[0m\r\n");
        awaited.add(&b"noise\n".repeat(BYTES_KEPT));
        // The sleep was disturbed, and then its successor's broker crashed.
        for _ in 0..2 {
            awaited.look_for(Seq(2), r"^\d passed").unwrap();
            assert_eq!(awaited.report().as_deref(), Some("3 passed"));
        }

        awaited.look_for(Seq(3), "passed|noise").unwrap();
        assert_eq!(awaited.report(), None);
        awaited.add(b"4 passed");
        awaited.forget();
        awaited.look_for(Seq(4), "passed").unwrap();
        assert_eq!(awaited.report(), None);
    }
}
