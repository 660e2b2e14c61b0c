//! Finds the places in a message that may be references. Whether one is depends on the files.

use std::ops::RangeInclusive;

use crate::text;

/// A pasted log may have any number, and each costs a look at the disk.
const MOST: usize = 200;
const LONGEST: usize = 4096;

/// A line that starts with `@` is a decorator if one of these words follows it.
const DEFINITIONS: [&str; 12] = [
    "async",
    "class",
    "def",
    "export",
    "fun",
    "func",
    "function",
    "private",
    "protected",
    "public",
    "static",
    "void",
];

#[derive(Debug, PartialEq)]
pub enum Mention {
    /// What follows an `@`.
    At(String),
    /// An absolute path, as a terminal writes that of a file which is dropped on it.
    Dropped(String),
}

pub fn find(message: &str) -> Vec<Mention> {
    let mut mentions = Vec::new();
    let mut in_fence = false;
    let mut lines = message.lines();
    while let Some(line) = lines.next().filter(|_| mentions.len() < MOST) {
        in_fence ^= line.trim_start().starts_with("```");
        let is_decorator = || {
            let mut later =
                lines.clone().take(8).map(str::trim_start).skip_while(|next| next.starts_with('@'));
            let next_word = later.next().and_then(|next| next.split(' ').next());
            line.trim_start().starts_with('@')
                && !line.contains('/')
                && next_word.is_some_and(|word| DEFINITIONS.contains(&word))
        };
        if !in_fence && !is_decorator() {
            mentions.extend(line.split('`').step_by(2).flat_map(in_prose).take(MOST - mentions.len()));
        }
    }
    mentions
}

fn in_prose(prose: &str) -> impl Iterator<Item = Mention> {
    let starts = prose.match_indices(['@', '/', '\'', '"']);
    let starts = starts
        .filter(|(at, _)| prose[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '('));
    starts.filter_map(|(at, _)| {
        let rest = text::head(&prose[at..], LONGEST);
        let Some(rest) = rest.strip_prefix('@') else {
            let is_absolute = rest.trim_start_matches(['\'', '"']).starts_with('/');
            return is_absolute.then(|| Mention::Dropped(text::first_word(rest).0));
        };
        // A range may follow the closing quote.
        let (word, after) = text::first_word(rest);
        Some(Mention::At(word + after.split(char::is_whitespace).next().unwrap_or_default()))
    })
}

/// Returns the ways to read a word as a path, the most literal first.
pub fn readings(word: &str) -> impl Iterator<Item = (&str, Option<RangeInclusive<usize>>)> {
    let bare = word.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']);
    let ranged = bare.rsplit_once([':', '#']).and_then(|(path, range)| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let number = |text: &str| text.trim_start_matches('L').parse().ok();
        Some((path, Some(number(first)?..=number(last)?)))
    });
    [(word, None), (bare, None)].into_iter().chain(ranged).filter(|(path, _)| !path.is_empty())
}
