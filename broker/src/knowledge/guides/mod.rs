//! Guides: SNAGA.md, and the files that other agents read in its place.

mod rule_file;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::rule_file::RuleFile;
use super::findings::Findings;
use super::imports::{self, Imports, Refused};
use super::places::{Places, Reach, Source};
use crate::files::listing::FolderListing;
use crate::record::Digest;
use crate::text::grouped;

const SNAGA: &str = "SNAGA.md";
const AGENTS: &str = "AGENTS.md";
const OVERRIDE: &str = "AGENTS.override.md";
const CLAUDE: &str = "CLAUDE.md";
const LOCAL: &str = "CLAUDE.local.md";

/// Within a folder the later one has the last word.
const NAMES: [&str; 5] = [CLAUDE, AGENTS, OVERRIDE, LOCAL, SNAGA];

/// No model's window holds more, and guides are read at each step.
const MOST_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub struct Guide {
    pub path: PathBuf,
    /// This ends with the texts of its imports.
    pub text: String,
    pub imports: Vec<PathBuf>,
}

/// The guides that apply to a session, from the most general to the most specific.
#[derive(Clone)]
pub struct Guides {
    pub loaded: Vec<Guide>,
    pub findings: Findings,
    places: Arc<Places>,
    visited: HashSet<PathBuf>,
    /// These rules wait for a file of theirs to be touched.
    dormant: Vec<RuleFile>,
    skipped: Vec<PathBuf>,
    sent: Vec<SentText>,
    bytes_read: usize,
}

/// A text that is in one of the guides already.
#[derive(Clone)]
struct SentText {
    digest: Digest,
    file: PathBuf,
    /// It applies to all at or below this path.
    scope: PathBuf,
}

impl Guides {
    /// Loads the user's own guides, those down to the workspace, and those that apply to each of `touched`.
    pub fn load(places: &Arc<Places>, touched: &[PathBuf]) -> Self {
        let mut guides = Self {
            loaded: Vec::new(),
            findings: Findings::default(),
            places: places.clone(),
            visited: HashSet::new(),
            dormant: Vec::new(),
            skipped: Vec::new(),
            sent: Vec::new(),
            bytes_read: 0,
        };
        guides.load_users_own();
        guides.load_from_above();
        guides.touch(&places.workspace);
        for path in touched {
            guides.touch(path);
        }
        guides
    }

    /// Adds the guides of each folder from the project's root down to `path`, and the rules that are about it.
    pub fn touch(&mut self, path: &Path) {
        let places = self.places.clone();
        for folder in places.folders_down_to(path) {
            // The guide in a `.claude` belongs to the folder around it.
            let is_passed = folder != places.root && folder.ends_with(".claude");
            if !is_passed && self.visited.insert(folder.to_owned()) {
                self.load_folder(folder, &NAMES, &places.project());
            }
        }
        let woken: Vec<_> = self.dormant.extract_if(.., |rule| rule.is_about(path)).collect();
        for RuleFile { source, .. } in woken {
            let scope = source.path.clone();
            self.add(vec![source], &scope);
        }
    }

    /// Returns what [`Self::load`] must touch to come upon the same files again.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.loaded.iter().map(|guide| &guide.path).chain(&self.skipped).cloned().collect()
    }

    fn load_users_own(&mut self) {
        let places = self.places.clone();
        let mut sources = Vec::new();
        if let Some(claude) = &places.claude {
            sources.extend(self.read_claude_folder(claude, &places.root, &Reach::Anywhere));
        }
        if let Some(codex) = &places.codex {
            sources.extend(self.read_named(&FolderListing::of(codex), &[AGENTS, OVERRIDE], &Reach::Anywhere));
        }
        sources.extend(self.read_named(&FolderListing::of(&places.config), &NAMES, &Reach::Anywhere));
        self.add(sources, Path::new("/"));
    }

    /// Claude Code also looks above the project. Beyond the home folder, a file there may be anyone's.
    fn load_from_above(&mut self) {
        let places = self.places.clone();
        let is_at_home = |folder: &&Path| places.home.as_ref().is_some_and(|home| folder.starts_with(home));
        let above: Vec<_> = places.root.ancestors().skip(1).take_while(is_at_home).collect();
        for folder in above.into_iter().rev() {
            self.load_folder(folder, &[CLAUDE, LOCAL], &Reach::Within(folder.to_owned()));
        }
    }

    fn load_folder(&mut self, folder: &Path, names: &[&str], reach: &Reach) {
        let listing = FolderListing::of(folder);
        let mut sources = Vec::new();
        if let Some(claude) = listing.find(".claude").filter(|it| Some(it) != self.places.claude.as_ref()) {
            sources.extend(self.read_claude_folder(&claude, folder, reach));
        }
        sources.extend(self.read_named(&listing, names, reach));
        self.add(sources, folder);
    }

    /// Returns the guide and the rules that always apply. The paths in a rule are relative to `base`.
    fn read_claude_folder(&mut self, folder: &Path, base: &Path, reach: &Reach) -> Vec<Source> {
        let listing = FolderListing::of(folder);
        let mut sources = self.read_named(&listing, &[CLAUDE], reach);
        let Some(rules) = listing.find("rules") else { return sources };
        for path in self.findings.markdown_in(&rules) {
            let Some(source) = self.read(&path, reach) else { continue };
            match RuleFile::parse(source, base, &mut self.findings.adoptions) {
                Ok(rule) if rule.is_always_on() => sources.push(rule.source),
                Ok(rule) => self.dormant.push(rule),
                Err(cause) => self.skip(&path, cause),
            }
        }
        sources
    }

    fn read_named(&mut self, listing: &FolderListing, names: &[&str], reach: &Reach) -> Vec<Source> {
        let mut sources = Vec::<Source>::new();
        let is_named = |path: &Path, name| path.file_name().is_some_and(|it| it.eq_ignore_ascii_case(name));
        for &name in names {
            let mut spellings = listing.spellings(name).into_iter();
            let Some(path) = spellings.next() else { continue };
            for other in spellings {
                self.skip(&other, format!("only one {name} is read in a folder"));
            }
            if !path.ends_with(name) && self.is_below_the_workspace(&path, reach) {
                self.skip(&path, format!("it may be an ordinary page; to make it a guide, name it {name}"));
                continue;
            }
            let Some(source) = self.read(&path, reach).filter(|it| !it.text.trim().is_empty()) else {
                continue;
            };
            if let Some(replaced) = sources.pop_if(|last| name == OVERRIDE && is_named(&last.path, AGENTS)) {
                self.findings.adoptions.ignore(
                    &replaced.path,
                    "the guide",
                    format!("{OVERRIDE} replaces it"),
                );
            }
            sources.push(source);
        }
        sources
    }

    fn is_below_the_workspace(&self, file: &Path, reach: &Reach) -> bool {
        let folder = file.ancestors().skip(1).find(|folder| !folder.ends_with(".claude")).unwrap_or(file);
        *reach != Reach::Anywhere && !self.places.workspace.starts_with(folder)
    }

    fn read(&mut self, path: &Path, reach: &Reach) -> Option<Source> {
        if !self.places.settings.agents_md && !is_snagas_own(path) {
            self.findings.adoptions.ignore(path, "the guide", "`guides.agents_md` is false");
            return None;
        }
        if self.bytes_read > MOST_BYTES {
            self.skip(path, format!("the guides before it have more than {} bytes", grouped(MOST_BYTES)));
            return None;
        }
        let source = self.places.read(path, reach).map_err(|cause| self.skip(path, cause)).ok()?;
        self.bytes_read += source.text.len();
        Some(source)
    }

    fn skip(&mut self, path: &Path, cause: impl std::fmt::Display) {
        self.findings.skip("guide", path, cause);
        self.skipped.push(path.to_owned());
    }

    /// Adds guides that apply to all at or below `scope`.
    fn add(&mut self, sources: Vec<Source>, scope: &Path) {
        let mut pending = Vec::new();
        for source in sources {
            if !is_snagas_own(&source.path) {
                self.findings.adoptions.take(&source.path, "the guide");
            }
            pending.push((self.imports_of(&source), source));
        }
        // A text stands in the last place that has it, so that it keeps the last word. But a guide's own place
        // counts before any import of it.
        pending.reverse();
        let texts: Vec<_> = pending.iter().map(|(_, source)| self.text_to_send(source, scope)).collect();
        let place = self.loaded.len();
        for ((files, source), text) in pending.into_iter().zip(texts) {
            let mut parts = Vec::from_iter(text);
            for file in &files {
                parts.extend(self.text_to_send(file, scope).map(|text| imports::render(&file.path, &text)));
            }
            if !parts.is_empty() {
                let imports = files.into_iter().map(|file| file.path).collect();
                self.loaded.insert(place, Guide { path: source.path, text: parts.join("\n\n"), imports });
            }
        }
    }

    fn imports_of(&mut self, source: &Source) -> Vec<Source> {
        let words = imports::words_in(&source.text);
        if !words.is_empty() && self.bytes_read > MOST_BYTES {
            let cause = format!("the guides have more than {} bytes", grouped(MOST_BYTES));
            self.findings.skip("imports of", &source.path, cause);
            return Vec::new();
        }
        let folder = source.real.parent().unwrap_or(&source.real);
        let Imports { files, refused, .. } = Imports::of(words, source, folder, &self.places);
        for Refused { importer, word, cause } in refused {
            self.findings
                .problems
                .push(format!("The import @{word} in {} is skipped: {cause}", importer.display()));
            self.findings.adoptions.ignore(&importer, format!("the import @{word}"), cause);
            self.skipped.push(source.path.clone());
        }
        let importer = source.path.file_name().unwrap_or_default().display();
        for file in &files {
            self.bytes_read += file.text.len();
            self.findings.adoptions.take(&file.path, format!("an import of {importer}"));
        }
        files
    }

    /// Returns `None` where the file adds nothing: it holds only imports, or its text applies here already.
    fn text_to_send(&mut self, source: &Source, scope: &Path) -> Option<String> {
        let text = source.text.trim();
        let is_import = |word: &str| word.starts_with('@') && word.contains('.');
        if text.split_whitespace().all(is_import) {
            return None;
        }
        let digest = Digest::of(text);
        let mut twins = self.sent.iter().filter(|sent| sent.digest == digest);
        if twins.clone().any(|twin| scope.starts_with(&twin.scope)) {
            return None;
        }
        let pointer =
            twins.next().map(|twin| format!("The text of {} applies here too.", twin.file.display()));
        self.sent.push(SentText { digest, file: source.path.clone(), scope: scope.to_owned() });
        Some(pointer.unwrap_or_else(|| source.text.clone()))
    }
}

fn is_snagas_own(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(SNAGA))
}
