//! The window onto the transcript: scrolling, folding and drawing. Its place is a row of a block, so
//! nothing that arrives above or below it moves it.

use std::ops::Bound::{Excluded, Unbounded};

use snaga_shared::Seq;

use super::blocks::LayoutOptions;
use super::{Block, RowPosition, Transcript};
use crate::tui::block_key::BlockKey;
use crate::tui::canvas::{Canvas, ClickTarget};
use crate::tui::keys::Keymap;
use crate::tui::render::{Highlighter, Row};

/// While the end is on screen, older blocks than these are dropped. Scrolling pages them in again.
const BLOCKS_KEPT: usize = 500;

const END: RowPosition = RowPosition { block: BlockKey::END, row: 0 };

impl Transcript {
    pub fn is_following(&self) -> bool {
        self.anchor.is_none() && self.visited.is_none()
    }

    pub fn follow(&mut self) {
        self.anchor = None;
        self.visited = None;
        self.found = None;
    }

    pub fn page(&self) -> isize {
        self.height.saturating_sub(2).max(1) as isize
    }

    /// Scrolls down by `rows`, or up if that is negative.
    pub fn scroll(&mut self, rows: isize) {
        let shown = self.shown();
        let top = shown.top();
        let moved = if rows < 0 {
            shown.back(top, rows.unsigned_abs())
        } else {
            shown.forward(top, rows.unsigned_abs())
        };
        shown.move_to(moved);
    }

    fn move_to(&mut self, top: RowPosition) {
        if let Some(found) = &mut self.found {
            found.is_pinned = false;
        }
        self.put_on_top(top);
    }

    fn put_on_top(&mut self, top: RowPosition) {
        self.anchor = (top < self.back(END, self.height)).then_some(top);
    }

    /// Goes to the end, or to the start of this block if it is too long to show there.
    pub(super) fn reveal(&mut self, block: BlockKey) {
        self.follow();
        if self.rows(block).len() > self.height {
            self.move_to(RowPosition { block, row: 0 });
        }
    }

    /// Folds or unfolds one block, whose start stays on screen.
    pub fn toggle(&mut self, key: BlockKey) {
        let shown = self.shown();
        let top = shown.top().min(RowPosition { block: key, row: 0 });
        if let Some(block) = shown.blocks.get_mut(&key) {
            block.is_toggled = !block.is_toggled;
            block.is_stale = true;
            shown.move_to(top);
        }
    }

    pub fn toggle_all(&mut self) {
        let shown = self.shown();
        shown.is_unfolded = !shown.is_unfolded;
        for block in shown.blocks.values_mut().filter(|block| block.can_fold()) {
            block.is_toggled = false;
            block.is_stale = true;
        }
        if let Some(anchor) = shown.anchor {
            shown.move_to(anchor);
        }
    }

    /// Returns the event before which it wants more history, if it holds under a screenful above the window.
    pub(super) fn wants_older(&mut self) -> Option<Seq> {
        let first = self.span?.older_than()?;
        let top = self.top();
        self.try_back(top, self.height).is_err().then_some(first)
    }

    /// Says whether it holds under a screenful below the window.
    pub(super) fn is_near_its_end(&mut self) -> bool {
        let top = self.top();
        self.forward(top, 2 * self.height) == END
    }

    /// Draws in all the rows that are left.
    pub fn draw(&mut self, canvas: &mut Canvas, keymap: &Keymap, highlighter: &mut Highlighter) {
        if let Some(visited) = &mut self.visited {
            self.height = canvas.free_rows();
            return visited.draw(canvas, keymap, highlighter);
        }
        let area = canvas.take(usize::MAX);
        let options = LayoutOptions::new(canvas.width(), keymap, &self.scene);
        if options != self.options {
            self.blocks.values_mut().for_each(Block::lay_out_anew);
        }
        self.options = options;
        self.height = area.height.into();
        self.go_to_what_was_found();

        let top = self.top();
        let mut free = area.rows().peekable();
        let mut next = self.blocks.range(top.block..).next().map(|(key, _)| *key);
        let mut skip = top.row;
        while let Some(key) = next.filter(|_| free.peek().is_some()) {
            let can_fold = self.blocks.get(&key).is_some_and(Block::can_fold);
            let words =
                self.found.as_ref().filter(|found| found.seq == key.seq).map(|found| found.words.clone());
            for (row, place) in self.rows(key).iter().skip(skip).zip(&mut free) {
                canvas.line(place, highlighter.colour(row.clone()).filled(canvas.width()));
                if let Some(words) = &words {
                    canvas.mark(place, words);
                }
                if can_fold {
                    canvas.target(place, ClickTarget::Block(key));
                }
            }
            self.bottom = key;
            next = self.after(key);
            skip = 0;
        }
        self.forget_far_above(top);
    }

    /// Puts the row with the most of the words a third down the window, and unfolds its block if that shows more.
    fn go_to_what_was_found(&mut self) {
        let Some(found) = self.found.as_ref().filter(|found| found.is_pinned) else { return };
        let block = BlockKey::body(found.seq);
        let words = found.words.clone();
        let mut best = best_row(self.rows(block), &words);
        if best.words < words.len()
            && let Some(folded) = self.blocks.get_mut(&block).filter(|it| it.is_toggled == self.is_unfolded)
        {
            folded.is_toggled = !self.is_unfolded;
            folded.is_stale = true;
            best = best_row(self.rows(block), &words);
        }
        let top = self.back(RowPosition { block, row: best.row }, self.height / 3);
        self.put_on_top(top);
    }

    fn forget_far_above(&mut self, top: RowPosition) {
        if self.is_following() && self.blocks.len() > 2 * BLOCKS_KEPT {
            let needed = self.back(top, 2 * self.height).block;
            let kept = self.blocks.keys().rev().nth(BLOCKS_KEPT).map_or(needed, |&key| key.min(needed)).seq;
            self.blocks = self.blocks.split_off(&BlockKey::thinking(kept));
            // An earlier call's progress is in the events that stay, and is not paged in again.
            self.calls.retain(|_, progress| progress.reaches(kept));
            if let Some(span) = &mut self.span {
                span.first = span.first.max(kept);
            }
        }
    }

    pub(super) fn top(&mut self) -> RowPosition {
        match self.anchor {
            // Its block may have shrunk, by folding or on a wider screen.
            Some(anchor) => RowPosition { row: anchor.row.min(self.rows(anchor.block).len()), ..anchor },
            None => self.back(END, self.height),
        }
    }

    fn after(&self, key: BlockKey) -> Option<BlockKey> {
        self.blocks.range((Excluded(key), Unbounded)).next().map(|(key, _)| *key)
    }

    /// Returns the position `rows` above `from`, or the first one that is held.
    fn back(&mut self, from: RowPosition, rows: usize) -> RowPosition {
        self.try_back(from, rows).unwrap_or_else(|first| first)
    }

    /// Returns the position `rows` above `at`. If it runs out of rows, the error is where it stopped.
    fn try_back(&mut self, mut at: RowPosition, mut rows: usize) -> Result<RowPosition, RowPosition> {
        while rows > at.row {
            rows -= at.row;
            let Some(block) = self.blocks.range(..at.block).next_back().map(|(key, _)| *key) else {
                return Err(RowPosition { row: 0, ..at });
            };
            at = RowPosition { block, row: self.rows(block).len() };
        }
        Ok(RowPosition { row: at.row - rows, ..at })
    }

    fn forward(&mut self, from: RowPosition, rows: usize) -> RowPosition {
        let mut at = RowPosition { row: from.row.saturating_add(rows), ..from };
        while let Some(row) = at.row.checked_sub(self.rows(at.block).len()) {
            let Some(block) = self.after(at.block) else { return END };
            at = RowPosition { block, row };
        }
        at
    }
}

#[derive(Default)]
struct BestRow {
    row: usize,
    /// The number of the words that it has.
    words: usize,
}

/// Returns the first of the rows that have the most of `words`.
fn best_row(rows: &[Row], words: &[String]) -> BestRow {
    let scored = rows.iter().enumerate().map(|(row, shown)| {
        let text = shown.spans.iter().map(|span| span.content.to_lowercase()).collect::<String>();
        BestRow { row, words: words.iter().filter(|word| text.contains(*word)).count() }
    });
    scored.rev().max_by_key(|best| best.words).unwrap_or_default()
}
