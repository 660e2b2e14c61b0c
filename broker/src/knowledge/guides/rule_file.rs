//! A guide in `.claude/rules`, which may name the files that it is about.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ignore::gitignore::GitignoreBuilder;

use crate::knowledge::front_matter::{FrontMatter, Ignored};
use crate::knowledge::places::Source;
use crate::settings::Adoptions;

#[derive(Clone)]
pub struct RuleFile {
    /// Its text is without the front matter.
    pub source: Source,
    base: PathBuf,
    /// The patterns are compiled only for a step that touches a file.
    patterns: Option<GitignoreBuilder>,
}

impl RuleFile {
    pub fn parse(mut source: Source, base: &Path, adoptions: &mut Adoptions) -> Result<Self> {
        let (front, body) = FrontMatter::split(&source.text)?;
        let mut front = front.unwrap_or_default();
        let paths = front.list("paths")?.unwrap_or_default();
        let mut patterns = GitignoreBuilder::new("");
        for pattern in &paths {
            patterns.add_line(
                None,
                pattern.strip_prefix('.').filter(|it| it.starts_with('/')).unwrap_or(pattern),
            )?;
        }
        if !paths.is_empty() {
            adoptions.take(&source.path, format!("the guide for {}", paths.join(", ")));
        }
        for Ignored { what, why } in front.into_ignored() {
            adoptions.ignore(&source.path, what, why);
        }
        source.text = body.to_owned();
        Ok(Self { source, base: base.to_owned(), patterns: (!paths.is_empty()).then_some(patterns) })
    }

    pub fn is_always_on(&self) -> bool {
        self.patterns.is_none()
    }

    /// A rule is also about its own file, which is how it stays loaded from one step to the next.
    pub fn is_about(&self, path: &Path) -> bool {
        if path == self.source.path {
            return true;
        }
        let relative = path.strip_prefix(&self.base).ok().filter(|it| !it.as_os_str().is_empty());
        let Some((relative, patterns)) = relative.zip(self.patterns.as_ref()) else { return false };
        patterns.build().is_ok_and(|built| built.matched_path_or_any_parents(relative, false).is_ignore())
    }
}
