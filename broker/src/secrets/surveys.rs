//! The discoveries that sessions share, so that none walks a folder again that another has just walked.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::discovery::Discovery;
use crate::panics::lock;

/// Beyond this many, the one that has been unused the longest goes.
const MOST_KEPT: usize = 64;

/// The latest is the last.
static KEPT: Mutex<VecDeque<Survey>> = Mutex::new(VecDeque::new());

/// A discovery tells of each file once, so it serves one project's vault.
struct Survey {
    project: PathBuf,
    root: PathBuf,
    discovery: Arc<Mutex<Discovery>>,
}

pub fn discovery_of(project: &Path, root: &Path) -> Arc<Mutex<Discovery>> {
    let mut kept = lock(&KEPT);
    let place = kept.iter().rposition(|survey| survey.root == root && survey.project == project);
    let new = || Survey { project: project.to_owned(), root: root.to_owned(), discovery: Arc::default() };
    let survey = place.and_then(|place| kept.remove(place)).unwrap_or_else(new);
    let discovery = survey.discovery.clone();
    kept.push_back(survey);
    if place.is_none() {
        kept.retain(|survey| survey.root.exists());
    }
    if kept.len() > MOST_KEPT {
        kept.pop_front();
    }
    discovery
}
