//! The segments of a catalog, read as one, with the retired files left out.

use std::ops::Range;
use std::path::Path;

use super::catalog::Catalog;
use super::seal::Damaged;
use super::segment::{Posting, Segment};
use super::source::Role;
use super::words::{Field, Term};

pub struct Index<'a> {
    pub files: Vec<IndexedFile<'a>>,
    /// The number of terms in each passage.
    pub lengths: Vec<u32>,
    /// Each passage's place in `files`, unless it is retired.
    owners: Vec<Option<u32>>,
    /// Each with the number of its first passage.
    segments: Vec<(Segment, u32)>,
}

pub struct IndexedFile<'a> {
    pub path: &'a str,
    pub role: Role,
    pub passages: Range<usize>,
    /// The number of its terms.
    pub length: u32,
}

/// A term in a passage.
#[derive(Clone, Copy)]
pub struct Occurrence {
    pub file: u32,
    pub passage: u32,
    pub count: u32,
}

impl<'a> Index<'a> {
    pub fn open(catalog: &'a Catalog, folder: &Path) -> Result<Self, Damaged> {
        let mut files = vec![];
        let mut lengths = vec![];
        let mut owners = vec![];
        let mut segments = vec![];
        for shelf in &catalog.shelves {
            segments.push((Segment::open(&folder.join(&shelf.segment), &mut lengths)?, owners.len() as u32));
            for entry in shelf.entries.iter().filter(|entry| entry.passages > 0) {
                let passages = owners.len()..owners.len() + entry.passages as usize;
                owners.resize(passages.end, (!entry.is_retired).then_some(files.len() as u32));
                if !entry.is_retired {
                    let length = lengths.get(passages.clone()).ok_or(Damaged)?.iter().sum();
                    files.push(IndexedFile { path: &entry.path, role: entry.role, passages, length });
                }
            }
            if lengths.len() != owners.len() {
                return Err(Damaged);
            }
        }
        Ok(Self { files, lengths, owners, segments })
    }

    /// In order of passage, and so of file.
    pub fn occurrences(&self, term: Term, field: Field) -> Result<Vec<Occurrence>, Damaged> {
        let mut found = Vec::new();
        for (segment, first) in &self.segments {
            for Posting { passage, count } in segment.postings(term.key(field))? {
                let passage = first + passage;
                let owner = self.owners.get(passage as usize).ok_or(Damaged)?;
                found.extend(owner.map(|file| Occurrence { file, passage, count }));
            }
        }
        Ok(found)
    }
}
