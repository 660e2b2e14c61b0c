//! The window onto the transcript: scrolling, folding and drawing. Its place is a row of a block, so
//! nothing that arrives above or below it moves it.

use std::ops::Bound::{Excluded, Unbounded};

use snaga_shared::Seq;

use super::blocks::Look;
use super::{Block, BlockKey, THOUGHT, Transcript};
use crate::tui::canvas::{Canvas, Target};
use crate::tui::keys::Keymap;
use crate::tui::render::Highlighter;

/// While the end is on screen, older blocks than these are dropped. Scrolling pages them in again.
const BLOCKS_KEPT: usize = 500;

const END: Position = Position { block: (Seq::END, u32::MAX), row: 0 };

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub block: BlockKey,
    row: usize,
}

impl Transcript {
    pub fn is_following(&self) -> bool {
        self.anchor.is_none()
    }

    pub fn follow(&mut self) {
        self.anchor = None;
    }

    pub fn page(&self) -> isize {
        self.height.saturating_sub(2).max(1) as isize
    }

    /// Up if negative.
    pub fn scroll(&mut self, rows: isize) {
        let top = self.top();
        let moved = if rows < 0 {
            self.back(top, rows.unsigned_abs()).0
        } else {
            self.forward(top, rows.unsigned_abs())
        };
        self.move_to(moved);
    }

    fn move_to(&mut self, top: Position) {
        self.anchor = (top < self.back(END, self.height).0).then_some(top);
    }

    /// Goes to the end, or to the start of this block if it is too long to show there.
    pub(super) fn reveal(&mut self, block: BlockKey) {
        self.follow();
        if self.rows(block).len() > self.height {
            self.move_to(Position { block, row: 0 });
        }
    }

    /// Folds or unfolds one block, whose start stays on screen.
    pub fn toggle(&mut self, key: BlockKey) {
        let top = self.top().min(Position { block: key, row: 0 });
        if let Some(block) = self.blocks.get_mut(&key) {
            block.is_toggled = !block.is_toggled;
            block.is_stale = true;
            self.move_to(top);
        }
    }

    pub fn toggle_all(&mut self) {
        self.is_unfolded = !self.is_unfolded;
        for block in self.blocks.values_mut().filter(|block| block.can_fold()) {
            block.is_toggled = false;
            block.is_stale = true;
        }
        self.anchor.into_iter().for_each(|anchor| self.move_to(anchor));
    }

    /// The event before which more history is wanted, once less than a screenful is held above the window.
    pub fn wants_older(&mut self) -> Option<Seq> {
        let first = self.span?.0;
        let top = self.top();
        (first > Seq(1) && self.back(top, self.height).1).then_some(first)
    }

    /// Takes all the rows that are left.
    pub fn draw(&mut self, canvas: &mut Canvas, keymap: &Keymap, highlighter: &mut Highlighter) {
        let area = canvas.take(usize::MAX);
        let look = Look::new(canvas.width(), keymap);
        if look != self.look {
            self.blocks.values_mut().for_each(Block::lay_out_anew);
        }
        self.look = look;
        self.height = area.height.into();

        let top = self.top();
        let mut free = area.rows().peekable();
        let mut next = self.blocks.range(top.block..).next().map(|(key, _)| *key);
        let mut skip = top.row;
        while let Some(key) = next.filter(|_| free.peek().is_some()) {
            let can_fold = self.blocks.get(&key).is_some_and(Block::can_fold);
            for (row, place) in self.rows(key).iter().skip(skip).zip(&mut free) {
                canvas.line(place, highlighter.colour(row.clone()).filled(canvas.width()));
                if can_fold {
                    canvas.target(place, Target::Block(key));
                }
            }
            self.bottom = key;
            next = self.after(key);
            skip = 0;
        }
        self.forget_far_above(top);
    }

    fn forget_far_above(&mut self, top: Position) {
        if self.is_following() && self.blocks.len() > 2 * BLOCKS_KEPT {
            let needed = self.back(top, 2 * self.height).0.block;
            let kept = self.blocks.keys().rev().nth(BLOCKS_KEPT).map_or(needed, |&key| key.min(needed)).0;
            self.blocks = self.blocks.split_off(&(kept, THOUGHT));
            // An earlier call's progress is in the events that stay, and is not paged in again.
            self.calls.retain(|_, progress| progress.reaches(kept));
            self.span = self.span.map(|(first, last)| (first.max(kept), last));
        }
    }

    fn top(&mut self) -> Position {
        match self.anchor {
            // Its block may have shrunk, by folding or on a wider screen.
            Some(anchor) => Position { row: anchor.row.min(self.rows(anchor.block).len()), ..anchor },
            None => self.back(END, self.height).0,
        }
    }

    fn after(&self, key: BlockKey) -> Option<BlockKey> {
        self.blocks.range((Excluded(key), Unbounded)).next().map(|(key, _)| *key)
    }

    /// Also returns whether it ran out of rows.
    fn back(&mut self, mut at: Position, mut rows: usize) -> (Position, bool) {
        while rows > at.row {
            rows -= at.row;
            let Some(block) = self.blocks.range(..at.block).next_back().map(|(key, _)| *key) else {
                return (Position { row: 0, ..at }, true);
            };
            at = Position { block, row: self.rows(block).len() };
        }
        (Position { row: at.row - rows, ..at }, false)
    }

    fn forward(&mut self, from: Position, rows: usize) -> Position {
        let mut at = Position { row: from.row.saturating_add(rows), ..from };
        while let Some(row) = at.row.checked_sub(self.rows(at.block).len()) {
            let Some(block) = self.after(at.block) else { return END };
            at = Position { block, row };
        }
        at
    }
}
