//! The words in which a changed line differs from the one that it replaces.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

/// Longer lines are not compared, since that may take quadratic time.
const LINE_BYTES: usize = 1000;

/// The parts of each line that the other lacks, as ranges of bytes.
#[derive(Default)]
pub struct ChangedWords {
    pub old: Vec<Range<usize>>,
    pub new: Vec<Range<usize>>,
}

/// Finds nothing if the lines have little in common, because marks would then cover all of them.
pub fn compare(old: &str, new: &str) -> ChangedWords {
    if old.len().max(new.len()) > LINE_BYTES {
        return ChangedWords::default();
    }
    let old_words = words(old);
    let new_words = words(new);
    let mut changed = ChangedWords::default();
    let mut shared_bytes = 0;
    for step in similar::capture_diff_slices(Algorithm::Myers, &old_words, &new_words) {
        let in_old = bytes_of(&old_words, step.old_range());
        if step.tag() == DiffTag::Equal {
            shared_bytes += old[in_old].trim().len();
        } else {
            add(&mut changed.old, in_old, old);
            add(&mut changed.new, bytes_of(&new_words, step.new_range()), new);
        }
    }
    let shorter = old.trim().len().min(new.trim().len());
    if shared_bytes * 3 < shorter { ChangedWords::default() } else { changed }
}

/// Splits a line into names, and single characters of any other kind.
fn words(mut line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = line.chars().next() {
        let name_bytes = line.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(line.len());
        let (word, rest) = line.split_at(name_bytes.max(first.len_utf8()));
        words.push(word);
        line = rest;
    }
    words
}

fn bytes_of(words: &[&str], which: Range<usize>) -> Range<usize> {
    let bytes = |count: usize| words.iter().take(count).map(|word| word.len()).sum();
    bytes(which.start)..bytes(which.end)
}

/// Two parts with only a space between them read better as one.
fn add(parts: &mut Vec<Range<usize>>, part: Range<usize>, line: &str) {
    match parts.last_mut() {
        _ if part.is_empty() => {}
        Some(last) if matches!(line.get(last.end..part.start), Some("" | " ")) => last.end = part.end,
        _ => parts.push(part),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_what_differs_between_similar_lines_is_marked() {
        for (old, new, expected) in [
            ("let total = old(1);", "let total = new(1);", ["old", "new"]),
            ("call(a)", "call(a, 한글)", ["", ", 한글"]),
            ("return one two;", "return three four;", ["one two", "three four"]),
            ("x = 1", "    x = 1", ["", "    "]),
            ("first_thing(here)", "something_else = there", ["", ""]),
        ] {
            let changed = compare(old, new);
            let marked = |line: &'static str, parts: Vec<Range<usize>>| {
                parts.into_iter().map(|part| &line[part]).collect::<Vec<_>>().join("|")
            };
            assert_eq!([marked(old, changed.old), marked(new, changed.new)], expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn marks_lie_in_order_on_the_characters_of_their_line(old in "(ab|[ (_한]|\\PC){0,12}", new in "(ab|[ (_한]|\\PC){0,12}") {
            let changed = compare(&old, &new);
            for (line, parts) in [(&old, changed.old), (&new, changed.new)] {
                prop_assert!(parts.iter().all(|part| line.get(part.clone()).is_some_and(|marked| !marked.is_empty())));
                prop_assert!(parts.is_sorted_by(|one, next| one.end < next.start));
            }
        }
    }
}
