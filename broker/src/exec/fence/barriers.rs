//! The fence's part in the `read` and `edit` rules. File tools match each path against the patterns. The
//! kernel takes no patterns, so for commands the files that match are looked up, and each gets a mount.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::home::Home;
use super::lookup::{self, Match, TooMany};
use super::resolver::Resolver;
use super::rules::Rules;
use crate::git::project;
use crate::rules::{Anchor, Entry, PathPattern, RuleSet, Stance, Target};

const NOT_TO_BE_READ: &str = "one of the user's rules keeps the agent from reading it";
const NOT_TO_BE_CHANGED: &str = "one of the user's rules keeps the agent from changing it";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileAct {
    Read,
    Edit,
}

/// A rule, with the real place at which its wildcards begin.
struct Placed {
    entry: Entry,
    base: PathBuf,
    /// These links lead to `base`.
    links: Vec<PathBuf>,
}

/// What matches a rule that restricts, by that rule's index.
type Matches = Result<Vec<(usize, Match)>, TooMany>;

#[derive(Default)]
pub struct Barriers {
    allowing: Vec<Placed>,
    /// A rule about the project stands here once for each worktree, since they all have the same secrets.
    restricting: Vec<Placed>,
    root: PathBuf,
    other_checkouts: Vec<PathBuf>,
    /// File tools need only these, to know where links lead.
    matches_here: OnceLock<Matches>,
    matches_in_other_checkouts: OnceLock<Matches>,
}

impl Barriers {
    /// Does not touch the file system unless a rule is about files.
    pub(super) fn new(rules: &RuleSet, workspace: &Path, home: &Home, resolver: &mut Resolver) -> Self {
        let mut about_files = rules.iter().filter_map(|entry| Some((entry, pattern_of(entry)?))).peekable();
        if about_files.peek().is_none() {
            return Self::default();
        }
        let root = project::root(workspace).to_owned();
        let mut other_checkouts = project::checkouts(&project::main_root(workspace));
        other_checkouts.retain(|other| *other != root);

        let mut allowing = Vec::new();
        let mut restricting = Vec::new();
        for (entry, pattern) in about_files {
            let place = |written: PathBuf, resolver: &mut Resolver| {
                let route = resolver.route(&written);
                Placed { entry: entry.clone(), base: route.end, links: route.links }
            };
            let anchor = fixed_anchor(pattern, home);
            let placed = place(anchor.as_ref().unwrap_or(&root).join(&pattern.fixed), resolver);
            if entry.stance == Stance::Allow {
                // A command can turn a folder of the project into a link to anywhere.
                if placed.links.iter().all(|link| !link.starts_with(&root)) {
                    allowing.push(placed);
                }
                continue;
            }
            restricting.push(placed);
            let others = other_checkouts.iter().filter(|_| anchor.is_none());
            restricting.extend(others.map(|other| place(other.join(&pattern.fixed), resolver)));
        }
        Self { allowing, restricting, root, other_checkouts, ..Self::default() }
    }

    pub fn restricts_anything(&self) -> bool {
        !self.restricting.is_empty()
    }

    /// Looks up what [`Self::restriction`] needs. It may block.
    pub(super) fn prepare(&self) {
        self.matches_here();
    }

    fn matches_here(&self) -> &Matches {
        self.matches_here.get_or_init(|| self.look_up(false))
    }

    /// Returns the strictest rule against an act on a real path. What may not be read may not be edited either.
    pub fn restriction(&self, act: FileAct, real: &Path) -> Option<&Entry> {
        if !self.restricts_anything() {
            return None;
        }
        let is_in_a_checkout = real.starts_with(&self.root) || self.is_in_another_checkout(real);
        let by_name = self.restricting.iter().filter(|placed| {
            let is_for_anywhere = placed.pattern().is_some_and(|it| it.anchor == Anchor::Anywhere);
            placed.matches(
                if is_for_anywhere && !is_in_a_checkout { Path::new("/") } else { &placed.base },
                real,
            )
        });
        let linked = self
            .matches_here()
            .iter()
            .flatten()
            .filter(|(_, it)| it.link.is_some() && real.starts_with(&it.real));
        let matching = by_name.chain(linked.map(|(index, _)| &self.restricting[*index]));
        let bearing = matching.filter(|placed| act == FileAct::Edit || placed.act() == FileAct::Read);
        bearing.map(|placed| &placed.entry).max_by_key(|entry| entry.stance)
    }

    /// Fails with the reason if a rule denies an act on a real path, or asks about it.
    pub fn check(&self, act: FileAct, real: &Path) -> Result<(), &'static str> {
        match (self.restriction(act, real), act) {
            (None, _) => Ok(()),
            (Some(_), FileAct::Read) => Err(NOT_TO_BE_READ),
            (Some(_), FileAct::Edit) => Err(NOT_TO_BE_CHANGED),
        }
    }

    pub fn is_denied(&self, act: FileAct, real: &Path) -> bool {
        self.restriction(act, real).is_some_and(|entry| entry.stance == Stance::Deny)
    }

    /// Yields, for each rule that allows an act on a real path, the place at which its wildcards begin.
    pub(super) fn allowed_from<'a>(&'a self, act: FileAct, real: &'a Path) -> impl Iterator<Item = &'a Path> {
        let allowing = self.allowing.iter().filter(move |it| it.act() == act && it.matches(&it.base, real));
        allowing.map(|placed| placed.base.as_path())
    }

    /// Returns why the rules cannot be enforced on commands, if they cannot. It may block.
    pub fn excess(&self) -> Option<TooMany> {
        self.all_matches().into_iter().find_map(|matches| matches.as_ref().err().copied())
    }

    /// Hides from commands what they may not read, and makes read-only what they may not edit. After
    /// [`Self::excess`] it does not touch the file system.
    pub(super) fn raise(&self, rules: &mut Rules) {
        for (index, Match { real, link }) in self.all_matches().into_iter().flatten().flatten() {
            let placed = &self.restricting[*index];
            // Without its link, the target would be free at the next step.
            for link in placed.links.iter().chain(link) {
                rules.keep_unchanged(link, NOT_TO_BE_CHANGED);
            }
            match placed.act() {
                FileAct::Read => rules.deny_all(real, NOT_TO_BE_READ),
                FileAct::Edit => rules.keep_unchanged(real, NOT_TO_BE_CHANGED),
            }
        }
    }

    fn all_matches(&self) -> [&Matches; 2] {
        [self.matches_here(), self.matches_in_other_checkouts.get_or_init(|| self.look_up(true))]
    }

    fn is_in_another_checkout(&self, real: &Path) -> bool {
        !real.starts_with(&self.root) && self.other_checkouts.iter().any(|other| real.starts_with(other))
    }

    /// The rules with one base share one walk.
    fn look_up(&self, in_other_checkouts: bool) -> Matches {
        let mut wanted: Vec<_> = self.restricting.iter().enumerate().collect();
        wanted.retain(|(_, placed)| self.is_in_another_checkout(&placed.base) == in_other_checkouts);
        wanted.retain(|(_, placed)| !placed.entry.rule.spares_commands);
        // Those are read-only as it is.
        wanted.retain(|(_, placed)| !in_other_checkouts || placed.act() == FileAct::Read);
        wanted.sort_by_key(|(_, placed)| &placed.base);
        let mut matches = Vec::new();
        for group in wanted.chunk_by(|(_, a), (_, b)| a.base == b.base) {
            let patterns = group.iter().filter_map(|(_, it)| Some((it.entry.rule.as_str(), it.pattern()?)));
            let found = lookup::find(&group[0].1.base, &patterns.collect::<Vec<_>>())?;
            matches.extend(found.into_iter().map(|(in_group, found)| (group[in_group].0, found)));
            if matches.len() > lookup::MOST_MATCHES {
                return Err(TooMany::Matches);
            }
        }
        Ok(matches)
    }
}

impl Placed {
    fn pattern(&self) -> Option<&PathPattern> {
        pattern_of(&self.entry)
    }

    fn act(&self) -> FileAct {
        if matches!(self.entry.rule.target, Target::Read(_)) { FileAct::Read } else { FileAct::Edit }
    }

    fn matches(&self, base: &Path, real: &Path) -> bool {
        real.strip_prefix(base).is_ok_and(|rest| self.pattern().is_some_and(|pattern| pattern.matches(rest)))
    }
}

fn pattern_of(entry: &Entry) -> Option<&PathPattern> {
    match &entry.rule.target {
        Target::Read(pattern) | Target::Edit(pattern) => Some(pattern),
        Target::Shell(_) | Target::Unconfined(_) | Target::Mcp(_) | Target::Tool { .. } => None,
    }
}

/// Returns where a pattern starts, unless that is the project's root.
fn fixed_anchor(pattern: &PathPattern, home: &Home) -> Option<PathBuf> {
    match pattern.anchor {
        Anchor::Anywhere | Anchor::Project => None,
        Anchor::Home => Some(home.expand("~")),
        // As in a `.gitignore`, people also write `/src` for the project's folder.
        Anchor::Root => {
            let is_of_the_system =
                pattern.fixed.iter().next().is_some_and(|top| Path::new("/").join(top).exists());
            is_of_the_system.then(|| "/".into())
        }
    }
}
