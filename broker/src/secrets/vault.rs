//! Remembers secrets, in memory only.
//!
//! A value stays known after it has been replaced, since it may still work, and still stands in logs and diffs.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::mask::{Mask, Secret};
use crate::panics::lock;

/// A vault holds this many bytes of values. Beyond that the longest go, which are certificates' keys or junk.
const CAPACITY: usize = 256 << 10;

/// The vaults belong to the process, so that its own log can be masked from anywhere.
static VAULTS: Mutex<BTreeMap<PathBuf, Arc<Vault>>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
pub struct Vault {
    mask: Mutex<Arc<Mask>>,
    /// This is held while the next mask is built, which its readers need not wait for.
    learning: Mutex<()>,
}

impl Vault {
    /// Returns the vault that all sessions of a project share.
    pub fn of(project: &Path) -> Arc<Self> {
        lock(&VAULTS).entry(project.to_owned()).or_default().clone()
    }

    /// Returns the very same mask until something new has been learned.
    pub fn mask(&self) -> Arc<Mask> {
        lock(&self.mask).clone()
    }

    /// A value keeps the name under which it was first found.
    pub fn learn(&self, found: impl IntoIterator<Item = Secret>) {
        let mask = self.mask();
        let new: Vec<_> = found.into_iter().filter(|secret| !mask.knows(secret)).collect();
        if new.is_empty() {
            return;
        }
        let _learning = lock(&self.learning);
        let mut all = [self.mask().secrets(), &new].concat();
        all.sort_by(|a, b| a.identity().cmp(&b.identity()));
        all.dedup_by(|a, b| a.identity() == b.identity());
        let mut size = 0;
        all.retain(|secret| {
            size += secret.lead.len() + secret.value.len();
            size <= CAPACITY
        });
        let mask = Arc::new(Mask::of(all));
        *lock(&self.mask) = mask;
    }
}

/// Masks a text that belongs to no one session.
pub fn mask_of_all_projects(mut text: String) -> String {
    let vaults: Vec<_> = lock(&VAULTS).values().cloned().collect();
    for vault in vaults {
        if let Cow::Owned(masked) = vault.mask().text(&text) {
            text = masked;
        }
    }
    text
}
