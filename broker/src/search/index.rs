//! The segments of a catalog, read as one, with the retired files left out.

use std::ops::Range;
use std::path::Path;

use super::catalog::Catalog;
use super::seal::DamagedIndex;
use super::segment::{Posting, Segment};
use super::source::FileRole;
use super::words::{Field, Term};

pub struct Index<'a> {
    pub files: Vec<IndexedFile<'a>>,
    /// This has the number of terms in each passage.
    pub lengths: Vec<u32>,
    /// This has the place in `files` of each passage's file, unless that is retired.
    owners: Vec<Option<u32>>,
    segments: Vec<PlacedSegment>,
}

/// A segment, with the number that its first passage has in the whole index.
struct PlacedSegment {
    segment: Segment,
    first_passage: u32,
}

pub struct IndexedFile<'a> {
    pub path: &'a str,
    pub role: FileRole,
    pub passages: Range<usize>,
    /// This is the number of its terms.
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
    pub fn open(catalog: &'a Catalog, folder: &Path) -> Result<Self, DamagedIndex> {
        let mut files = Vec::new();
        let mut lengths = Vec::new();
        let mut owners = Vec::new();
        let mut segments = Vec::new();
        for listed in &catalog.segments {
            let segment = Segment::open(&folder.join(&listed.file_name), &mut lengths)?;
            segments.push(PlacedSegment { segment, first_passage: owners.len() as u32 });
            for entry in listed.entries.iter().filter(|entry| entry.passages > 0) {
                let passages = owners.len()..owners.len() + entry.passages as usize;
                owners.resize(passages.end, (!entry.is_retired).then_some(files.len() as u32));
                if !entry.is_retired {
                    let length = lengths.get(passages.clone()).ok_or(DamagedIndex)?.iter().sum();
                    files.push(IndexedFile { path: &entry.path, role: entry.role, passages, length });
                }
            }
            if lengths.len() != owners.len() {
                return Err(DamagedIndex);
            }
        }
        Ok(Self { files, lengths, owners, segments })
    }

    /// Returns where `term` occurs, in order of passage, and so of file.
    pub fn occurrences(&self, term: Term, field: Field) -> Result<Vec<Occurrence>, DamagedIndex> {
        let mut found = Vec::new();
        for PlacedSegment { segment, first_passage } in &self.segments {
            for Posting { passage, count } in segment.postings(term.key(field))? {
                let passage = first_passage + passage;
                let owner = self.owners.get(passage as usize).ok_or(DamagedIndex)?;
                found.extend(owner.map(|file| Occurrence { file, passage, count }));
            }
        }
        Ok(found)
    }
}
