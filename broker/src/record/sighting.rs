//! What the model has seen of a file.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Digest;

/// One version of a file, and how much of it the model was shown or wrote itself.
///
/// It is about the text as the model gets it: without a BOM, with LF for CRLF, and whether or not the last
/// line is ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    /// The path is relative to the workspace, so it still holds after a move or a fork into a worktree. One
    /// that lies outside is absolute.
    pub path: String,
    /// This is the real path of a file outside the workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub real: Option<String>,
    pub version: Digest,
    pub parts: Parts,
}

impl Sighting {
    pub fn new(path: &str, text: &str, parts: Parts) -> Self {
        Self { path: path.to_owned(), real: None, version: Self::version_of(text), parts }
    }

    pub fn version_of(text: &str) -> Digest {
        Digest::of(without_last_end(text))
    }
}

fn without_last_end(text: &str) -> &str {
    text.strip_suffix('\n').unwrap_or(text)
}

/// Some ranges of the bytes of a text, in order and apart from each other.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Parts(Vec<(usize, usize)>);

impl FromIterator<Range<usize>> for Parts {
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(ranges: I) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_by_key(|range| range.start);
        let mut joined = Vec::<(usize, usize)>::new();
        for Range { start, end } in ranges {
            match joined.last_mut() {
                Some((_, last_end)) if start <= *last_end => *last_end = end.max(*last_end),
                _ => joined.push((start, end)),
            }
        }
        Self(joined)
    }
}

impl Parts {
    pub fn one(range: Range<usize>) -> Self {
        std::iter::once(range).collect()
    }

    pub fn all_of(text: &str) -> Self {
        Self::one(0..text.len())
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().map(|&(start, end)| start..end)
    }

    /// Returns the first stretch of `text` that is in no part, or `None` if they make up all of it.
    pub fn first_gap(&self, text: &str) -> Option<Range<usize>> {
        let size = without_last_end(text).len();
        let start = self.ranges().find(|part| part.start == 0).map_or(0, |first| first.end);
        let end = self.ranges().find(|part| part.start > start).map_or(size, |next| next.start.min(size));
        (start < end).then_some(start..end)
    }

    /// Returns where these parts of `old` lie in `new`, which their reader has made of it.
    pub fn after_edit(&self, old: &str, new: &str) -> Self {
        if self.first_gap(old).is_none() {
            return Self::all_of(new);
        }
        let head = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
        let from_the_end = old.bytes().skip(head).rev().zip(new.bytes().skip(head).rev());
        let tail = from_the_end.take_while(|(a, b)| a == b).count();
        let old_end = old.len() - tail;
        let new_end = new.len() - tail;

        let moved = |offset: usize| offset.clamp(old_end, old.len()) - old_end + new_end;
        let before = self.ranges().map(|part| part.start..part.end.min(head));
        let after = self.ranges().map(|part| moved(part.start)..moved(part.end));
        let knew_the_place = self.ranges().any(|part| part.start <= head && old_end <= part.end);
        before.chain(knew_the_place.then_some(head..new_end)).chain(after).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(ranges: &[(usize, usize)]) -> Parts {
        ranges.iter().map(|&(start, end)| start..end).collect()
    }

    #[test]
    fn parts_add_up_to_a_whole() {
        let cases = [
            (parts(&[]), Some(0..9)),
            (parts(&[(0, 4)]), Some(4..9)),
            (parts(&[(4, 10)]), Some(0..4)),
            (parts(&[(6, 10), (0, 2)]), Some(2..6)),
            (parts(&[(4, 9), (0, 4)]), None),
            (parts(&[(0, 7), (1, 2), (5, 99)]), None),
        ];
        for (seen, gap) in cases {
            assert_eq!(seen.first_gap("012345678\n"), gap, "{seen:?}");
        }
    }

    #[test]
    fn parts_follow_an_edit() {
        let cases = [
            (parts(&[(0, 8)]), "new", parts(&[(0, 3)])),
            (parts(&[]), "abXXXefgh", parts(&[])),
            (parts(&[(0, 5)]), "abXXXefgh", parts(&[(0, 6)])),
            (parts(&[(5, 8)]), "abefgh", parts(&[(3, 6)])),
            (parts(&[(0, 3), (6, 8)]), "aXcdefgY", parts(&[(0, 1)])),
        ];
        for (seen, new, expected) in cases {
            assert_eq!(seen.after_edit("abcdefgh", new), expected, "{new}");
        }
    }
}
