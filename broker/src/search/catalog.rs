//! The list of a workspace's segments and their files, and how it is kept true.
//!
//! A changed file is retired where it is, and indexed again in a new segment. Segments are never
//! merged: indexing is fast enough to read the files of a small or mostly retired one again.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::Query;
use super::invert::Inverter;
use super::seal::{seal, unseal};
use super::source::{self, Role};
use super::tree::{Layout, Listed, Stamp, Tree};

const FILE_NAME: &str = "catalog";
/// The text that goes into one segment, which bounds the memory of the thread that makes it.
const SEGMENT_BYTES: u64 = 4 << 20;
/// Opening a file costs about as much as indexing this much of it.
const BYTES_PER_FILE: u64 = 256;
/// Progress is told after each so many files, so never for a small change.
const PROGRESS_STEP: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct Catalog {
    layout: Layout,
    pub shelves: Vec<Shelf>,
}

/// A segment, and its files in the order of their passages.
#[derive(Serialize, Deserialize)]
pub struct Shelf {
    pub segment: String,
    pub entries: Vec<Entry>,
}

/// A skipped file has one too, with no passages, since it may yet become text.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub path: String,
    pub role: Role,
    pub passages: u32,
    pub is_retired: bool,
    stamp: Stamp,
    cost: u64,
}

impl Catalog {
    /// `None` if it is absent, damaged or of another format.
    pub fn load(folder: &Path) -> Option<Self> {
        rmp_serde::from_slice(unseal(&fs::read(folder.join(FILE_NAME)).ok()?).ok()?).ok()
    }

    pub fn is_true_of(&self, tree: &Tree) -> bool {
        let entries = self.shelves.par_iter().flat_map(|shelf| &shelf.entries);
        tree.has_layout(&self.layout)
            && entries.all(|entry| entry.is_retired || tree.is_unchanged(&entry.path, entry.stamp))
    }

    /// Indexes what `stale` lacks of `tree`, and saves the result in `folder`.
    pub fn update(stale: Option<Self>, folder: &Path, tree: &Tree, query: &Query) -> Result<Self> {
        let mut shelves = stale.map(|stale| stale.shelves).unwrap_or_default();
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let (layout, files) = tree.list(folder.with_file_name("").canonicalize()?, query.stop)?;
        let mut pending = retire_changed(&mut shelves, files);
        absorb_sparse(&mut shelves, &mut pending);
        pending.sort_unstable_by(|a, b| a.path.cmp(&b.path));

        let done = AtomicUsize::new(0);
        let total = pending.len();
        let on_indexed = || {
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            if done.is_multiple_of(PROGRESS_STEP) || done == total && total > PROGRESS_STEP {
                (query.on_progress)(done, total);
            }
            ensure!(!query.stop.is_cancelled(), super::STOPPED);
            Ok(())
        };
        let made = batches(pending).into_iter().par_bridge();
        let made = made.map(|batch| Shelf::make(batch, folder, tree.root, on_indexed));
        shelves.extend(made.collect::<Result<Vec<_>>>()?);

        let catalog = Self { layout, shelves };
        catalog.save(folder)?;
        Ok(catalog)
    }

    /// Nothing is synced, since the checksums catch what a power cut leaves.
    fn save(&self, folder: &Path) -> Result<()> {
        let mut sealed = Vec::new();
        seal(&rmp_serde::to_vec(self)?, &mut sealed);
        write_temporary(folder, &sealed)?.persist(folder.join(FILE_NAME))?;
        for file in fs::read_dir(folder)?.flatten() {
            let name = file.file_name();
            if name != FILE_NAME && !self.shelves.iter().any(|shelf| name == *shelf.segment) {
                fs::remove_file(file.path())?;
            }
        }
        Ok(())
    }
}

impl Shelf {
    fn make(
        mut entries: Vec<Entry>,
        folder: &Path,
        root: &Path,
        on_indexed: impl Fn() -> Result<()>,
    ) -> Result<Self> {
        let mut inverter = Inverter::default();
        for entry in &mut entries {
            let text = source::read(&root.join(&entry.path)).unwrap_or_else(|error| {
                // A change of permissions shows in the stamp. Any other fault may pass unseen.
                if error.kind() != ErrorKind::PermissionDenied {
                    entry.stamp = Stamp::Unsettled;
                }
                String::new()
            });
            entry.role = Role::of(&entry.path, &text);
            entry.passages = inverter.add(&entry.path, &text);
            on_indexed()?;
        }
        let (_, path) = write_temporary(folder, &inverter.into_segment())?.keep()?;
        Ok(Self { segment: path.file_name().unwrap_or_default().to_string_lossy().into_owned(), entries })
    }

    fn live_cost(&self) -> u64 {
        total_cost(self.entries.iter().filter(|entry| !entry.is_retired))
    }
}

impl Entry {
    fn pending(Listed { path, stamp, bytes }: Listed) -> Self {
        let cost = BYTES_PER_FILE + if bytes > source::LARGEST_FILE { 0 } else { bytes };
        Self { path, role: Role::Source, passages: 0, is_retired: false, stamp, cost }
    }
}

fn total_cost<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> u64 {
    entries.into_iter().map(|entry| entry.cost).sum()
}

/// Retires the entries whose files have changed or gone, and returns those to be indexed.
fn retire_changed(shelves: &mut [Shelf], files: Vec<Listed>) -> Vec<Entry> {
    let entries = shelves.iter_mut().flat_map(|shelf| &mut shelf.entries).filter(|entry| !entry.is_retired);
    // Each is retired until its file is found unchanged.
    let mut known = FxHashMap::default();
    for Entry { path, stamp, is_retired, .. } in entries {
        *is_retired = true;
        known.insert(path.as_str(), (*stamp, is_retired));
    }
    let mut pending = Vec::new();
    for file in files {
        match known.get_mut(file.path.as_str()) {
            Some((stamp, is_retired)) if stamp.vouches_for(file.stamp) => **is_retired = false,
            _ => pending.push(Entry::pending(file)),
        }
    }
    pending
}

/// Moves to `pending` the files of each segment that is mostly retired, or not much larger than
/// `pending` itself. The sizes of small segments therefore double, and there are few of them.
fn absorb_sparse(shelves: &mut Vec<Shelf>, pending: &mut Vec<Entry>) {
    shelves.sort_by_cached_key(Shelf::live_cost);
    let mut pending_cost = total_cost(&*pending);
    shelves.retain_mut(|shelf| {
        let live = shelf.live_cost();
        let is_sparse =
            live < total_cost(&shelf.entries) / 2 || live < (pending_cost * 2).min(SEGMENT_BYTES / 2);
        if is_sparse {
            pending_cost += live;
            pending.extend(shelf.entries.drain(..).filter(|entry| !entry.is_retired));
        }
        !is_sparse
    });
}

/// Even shares of `entries`, each for one segment.
fn batches(entries: Vec<Entry>) -> Vec<Vec<Entry>> {
    let total = total_cost(&entries);
    let mut batches = Vec::from_iter((0..total.div_ceil(SEGMENT_BYTES)).map(|_| Vec::new()));
    let count = batches.len() as u64;
    let mut before = 0;
    for entry in entries {
        let batch = before * count / total;
        before += entry.cost;
        batches[batch as usize].push(entry);
    }
    batches
}

fn write_temporary(folder: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let cause = || format!("cannot write the search index in {}", folder.display());
    let file = tempfile::Builder::new().prefix("part-").rand_bytes(12).tempfile_in(folder);
    file.and_then(|mut file| file.write_all(bytes).map(|()| file)).with_context(cause)
}
