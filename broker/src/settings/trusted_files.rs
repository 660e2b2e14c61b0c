//! Trust follows the text of a project's files. One that is pulled, or that the agent writes, has none
//! until the user runs `snaga trust` again.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::file::{Assignment, FILE_LIMIT, parse_assignments};
use crate::files;
use crate::files::listing::{FolderListing, MarkdownTree};

pub(super) const CONFIG_FILE: &str = ".snaga/config.toml";
pub(super) const MCP_FILE: &str = ".mcp.json";
pub(super) const CODEX_FILE: &str = ".codex/config.toml";

/// These files can do more once they are trusted. A `*` stands for every name in its folder.
///
/// To add one, list it here, and have its reader ask [`ProjectTrust::covers`] about the text that it parses.
const FILES_THAT_TAKE_TRUST: [&str; 7] = [
    CONFIG_FILE,
    MCP_FILE,
    CODEX_FILE,
    ".snaga/workflows/*",
    ".snaga/skills/*/SKILL.md",
    ".agents/skills/*/SKILL.md",
    ".claude/skills/*/SKILL.md",
];

/// Trust lets these import from outside the project, choose a model and allow tools. A `**` stands for every
/// Markdown file at or below its folder.
const INSTRUCTIONS_THAT_TAKE_TRUST: [&str; 11] = [
    "SNAGA.md",
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    ".claude/CLAUDE.md",
    ".claude/rules/**",
    ".claude/commands/**",
    ".claude/agents/**",
    ".snaga/agents/**",
    ".codex/skills/*/SKILL.md",
];

const MOST_IN_A_FOLDER: usize = 500;

/// These keys hold the agent back. Were they lost with the file's trust, any edit would lift them.
const SAFEGUARDS: [&str; 5] = ["limits.", "land.check", "rules.deny", "rules.ask", "hosts.deny"];

/// One version of a file that the user has trusted.
#[derive(Clone, Debug, PartialEq)]
pub struct TrustedFile {
    /// The path starts at the project's root.
    pub name: String,
    pub digest: String,
    /// These lines of TOML stay in force while the file has another text.
    pub safeguards: String,
}

/// The versions of files that are trusted in one checkout of a project.
#[derive(Clone, Debug, Default)]
pub struct ProjectTrust(pub Vec<TrustedFile>);

impl ProjectTrust {
    /// Says whether the file `name` is trusted while it holds `text`. The caller must go on to use that very
    /// text, since the file may have changed again.
    pub fn covers(&self, name: impl AsRef<Path>, text: &str) -> bool {
        let mut versions = self.versions_of(name.as_ref()).peekable();
        versions.peek().is_some() && {
            let digest = digest_of(text);
            versions.any(|version| version.digest == digest)
        }
    }

    pub fn includes(&self, file: &TrustedFile) -> bool {
        self.versions_of(file.name.as_ref()).any(|version| version.digest == file.digest)
    }

    /// Returns a version of the file that is trusted, if there is one.
    pub(super) fn earlier_version<'a>(&'a self, name: &'a str) -> Option<&'a TrustedFile> {
        self.versions_of(name.as_ref()).next()
    }

    fn versions_of<'a>(&'a self, name: &'a Path) -> impl Iterator<Item = &'a TrustedFile> {
        self.0.iter().filter(move |file| Path::new(&file.name) == name)
    }
}

impl TrustedFile {
    /// Reads each file of the checkout at `root` that takes trust. One that cannot be read gets none.
    pub fn all_in(root: &Path) -> Vec<Self> {
        Self::read_all(root, &FILES_THAT_TAKE_TRUST)
    }

    /// As [`Self::all_in`], for the guides, the commands and the roles.
    pub fn instructions_in(root: &Path) -> Vec<Self> {
        Self::read_all(root, &INSTRUCTIONS_THAT_TAKE_TRUST)
    }

    fn read_all(root: &Path, patterns: &[&str]) -> Vec<Self> {
        let read = |path: PathBuf| {
            let text = files::read_authored(&path, FILE_LIMIT).ok()??;
            Some(Self::new(path.strip_prefix(root).ok()?.to_str()?, &text))
        };
        patterns.iter().flat_map(|pattern| paths_like(root, pattern)).filter_map(read).collect()
    }

    pub(super) fn has_safeguard_that_is_not_in(&self, text: &str) -> bool {
        let present = safeguards_in(text);
        let present: HashSet<_> = present.lines().collect();
        self.safeguards.lines().any(|line| !present.contains(line))
    }

    pub(super) fn new(name: &str, text: &str) -> Self {
        let safeguards = if name == CONFIG_FILE { safeguards_in(text) } else { String::new() };
        Self { name: name.to_owned(), digest: digest_of(text), safeguards }
    }
}

/// The text has no BOM and no CRLF, so a checkout with other line ends is the same file.
fn digest_of(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex().to_string()
}

/// Finds the files as their readers do: in any letter case, and the first so many of a folder.
fn paths_like(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let step = |folder: &Path, part| match part {
        "*" => FolderListing::of(folder).visible(),
        "**" => MarkdownTree::of(folder).markdown,
        name => Vec::from_iter(FolderListing::of(folder).find(name)),
    };
    pattern.split('/').fold(vec![root.to_owned()], |folders, part| {
        folders.iter().flat_map(|folder| step(folder, part)).take(MOST_IN_A_FOLDER).collect()
    })
}

fn safeguards_in(text: &str) -> String {
    // A file with a mistake in it sets nothing.
    let assignments = parse_assignments(text, CONFIG_FILE.as_ref()).unwrap_or_default();
    let kept = assignments.into_iter().filter(|it| SAFEGUARDS.iter().any(|start| it.key.starts_with(start)));
    kept.map(|Assignment { key, value, .. }| format!("{} = {value}\n", toml::Value::from(key))).collect()
}
