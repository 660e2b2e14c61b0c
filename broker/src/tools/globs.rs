//! Globs as models write them: for the end of a path, for a whole one, and several in one text.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::Workspace;

/// The files that a search is about.
#[derive(Clone)]
pub struct Globs {
    wanted: GlobSet,
    unwanted: GlobSet,
    /// A relative glob is matched against what follows this folder.
    base: PathBuf,
    /// A glob that names its own folder matches no deeper below it than this.
    pub depth: Option<usize>,
}

impl Globs {
    pub fn parse(written: &str, workspace: &Workspace) -> Result<Self> {
        let mut wanted = GlobSetBuilder::new();
        let mut unwanted = GlobSetBuilder::new();
        let mut base = workspace.folder.clone();
        let mut depth = None;
        if let Some((folder, rest)) = split_rooted(written) {
            base = workspace.fence.name_of(&workspace.resolve(folder));
            depth = (!rest.contains("**")).then(|| rest.split('/').count());
            wanted.add(compile(rest)?);
        } else {
            for glob in alternatives(written) {
                let set = if glob.starts_with('!') { &mut unwanted } else { &mut wanted };
                let glob = glob.trim_start_matches('!').trim_start_matches("./");
                let below = if glob.ends_with('/') { "**" } else { "" };
                set.add(compile(&format!("**/{glob}{below}"))?);
            }
        }
        Ok(Self { wanted: wanted.build()?, unwanted: unwanted.build()?, base, depth })
    }

    /// `name` is absolute, and is the one that commands know the file by.
    pub fn matches(&self, name: &Path) -> bool {
        let name = name.strip_prefix(&self.base).unwrap_or(name);
        let is_excluded = name.ancestors().any(|above| self.unwanted.is_match(above));
        (self.wanted.is_empty() || self.wanted.is_match(name)) && !is_excluded
    }
}

/// Returns where a search begins. A glob that names its own folder has the last word, unless `path` lies in it.
pub fn start_of_search<'a>(path: Option<&'a str>, glob: Option<&'a str>) -> &'a str {
    match glob.and_then(split_rooted) {
        Some((folder, _)) => path.filter(|path| path.starts_with(folder)).unwrap_or(folder),
        None => path.unwrap_or("."),
    }
}

/// Splits a glob that begins at the root, at the home folder or above the workspace, into the folder that it
/// spells out and the rest.
fn split_rooted(glob: &str) -> Option<(&str, &str)> {
    ["/", "~/", "../"].iter().find(|start| glob.starts_with(**start))?;
    let literal = glob.split(['*', '?', '[', '{']).next()?;
    Some(glob.split_at(literal.rfind('/')? + 1))
}

/// Spaces, and commas outside braces, may part several globs. They may also be part of a name.
fn alternatives(written: &str) -> Vec<&str> {
    let mut open_braces = 0_usize;
    let parts = written.split(|c| {
        open_braces = open_braces.saturating_add_signed(isize::from(c == '{') - isize::from(c == '}'));
        open_braces == 0 && (c == ' ' || c == ',')
    });
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    let is_list = parts.iter().all(|part| part.contains(['*', '.', '!']) && compile(part).is_ok());
    if is_list { parts } else { vec![written] }
}

fn compile(glob: &str) -> Result<globset::Glob> {
    GlobBuilder::new(glob).literal_separator(true).build().context("The glob is not valid")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    #[test]
    fn a_rooted_glob_names_its_folder() {
        let cases = [
            ("/a/b/*.rs", Some(("/a/b/", "*.rs"))),
            ("/a/b*/c/**", Some(("/a/", "b*/c/**"))),
            ("~/notes.md", Some(("~/", "notes.md"))),
            ("../other/**/x", Some(("../other/", "**/x"))),
            ("src/*.rs", None),
        ];
        for (glob, expected) in cases {
            assert_eq!(split_rooted(glob), expected);
        }
    }

    #[test]
    fn a_list_is_told_from_a_name_with_spaces() {
        assert_eq!(alternatives("*.{ts,tsx}, *.js !dist"), ["*.{ts,tsx}", "*.js", "!dist"]);
        assert_eq!(alternatives("my notes.txt"), ["my notes.txt"]);
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn splitting_globs_loses_only_what_parts_them(written in junk::text("/¦~/¦../¦*¦**¦.¦!¦?¦[¦]¦{¦}¦,¦ ¦\\¦a¦한")) {
            prop_assert!(split_rooted(&written).is_none_or(|(folder, rest)| [folder, rest].concat() == written));
            prop_assert_eq!(alternatives(&written).concat().replace([' ', ','], ""), written.replace([' ', ','], ""));
        }
    }
}
