//! The menu for a command that wants a file of this machine, which the broker may not be on.

use std::cmp::Reverse;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use snaga_shared::{FileKind, MenuItem};

use crate::text;

/// A folder is read at each key, and so only this far.
const MOST_READ: usize = 20_000;
const MOST_SHOWN: usize = 200;

/// Returns the files and folders that `typed` could go on to name after `command`, or nothing once it is past
/// the path. The newest file comes first, since that is the screenshot or the download that is wanted.
pub fn files_for(command: &str, kind: FileKind, typed: &str) -> Vec<MenuItem> {
    let Some(path) = path_being_typed(typed.get(command.len()..).unwrap_or_default()) else {
        return Vec::new();
    };
    let (folder, start) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let start = start.to_lowercase();
    let entries = fs::read_dir(expanded(folder)).into_iter().flatten().flatten().take(MOST_READ);
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok()).chain(["..".into()]);
    let is_hidden = |name: &str| name.starts_with('.') && name != ".." && !start.starts_with('.');
    let mut found: Vec<(String, Metadata)> = names
        .filter(|name| name.to_lowercase().contains(&start) && !is_hidden(name))
        .filter_map(|name| expanded(folder).join(&name).metadata().ok().map(|about| (name, about)))
        .filter(|(name, about)| about.is_dir() || (about.is_file() && kind.covers(name.as_ref())))
        .collect();
    found.sort_by_cached_key(|(name, about)| {
        let name = name.to_lowercase();
        let changed = about.modified().ok().filter(|_| about.is_file());
        (name != start, !name.starts_with(&start), Reverse(changed), name == "..", name)
    });
    let item = |(name, about): (String, Metadata)| MenuItem {
        text: format!(
            "{command}{}{}",
            escaped(&format!("{folder}{name}")),
            if about.is_dir() { '/' } else { ' ' }
        ),
        loose: !name.to_lowercase().starts_with(&start),
        help: if about.is_dir() { String::new() } else { describe(&about) },
        label: if about.is_dir() { name + "/" } else { name },
        ..MenuItem::default()
    };
    found.into_iter().take(MOST_SHOWN).map(item).collect()
}

fn path_being_typed(argument: &str) -> Option<String> {
    // With one more letter, a path that has ended has a second word after it.
    let [mut path] = <[String; 1]>::try_from(shlex::split(&format!("{argument}x"))?).ok()?;
    path.pop();
    Some(path)
}

fn expanded(folder: &str) -> PathBuf {
    match folder.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => Path::new(".").join(folder),
    }
}

fn describe(file: &Metadata) -> String {
    let age = file.modified().ok().and_then(|changed| changed.elapsed().ok()).unwrap_or_default();
    format!("{}B, {} old", text::thousands(file.len()), text::short_duration(age))
}

/// Writes a path as one word of a slash command.
pub fn escaped(path: &str) -> String {
    let mut word = String::new();
    for c in path.chars() {
        if c.is_whitespace() || "\\'\"#".contains(c) {
            word.push('\\');
        }
        word.push(c);
    }
    word
}
