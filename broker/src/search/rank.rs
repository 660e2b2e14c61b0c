//! Scores files and their passages against a query.

use rustc_hash::FxHashMap;

use super::index::{Index, IndexedFile, Occurrence};
use super::query_terms::QueryTerms;
use super::seal::DamagedIndex;
use super::source::{self, FileRole};
use super::words::Field;

/// These say how slowly BM25 tires of repeats, and how much it holds length against a text.
const K1: f32 = 1.2;
const B: f32 = 0.6;

// A term adds these, where one use in a text of mean length adds 1.
const IN_PATH: f32 = 1.0;
const IN_SYMBOL: f32 = 0.5;
const AS_WHOLE_NAME: f32 = 0.5;

/// A file gains this by being named in the query, where the best text has 1.
const WHEN_NAMED: f32 = 0.45;
/// A file gains this share of the lead that its test has over it.
const FROM_TEST: f32 = 0.3;

/// A file that was chosen.
pub struct RankedFile<'a> {
    pub path: &'a str,
    pub score: f32,
    /// This has the score of each of its passages.
    pub passages: Vec<f32>,
    /// The query points at this line of it.
    pub line: Option<usize>,
}

/// Returns the files that match, best first.
pub fn best_files<'a>(
    index: &Index<'a>,
    query_terms: &QueryTerms,
    limit: usize,
) -> Result<Vec<RankedFile<'a>>, DamagedIndex> {
    let scores = Scores::of(index, query_terms)?;
    let relevance = credit_tested(&index.files, scores.by_file(index));
    let top = largest(&relevance).max(f32::MIN_POSITIVE);
    let named = query_terms.mentions.named(index.files.iter().map(|file| file.path));
    let asks_for_tests = query_terms.asks_for_tests();
    let score = |at: usize| {
        let relevance = relevance[at] / top;
        let certainty = named[at].certainty;
        if query_terms.is_one_line && certainty >= 1.0 {
            // This puts it above every file that is not named as surely.
            1.0 + WHEN_NAMED + relevance
        } else {
            standing(index.files[at].role, asks_for_tests) * (relevance + WHEN_NAMED * certainty)
        }
    };
    let mut scored: Vec<_> = (0..index.files.len()).map(|at| (at, score(at))).collect();
    scored.retain(|&(_, score)| score > 0.0);
    scored.sort_unstable_by(|&(a, a_score), &(b, b_score)| {
        b_score.total_cmp(&a_score).then_with(|| index.files[a].path.cmp(index.files[b].path))
    });
    let ranked = scored.into_iter().take(limit).map(|(at, score)| {
        let file = &index.files[at];
        let passages = scores.passages[file.passages.clone()].to_vec();
        RankedFile { path: file.path, score, passages, line: named[at].line }
    });
    Ok(ranked.collect())
}

/// Returns how much a match counts in a file of this role.
fn standing(role: FileRole, asks_for_tests: bool) -> f32 {
    match role {
        FileRole::Source => 1.0,
        FileRole::Test if asks_for_tests => 1.0,
        FileRole::Test | FileRole::Support => 0.45,
        FileRole::Generated => 0.3,
    }
}

/// A test reads like a report of a fault, so one that matches speaks for the file that it is named after.
fn credit_tested(files: &[IndexedFile], mut relevance: Vec<f32>) -> Vec<f32> {
    let mut tests = FxHashMap::<_, f32>::default();
    for (file, &score) in files.iter().zip(&relevance).filter(|(file, _)| file.role == FileRole::Test) {
        if let Some(subject) = source::tested_name(source::short_name(file.path)) {
            tests.entry(subject).and_modify(|best| *best = best.max(score)).or_insert(score);
        }
    }
    let matching = files.iter().zip(&mut relevance).filter(|(_, score)| **score > 0.0);
    for (file, score) in matching.filter(|(file, _)| file.role == FileRole::Source) {
        let test = tests.get(source::short_name(file.path)).unwrap_or(&0.0);
        *score += FROM_TEST * (test - *score).max(0.0);
    }
    relevance
}

/// BM25 scores. A file is judged whole as well as by its best passage, since the words of a
/// question are often spread over several functions.
struct Scores {
    passages: Vec<f32>,
    files: Vec<f32>,
}

impl Scores {
    fn of(index: &Index, query_terms: &QueryTerms) -> Result<Self, DamagedIndex> {
        let mut scores =
            Self { passages: vec![0.0; index.lengths.len()], files: vec![0.0; index.files.len()] };
        let terms = index.files.iter().map(|file| u64::from(file.length)).sum();
        let files = Bm25::new(index.files.len(), terms);
        let passages = Bm25::new(index.files.iter().map(|file| file.passages.len()).sum(), terms);

        for &(term, weight) in &query_terms.terms {
            let in_text = index.occurrences(term, Field::Text)?;
            let worth = weight * files.rarity(per_file(&in_text).count());
            for (file, count) in per_file(&in_text) {
                scores.files[file] += worth * files.density(count, index.files[file].length);
            }
            let worth = weight * passages.rarity(in_text.len());
            for Occurrence { passage, count, .. } in in_text {
                let passage = passage as usize;
                scores.passages[passage] += worth * passages.density(count, index.lengths[passage]);
            }
            for Occurrence { passage, .. } in index.occurrences(term, Field::Symbol)? {
                scores.passages[passage as usize] += IN_SYMBOL * worth;
            }
            scores.add_to_files(&index.occurrences(term, Field::Path)?, IN_PATH * weight, &files);
        }
        for &(name, weight) in &query_terms.names {
            scores.add_to_files(&index.occurrences(name, Field::Name)?, AS_WHOLE_NAME * weight, &files);
        }
        Ok(scores)
    }

    /// Adds a term's worth once to each file, however often it has the term.
    fn add_to_files(&mut self, occurrences: &[Occurrence], weight: f32, files: &Bm25) {
        let worth = weight * files.rarity(per_file(occurrences).count());
        for (file, _) in per_file(occurrences) {
            self.files[file] += worth;
        }
    }

    fn by_file(&self, index: &Index) -> Vec<f32> {
        let files = index.files.iter().zip(&self.files);
        files.map(|(file, whole)| whole + largest(&self.passages[file.passages.clone()])).collect()
    }
}

struct Bm25 {
    documents: f32,
    mean_length: f32,
}

impl Bm25 {
    fn new(documents: usize, terms: u64) -> Self {
        Self { documents: documents as f32, mean_length: terms.max(1) as f32 / documents as f32 }
    }

    fn rarity(&self, documents_with_term: usize) -> f32 {
        ((self.documents + 1.0) / (documents_with_term as f32 + 0.5)).ln()
    }

    fn density(&self, count: u32, length: u32) -> f32 {
        let dilution = 1.0 - B + B * length as f32 / self.mean_length;
        count as f32 * (K1 + 1.0) / (count as f32 + K1 * dilution)
    }
}

/// Returns each file among `occurrences`, and the count within it.
fn per_file(occurrences: &[Occurrence]) -> impl Iterator<Item = (usize, u32)> {
    let files = occurrences.chunk_by(|a, b| a.file == b.file);
    files.map(|found| (found[0].file as usize, found.iter().map(|found| found.count).sum()))
}

fn largest(scores: &[f32]) -> f32 {
    scores.iter().copied().fold(0.0, f32::max)
}
