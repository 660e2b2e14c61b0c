//! What came of reading some files of instructions, besides the instructions.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::files::listing::MarkdownTree;
use crate::settings::Adoptions;

/// So many skills, commands, roles or rules are read from one folder.
const IN_A_FOLDER: usize = 500;

#[derive(Clone, Default)]
pub struct Findings {
    /// A session warns of each of these, which says what was passed over and why.
    pub problems: Vec<String>,
    /// These hold the problems too, and all else that only `snaga doctor` mentions.
    pub adoptions: Adoptions,
}

impl Findings {
    /// Notes that a file cannot be used. `kind` is a noun, such as "guide".
    pub(super) fn skip(&mut self, kind: &str, file: &Path, cause: impl Display) {
        self.problems.push(format!("The {kind} {} is skipped: {cause:#}", file.display()));
        self.adoptions.ignore(file, format!("the {kind}"), format!("{cause:#}"));
    }

    /// Returns as many of the `entries` of a folder as are read, and notes if that is not all that it holds.
    pub(super) fn within_limit(
        &mut self,
        folder: &Path,
        mut entries: Vec<PathBuf>,
        fault: Option<String>,
    ) -> Vec<PathBuf> {
        let excess = entries.get(IN_A_FOLDER).map(|first| {
            let first = first.strip_prefix(folder).unwrap_or(first).display();
            format!(
                "it has {} entries and the limit is {IN_A_FOLDER}, so `{first}` is the first left out",
                entries.len()
            )
        });
        if let Some(cause) = fault.or(excess) {
            self.skip("rest of the folder", folder, cause);
        }
        entries.truncate(IN_A_FOLDER);
        entries
    }

    /// Returns the Markdown files at or below `folder`, and notes whatever else lies there.
    pub(super) fn markdown_in(&mut self, folder: &Path) -> Vec<PathBuf> {
        let MarkdownTree { markdown, other_files, fault } = MarkdownTree::of(folder);
        for file in other_files.iter().take(IN_A_FOLDER) {
            self.adoptions.ignore(file, "the file", "its name does not end in .md");
        }
        self.within_limit(folder, markdown, fault)
    }
}
