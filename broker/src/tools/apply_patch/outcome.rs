//! Works out what a patch makes of each of its files, under the checks of any other write, and then writes them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::parse::Operation;
use super::{Step, hunks};
use crate::files::batch::{self, FileSwap};
use crate::record::{ChangedFile, HowChanged, Parts};
use crate::text::grouped;
use crate::tools::comparison::{self, Comparison};
use crate::tools::rewrite::{self, FileChange, Replaced};
use crate::tools::seen::TextFile;
use crate::tools::{CallContext, ToolOutput, write_file};

/// All files of a patch are held in memory at once.
const BYTES_IN_ALL: usize = 32 << 20;

/// A file as the steps so far would leave it.
struct PendingFile {
    old: Option<TextFile>,
    /// This is `None` if there would be no such file.
    new: Option<Vec<u8>>,
    replaced: Replaced,
    /// The file at this real path is moved here.
    source: Option<PathBuf>,
}

struct PendingFiles<'a> {
    files: BTreeMap<PathBuf, PendingFile>,
    context: &'a CallContext,
}

impl PendingFiles<'_> {
    fn of(&mut self, real: &Path) -> Result<&mut PendingFile> {
        let held: usize = self.files.values().flat_map(|file| &file.old).map(|old| old.bytes.len()).sum();
        ensure!(
            held <= BYTES_IN_ALL,
            "the files of one patch may have {} bytes. Split it",
            grouped(BYTES_IN_ALL)
        );
        Ok(match self.files.entry(real.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let old = rewrite::read_if_present(real, self.context)?;
                let new = old.as_ref().map(|old| old.bytes.clone());
                unknown.insert(PendingFile { old, new, replaced: Replaced::WhatItQuotes, source: None })
            }
        })
    }

    fn take_step(&mut self, step: &Step) -> Result<()> {
        const ABSENT: &str = "there is no such file";
        const LINK: &str = "it is a link, so move or delete it with a shell command";
        let file = self.of(&step.real)?;
        match &step.operation {
            Operation::Add { text } => {
                let old = file.old.as_ref().map(|old| &old.bytes[..]);
                file.new = Some(write_file::in_place_of(old, text)?);
                file.replaced = Replaced::All;
            }
            Operation::Delete => {
                ensure!(!step.is_link, LINK);
                file.new.take().context(ABSENT)?;
                file.replaced = Replaced::All;
            }
            Operation::Update { hunks, .. } => {
                let patched = hunks::apply(&file.new.take().context(ABSENT)?, hunks)?;
                let Some(target) = step.moved_to.as_ref().filter(|target| **target != step.real) else {
                    file.new = Some(patched);
                    return Ok(());
                };
                ensure!(!step.is_link, LINK);
                let source = file.source.take().unwrap_or_else(|| step.real.clone());
                let target = self.of(target)?;
                ensure!(target.new.is_none(), "the file that it is to be moved to exists. Delete that first");
                target.new = Some(patched);
                target.replaced = Replaced::All;
                target.source = Some(source);
            }
        }
        Ok(())
    }
}

/// To move a file is not to see it, so the model knows as much of `moved` as it did at `source`.
fn parts_seen_of_moved(source: &Path, moved: &TextFile, context: &CallContext) -> Result<Parts> {
    match rewrite::read_if_present(source, context)? {
        Some(old) => rewrite::parts_seen_after_edit(&old, moved, context),
        None => Ok(Parts::all_of(&moved.text)),
    }
}

fn mode_of(real: &Path) -> Option<u32> {
    Some(real.symlink_metadata().ok()?.permissions().mode())
}

/// What a patch does to one file.
struct PatchedFile {
    /// A file that is removed changes to no text.
    change: FileChange,
    how: HowChanged,
    mode: Option<u32>,
    comparison: Comparison,
}

pub struct Outcome(Vec<PatchedFile>);

impl Outcome {
    pub fn of(steps: &[Step], context: &CallContext) -> Result<Self> {
        let mut pending = PendingFiles { files: BTreeMap::new(), context };
        for step in steps {
            pending.take_step(step).with_context(|| step.path.clone())?;
        }
        let mut files = Vec::new();
        for (real, PendingFile { old, new, replaced, source }) in pending.files {
            let how = match (&old, &new) {
                (None, Some(_)) => HowChanged::Added,
                (Some(_), None) => HowChanged::Removed,
                (Some(old), Some(new)) if old.bytes != *new => HowChanged::Modified,
                _ => continue,
            };
            let change = FileChange::new(&real, old, new.unwrap_or_default(), replaced, context);
            let mut change = change.with_context(|| context.workspace.show(&real))?;
            if let Some(source) = &source {
                let seen = parts_seen_of_moved(source, &change.new, context)?;
                change = change.knowing_only(seen);
            }
            let mode = source.as_deref().and_then(mode_of);
            files.push(PatchedFile { comparison: change.compare(), change, how, mode });
        }
        Ok(Self(files))
    }

    /// Returns the diffs of all files, each under its name.
    pub fn diff(&self) -> String {
        let titled = |file: &PatchedFile| {
            let how = if file.how == HowChanged::Removed { "Remove" } else { "Write" };
            format!("{how} {}:\n{}", file.change.new.name, file.comparison.diff)
        };
        comparison::shortened(self.0.iter().map(titled).collect())
    }

    pub fn apply(&self, context: &CallContext) -> Result<ToolOutput> {
        if self.0.is_empty() {
            return Ok(ToolOutput::ok("The files already have this text; nothing changed."));
        }
        let diff = self.diff();
        rewrite::ensure_as_approved(&diff, context)?;
        let swaps: Vec<_> = self.0.iter().map(PatchedFile::swap).collect();
        batch::swap_all(&swaps, context.services.writer(&context.environment))?;

        let summaries: Vec<_> = self.0.iter().map(PatchedFile::summary).collect();
        let remaining = || self.0.iter().filter(|file| file.how != HowChanged::Removed);
        let mut uses = remaining().map(|file| file.change.file_use(&file.comparison));
        let file = uses.next();
        let listed = |file: &PatchedFile| ChangedFile { path: file.change.new.name.clone(), how: file.how };
        // One file that stays is named as by any other write.
        let is_plain = self.0.len() == 1 && file.is_some();
        Ok(ToolOutput {
            diff: Some(diff),
            file,
            other_files: uses.collect(),
            changes: self.0.iter().filter(|_| !is_plain).map(listed).collect(),
            seen: remaining().map(|file| file.change.sighting(context)).collect(),
            ..ToolOutput::ok(summaries.join("\n"))
        })
    }
}

impl PatchedFile {
    fn swap(&self) -> FileSwap<'_> {
        let FileChange { old, new, .. } = &self.change;
        FileSwap {
            path: &new.real,
            old: old.as_ref().map(|old| &old.stored[..]),
            new: (self.how != HowChanged::Removed).then_some(&new.stored[..]),
            mode: if self.how == HowChanged::Removed { mode_of(&new.real) } else { self.mode },
        }
    }

    fn summary(&self) -> String {
        match self.how {
            HowChanged::Removed => format!("Removed {}.", self.change.new.name),
            HowChanged::Added | HowChanged::Modified => self.change.summary(&self.comparison),
        }
    }
}
