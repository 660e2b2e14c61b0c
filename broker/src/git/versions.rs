//! The files in which a worktree differs from its base, each as it was and as it is.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::changes;
use super::run::{Git, split_paths};
use super::worktree::Worktree;
use crate::files::versions::{FileVersions, LISTED_BYTES, Version};
use crate::text;

/// A checkpoint keeps no larger file either.
const FILE_BYTES: usize = 16 << 20;

/// A file on one side of a change, as `git diff-tree --raw` names it.
struct Side {
    mode: String,
    id: String,
}

impl Side {
    fn is_blob(&self) -> bool {
        self.mode.starts_with("10") || self.mode == "120000"
    }
}

/// One changed file. Its paths are relative to the workspace.
pub struct ChangedBlob {
    pub path: PathBuf,
    /// The path that it had before it was renamed.
    pub from: Option<PathBuf>,
    old: Side,
    new: Side,
}

/// Lists the changed files of the whole worktree, of which `workspace` may be a part.
pub async fn list(worktree: &Worktree, workspace: &Path) -> Result<Vec<ChangedBlob>> {
    let root = worktree.site.root();
    let inner = workspace.strip_prefix(&root).unwrap_or(Path::new(""));
    let mut fields = split_paths(&changes::diff(worktree, &["--raw", "-z"]).await?).into_iter();
    let mut files = Vec::new();
    while let Some(header) = fields.next() {
        let header = header.to_string_lossy();
        let words: Vec<_> = header.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = words[..] else { continue };
        let mut next_path = || fields.next().map(|path| seen_from(inner, &path)).context("git named no file");
        let from = status.starts_with('R').then(&mut next_path).transpose()?;
        let side = |mode: &str, id: &str| Side { mode: mode.into(), id: id.into() };
        files.push(ChangedBlob {
            path: next_path()?,
            from,
            old: side(old_mode, old_id),
            new: side(new_mode, new_id),
        });
    }
    Ok(files)
}

fn seen_from(folder: &Path, path: &Path) -> PathBuf {
    let shared = folder.iter().zip(path).take_while(|(ours, theirs)| ours == theirs).count();
    folder.iter().skip(shared).map(|_| "..".as_ref()).chain(path.iter().skip(shared)).collect()
}

pub async fn read(worktree: &Worktree, files: Vec<ChangedBlob>) -> Result<Vec<FileVersions>> {
    let sides = files.iter().flat_map(|file| [&file.old, &file.new]);
    let ids: Vec<_> = sides.filter(|side| side.is_blob()).map(|side| side.id.as_str()).collect();
    let blobs = read_blobs(&worktree.git, &ids).await?;
    let version = |side: &Side| match (side.mode.as_str(), blobs.get(&side.id)) {
        ("000000", _) => Version::Absent,
        ("160000", _) => Version::Other(format!("a submodule at {}", text::head(&side.id, 8))),
        (_, None) => Version::Unread,
        (_, Some(Blob::TooLarge(size))) => {
            Version::Other(format!("too large to show, at {} bytes", text::grouped(size)))
        }
        ("120000", Some(Blob::Read(target))) => {
            Version::Other(format!("a link to {}", String::from_utf8_lossy(target)))
        }
        (mode, Some(Blob::Read(bytes))) => {
            Version::File { bytes: bytes.clone(), is_executable: mode == "100755" }
        }
    };
    let mut bytes_held = 0;
    let versions = files.into_iter().map(|ChangedBlob { path, from, old, new }| {
        // Any number of files can have the same contents, which are read once and held for each.
        let unless_full = |side: &Side| match bytes_held > LISTED_BYTES && side.is_blob() {
            true => Version::Unread,
            false => version(side),
        };
        let file =
            FileVersions { path, from, old: unless_full(&old), new: unless_full(&new), is_mixed: false };
        bytes_held += file.old.bytes().len() + file.new.bytes().len();
        file
    });
    Ok(versions.collect())
}

enum Blob {
    Read(Vec<u8>),
    TooLarge(usize),
}

/// Reads the first of these blobs, as many as a list may take.
async fn read_blobs(git: &Git, ids: &[&str]) -> Result<HashMap<String, Blob>> {
    let mut blobs = HashMap::new();
    let mut wanted = Vec::new();
    let mut bytes_wanted = 0;
    let ask_for_sizes = ["cat-file", "--batch-check=%(objectsize)"];
    let sizes = git.text_with_input(&ask_for_sizes, ids.join("\n").as_bytes()).await?;
    for (id, size) in ids.iter().zip(sizes.lines()) {
        let size: usize = size.parse().with_context(|| format!("git lacks the object {id}"))?;
        if size > FILE_BYTES {
            blobs.insert(id.to_string(), Blob::TooLarge(size));
        } else if bytes_wanted < LISTED_BYTES {
            bytes_wanted += size;
            wanted.push((*id, size));
        }
    }
    let names: String = wanted.iter().map(|(id, _)| format!("{id}\n")).collect();
    let printed = git.bytes_with_input(&["cat-file", "--batch=%(objectname)"], names.as_bytes()).await?;
    let mut start = 0;
    for (id, size) in wanted {
        // Each is printed as its id and its bytes, with a line feed after either.
        start += id.len() + 1;
        let bytes = printed.get(start..start + size).context("git printed less than it announced")?;
        blobs.insert(id.to_owned(), Blob::Read(bytes.into()));
        start += size + 1;
    }
    Ok(blobs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_named_from_the_workspace() {
        for (folder, path, expected) in [("", "a/b", "a/b"), ("a", "a/b", "b"), ("a/c", "a/b/d", "../b/d")] {
            assert_eq!(seen_from(folder.as_ref(), path.as_ref()), Path::new(expected));
        }
    }
}
