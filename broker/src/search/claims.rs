//! Lets one query at a time use an index. Those that wait see its progress, and can be stopped.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::Query;
use crate::panics;

/// A token cannot wake a thread, so one that waits for a claim looks at its own this often.
const STOP_DELAY: Duration = Duration::from_millis(100);

/// How many of how many files have been indexed.
#[derive(Clone, Copy, PartialEq)]
pub struct IndexProgress {
    pub done: usize,
    pub total: usize,
}

#[derive(Default)]
pub struct Claims {
    held: Mutex<HashMap<PathBuf, Option<IndexProgress>>>,
    changed: Condvar,
}

pub struct Claim<'a> {
    claims: &'a Claims,
    pub folder: &'a Path,
}

impl Claims {
    pub fn wait_for<'a>(&'a self, folder: &'a Path, query: &Query) -> Result<Claim<'a>> {
        let mut told = None;
        loop {
            ensure!(!query.stop.is_cancelled(), super::STOPPED);
            if let Some(claim) = self.take(folder) {
                return Ok(claim);
            }
            let waited = self
                .changed
                .wait_timeout_while(self.held(), STOP_DELAY, |held| held.get(folder) == Some(&told));
            let (held, _) = waited.unwrap_or_else(PoisonError::into_inner);
            let progress = held.get(folder).copied().flatten();
            drop(held);
            if progress != told
                && let Some(IndexProgress { done, total }) = progress
            {
                (query.on_progress)(done, total);
            }
            told = progress;
        }
    }

    /// Claims the index in `folder`, unless it is held.
    pub fn take<'a>(&'a self, folder: &'a Path) -> Option<Claim<'a>> {
        let mut held = self.held();
        if held.contains_key(folder) {
            return None;
        }
        held.insert(folder.to_owned(), None);
        Some(Claim { claims: self, folder })
    }

    fn held(&self) -> MutexGuard<'_, HashMap<PathBuf, Option<IndexProgress>>> {
        panics::lock(&self.held)
    }
}

impl Claim<'_> {
    pub fn announce(&self, progress: IndexProgress) {
        self.claims.held().insert(self.folder.to_owned(), Some(progress));
        self.claims.changed.notify_all();
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.claims.held().remove(self.folder);
        self.claims.changed.notify_all();
    }
}
