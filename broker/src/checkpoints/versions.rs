//! What spans have done to single files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::database::SnapshotDatabase;
use super::edits::{Edit, Edits, PathHistory};
use super::revert::without_own_lines;
use super::sparse;
use super::tree::Node;
use crate::files::versions::{FileVersions, LISTED_BYTES, Version};
use crate::record::Span;

const OWNER_EXECUTES: u32 = 0o100;

/// Returns each wanted file as the edits have left it, and as it would be without them.
pub fn of(
    database: &SnapshotDatabase,
    edits: &Edits,
    is_wanted: impl Fn(&Path) -> bool,
) -> Result<Vec<FileVersions>> {
    let mut files = Vec::new();
    let mut bytes_read = 0;
    for (path, history) in edits.all().filter(|(path, history)| !is_folder(history) && is_wanted(path)) {
        let may_read = bytes_read < LISTED_BYTES;
        let unmixed = match may_read && history.was_interrupted() {
            true => without_own_lines(database, history.after(), history)?,
            false => None,
        };
        let is_mixed = history.was_interrupted() && unmixed.is_none();
        let before = unmixed.as_ref().or(history.before());
        // What has been changed and then reverted is no change.
        if before != history.after() {
            let old = version(database, before, may_read)?;
            let new = version(database, history.after(), may_read)?;
            bytes_read += old.bytes().len() + new.bytes().len();
            files.push(FileVersions { path: path.to_owned(), from: None, old, new, is_mixed });
        }
    }
    Ok(files)
}

fn version(database: &SnapshotDatabase, node: Option<&Node>, may_read: bool) -> Result<Version> {
    Ok(match node {
        None => Version::Absent,
        Some(Node::File { .. }) if !may_read => Version::Unread,
        Some(Node::File { mode, bytes }) => {
            Version::File { bytes: database.file(*bytes)?, is_executable: mode & OWNER_EXECUTES != 0 }
        }
        Some(Node::Link { target }) => Version::Other(format!("a link to {}", target.as_os_str().display())),
        Some(Node::Folder { .. }) => Version::Other("a folder".into()),
        Some(Node::Skipped { why, .. }) => Version::Other(format!("not kept: {why}")),
        Some(Node::Ignored) => Version::Other("not kept".into()),
    })
}

/// Stores spans that make only the edits to the files with these names, and to the folders made for them alone.
pub fn narrow(database: &SnapshotDatabase, edits: &Edits, names: &[String]) -> Result<Vec<Span>> {
    let is_named = |path: &Path| names.iter().any(|name| *name == path.to_string_lossy());
    let files = edits.all().filter(|(_, history)| !is_folder(history)).map(|(path, _)| path);
    let (named, others): (Vec<_>, Vec<_>) = files.partition(|path| is_named(path));
    let holds = |folder: &Path, files: &[&Path]| files.iter().any(|file| file.starts_with(folder));
    let chosen = edits.all().filter(|(path, history)| match is_folder(history) {
        true => history.before().is_none() && holds(path, &named) && !holds(path, &others),
        false => named.contains(path),
    });
    let mut spans = Vec::new();
    for (path, history) in chosen {
        for edit in history.edits() {
            let alone: BTreeMap<PathBuf, Edit> = [(path.to_owned(), edit.clone())].into();
            spans.extend(database.atomically(|| sparse::span(database, &alone))?);
        }
    }
    Ok(spans)
}

fn is_folder(history: &PathHistory) -> bool {
    history.edits().all(Edit::is_of_a_folder)
}
