//! Finds the files that people name by convention, in whatever letter case they typed the name.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::text::grouped;

/// Folders are listed at each step, so one that is full of data is not read to its end.
const MOST_ENTRIES: usize = 5000;

/// This also ends a walk that links lead in a circle.
const MOST_FOLDERS: usize = 100;

/// One listing answers for any number of names, where each would otherwise cost a call.
pub struct FolderListing {
    folder: PathBuf,
    names: Vec<OsString>,
    /// This says why some entries are missing. A folder that does not exist is just empty.
    pub fault: Option<String>,
}

impl FolderListing {
    pub fn of(folder: &Path) -> Self {
        let mut names = Vec::new();
        let fault = match fs::read_dir(folder) {
            Ok(mut entries) => {
                names.extend(entries.by_ref().take(MOST_ENTRIES).flatten().map(|entry| entry.file_name()));
                entries.next().map(|_| format!("it has more than {} entries", grouped(MOST_ENTRIES)))
            }
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => None,
            Err(error) => Some(error.to_string()),
        };
        Self { folder: folder.to_owned(), names, fault }
    }

    /// Returns the entries that are `name` in any letter case. One that is spelt exactly so comes first.
    pub fn spellings(&self, name: &str) -> Vec<PathBuf> {
        let mut found: Vec<_> = self.names.iter().filter(|it| it.eq_ignore_ascii_case(name)).collect();
        found.sort_by_key(|it| (*it != name, *it));
        if found.is_empty() && self.fault.is_some() {
            return Vec::from_iter(
                Some(self.folder.join(name)).filter(|path| path.symlink_metadata().is_ok()),
            );
        }
        found.into_iter().map(|it| self.folder.join(it)).collect()
    }

    pub fn find(&self, name: &str) -> Option<PathBuf> {
        self.spellings(name).into_iter().next()
    }

    /// Returns the entries that are not hidden, in the order of their names.
    pub fn visible(&self) -> Vec<PathBuf> {
        let names = self.names.iter().filter(|name| !name.as_encoded_bytes().starts_with(b"."));
        let mut paths: Vec<_> = names.map(|name| self.folder.join(name)).collect();
        paths.sort();
        paths
    }
}

/// The files in a folder and in those below it, the nearest first.
#[derive(Default)]
pub struct MarkdownTree {
    pub markdown: Vec<PathBuf>,
    pub other_files: Vec<PathBuf>,
    /// This says why some files are missing.
    pub fault: Option<String>,
}

impl MarkdownTree {
    pub fn of(folder: &Path) -> Self {
        let mut tree = Self::default();
        let mut waiting = VecDeque::from([folder.to_owned()]);
        for _ in 0..MOST_FOLDERS {
            let Some(folder) = waiting.pop_front() else { break };
            let listing = FolderListing::of(&folder);
            for path in listing.visible() {
                if has_extension(&path, "md") {
                    tree.markdown.push(path);
                } else if path.is_dir() {
                    waiting.push_back(path);
                } else {
                    tree.other_files.push(path);
                }
            }
            tree.fault = tree.fault.or(listing.fault);
        }
        if !waiting.is_empty() {
            tree.fault = Some(format!("it has more than {MOST_FOLDERS} folders"));
        }
        tree
    }
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension))
}
