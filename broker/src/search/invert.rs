//! Turns files that hold terms into terms that are held by passages: the making of a segment.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::segment::{self, Posting};
use super::words::{self, Field, Term};
use super::{passages, source};

/// A key's place among those of one segment.
type KeyId = u32;

#[derive(Default)]
pub struct Inverter {
    keys: Keys,
    /// This has the part of `expansions` for each word met so far, since splitting is costly.
    known_words: FxHashMap<Term, Range<u32>>,
    stems: Stems,
    expansions: Vec<KeyId>,
    postings: Postings,
    lengths: Vec<u32>,
}

impl Inverter {
    /// Adds a file, and returns how many passages it has.
    pub fn add(&mut self, path: &str, text: &str) -> u32 {
        let passages = passages::cut(text);
        if !passages.is_empty() {
            self.count_name(source::module_name(path), Field::Path);
        }
        for passage in &passages {
            if let Some(symbol) = passage.symbol {
                self.postings.count(self.keys.id(Term::exact(symbol), Field::Name));
                self.count_name(symbol, Field::Symbol);
            }
            let length = self.count_text(passage.text);
            self.postings.end_passage(self.lengths.len() as u32);
            self.lengths.push(length);
        }
        passages.len() as u32
    }

    pub fn into_segment(self) -> Vec<u8> {
        let (sorted, ranges) = self.postings.into_sorted();
        let lists = self.keys.0.into_iter().map(|(key, id)| (key, &sorted[ranges[id as usize].clone()]));
        segment::encode(&self.lengths, lists.collect())
    }

    fn count_name(&mut self, name: &str, field: Field) {
        for word in words::words(name) {
            words::split(word, |piece| self.postings.count(self.keys.id(self.stems.of(piece), field)));
        }
    }

    /// Counts the terms of `text`, and returns how many it has.
    fn count_text(&mut self, text: &str) -> u32 {
        let mut length = 0;
        for word in words::words(text) {
            let known = self.known_words.get(&Term::exact(word)).cloned();
            let Range { start, end } = known.unwrap_or_else(|| self.learn(word));
            for &id in &self.expansions[start as usize..end as usize] {
                self.postings.count(id);
            }
            length += end - start;
        }
        length
    }

    #[cold]
    fn learn(&mut self, word: &str) -> Range<u32> {
        let start = self.expansions.len() as u32;
        words::split(word, |piece| self.expansions.push(self.keys.id(self.stems.of(piece), Field::Text)));
        let range = start..self.expansions.len() as u32;
        self.known_words.insert(Term::exact(word), range.clone());
        range
    }
}

/// Stemming is the costliest step, and many words share a piece.
#[derive(Default)]
struct Stems(FxHashMap<Term, Term>);

impl Stems {
    fn of(&mut self, piece: &str) -> Term {
        *self.0.entry(Term::exact(piece)).or_insert_with(|| Term::loose(piece))
    }
}

#[derive(Default)]
struct Keys(FxHashMap<u64, KeyId>);

impl Keys {
    fn id(&mut self, term: Term, field: Field) -> KeyId {
        let next = self.0.len() as KeyId;
        *self.0.entry(term.key(field)).or_insert(next)
    }
}

/// The postings in one flat list, since a list for each key would be a hundred thousand small allocations.
#[derive(Default)]
struct Postings {
    all: Vec<(KeyId, Posting)>,
    /// This counts each key within the passage at hand.
    counts: Vec<u32>,
    counted: Vec<KeyId>,
}

impl Postings {
    fn count(&mut self, id: KeyId) {
        if self.counts.len() <= id as usize {
            self.counts.resize(id as usize + 1, 0);
        }
        let count = &mut self.counts[id as usize];
        if *count == 0 {
            self.counted.push(id);
        }
        *count += 1;
    }

    fn end_passage(&mut self, passage: u32) {
        let posting = |id| (id, Posting { passage, count: std::mem::take(&mut self.counts[id as usize]) });
        self.all.extend(self.counted.drain(..).map(posting));
    }

    /// Sorts the postings by key, with a counting sort, and also returns the range of each key.
    fn into_sorted(mut self) -> (Vec<Posting>, Vec<Range<usize>>) {
        for &(id, _) in &self.all {
            self.counts[id as usize] += 1;
        }
        // Each range starts empty, and grows as its postings are put in place.
        let mut ranges = Vec::with_capacity(self.counts.len());
        let mut start = 0;
        for &count in &self.counts {
            ranges.push(start..start);
            start += count as usize;
        }
        let mut sorted = vec![Posting::default(); self.all.len()];
        for (id, posting) in self.all {
            let range = &mut ranges[id as usize];
            sorted[range.end] = posting;
            range.end += 1;
        }
        (sorted, ranges)
    }
}
