//! Joins two sets of changes to one text, if they concern different lines.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

/// Past this a comparison is still right, and only more likely to find a conflict.
const PATIENCE: Duration = Duration::from_millis(500);

/// Some lines of the base, and those that take their place.
#[derive(PartialEq)]
struct Hunk<'a> {
    replaced: Range<usize>,
    lines: Vec<&'a [u8]>,
}

/// Returns `base` with the changes that lead to `ours` and those that lead to `theirs`. Returns `None` if
/// they clash, or one of the three is not text.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    if [base, ours, theirs].iter().any(|bytes| bytes.contains(&0)) {
        return None;
    }
    let base = lines(base);
    let mut all = hunks(&base, &lines(ours));
    all.extend(hunks(&base, &lines(theirs)));
    all.sort_by_key(|hunk| (hunk.replaced.start, hunk.replaced.end));
    all.dedup();
    // Of two insertions at one place, nothing tells which comes first.
    let clash = |[first, second]: &[Hunk; 2]| {
        second.replaced.start < first.replaced.end || second.replaced == first.replaced
    };
    if all.array_windows().any(clash) {
        return None;
    }
    let mut merged = Vec::new();
    let mut reached = 0;
    for hunk in all {
        merged.extend(&base[reached..hunk.replaced.start]);
        merged.extend(hunk.lines);
        reached = hunk.replaced.end;
    }
    merged.extend(&base[reached..]);
    let would_join_lines = merged.iter().rev().skip(1).any(|line: &&[u8]| !line.ends_with(b"\n"));
    (!would_join_lines).then(|| merged.concat())
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

fn hunks<'a>(base: &[&'a [u8]], changed: &[&'a [u8]]) -> Vec<Hunk<'a>> {
    let deadline = Some(Instant::now() + PATIENCE);
    let mut hunks = Vec::<Hunk>::new();
    let mut reached = 0;
    for step in similar::capture_diff_slices_deadline(Algorithm::Myers, base, changed, deadline) {
        let replaced = reached..reached + step.old_range().len();
        reached = replaced.end;
        match hunks.last_mut() {
            _ if step.tag() == DiffTag::Equal => {}
            Some(last) if last.replaced.end == replaced.start => {
                last.replaced.end = replaced.end;
                last.lines.extend(&changed[step.new_range()]);
            }
            _ => hunks.push(Hunk { replaced, lines: changed[step.new_range()].to_vec() }),
        }
    }
    hunks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_are_joined_unless_they_concern_the_same_lines() {
        let cases = [
            ("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", Some("A\nb\nC\n")),
            ("a\nb\n", "A\nb\n", "a\nB\n", Some("A\nB\n")),
            ("a\nb\n", "a\nb\nc\n", "a\n", Some("a\nc\n")),
            ("a\r\nb\r\n", "a\r\nB\r\n", "z\r\na\r\nb\r\n", Some("z\r\na\r\nB\r\n")),
            ("a\nb\n", "A\nb\n", "A\nb\n", Some("A\nb\n")),
            ("a\nb\n", "x\nb\n", "y\nb\n", None),
            ("a\n", "a\nx\n", "a\ny\n", None),
            ("a\nb\nc\n", "a\nb\nx\nc\n", "a\n", None),
            ("a\n", "a\nb\n", "z", None),
            ("a\n\0\nb\n", "A\n\0\nb\n", "a\n\0\nB\n", None),
        ];
        for (base, ours, theirs, expected) in cases {
            for (ours, theirs) in [(ours, theirs), (theirs, ours)] {
                let merged = merge(base.as_bytes(), ours.as_bytes(), theirs.as_bytes());
                assert_eq!(merged.as_deref(), expected.map(str::as_bytes), "{base:?} {ours:?} {theirs:?}");
            }
        }
    }
}
