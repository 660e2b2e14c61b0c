//! What the tools that change a file have in common: the atomic write, and its diff.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use similar::TextDiff;

use super::action::{Action, FutureOutput, blocking};
use super::{CallContext, Effect, ToolOutput, Workspace};
use crate::record::FileUse;
use crate::{files, text};

/// A file is changed in memory, so a larger one is left to shell commands.
const FILE_LIMIT: u64 = 16 << 20;
const DIFF_LIMIT: usize = 256 << 10;

/// Past this the diff is still right, and only less minimal.
const DIFF_PATIENCE: Duration = Duration::from_millis(200);

/// The arguments of a tool that gives one file new bytes implement this.
pub trait Rewrite: Send + Sync + 'static {
    const VERB: &str;

    /// Returns the path as the model wrote it.
    fn path(&self) -> &str;

    /// Refuses a call that is wrong whatever the file holds.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Returns the new bytes. `old` is `None` if there is no such file.
    fn rewrite(&self, old: Option<&[u8]>) -> Result<Vec<u8>>;
}

pub struct PlannedWrite<R> {
    arguments: R,
    real: PathBuf,
}

impl<R: Rewrite> PlannedWrite<R> {
    pub fn new(arguments: R, workspace: &Workspace) -> Self {
        Self { real: workspace.resolve(arguments.path()), arguments }
    }

    fn change(&self) -> Result<FileChange> {
        self.arguments.check()?;
        let old = match files::real::open(&self.real) {
            Ok(file) => Some(files::read_whole(file, FILE_LIMIT)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error.into()),
        };
        let new = self.arguments.rewrite(old.as_deref())?;
        Ok(FileChange { path: self.real.clone(), old, new })
    }

    fn failure(&self) -> String {
        format!("Cannot {} {}", R::VERB, self.arguments.path())
    }
}

impl<R: Rewrite> Action for PlannedWrite<R> {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Write(self.real.clone())
    }

    fn diff(&self) -> Result<Option<String>> {
        let change = self.change().with_context(|| self.failure())?;
        Ok(Some(change.compare().diff))
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        blocking(move || {
            self.change().and_then(|change| change.apply(&context.workspace)).with_context(|| self.failure())
        })
    }
}

struct FileChange {
    path: PathBuf,
    /// A new file has no old bytes.
    old: Option<Vec<u8>>,
    new: Vec<u8>,
}

struct Comparison {
    diff: String,
    /// The lines of the new text differ from `first_line` to `last_line`, counted from 1.
    first_line: u64,
    last_line: u64,
}

impl FileChange {
    fn compare(&self) -> Comparison {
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
        let first_line = lines.start as u64 + 1;
        Comparison { diff, first_line, last_line: first_line.max(lines.end as u64) }
    }

    fn apply(&self, workspace: &Workspace) -> Result<ToolOutput> {
        let path = workspace.show(&self.path);
        if self.old.as_ref() == Some(&self.new) {
            return Ok(ToolOutput::ok(format!("{path} already has this text; nothing changed.")));
        }
        files::real::replace(&self.path, &self.new)?;
        let Comparison { diff, first_line, last_line } = self.compare();
        let summary = if self.old.is_none() {
            format!("Created {path}.")
        } else if first_line == last_line {
            format!("Changed {path} at line {first_line}.")
        } else {
            format!("Changed {path} at lines {first_line} to {last_line}.")
        };
        let file = FileUse { path, lines: (first_line, last_line), changed: true };
        Ok(ToolOutput { diff: Some(diff), file: Some(file), ..ToolOutput::ok(summary) })
    }
}
