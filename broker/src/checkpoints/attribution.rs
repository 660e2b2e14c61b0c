//! Decides whose work each difference is, between the snapshots before and after a command.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use snaga_shared::SessionId;

use super::activity::{Company, Footprint, Writes};
use super::database::SnapshotDatabase;
use super::edits::{Edit, Edits};
use super::tree::Node;
use crate::files::{DRAFT_PREFIX, PLACEHOLDER_MARK};
use crate::record::Span;

/// Whose work a difference is. Where several apply, the later one holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Maker {
    ThisCall,
    /// It is the work of this session, its lead or one of the lead's sub-agents.
    Team,
    Unknown,
    Another,
}

/// The differences that a call may have made, by how sure that is.
#[derive(Default)]
pub struct Shares {
    pub own: BTreeMap<PathBuf, Edit>,
    pub team: BTreeMap<PathBuf, Edit>,
    pub unknown: Vec<PathBuf>,
}

/// All that is known of the time between a call's two snapshots.
pub struct Evidence<'a> {
    pub root: &'a Path,
    pub span: &'a Span,
    pub team: SessionId,
    /// This is `None` if nobody kept watch.
    pub company: Option<Company>,
    /// The call's place among the commands that have begun.
    pub number: u64,
    /// The snapshots of other sessions do not hold these ignored files.
    pub also: &'a [PathBuf],
    /// This is set if the call may have ended long before the second snapshot.
    pub ended_by: Option<SystemTime>,
}

/// What another command may have changed while this one ran.
struct Overlap<'a> {
    other: &'a Footprint,
    /// Without these, it may have changed anything in its folder.
    changed: Option<BTreeSet<PathBuf>>,
}

impl Evidence<'_> {
    pub fn divide(&self, database: &SnapshotDatabase, edits: &Edits) -> Shares {
        let others = self.company.iter().flat_map(|company| &company.commands);
        // One that is still taking its first snapshot has changed nothing.
        let started = others.filter(|other| other.before.get().is_some());
        let overlaps: Vec<_> =
            started.map(|other| Overlap { other, changed: self.changed_beside(database, other) }).collect();
        let mut shares = Shares::default();
        let mut late = Vec::new();
        for (path, history) in edits.all() {
            let edit = Edit { before: history.before().cloned(), after: history.after().cloned() };
            let mut maker = self.maker(path, &edit, &overlaps);
            // What a folder holds moves with it, and shows no sign of that.
            if late.last().is_some_and(|folder| path.starts_with(folder)) {
                maker = maker.max(Maker::Unknown);
            } else if self.ended_by.is_some_and(|end| has_changed_since(&self.root.join(path), end)) {
                late.push(path);
                maker = maker.max(Maker::Unknown);
            }
            match maker {
                Maker::ThisCall => shares.own.extend([(path.to_owned(), edit)]),
                Maker::Team => shares.team.extend([(path.to_owned(), edit)]),
                Maker::Unknown if !edit.is_of_a_folder() => shares.unknown.push(path.to_owned()),
                Maker::Unknown | Maker::Another => {}
            }
        }
        shares
    }

    /// Returns what changed while both commands ran, if the other's snapshots can tell.
    fn changed_beside(&self, database: &SnapshotDatabase, other: &Footprint) -> Option<BTreeSet<PathBuf>> {
        let its_start = other.before.get()?.as_ref().filter(|_| other.folder == self.root)?;
        let start = if other.number > self.number { its_start } else { &self.span.0 };
        let end = other.after.get().unwrap_or(&self.span.1);
        let edits = Edits::of(database, &[(start.clone(), end.clone())]).ok()?;
        Some(edits.all().map(|(path, _)| path.to_owned()).chain(self.also.iter().cloned()).collect())
    }

    fn maker(&self, path: &Path, edit: &Edit, overlaps: &[Overlap]) -> Maker {
        if is_snagas_own(path, edit) {
            return Maker::Another;
        }
        let Some(company) = &self.company else { return Maker::Unknown };
        let absolute = self.root.join(path);
        let rival =
            |team: Option<SessionId>| if team == Some(self.team) { Maker::Team } else { Maker::Unknown };
        let by_writes = match company.writes.range(absolute.clone()..).next() {
            Some((written, writes)) if *written == absolute && explain(writes, edit) => Some(Maker::Another),
            Some((written, writes)) if *written == absolute => writes.teams.iter().copied().map(rival).max(),
            // A write makes the folders that it needs.
            Some((written, _)) if written.starts_with(&absolute) && edit.before.is_none() => {
                Some(Maker::Another)
            }
            _ => None,
        };
        let may_have_changed = |overlap: &&Overlap| match &overlap.changed {
            Some(changed) => changed.contains(path),
            None => absolute.starts_with(&overlap.other.folder),
        };
        let by_commands = overlaps.iter().filter(may_have_changed).map(|overlap| rival(overlap.other.team));
        by_commands.chain(by_writes).max().unwrap_or(Maker::ThisCall)
    }
}

/// Returns whether it is a temporary file of a write, or a folder that holds a place for the sandbox.
fn is_snagas_own(path: &Path, edit: &Edit) -> bool {
    let is_placeholder = match (&edit.before, &edit.after) {
        (Some(Node::Folder { mode, .. }), None) | (None, Some(Node::Folder { mode, .. })) => {
            mode & PLACEHOLDER_MARK != 0
        }
        _ => false,
    };
    is_placeholder || path.iter().any(|name| name.as_bytes().starts_with(DRAFT_PREFIX.as_bytes()))
}

/// Returns whether the writes alone lead from the one end of `edit` to the other.
fn explain(writes: &Writes, edit: &Edit) -> bool {
    let mut reached: &Option<Node> = &edit.before;
    writes.edits.iter().any(|write| {
        if write.before == *reached {
            reached = &write.after;
        }
        *reached == edit.after
    })
}

/// Of a path that is gone, the folder that held it tells.
fn has_changed_since(path: &Path, moment: SystemTime) -> bool {
    path.ancestors().find_map(|path| path.symlink_metadata().ok()).is_none_or(|found| {
        SystemTime::UNIX_EPOCH + Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32)
            > moment
    })
}

#[cfg(test)]
mod tests {
    use super::super::tree::ObjectId;
    use super::*;

    #[test]
    fn writes_explain_a_difference_only_if_they_leave_no_gap() {
        let file = |version: u8| Some(Node::File { mode: 0o644, bytes: ObjectId([version; 16]) });
        let edit = |&(before, after): &(u8, u8)| Edit { before: file(before), after: file(after) };
        let cases: [(&[(u8, u8)], bool); 7] = [
            (&[(1, 3)], true),
            (&[(1, 2), (2, 3)], true),
            (&[(0, 1), (1, 3), (3, 4)], true),
            (&[], false),
            (&[(1, 2)], false),
            (&[(2, 3)], false),
            (&[(1, 2), (4, 3)], false),
        ];
        for (written, is_explained) in cases {
            let writes = Writes { edits: written.iter().map(edit).collect(), teams: Vec::new() };
            assert_eq!(explain(&writes, &edit(&(1, 3))), is_explained, "{written:?}");
        }
    }
}
