//! Turns the paths on screen into links, by the terminal's OSC 8 sequence.
//!
//! Any word counts that names a file in the workspace, whoever wrote it. So a link can lead nowhere else, and
//! says where it leads.

use std::collections::HashMap;
use std::num::NonZeroU16;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use ratatui::buffer::{Buffer, Cell, CellDiffOption};
use ratatui::layout::Rect;
use snaga_shared::{Seq, SessionId, SessionInfo};

use super::render::columns;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const AROUND_PATHS: &str = " ()[]{}<>\"'`,;:=│“”";
const WORDS_KEPT: usize = 4096;

pub struct PathLinks {
    /// The name of this machine, or `None` if nothing is to be linked.
    host: Option<String>,
    /// The address for each word that has been looked up, if it has one.
    known: HashMap<String, Option<String>>,
    /// Files come and go with events, so `known` holds only as of this one.
    known_at: (SessionId, Seq),
}

impl PathLinks {
    /// Only the files of a broker on this machine, and of this account, can be looked at from here.
    pub fn new(has_the_files: bool) -> Self {
        // These would print the sequence.
        let is_plain = std::env::var("TERM").is_ok_and(|term| matches!(&*term, "linux" | "dumb"));
        let name = || std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        let host = (has_the_files && !is_plain)
            .then(|| percent_encode(name().trim().as_bytes(), ESCAPED).to_string());
        Self { host, known: HashMap::new(), known_at: Default::default() }
    }

    /// Links the paths in `area`. This is the last step of a frame, since a link takes one cell for all its text.
    pub fn add(&mut self, buffer: &mut Buffer, area: Rect, session: &SessionInfo) {
        if self.host.is_none() || area.is_empty() {
            return;
        }
        if self.known_at != (session.id, session.seq) || self.known.len() > WORDS_KEPT {
            self.known_at = (session.id, session.seq);
            self.known.clear();
        }
        for row in area.rows() {
            let start = buffer.index_of(row.x, row.y);
            let mut cells = &mut buffer.content[start..start + usize::from(row.width)];
            while !cells.is_empty() {
                let (word, rest) = cells.split_at_mut(length_of_word(cells).max(1));
                cells = rest;
                // A sentence may end after a path.
                let length = word.iter().rposition(|cell| cell.symbol() != ".").map_or(0, |last| last + 1);
                let word = &mut word[..length];
                if word.iter().any(|cell| matches!(cell.symbol(), "." | "/"))
                    && let Some(address) = self.address(text_of(word), session.workspace.as_ref())
                {
                    word.chunk_by_mut(|a, b| a.style() == b.style() || b.symbol() == " ")
                        .for_each(|run| link(run, address));
                }
            }
        }
    }

    fn address(&mut self, word: String, workspace: &Path) -> Option<&str> {
        let host = self.host.as_ref()?;
        let look_up = |word: &String| {
            let path = workspace.join(word);
            let is_inside =
                path.starts_with(workspace) && !path.components().any(|part| part == Component::ParentDir);
            let path = (is_inside && path.symlink_metadata().is_ok()).then_some(path)?;
            Some(format!("file://{host}{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED)))
        };
        self.known.entry(word).or_insert_with_key(look_up).as_deref()
    }
}

/// Counts cells. A wide character takes two, of which the second is blank.
fn length_of_word(cells: &[Cell]) -> usize {
    let mut length = 0;
    while let Some(symbol) = cells.get(length).map(Cell::symbol).filter(|it| !AROUND_PATHS.contains(it)) {
        length += columns(symbol).max(1);
    }
    length.min(cells.len())
}

fn text_of(word: &[Cell]) -> String {
    word.iter().map(Cell::symbol).filter(|symbol| *symbol != " ").collect()
}

/// Has the first of these cells, which have one style, draw the text of all.
fn link(cells: &mut [Cell], address: &str) {
    let linked = format!("\x1b]8;;{address}\x1b\\{}\x1b]8;;\x1b\\", text_of(cells));
    let Some(width) = NonZeroU16::new(cells.len() as u16) else { return };
    // The mark makes the next frame draw these again if the link is gone, though their letters may be the same.
    for cell in &mut *cells {
        cell.set_diff_option(CellDiffOption::Skip);
    }
    cells[0].set_symbol(&linked).set_diff_option(CellDiffOption::ForcedWidth(width));
}
