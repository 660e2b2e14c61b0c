//! What the tools that change a file have in common: the checks, the write and its diff.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::action::{Action, FutureOutput, blocking};
use super::comparison::{self, Comparison};
use super::seen::{FILE_LIMIT, Recollection, TextFile, refusal};
use super::{CallContext, Effect, ToolOutput, Workspace};
use crate::files::replace::{Expected, ReplaceError, replace};
use crate::record::{FileUse, Parts, Sighting};
use crate::state::CallStage;

/// A change is worked out anew so often if the file is saved in the moment before it is written.
const RETRIES: usize = 8;

/// How much of a file a call replaces.
#[derive(Clone, Copy, PartialEq)]
pub enum Replaced {
    WhatItQuotes,
    /// The model must have seen all of the file.
    All,
}

/// The arguments of a tool that gives one file new bytes implement this.
pub trait Rewrite: Send + Sync + 'static {
    const VERB: &str;

    const REPLACES: Replaced;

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

    fn change(&self, context: &CallContext) -> Result<FileChange> {
        self.arguments.check()?;
        let old = read_if_present(&self.real, context)?;
        let new = self.arguments.rewrite(old.as_ref().map(|old| &old.bytes[..]))?;
        FileChange::new(&self.real, old, new, R::REPLACES, context)
    }

    fn failure(&self) -> String {
        format!("Cannot {} {}", R::VERB, self.arguments.path())
    }
}

impl<R: Rewrite> Action for PlannedWrite<R> {
    fn effect(&self, _: &CallContext) -> Effect {
        Effect::Write(self.real.clone())
    }

    fn diff(&self, context: &CallContext) -> Result<Option<String>> {
        let change = self.change(context).with_context(|| self.failure())?;
        Ok(Some(change.compare().diff))
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        blocking(move || retrying(|| self.change(&context)?.apply(&context)).with_context(|| self.failure()))
    }
}

pub fn read_if_present(real: &Path, context: &CallContext) -> Result<Option<TextFile>> {
    match TextFile::read(real, FILE_LIMIT, &context.workspace) {
        Ok(file) => Ok(Some(file)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// Has `write` work its change out anew for as long as someone else gets in first.
pub fn retrying(write: impl Fn() -> Result<ToolOutput>) -> Result<ToolOutput> {
    for _ in 0..RETRIES {
        match write() {
            Err(error) if matches!(error.downcast_ref(), Some(ReplaceError::NotAsExpected)) => {}
            written => return written,
        }
    }
    Err(ReplaceError::NotAsExpected.into())
}

/// Returns the parts that the model knows of `new`, which its edit has made of `old`.
pub fn parts_seen_after_edit(old: &TextFile, new: &TextFile, context: &CallContext) -> Result<Parts> {
    let recollection = Recollection::of(context)?;
    let uses = recollection.uses_of(&old.name)?;
    Ok(recollection.parts_seen(old, &uses)?.after_edit(&old.text, &new.text))
}

/// A change that the model may make, given what it has seen.
pub struct FileChange {
    /// A new file has no old bytes.
    pub old: Option<TextFile>,
    pub new: TextFile,
    /// The model knows these parts of the new text.
    seen: Parts,
}

impl FileChange {
    pub fn new(
        real: &Path,
        old: Option<TextFile>,
        new: Vec<u8>,
        replaced: Replaced,
        context: &CallContext,
    ) -> Result<Self> {
        let new = TextFile::drafted(new, old.as_ref(), real, &context.workspace)?;
        let mut seen = Parts::all_of(&new.text);
        match &old {
            Some(old) if replaced == Replaced::WhatItQuotes => {
                seen = parts_seen_after_edit(old, &new, context)?
            }
            Some(old) if old.version != new.version => {
                refusal::ensure_seen(&Recollection::of(context)?, old)?
            }
            _ => {}
        }
        Ok(Self { old, new, seen })
    }

    /// Declares that the model has not written the new text itself, and knows only these parts of it.
    pub fn knowing_only(self, seen: Parts) -> Self {
        Self { seen, ..self }
    }

    fn old_bytes(&self) -> Option<&[u8]> {
        self.old.as_ref().map(|old| &old.bytes[..])
    }

    pub fn compare(&self) -> Comparison {
        let old = String::from_utf8_lossy(self.old_bytes().unwrap_or_default());
        Comparison::of(&old, &String::from_utf8_lossy(&self.new.bytes))
    }

    pub fn sighting(&self, context: &CallContext) -> Sighting {
        self.new.sighting_once_saved(&self.seen, &context.workspace)
    }

    pub fn summary(&self, &Comparison { first_line, last_line, .. }: &Comparison) -> String {
        let name = &self.new.name;
        if self.old.is_none() {
            format!("Created {name}.")
        } else if first_line == last_line {
            format!("Changed {name} at line {first_line}.")
        } else {
            format!("Changed {name} at lines {first_line} to {last_line}.")
        }
    }

    pub fn file_use(&self, &Comparison { first_line, last_line, .. }: &Comparison) -> FileUse {
        FileUse { path: self.new.name.clone(), lines: (first_line, last_line), changed: true }
    }

    fn apply(&self, context: &CallContext) -> Result<ToolOutput> {
        let TextFile { name, real, bytes, stored, text, .. } = &self.new;
        let seen = vec![self.sighting(context)];
        if self.old_bytes() == Some(bytes) {
            let hint = if bytes == text.as_bytes() { "" } else { " Its BOM and line ends are always kept." };
            let summary = format!("{name} already has this text; nothing changed.{hint}");
            return Ok(ToolOutput { seen, ..ToolOutput::ok(summary) });
        }
        let comparison = self.compare();
        ensure_as_approved(&comparison.diff, context)?;
        let expected = self.old.as_ref().map_or(Expected::Nothing, |old| Expected::Bytes(&old.stored));
        replace(real, &stored[..], expected, context.services.writer(&context.environment))?;

        let summary = self.summary(&comparison);
        let file = Some(self.file_use(&comparison));
        Ok(ToolOutput { diff: Some(comparison.diff), file, seen, ..ToolOutput::ok(summary) })
    }
}

/// Fails if a person has approved the call, and `diff` takes out more than the one that they were shown.
pub fn ensure_as_approved(diff: &str, context: &CallContext) -> Result<()> {
    let approved = context.state.open_call(context.call).and_then(|open| match &open.stage {
        CallStage::Answered { approval, .. } => approval.diff.as_deref(),
        CallStage::New | CallStage::Asked { .. } | CallStage::Started => None,
    });
    ensure!(
        approved.is_none_or(|approved| comparison::removes_no_more(diff, approved)),
        "it has changed since the user approved the diff, and the call would now replace other lines. Read it again"
    );
    Ok(())
}
