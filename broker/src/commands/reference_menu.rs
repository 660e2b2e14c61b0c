//! The menu that completes an `@` reference.

use std::collections::HashSet;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use snaga_shared::MenuItem;

use super::CommandContext;
use super::references::{CODEBASE, FILES_SEARCHED};
use crate::text::{self, grouped};

const MOST_OFFERED: usize = 50;

/// Returns the files and folders that best match the reference at the end of `input`.
pub fn complete(input: &str, context: &CommandContext) -> Option<Vec<MenuItem>> {
    let (before, typed) = input
        .rsplit_once('@')
        .filter(|(before, _)| before.chars().next_back().is_none_or(char::is_whitespace))?;
    let typed = typed.strip_prefix('"').or((!typed.contains(char::is_whitespace)).then_some(typed))?;
    let workspace = context.workspace().ok()?;
    let files: Vec<_> =
        workspace.files(".").ok()?.take(FILES_SEARCHED).map(|path| workspace.show(&path)).collect();
    let folders: HashSet<_> =
        files.iter().flat_map(|file| file.match_indices('/').map(|(at, _)| &file[..=at])).collect();
    let matcher = SkimMatcherV2::default();
    let typed = text::head(typed, 200);
    let names = files.iter().map(String::as_str).chain(folders).chain([CODEBASE]);
    let mut scored: Vec<_> =
        names.filter_map(|name| Some((-matcher.fuzzy_match(name, typed)?, name.len(), name))).collect();
    scored.sort_unstable();
    let item = |(_, _, name): (_, _, &str)| {
        let quote = if name.contains(char::is_whitespace) { "\"" } else { "" };
        let help = match workspace.folder.join(name).metadata() {
            _ if name == CODEBASE => "search the code for what follows".into(),
            Ok(found) if found.is_file() => format!("about {} tokens", grouped(found.len().div_ceil(4))),
            _ => String::new(),
        };
        MenuItem {
            text: format!("{before}@{quote}{name}{quote} "),
            label: name.into(),
            help,
            ..MenuItem::default()
        }
    };
    Some(scored.into_iter().take(MOST_OFFERED).map(item).collect())
}
