//! Finds code by what it does: a BM25 index of each workspace, with no model and no network.
//!
//! An index lives on disk alone. A query brings its [`catalog`] up to date with the [`workspace`],
//! opens the [`index`], has it [`rank`] passages by the [`query_terms`], and reads their [`snippets`].
//! Between queries there is no thread, no watcher and no cache in memory.

mod catalog;
mod claims;
mod definitions;
mod eviction;
mod index;
mod invert;
mod mentions;
mod passages;
mod query_terms;
mod rank;
mod seal;
mod segment;
mod snippets;
mod source;
mod words;
mod workspace;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use snaga_shared::Hit;
use tokio_util::sync::CancellationToken;

use catalog::Catalog;
use claims::{Claims, IndexProgress};
pub use definitions::outline;
use index::Index;
use query_terms::QueryTerms;
use seal::DamagedIndex;
pub use snippets::within_budget;
use workspace::WorkspaceScan;

use crate::text;

/// Of a longer query, the two ends are used: a report starts with its point and ends with its trace.
const LONGEST_QUERY: usize = 32 << 10;
const MOST_HITS: usize = 500;
/// Each thread holds one segment while it makes it, so this bounds memory too.
const MOST_THREADS: usize = 8;
const STOPPED: &str = "the search was stopped";

/// The indexes of all workspaces, shared between sessions.
pub struct Indexes {
    folder: PathBuf,
    claims: Claims,
}

pub struct Query<'a> {
    pub text: &'a str,
    /// A search returns at most this many hits.
    pub limit: usize,
    /// This is told how many of how many files have been indexed, when that takes a while.
    pub on_progress: &'a (dyn Fn(usize, usize) + Sync),
    pub stop: &'a CancellationToken,
}

impl Indexes {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, claims: Claims::default() }
    }

    /// Returns the hits, best first. It blocks.
    pub fn search(&self, workspace: &Path, query: &Query) -> Result<Vec<Hit>> {
        ensure!(!query.text.trim().is_empty(), "the query is empty");
        let workspace =
            workspace.canonicalize().with_context(|| format!("cannot search {}", workspace.display()))?;
        let folder = self.folder.join(&blake3::hash(workspace.as_os_str().as_encoded_bytes()).to_hex()[..32]);
        let claim = self.claims.wait_for(&folder, query)?;
        let on_progress = |done, total| {
            claim.announce(IndexProgress { done, total });
            (query.on_progress)(done, total);
        };
        let query = Query { on_progress: &on_progress, ..*query };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        let attempt = || pool.install(|| self.search_claimed(&folder, &workspace, &query));
        match attempt() {
            Err(error) if error.is::<DamagedIndex>() => {
                tracing::warn!("rebuilding the damaged search index of {}", workspace.display());
                fs::remove_dir_all(&folder)?;
                attempt()
            }
            outcome => outcome,
        }
    }

    fn search_claimed(&self, folder: &Path, workspace: &Path, query: &Query) -> Result<Vec<Hit>> {
        let scan = WorkspaceScan::open(workspace)?;
        let catalog = match Catalog::load(folder) {
            Some(catalog) if catalog.is_true_of(&scan) => catalog,
            stale => {
                let catalog = Catalog::update(stale, folder, &scan, query)?;
                if let Err(error) = eviction::evict(&self.folder, &self.claims) {
                    tracing::warn!("cannot delete an unused search index: {error}");
                }
                catalog
            }
        };
        // At worst, the index is evicted early.
        let _ = eviction::mark_used(folder);
        let index = Index::open(&catalog, folder)?;
        let text = text::ends(query.text, LONGEST_QUERY);
        let limit = query.limit.min(MOST_HITS);
        let files = rank::best_files(&index, &QueryTerms::of(&text), limit)?;
        Ok(snippets::hits(workspace, &files, limit))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    #[test]
    fn a_first_index_tells_its_progress_and_can_be_stopped() {
        let workspace = tempfile::tempdir().unwrap();
        let folder = tempfile::tempdir().unwrap();
        for file in 0..250 {
            fs::write(workspace.path().join(format!("{file}.c")), "needle").unwrap();
        }
        let indexes = Indexes::new(folder.path().to_owned());
        let stop = CancellationToken::new();
        let told = Mutex::new(Vec::new());
        let query = Query { text: "needle", limit: 3, on_progress: &|_, _| stop.cancel(), stop: &stop };
        assert_eq!(indexes.search(workspace.path(), &query).unwrap_err().to_string(), STOPPED);

        let on_progress = |done, total| told.lock().unwrap().push((done, total));
        let query = Query { on_progress: &on_progress, stop: &CancellationToken::new(), ..query };
        assert_eq!(indexes.search(workspace.path(), &query).unwrap().len(), 3);
        assert_eq!(*told.lock().unwrap(), [(200, 250), (250, 250)]);
    }
}
