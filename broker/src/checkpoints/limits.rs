//! How much a snapshot may hold, and which workspaces were lately found to hold more.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use super::ignore_rules::IGNORE_FILES;
use crate::panics::lock;
use crate::text::grouped;

const REFUSAL_MINUTES: u64 = 10;

#[derive(Clone, Copy, PartialEq)]
pub struct SnapshotLimits {
    /// A larger file is skipped.
    pub file_bytes: u64,
    /// A workspace with more is refused, as it is with more `entries`.
    pub total_bytes: u64,
    pub entries: u64,
    /// Writes closer together than this may get the same timestamp.
    pub tick: Duration,
}

impl Default for SnapshotLimits {
    fn default() -> Self {
        Self {
            file_bytes: 16 << 20,
            total_bytes: 1 << 30,
            entries: 200_000,
            tick: Duration::from_millis(100),
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "this folder is too large for checkpoints: it has over {} {unit}. List what needs no undo in its \
     .gitignore or .ignore; otherwise it is measured again in {REFUSAL_MINUTES} minutes",
    grouped(.limit)
)]
pub struct TooLarge {
    pub limit: u64,
    pub unit: &'static str,
}

/// Spares each turn in a huge folder the walk that would only end in the same refusal.
#[derive(Default)]
pub struct Refusals(Mutex<HashMap<PathBuf, RememberedRefusal>>);

struct RememberedRefusal {
    cause: TooLarge,
    until: Instant,
    rules_written: [Option<SystemTime>; IGNORE_FILES.len()],
}

impl Refusals {
    /// Runs `scan`, unless it lately found `root` too large and the ignore files there have not changed.
    pub fn remembering<T>(&self, root: &Path, scan: impl FnOnce() -> Result<T>) -> Result<T> {
        let refusals = || lock(&self.0);
        let rules_written = IGNORE_FILES.map(|name| root.join(name).metadata().ok()?.modified().ok());
        refusals().retain(|_, refusal| Instant::now() < refusal.until);
        if let Some(refusal) = refusals().get(root).filter(|refusal| refusal.rules_written == rules_written) {
            return Err(refusal.cause.clone().into());
        }
        scan().inspect_err(|error| {
            if let Some(cause) = error.downcast_ref::<TooLarge>().cloned() {
                let until = Instant::now() + Duration::from_mins(REFUSAL_MINUTES);
                refusals().insert(root.to_owned(), RememberedRefusal { cause, until, rules_written });
            }
        })
    }
}
