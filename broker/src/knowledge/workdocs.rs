//! Long-lived specifications: Markdown files of the project that stay in the context.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::files;
use crate::git::project;

/// This is below the project's root. Any other Markdown file of the project can be attached by its path.
pub const FOLDER: &str = "workdocs";
const SIZE_LIMIT: u64 = 256 << 10;

/// Turns a name, or a path, into a path from the project's root.
pub fn locate(name: &str) -> String {
    if name.ends_with(".md") && name.contains('/') {
        name.to_owned()
    } else {
        format!("{FOLDER}/{}.md", name.trim_end_matches(".md"))
    }
}

/// Returns the real path of a workdoc, and its text.
pub fn read(workspace: &Path, path: &str) -> Result<(PathBuf, String)> {
    let root = project::root(workspace);
    let real = root.join(path).canonicalize().context("there is no such file")?;
    ensure!(real.starts_with(root) && real.to_str().is_some(), "it is outside the project");
    let text = files::read_authored(&real, SIZE_LIMIT)?.unwrap_or_default();
    ensure!(!text.contains('\0'), "it is not text");
    Ok((real, text))
}
