//! Long-lived specifications: Markdown files of the project that stay in the context.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::files;
use crate::files::listing::{FolderListing, has_extension};
use crate::git::project;

/// This is below the project's root. Any other Markdown file of the project can be attached by its path.
pub const FOLDER: &str = "workdocs";
const SIZE_LIMIT: u64 = 256 << 10;

/// Turns a name, or a path, into a path from the project's `root`. It prefers a file that is there.
pub fn locate(root: &Path, name: &str) -> String {
    let is_markdown = has_extension(name.as_ref(), "md");
    if is_markdown && name.contains('/') {
        return name.to_owned();
    }
    let file = if is_markdown { name.to_owned() } else { format!("{name}.md") };
    let found = FolderListing::of(&root.join(FOLDER)).find(&file);
    let spelt = found.as_ref().and_then(|path| path.file_name()?.to_str());
    format!("{FOLDER}/{}", spelt.unwrap_or(&file))
}

/// Returns the paths of those in the usual folder.
pub fn all(root: &Path) -> Vec<String> {
    let files = FolderListing::of(&root.join(FOLDER)).visible();
    let markdown = files.iter().filter(|path| has_extension(path, "md"));
    markdown.filter_map(|path| Some(format!("{FOLDER}/{}", path.file_name()?.to_str()?))).collect()
}

/// Returns the real path of a workdoc, and its text.
pub fn read(workspace: &Path, path: &str) -> Result<(PathBuf, String)> {
    let root = project::root(workspace);
    let real = root.join(path).canonicalize().context("there is no such file")?;
    ensure!(real.starts_with(root) && real.to_str().is_some(), "it is outside the project");
    let text = files::read_authored(&real, SIZE_LIMIT)?.unwrap_or_default();
    Ok((real, text))
}
