//! Replaces a file's bytes atomically, and describes the difference.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use similar::TextDiff;

use super::{Output, Workspace};
use crate::record::FileUse;
use crate::{files, text};

/// A file is changed in memory, so a larger one is left to shell commands.
const FILE_LIMIT: u64 = 16 << 20;
const DIFF_LIMIT: usize = 256 << 10;

/// Past this the diff is still right, and only less minimal.
const DIFF_PATIENCE: Duration = Duration::from_millis(200);

pub struct Change {
    pub path: PathBuf,
    /// `None` for a new file.
    pub old: Option<Vec<u8>>,
    pub new: Vec<u8>,
}

/// `None` if there is no such file.
pub fn current_bytes(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match files::read_bytes(path, FILE_LIMIT) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

impl Change {
    pub fn diff(&self) -> String {
        self.compare().0
    }

    /// The unified diff, and the first and last line of the new text that differ.
    fn compare(&self) -> (String, (u64, u64)) {
        let old = String::from_utf8_lossy(self.old.as_deref().unwrap_or_default());
        let new = String::from_utf8_lossy(&self.new);
        let compared = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(&old, &new);
        let mut diff = compared.unified_diff().missing_newline_hint(false).to_string();
        if diff.len() > DIFF_LIMIT {
            diff =
                format!("{}\n[the rest of this diff is too long to show]\n", text::head(&diff, DIFF_LIMIT));
        }
        let differing =
            compared.ops().iter().filter(|op| op.tag() != similar::DiffTag::Equal).map(|op| op.new_range());
        let lines = differing.reduce(|first, last| first.start..last.end).unwrap_or_default();
        (diff, (lines.start as u64 + 1, lines.end.max(lines.start + 1) as u64))
    }

    pub fn apply(&self, workspace: &Workspace) -> Result<Output> {
        let path = workspace.show(&self.path);
        if self.old.as_ref() == Some(&self.new) {
            return Ok(Output::ok(format!("{path} already has this text; nothing changed.")));
        }
        files::draft(&self.path, &self.new[..], files::ORDINARY)?.persist(&self.path)?;
        let (diff, lines) = self.compare();
        let summary = match lines {
            _ if self.old.is_none() => format!("Created {path}."),
            (first, last) if first == last => format!("Changed {path} at line {first}."),
            (first, last) => format!("Changed {path} at lines {first} to {last}."),
        };
        Ok(Output {
            diff: Some(diff),
            file: Some(FileUse { path, lines, changed: true }),
            ..Output::ok(summary)
        })
    }
}
