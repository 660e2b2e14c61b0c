//! Visits the files that a search is about, through links too, and keeps account of what it passes over.

use std::collections::{BTreeSet, VecDeque};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::globs::Globs;
use super::omissions::{Omission, Omissions};
use super::{CallContext, ToolOutput};
use crate::files;

/// A file that a walk has come to.
pub struct FoundFile<'a> {
    pub real: &'a Path,
    /// The model knows it by this name, which may lead through a link.
    pub name: String,
    /// The walk also comes to it under another name.
    pub is_repeat: bool,
}

type Visit<'a> = &'a mut dyn FnMut(FoundFile, &mut Omissions) -> ControlFlow<()>;

/// A file or a folder, with the absolute path by which the walk has reached it.
struct Place {
    real: PathBuf,
    reached_as: PathBuf,
}

pub struct Walk<'a> {
    context: &'a CallContext,
    start: &'a Path,
    globs: Option<Globs>,
    includes_ignored: bool,
    omissions: Omissions,
    /// These real paths have been walked.
    roots: Vec<PathBuf>,
    /// These lie in a folder that was entered, and have not been visited. In the end, they are what was left out.
    unvisited: BTreeSet<PathBuf>,
    /// Links are followed last, so that a file is found under its own name first.
    links: VecDeque<Place>,
}

impl<'a> Walk<'a> {
    pub fn new(
        start: &'a Path,
        glob: Option<&str>,
        includes_ignored: bool,
        context: &'a CallContext,
    ) -> Result<Self> {
        let workspace = &context.workspace;
        files::real::require_present(start)
            .with_context(|| format!("Cannot search {}", workspace.show(start)))?;
        Ok(Self {
            context,
            start,
            globs: glob.map(|glob| Globs::parse(glob, workspace)).transpose()?,
            includes_ignored,
            omissions: Omissions::default(),
            roots: Vec::new(),
            unvisited: BTreeSet::new(),
            links: VecDeque::new(),
        })
    }

    /// Calls `visit` for each file in order of name, until it breaks.
    pub fn run(mut self, visit: Visit) -> Omissions {
        let start = Place { real: self.start.to_owned(), reached_as: self.start.to_owned() };
        let mut flow = self.walk_below(&start, false, visit);
        while flow.is_continue()
            && let Some(link) = self.links.pop_front()
        {
            flow = self.follow(link, visit);
        }
        if flow.is_continue() {
            self.note_unvisited();
        }
        self.omissions
    }

    fn walk_below(&mut self, root: &Place, is_repeat: bool, visit: Visit) -> ControlFlow<()> {
        let depth = self.globs.as_ref().and_then(|globs| globs.depth);
        let mut walker = self.context.workspace.walker(&root.real);
        if self.includes_ignored {
            walker.standard_filters(false);
        }
        let entries = walker.max_depth(depth).build();
        self.roots.push(root.real.clone());
        // An entry fails with its folder, which is noted as it is entered.
        for entry in entries.flatten() {
            if self.context.stop.is_cancelled() {
                return ControlFlow::Break(());
            }
            self.unvisited.remove(entry.path());
            let below = entry.path().strip_prefix(&root.real).unwrap_or(entry.path());
            let reached_as = root.reached_as.iter().chain(below).collect();
            let place = Place { real: entry.path().to_owned(), reached_as };
            match entry.file_type() {
                Some(kind) if kind.is_dir() => self.enter(&place, depth != Some(entry.depth())),
                Some(kind) if kind.is_symlink() && !is_repeat => self.links.push_back(place),
                Some(kind) if kind.is_file() && self.is_wanted(&place.reached_as) => {
                    let name = self.context.workspace.show(&place.reached_as);
                    visit(FoundFile { real: &place.real, name, is_repeat }, &mut self.omissions)?;
                }
                _ => {}
            }
        }
        ControlFlow::Continue(())
    }

    fn enter(&mut self, folder: &Place, is_descended: bool) {
        if self.globs.is_some() && self.is_wanted(&folder.reached_as) && folder.real != self.start {
            self.omit(Omission::Folder, &folder.reached_as);
        }
        match folder.real.read_dir() {
            _ if !is_descended => {}
            Ok(entries) => self.unvisited.extend(entries.flatten().map(|entry| entry.path())),
            Err(_) => self.omit(Omission::Unreadable, &folder.reached_as),
        }
    }

    fn follow(&mut self, link: Place, visit: Visit) -> ControlFlow<()> {
        let fence = &self.context.workspace.fence;
        let target = fence.resolve(&fence.name_of(&link.real));
        let is_approved = fence.may_read_real(self.start).is_err() && target.starts_with(self.start);
        let is_folder = target.is_dir();
        let omission = if !is_folder && !self.is_wanted(&link.reached_as) {
            None
        } else if fence.denies_reading(&target) {
            Some(Omission::Denied)
        } else if !is_approved && fence.may_read_real(&target).is_err() {
            Some(Omission::Closed)
        } else if !target.exists() {
            Some(Omission::BrokenLink)
        } else if link.real.starts_with(&target) || self.start.starts_with(&target) {
            Some(Omission::LinkUpward)
        } else {
            let is_repeat = self.has_walked(&target);
            let target = Place { real: target, reached_as: link.reached_as };
            // Under a second name, a folder's files matter only to a glob that they did not match under the first.
            let is_needless = is_folder && is_repeat && self.globs.is_none();
            return if is_needless {
                ControlFlow::Continue(())
            } else {
                self.walk_again(&target, is_repeat, visit)
            };
        };
        if let Some(omission) = omission {
            self.omit(omission, &link.reached_as);
        }
        ControlFlow::Continue(())
    }

    /// Walks the target of a link. A file is a repeat only if it was wanted under its own name too.
    fn walk_again(&mut self, target: &Place, is_repeat: bool, visit: Visit) -> ControlFlow<()> {
        let context = self.context;
        let globs = self.globs.clone();
        self.walk_below(target, is_repeat, &mut |file, omissions| {
            let own_name = context.workspace.fence.name_of(file.real);
            let is_repeat = is_repeat && globs.as_ref().is_none_or(|globs| globs.matches(&own_name));
            visit(FoundFile { is_repeat, ..file }, omissions)
        })
    }

    fn has_walked(&self, real: &Path) -> bool {
        let reaches = |root: &PathBuf| {
            let mut on_the_way = real.ancestors().take_while(|above| above != root);
            real.starts_with(root) && !on_the_way.any(|above| self.unvisited.contains(above))
        };
        self.roots.iter().any(reaches)
    }

    fn note_unvisited(&mut self) {
        let mut left_out = Vec::from_iter(std::mem::take(&mut self.unvisited));
        left_out.retain(|path| !path.ends_with(".git") && (path.is_dir() || self.is_wanted(path)));
        left_out.sort_by_key(|path| path.iter().count());
        for path in left_out {
            let fence = &self.context.workspace.fence;
            let why = if fence.denies_reading(&path) {
                Omission::Denied
            } else if fence.may_read_real(&path).is_err() && fence.may_read_real(self.start).is_ok() {
                Omission::Closed
            } else {
                Omission::Ignored
            };
            self.omit(why, &path);
        }
    }

    fn is_wanted(&self, path: &Path) -> bool {
        self.globs.as_ref().is_none_or(|globs| globs.matches(&self.context.workspace.fence.name_of(path)))
    }

    fn omit(&mut self, why: Omission, path: &Path) {
        self.omissions.add(why, &self.context.workspace.show(path));
    }
}

/// Lists what a search has found, as [`ToolOutput::listing`] does, and what it has not looked at.
pub fn report(found: Vec<String>, limit: usize, omissions: &Omissions, context: &CallContext) -> ToolOutput {
    let notes = omissions.notes(!found.is_empty());
    let output = ToolOutput::listing(found, limit, &context.stop);
    let footer =
        output.footer.clone().into_iter().chain(notes).reduce(|footer, note| format!("{footer}; {note}"));
    ToolOutput { footer, ..output }
}
