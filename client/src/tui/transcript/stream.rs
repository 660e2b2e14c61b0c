//! A reply while it streams. Only its unfinished end is laid out again, so a frame costs the same
//! however long the reply has grown.

use super::blocks;
use crate::tui::render::{Rows, markdown};

/// A longer paragraph, list or code block is cut into parts until the reply is whole.
const OPEN_BYTES: usize = 16 << 10;

const FENCE: &str = "```";

#[derive(Default)]
pub struct StreamingReply {
    text: String,
    /// The end of the text, which what follows may still change.
    open: String,
    settled_rows: usize,
}

impl StreamingReply {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn push(&mut self, more: &str) {
        self.text.push_str(more);
        self.open.push_str(more);
    }

    /// Has the next [`Self::lay_out`] start from the top, as it must for a new width.
    pub fn unsettle(&mut self) {
        self.open = self.text.clone();
        self.settled_rows = 0;
    }

    pub fn lay_out(&mut self, rows: &mut Rows, width: usize) {
        rows.truncate(self.settled_rows);
        let settled = markdown::settled(&self.open);
        rows.extend(blocks::spaced(blocks::reply(self.open.drain(..settled).as_str(), width)));
        if self.open.len() > OPEN_BYTES {
            let last_line = self.open.rfind('\n').map_or(0, |end| end + 1);
            let cut = if self.open.len() - last_line < OPEN_BYTES / 2 { last_line } else { self.open.len() };
            let fences = self.open[..cut].lines().filter(|line| line.trim_start().starts_with(FENCE)).count();
            rows.extend(blocks::reply(&self.open[..cut], width));
            // A cut inside a code block opens that block again.
            let reopening = if fences % 2 == 1 { format!("{FENCE}\n") } else { String::new() };
            self.open.replace_range(..cut, &reopening);
        }
        self.settled_rows = rows.len();
        rows.extend(blocks::spaced(blocks::reply(&self.open, width)));
    }
}

#[cfg(test)]
mod tests {
    use ratatui::text::Line;

    use super::*;

    #[test]
    fn a_long_code_block_reads_the_same_in_parts_as_whole() {
        let code: String = (0..4000).map(|number| format!("# *line* {number}\n")).collect();
        let text = format!("Before\n\n```\n{code}```\n\nAfter *that*");
        let mut stream = StreamingReply::default();
        let mut rows = Rows::new();
        for piece in text.as_bytes().chunks(997) {
            stream.push(str::from_utf8(piece).unwrap());
            stream.lay_out(&mut rows, 40);
            assert!(stream.open.len() <= OPEN_BYTES);
        }
        let read = |rows: Rows| rows.into_iter().map(|row| Line::from(row).to_string()).collect::<Vec<_>>();
        assert_eq!(read(rows), read(blocks::spaced(blocks::reply(&text, 40))));
    }
}
