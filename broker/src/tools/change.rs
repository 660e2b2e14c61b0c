//! Replaces a file's bytes atomically, and describes the difference.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::Value;
use similar::TextDiff;

use super::{Action, CallContext, Effect, Output, Workspace, blocking};
use crate::record::FileUse;
use crate::{files, text};

/// A file is changed in memory, so a larger one is left to shell commands.
const FILE_LIMIT: u64 = 16 << 20;
const DIFF_LIMIT: usize = 256 << 10;

/// Past this the diff is still right, and only less minimal.
const DIFF_PATIENCE: Duration = Duration::from_millis(200);

/// A tool that gives one file new bytes.
pub trait Rewrite: DeserializeOwned + Send + Sync + 'static {
    const VERB: &str;

    fn path(&self) -> &str;

    /// Refuses a call that is wrong whatever the file holds.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// `old` is `None` if there is no such file.
    fn rewrite(&self, old: Option<&[u8]>) -> Result<Vec<u8>>;
}

struct PlannedWrite<R> {
    arguments: R,
    real: PathBuf,
}

pub fn parse<R: Rewrite>(arguments: Value, context: &CallContext) -> serde_json::Result<Arc<dyn Action>> {
    let arguments: R = serde_json::from_value(arguments)?;
    let real = context.workspace.resolve(arguments.path());
    Ok(Arc::new(PlannedWrite { arguments, real }))
}

impl<R: Rewrite> Action for PlannedWrite<R> {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Write(self.real.clone())
    }

    fn diff(&self) -> Result<Option<String>> {
        let change = self.change().with_context(|| self.failure())?;
        Ok(Some(change.compare().0))
    }

    fn run(self: Arc<Self>, context: CallContext) -> BoxFuture<'static, Result<Output>> {
        blocking(move || {
            self.change().and_then(|change| change.apply(&context.workspace)).with_context(|| self.failure())
        })
    }
}

impl<R: Rewrite> PlannedWrite<R> {
    fn change(&self) -> Result<Change> {
        self.arguments.check()?;
        let old = match files::real::open(&self.real) {
            Ok(file) => Some(files::read_whole(file, FILE_LIMIT)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error.into()),
        };
        let new = self.arguments.rewrite(old.as_deref())?;
        Ok(Change { path: self.real.clone(), old, new })
    }

    fn failure(&self) -> String {
        format!("Cannot {} {}", R::VERB, self.arguments.path())
    }
}

struct Change {
    path: PathBuf,
    /// `None` for a new file.
    old: Option<Vec<u8>>,
    new: Vec<u8>,
}

impl Change {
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

    fn apply(&self, workspace: &Workspace) -> Result<Output> {
        let path = workspace.show(&self.path);
        if self.old.as_ref() == Some(&self.new) {
            return Ok(Output::ok(format!("{path} already has this text; nothing changed.")));
        }
        files::real::replace(&self.path, &self.new)?;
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
