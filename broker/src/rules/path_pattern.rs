//! The pattern of a `read` or an `edit` rule. It is matched one name at a time, so that a walk over
//! folders knows where nothing can match any more.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::OnceLock;

use globset::{Glob, GlobMatcher};

/// A pattern matches a path, and with it all that lies below.
#[derive(Debug)]
pub struct PathPattern {
    pub anchor: Anchor,
    /// This leads from the anchor to the first name with a wildcard.
    pub fixed: PathBuf,
    names: Vec<NamePattern>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Anchor {
    /// The pattern is one name, at any depth.
    Anywhere,
    Project,
    Home,
    Root,
}

#[derive(Debug)]
enum NamePattern {
    AnyDepth,
    /// Settings are read at every step, and most steps need few of the matchers.
    Glob(Glob, OnceLock<GlobMatcher>),
}

/// This says how far a path has come in a pattern. Bit N is set if the first N names may have been matched.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress(u64);

impl PathPattern {
    const MOST_NAMES: usize = 60;

    /// A glob that is nested too deeply is accepted, and then cannot be compiled.
    const MOST_BRACES: usize = 16;

    /// Returns the progress at the end of [`Self::fixed`].
    pub fn start(&self) -> Progress {
        self.with_empty_depths(1)
    }

    /// Returns `None` if nothing at or below `name` can match.
    pub fn advance(&self, Progress(before): Progress, name: &OsStr) -> Option<Progress> {
        let reached = self.names.iter().enumerate().filter(|(index, _)| before & (1 << index) != 0);
        let after = reached.fold(0, |after, (index, pattern)| match pattern {
            NamePattern::AnyDepth => after | (1 << index),
            NamePattern::Glob(glob, matcher) => {
                let is_match = matcher.get_or_init(|| glob.compile_matcher()).is_match(name);
                after | (u64::from(is_match) << (index + 1))
            }
        });
        (after != 0).then(|| self.with_empty_depths(after))
    }

    pub fn is_complete(&self, Progress(reached): Progress) -> bool {
        reached & (1 << self.names.len()) != 0
    }

    /// Matches the part of a path that follows [`Self::fixed`].
    pub fn matches(&self, rest: &Path) -> bool {
        let mut progress = self.start();
        for name in rest {
            if self.is_complete(progress) {
                return true;
            }
            let Some(next) = self.advance(progress, name) else { return false };
            progress = next;
        }
        self.is_complete(progress)
    }

    fn with_empty_depths(&self, mut reached: u64) -> Progress {
        for (index, pattern) in self.names.iter().enumerate() {
            if matches!(pattern, NamePattern::AnyDepth) && reached & (1 << index) != 0 {
                reached |= 1 << (index + 1);
            }
        }
        Progress(reached)
    }
}

impl FromStr for PathPattern {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let mut names: Vec<_> = written.split('/').filter(|name| !name.is_empty()).collect();
        let anchor = match names[..] {
            _ if written.starts_with('/') => Anchor::Root,
            ["~", ..] => Anchor::Home,
            ["." | "..", ..] => Anchor::Project,
            [_] | ["**", ..] => Anchor::Anywhere,
            _ => Anchor::Project,
        };
        match anchor {
            Anchor::Home => drop(names.remove(0)),
            Anchor::Anywhere => names.insert(0, "**"),
            Anchor::Project | Anchor::Root => {}
        }
        names.retain(|name| *name != ".");
        // All that a folder holds is the folder, so that no new file can be made in it either.
        while names.pop_if(|name| matches!(*name, "*" | "**")).is_some() {}

        let fixed_names = names.iter().take_while(|name| !name.contains(['*', '?', '[', '{', '\\'])).count();
        let (fixed, wild) = names.split_at(fixed_names);
        if wild.len() > Self::MOST_NAMES {
            return Err(format!("has more than {} names after its first wildcard", Self::MOST_NAMES));
        }
        let names = wild.iter().map(|name| match *name {
            "**" => Ok(NamePattern::AnyDepth),
            ".." => Err("has a `..` after a wildcard".to_owned()),
            name if name.matches('{').count() > Self::MOST_BRACES => {
                Err(format!("has more than {} braces in one name", Self::MOST_BRACES))
            }
            name => match Glob::new(name) {
                Ok(glob) => Ok(NamePattern::Glob(glob, OnceLock::new())),
                Err(error) => Err(format!("has no valid glob: {}", error.kind())),
            },
        });
        Ok(Self { anchor, fixed: fixed.iter().collect(), names: names.collect::<Result<_, _>>()? })
    }
}
