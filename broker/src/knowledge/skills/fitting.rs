//! Guesses which skills fit a task, by the words that they share.

use std::collections::HashSet;

use rust_stemmers::{Algorithm, Stemmer};

use crate::knowledge::catalog::Card;
use crate::text;

const SUGGESTED: usize = 3;

/// These words tell nothing about which skill fits.
const COMMON: &str = "and any are can for from has have how into its not should that the them this use used user when with you your";

/// Returns the names of the skills that share their name, or two telling words, with `task`.
pub fn best_for<'a>(task: &str, skills: impl Iterator<Item = &'a Card>) -> Vec<&'a str> {
    let stemmer = Stemmer::create(Algorithm::English);
    let stems = |text: &str| -> HashSet<String> {
        let words = text::head(text, 8 << 10).split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
        let telling = words.filter(|word| word.len() > 2 && !COMMON.split(' ').any(|common| common == word));
        telling.map(|word| stemmer.stem(&word).into_owned()).collect()
    };
    let task = stems(task);
    let shared = |text: &str| stems(text).intersection(&task).count();
    let mut scored: Vec<_> =
        skills.map(|skill| (2 * shared(&skill.name) + shared(&skill.description), &*skill.name)).collect();
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    scored.into_iter().filter(|(score, _)| *score >= 2).take(SUGGESTED).map(|(_, name)| name).collect()
}
