//! The keys on one screen of 80 by 24. The manual has them all, with their settings.

use ratatui::text::Span;

use crate::tui::keys::Action::{self, *};
use crate::tui::keys::{Chord, Keymap};
use crate::tui::render::{Row, Rows, columns, padded};
use crate::tui::theme;

const COLUMN_WIDTH: usize = 39;

/// In two columns, those after the prefix are on the left, since they are the ones that nobody can guess.
const LINES: &[(&[Action], &str)] = &[
    (&[Detach], "detach; it works on"),
    (&[NewSession], "new session"),
    (&[Sessions], "overview of sessions"),
    (&[NextSession, PreviousSession, LastSession], "next, previous, last"),
    (&[NthSession], "session by number"),
    (&[NextWaiting], "next that needs you"),
    (&[Terminal], "live terminal"),
    (&[Usage], "context and cost"),
    (&[Find], "search the history"),
    (&[CopyReply, CopyCode], "copy reply, code"),
    (&[Mouse], "let the mouse select"),
    (&[Fold], "unfold output"),
    (&[PageUp, PageDown], "scroll"),
    (&[Top, Follow], "to the top, the end"),
    (&[Suspend], "suspend to the shell"),
    (&[Redraw], "draw again"),
    (&[Send], "send"),
    (&[Newline], "new line"),
    (&[Interrupt], "interrupt the agent"),
    (&[Clear], "clear; twice: detach"),
    (&[CycleMode], "execute, plan or ask"),
    (&[AcceptPlan], "accept the plan"),
    (&[PasteImage], "paste an image"),
    (&[Editor], "edit in $EDITOR"),
    (&[Complete], "complete / @ +"),
    (&[Up, Down], "recall a message"),
    (&[Search], "search sent messages"),
    (&[TakeBack], "take a queued one back"),
    (&[LineStart, LineEnd], "start, end of the line"),
    (&[WordLeft, WordRight], "back, forward a word"),
    (&[CutToSpace, Yank], "cut a word, put back"),
    (&[Undo, Redo], "undo, redo"),
];

pub struct KeyLine {
    keys: String,
    does: &'static str,
}

/// Returns a line for whatever has a key now.
pub fn lines(keymap: &Keymap) -> Vec<KeyLine> {
    let line = |(actions, does): &(&[Action], &'static str)| {
        let chords = actions.iter().filter_map(|action| keymap.chords(*action).first().copied());
        let mut keys = label(keymap, &chords.collect::<Vec<_>>())?;
        if let ([NthSession], [_, .., last]) = (actions, keymap.chords(NthSession)) {
            keys += &format!(" … {}", last.key);
        }
        Some(KeyLine { keys, does })
    };
    LINES.iter().filter_map(line).collect()
}

/// Names the prefix once, as in `Ctrl-x n p l`.
fn label(keymap: &Keymap, chords: &[Chord]) -> Option<String> {
    let (first, rest) = chords.split_first()?;
    let mut keys = keymap.label(*first)?;
    for chord in rest {
        let chord = Chord { after_prefix: chord.after_prefix && !first.after_prefix, ..*chord };
        keys += &format!(" {}", keymap.label(chord)?);
    }
    Some(keys)
}

/// Lays the lines out in as many columns as fit.
pub fn lay_out(lines: &[KeyLine], width: usize) -> Rows {
    let count = (width / COLUMN_WIDTH).max(1);
    let height = lines.len().div_ceil(count).max(1);
    let mut rows = vec![Row::default(); height];
    for column in lines.chunks(height) {
        let key_columns = column.iter().map(|line| columns(&line.keys)).max().unwrap_or(0);
        let room = (width / count).saturating_sub(key_columns + 4);
        for (row, KeyLine { keys, does }) in rows.iter_mut().zip(column) {
            row.spans.push(Span::styled(format!("  {}  ", padded(keys, key_columns)), theme::ACCENT));
            row.spans.push(padded(does, room).into());
        }
    }
    rows
}
