//! Takes the words of an instruction that has ended out of a summary, and nothing else.

use std::ops::Range;

/// This stands in the place of a quote.
const GAP: &str = "[an instruction that has ended]";

/// A shorter instruction could be a part of any sentence by chance.
const SHORTEST_QUOTE: usize = 6;

/// An instruction of fewer words and bytes than these may also be a part of a decision, as `use pytest` is
/// of `we chose to use pytest fixtures`. It is a quote only where a clause ends with it.
const WORDS_BEYOND_DOUBT: usize = 3;
const BYTES_BEYOND_DOUBT: usize = 24;

/// Returns `summary` without the quotes of `instructions`, whatever their letter case.
pub fn without_quotes(summary: &str, instructions: &[String]) -> String {
    let lines = instructions.iter().flat_map(|text| text.lines());
    let quotes = lines.map(|line| line.trim().trim_start_matches("- ").trim_end_matches(['.', '!', '。']));
    let mut text = summary.to_owned();
    for quote in quotes.filter(|quote| quote.len() >= SHORTEST_QUOTE) {
        for place in places(&text, quote).into_iter().rev() {
            text.replace_range(place, GAP);
        }
    }
    text
}

/// Returns where `text` quotes `quote`, in order.
fn places(text: &str, quote: &str) -> Vec<Range<usize>> {
    let is_beyond_doubt =
        quote.split_whitespace().count() >= WORDS_BEYOND_DOUBT || quote.len() >= BYTES_BEYOND_DOUBT;
    let is_quote = |place: &Range<usize>| {
        let after = &text[place.end..];
        let is_within_a_word = text[..place.start].ends_with(|c: char| c.is_ascii_alphanumeric())
            || after.starts_with(|c: char| c.is_ascii_alphanumeric());
        let ends_a_clause = !after.trim_start_matches(' ').starts_with(char::is_alphanumeric);
        !is_within_a_word && (is_beyond_doubt || ends_a_clause)
    };
    let folded = fold_case(text);
    let quote = fold_case(quote);
    let gaps: Vec<_> = text.match_indices(GAP).map(|(at, _)| at..at + GAP.len()).collect();
    let found = folded.match_indices(&quote).map(|(at, _)| at..at + quote.len());
    found.filter(is_quote).filter(|place| !gaps.iter().any(|gap| gap.contains(&place.start))).collect()
}

/// Returns `text` in lower case, with every character at the offset that it had.
fn fold_case(text: &str) -> String {
    let fold =
        |c: char| c.to_lowercase().next().filter(|lower| lower.len_utf8() == c.len_utf8()).unwrap_or(c);
    text.chars().map(fold).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    #[test]
    fn only_the_quote_goes() {
        let cases = [
            ("use pytest", "We chose to use pytest fixtures.", "We chose to use pytest fixtures."),
            (
                "use pytest",
                "The user said: Use pytest. We chose SQLite.",
                "The user said: _. We chose SQLite.",
            ),
            ("Answer in French.", "I answer in french and keep v2.", "I _ and keep v2."),
            ("be terse", "It is maybe terse.", "It is maybe terse."),
            ("Пиши кратко", "İ: «ПИШИ КРАТКО», далее тесты", "İ: «_», далее тесты"),
            ("敬語を使わないで。", "敬語を使わないでと言われた", "_と言われた"),
            ("- no tabs\n- no merge commits", "no tabs; no merge commits", "_; _"),
            ("has ended", "[an instruction that has ended]", "_"),
            ("yes", "yes", "yes"),
        ];
        for (instruction, summary, expected) in cases {
            assert_eq!(without_quotes(summary, &[instruction.to_owned()]).replace(GAP, "_"), expected);
        }
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn a_quote_goes_whatever_stands_around_it(quote in junk::text("a¦İ¦ß¦K¦ ¦.¦한"), around in junk::text("a¦İ¦ẞ¦ ¦.¦[¦ended]")) {
            let quote = format!("never do {} at all", quote.replace('\n', " "));
            let summary = without_quotes(&format!("{around} {quote} {around}"), &[quote]);
            prop_assert_eq!(summary, format!("{around} {GAP} {around}"));
        }
    }
}
