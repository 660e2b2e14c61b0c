//! Only Linux queues an event before the call that caused it returns. Other systems get no watch.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub enum Watch {}

impl Watch {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn add_folder(&self, _: &Path) {
        match *self {}
    }

    pub fn add_file(&self, _: &Path, _links: u64) -> bool {
        match *self {}
    }

    pub fn forget(&self, _: &Path) {
        match *self {}
    }

    pub fn settle(&self) -> bool {
        match *self {}
    }

    pub fn has_failed(&self) -> bool {
        match *self {}
    }

    pub fn changes(&self) -> Option<BTreeSet<PathBuf>> {
        match *self {}
    }
}
