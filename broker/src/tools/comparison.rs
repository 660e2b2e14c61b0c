//! The difference between two texts.

use std::time::Duration;

use similar::{DiffTag, TextDiff};

use crate::text;

const DIFF_LIMIT: usize = 256 << 10;
const CUT: &str = "\n[the rest of this diff is too long to show]\n";

/// Past this a diff is still right, and only less minimal.
pub const DIFF_PATIENCE: Duration = Duration::from_millis(200);

pub struct Comparison {
    pub diff: String,
    /// The lines of the new text differ from `first_line` to `last_line`, counted from 1.
    pub first_line: u64,
    pub last_line: u64,
}

impl Comparison {
    pub fn of(old: &str, new: &str) -> Self {
        let compared = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(old, new);
        let diff = shortened(compared.unified_diff().missing_newline_hint(false).to_string());
        let differing =
            compared.ops().iter().filter(|op| op.tag() != DiffTag::Equal).map(|op| op.new_range());
        let lines = differing.reduce(|first, last| first.start..last.end).unwrap_or_default();
        let first_line = lines.start as u64 + 1;
        Self { diff, first_line, last_line: first_line.max(lines.end as u64) }
    }
}

pub fn shortened(diff: String) -> String {
    if diff.len() <= DIFF_LIMIT {
        return diff;
    }
    format!("{}{CUT}", text::head(&diff, DIFF_LIMIT - CUT.len()))
}

/// Says whether `diff` takes out no line, and no more of one, than the diff `shown` does.
pub fn removes_no_more(diff: &str, shown: &str) -> bool {
    let mut allowed = removed_lines(shown);
    removed_lines(diff).all(|line| allowed.any(|shown| shown == line))
}

fn removed_lines(diff: &str) -> impl Iterator<Item = &str> {
    diff.lines().filter(|line| line.starts_with('-'))
}
