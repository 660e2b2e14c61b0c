//! Brings back what an undo has removed or overwritten, and overwrites nothing itself.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::database::SnapshotDatabase;
use super::edits::Edits;
use super::folder::OpenFolder;
use super::tree::Node;

/// The files that are back. Each path is relative to the workspace.
#[derive(Default)]
pub struct Recovered {
    pub in_place: Vec<PathBuf>,
    /// Something else is in the place of these, so they are below the folder for copies.
    pub copied: Vec<PathBuf>,
}

pub fn recover(
    database: &SnapshotDatabase,
    root: &Path,
    edits: &Edits,
    copies: &Path,
    file_limit: u64,
) -> Result<Recovered> {
    let workspace = OpenFolder::open(root)?;
    let mut recovered = Recovered::default();
    for (path, history) in edits.all() {
        let Some(lost) = history.before().filter(|node| !node.is_folder()) else { continue };
        let now = workspace.look_below(path, file_limit).map(|found| found.node);
        if now.as_ref() == Some(lost) {
            continue;
        }
        if now.is_none() && put(database, &workspace, path, lost).is_ok() {
            recovered.in_place.push(path.to_owned());
        } else {
            std::fs::create_dir_all(copies)?;
            let copied = put(database, &OpenFolder::open(copies)?, path, lost);
            copied.with_context(|| format!("cannot recover {}", path.display()))?;
            recovered.copied.push(path.to_owned());
        }
    }
    Ok(recovered)
}

fn put(database: &SnapshotDatabase, top: &OpenFolder, path: &Path, node: &Node) -> Result<()> {
    let folder = top.make_below(path.parent().unwrap_or(path))?;
    let name = path.file_name().unwrap_or_default();
    match node {
        Node::File { mode, bytes } => folder.put_file(name, *mode, &database.file(*bytes)?)?,
        Node::Link { target } => folder.put_link(name, target.as_os_str())?,
        Node::Folder { .. } | Node::Skipped { .. } | Node::Ignored => {}
    }
    Ok(())
}
