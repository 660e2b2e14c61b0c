//! What a shell command shows the model of files, and which of their changes are the model's own.
//!
//! The user can save a file while a command runs, and a command such as `git merge` brings in what others wrote.
//! So a change counts as seen only if the command's own text explains it, or if only the layout is new.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use globset::{Glob, GlobSet};
use snaga_shared::Timestamp;

use super::{Recollection, TextFile};
use crate::record::{Origin, Sighting};
use crate::tools::action::wait_for;
use crate::tools::{CallContext, Workspace};

const MOST_WORDS: usize = 128;
const MOST_NAMED: usize = 48;
pub(super) const MOST_RECENT: usize = 16;

/// A larger file is not worth reading around every command.
const WATCHED_BYTES: u64 = 256 << 10;

/// A later change to a file that the command names may as well be the user's, as during a run of its tests.
const PROMPTLY: Duration = Duration::from_secs(5);

/// The files that matter to a command, as they were before it began.
pub struct Before {
    at: Timestamp,
    named: BTreeSet<PathBuf>,
    /// The model had seen all of these.
    seen: BTreeMap<PathBuf, TextFile>,
}

impl Before {
    /// Returns `None` for a command that is not the model's.
    pub fn command(command: &str, folder: &Path, context: &CallContext) -> Result<Option<Self>> {
        if context.state.open_call(context.call).is_none_or(|call| call.origin != Origin::Model) {
            return Ok(None);
        }
        let at = Timestamp::now();
        let workspace = &context.workspace;
        let recollection = Recollection::of(context)?;
        let named = files_named(command, folder, workspace);
        let mut recent = BTreeSet::new();
        for used in recollection.sightings()? {
            if recent.len() < MOST_RECENT {
                recent.insert(workspace.folder.join(used.name));
            }
        }
        let mut seen = BTreeMap::new();
        for file in named.union(&recent).filter_map(|real| watched(real, workspace)) {
            let parts = recollection.parts_seen(&file, &recollection.uses_of(&file.name)?)?;
            if parts.first_gap(&file.text).is_none() {
                seen.insert(file.real.clone(), file);
            }
        }
        Ok(Some(Self { at, named, seen }))
    }

    /// Says whether the model knows what its command has made of a file.
    fn accounts_for(&self, file: &TextFile, command: &str, is_named: bool) -> bool {
        let is_prompt = is_named && file.changed_at.since(self.at) < PROMPTLY;
        match self.seen.get(&file.real) {
            Some(old) if old.version == file.version => false,
            Some(old) if without_layout(&old.text).eq(without_layout(&file.text)) => true,
            Some(old) => is_prompt && spells_out(command, &old.text, &file.text),
            None if is_named && !self.named.contains(&file.real) => {
                let is_copy = self.seen.values().any(|old| old.version == file.version);
                is_copy || sends_output_to(command, &file.real) || spells_out(command, "", &file.text)
            }
            None => !file.text.trim().is_empty() && command.contains(file.text.trim()),
        }
    }
}

/// Returns the files that the model has seen whole once it has got `printed` as the command's output.
pub fn after(
    command: &str,
    folder: &Path,
    printed: &str,
    before: Option<&Before>,
    context: &CallContext,
) -> Result<Vec<Sighting>> {
    let workspace = &context.workspace;
    let named = files_named(command, folder, workspace);
    let seen_before = before.iter().flat_map(|before| before.seen.keys());
    let candidates: BTreeSet<_> = named.iter().chain(seen_before).collect();

    let mut sightings = Vec::new();
    for file in candidates.into_iter().filter_map(|real| watched(real, workspace)) {
        let is_named = named.contains(&file.real);
        if is_named && holds_whole(printed, &file.text) {
            sightings.push(file.seen_whole());
        } else if let Some(before) = before.filter(|before| before.accounts_for(&file, command, is_named)) {
            let foreign = wait_for(context.services.store.foreign_change(context.session, &file.real))?;
            if foreign.is_none_or(|change| change.at < before.at) {
                sightings.push(file.seen_whole());
            }
        }
    }
    Ok(sightings)
}

pub(super) fn watched(real: &Path, workspace: &Workspace) -> Option<TextFile> {
    TextFile::read(real, WATCHED_BYTES, workspace).ok()
}

/// Says whether each word of the lines that only `new` has comes from the command, or from a line that went.
fn spells_out(command: &str, old: &str, new: &str) -> bool {
    let old_lines: BTreeSet<_> = old.lines().collect();
    let new_lines: BTreeSet<_> = new.lines().collect();
    // The letter of an escape would otherwise be taken for the start of the next word.
    let command = command.replace("\\n", " ").replace("\\t", " ").replace("\\b", " ");
    let gone = old_lines.difference(&new_lines).copied();
    let known: BTreeSet<_> = gone.chain([command.as_str()]).flat_map(words).collect();
    new_lines.difference(&old_lines).copied().flat_map(words).all(|word| known.contains(word))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Says whether the name of the file follows a `>` or a `tee`.
fn sends_output_to(command: &str, real: &Path) -> bool {
    let mut after_sign = command.split('>').skip(1).chain(command.split("tee ").skip(1));
    after_sign.any(|rest| {
        let target = bare_words(rest).next();
        target.is_some_and(|target| Path::new(target).file_name() == real.file_name())
    })
}

/// Yields whatever in a command may name a file, with no regard for quotes.
pub fn bare_words(command: &str) -> impl Iterator<Item = &str> {
    let words = command.split(|c: char| c.is_whitespace() || ";&|<>()'\"=".contains(c));
    words.filter(|word| !word.is_empty())
}

/// Leaves out what formatters add and remove.
pub(super) fn without_layout(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|&c| !c.is_whitespace() && !",;'\"(){}".contains(c))
}

/// Says whether `printed` has all lines of `text` in a row, with or without their numbers.
fn holds_whole(printed: &str, text: &str) -> bool {
    if text.trim().is_empty() {
        return false;
    }
    let printed = printed.replace("\r\n", "\n").replace('\u{feff}', "");
    let starts_a_line = |at: usize| at == 0 || printed[..at].ends_with('\n');
    if printed.match_indices(text).any(|(at, _)| starts_a_line(at)) {
        return true;
    }
    let printed: Vec<_> = printed.lines().collect();
    let lines: Vec<_> = text.lines().collect();
    let is_numbered = |(shown, line): (&&str, &&str)| {
        let is_number = |start: &str| start.chars().all(|c| c.is_ascii_digit() || " \t:".contains(c));
        shown.strip_suffix(line).is_some_and(is_number)
    };
    printed.windows(lines.len()).any(|run| run.iter().zip(&lines).all(is_numbered))
}

/// Returns the real paths of the files that a command names, also after a `cd`, with a `*` or in a patch.
fn files_named(command: &str, folder: &Path, workspace: &Workspace) -> BTreeSet<PathBuf> {
    let quoted = command.split(['\'', '"']).skip(1).step_by(2).filter(|text| text.contains(' '));
    let patched = command.lines().filter_map(|line| line.strip_prefix("+++ b/"));
    let others = quoted.chain(patched).take(MOST_NAMED);
    let words = bare_words(command).take(MOST_WORDS).chain(others);

    let mut folder = folder.to_owned();
    let mut follows_cd = false;
    let mut named = BTreeSet::new();
    for word in words {
        // Resolving takes a call for each folder, and most words name nothing.
        let path = if word.starts_with(['/', '~']) { workspace.resolve(word) } else { folder.join(word) };
        if std::mem::replace(&mut follows_cd, word == "cd") {
            folder = path;
            continue;
        }
        let files = matches(path).into_iter().filter(|path| path.is_file());
        named.extend(files.filter_map(|path| path.canonicalize().ok()).take(MOST_NAMED - named.len()));
    }
    named
}

/// Expands a `*` in the last step of a path.
fn matches(path: PathBuf) -> Vec<PathBuf> {
    let pattern = path.file_name().and_then(|name| name.to_str()).filter(|name| name.contains('*'));
    // A set fails where a single matcher would panic.
    let compile = |pattern| GlobSet::new([Glob::new(pattern).ok()?]).ok();
    let Some(glob) = pattern.and_then(compile) else { return vec![path] };
    let entries = path.with_file_name("").read_dir().into_iter().flatten().flatten();
    let matching = entries.filter(|entry| glob.is_match(entry.file_name()));
    let mut paths: Vec<_> = matching.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    #[test]
    fn a_command_explains_a_change_only_if_it_has_its_new_words() {
        let cases = [
            ("sed -i s/two/2/ f", "one\nlet 2\n", true),
            ("sed -i 2d f", "one\n", true),
            (r"printf 'three\nfour\n' >> f", "one\nlet two\nthree\nfour\n", true),
            ("sed -i s/two/2/ f", "one\nlet 2\nsaved\n", false),
            ("wc -l f", "one\nlet two\ntwo\n", false),
            ("git checkout other -- f", "one\nlet theirs\n", false),
        ];
        for (command, new, is_explained) in cases {
            assert_eq!(spells_out(command, "one\nlet two\n", new), is_explained, "{command}");
        }
    }

    #[test]
    fn a_print_counts_only_if_it_has_every_line() {
        let cases = [
            ("one\n\ntwo\n", true),
            ("==> f <==\n\u{feff}one\r\n\r\ntwo\r\nmore\n", true),
            ("     1\tone\n     2\t\n     3\ttwo\n", true),
            ("1:one\n2:\n3:two\n", true),
            ("one\n\n", false),
            ("one\ntwo\n", false),
            ("none\n\ntwo\n", false),
            ("", false),
        ];
        for (printed, is_whole) in cases {
            assert_eq!(holds_whole(printed, "one\n\ntwo\n"), is_whole, "{printed:?}");
        }
    }

    #[test]
    fn a_glob_that_is_too_deep_to_compile_is_only_a_name() {
        let path = PathBuf::from(format!("/*{}{}", "{a,b".repeat(100), "}".repeat(100)));
        assert_eq!(matches(path.clone()), [path]);
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn any_file_counts_as_printed_with_or_without_numbers(text in junk::text("\n¦\n¦ ¦\t¦1¦:¦a¦한")) {
            let text = format!("first\n{}\n", text.replace(['\r', '\u{feff}'], ""));
            let numbered: String = text.lines().enumerate().map(|(index, line)| format!("{index}\t{line}\n")).collect();
            prop_assert!(holds_whole(&text, &text) && holds_whole(&numbered, &text));
            prop_assert!(!holds_whole(&text[1..], &text));
        }
    }
}
