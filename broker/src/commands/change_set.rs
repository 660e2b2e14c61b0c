//! What a session has changed, file by file, for whoever reviews it.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use snaga_shared::FailureCode::NotFound;
use snaga_shared::{ChangeSet, FileDiff};
use tokio::task::spawn_blocking;

use super::CommandContext;
use crate::checkpoints::named;
use crate::files::versions::{FileVersions, Version};
use crate::git::versions;
use crate::knowledge::turns::{self, PastTurn};
use crate::session::{Caller, Session, worktrees};
use crate::text;
use crate::tools::Workspace;

/// A list holds this much of paths, and as much again of hunks.
const LIST_BYTES: usize = 4 << 20;

/// What a file takes of a list besides its paths.
const ENTRY_BYTES: usize = 200;

/// The files that are left after this are listed, and compared when they are asked for.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct ChangeQuery {
    pub path: Option<String>,
    /// The number of a turn. Without one, a worktree is compared with its base.
    pub turn: Option<usize>,
    pub hunks: bool,
}

/// Decides what a reader is shown of the files.
pub(super) enum Sight {
    Whole,
    /// No file that the fence hides is shown, and no secret.
    Guarded(Workspace),
}

impl Sight {
    pub fn of_caller(context: &CommandContext) -> Result<Self> {
        if context.caller.guest.is_some() { Self::guarded(context) } else { Ok(Self::Whole) }
    }

    pub fn guarded(context: &CommandContext) -> Result<Self> {
        context.wait(context.session.look_for_secrets())?;
        Ok(Self::Guarded(context.workspace()?))
    }

    /// Judges a path that is relative to the workspace.
    pub fn shows(&self, path: &Path) -> bool {
        let Self::Guarded(Workspace { folder, fence, .. }) = self else { return true };
        // A link is shown as a link, so it is its own name that counts.
        let real = fence
            .resolve(&folder.join(path.parent().unwrap_or(path)))
            .join(path.file_name().unwrap_or_default());
        fence.prepare_for_read(&real);
        fence.may_read_real(&real).is_ok()
    }

    /// Has the mask know the values in these files, also those that are long gone.
    pub fn learn_secrets(&self, files: &[FileVersions]) {
        let Self::Guarded(Workspace { folder, secrets, .. }) = self else { return };
        for FileVersions { path, from, old, new, .. } in files {
            secrets.look_at_bytes(&folder.join(from.as_ref().unwrap_or(path)), old.bytes());
            secrets.look_at_bytes(&folder.join(path), new.bytes());
        }
    }

    /// Masks whole files, since a hunk may hold only a part of a secret.
    fn mask(&self, files: &mut [FileVersions]) {
        let Self::Guarded(Workspace { secrets, .. }) = self else { return };
        self.learn_secrets(files);
        let mask = secrets.mask();
        for version in files.iter_mut().flat_map(|file| [&mut file.old, &mut file.new]) {
            if let Version::File { bytes, .. } = version {
                *bytes = mask.bytes(bytes).into_owned();
            }
        }
    }

    /// Returns a sentence on these files, which changed during a call.
    pub fn doubt(&self, unattributed: impl IntoIterator<Item = String>) -> Option<String> {
        let paths: Vec<_> = unattributed.into_iter().filter(|path| self.shows(path.as_ref())).collect();
        (!paths.is_empty())
            .then(|| format!("Not shown, because someone else may have changed them: {}.", named(paths)))
    }
}

pub async fn change_set(session: &Arc<Session>, query: ChangeQuery, caller: &Caller) -> Result<ChangeSet> {
    let context = CommandContext::new(session, caller, false).await;
    spawn_blocking(move || gather(&query, &Sight::of_caller(&context)?, &context)).await?
}

pub(super) fn gather(query: &ChangeQuery, sight: &Sight, context: &CommandContext) -> Result<ChangeSet> {
    let workspace = &context.state.workspace;
    let is_asked_for = |path: &Path| query.path.as_ref().is_none_or(|asked| *asked == path.to_string_lossy());
    let turns = context.turns()?;
    let mut changes = ChangeSet { turns: turns.len(), ..ChangeSet::default() };
    let worktree = match query.turn {
        None => context.wait(worktrees::of(&context.session))?,
        Some(_) => None,
    };
    let mut files = if let Some(worktree) = worktree {
        changes.scope = format!("against {}", worktree.provenance.base.as_deref().unwrap_or("its start"));
        let mut listed = context.wait(versions::list(&worktree, workspace))?;
        listed.retain(|file| {
            is_asked_for(&file.path) && file.from.iter().chain([&file.path]).all(|path| sight.shows(path))
        });
        context.wait(versions::read(&worktree, listed))?
    } else {
        let chosen = match query.turn {
            Some(number) => {
                let turn = numbered(number, &turns)?;
                changes.scope = format!("in turn {number}, “{}”", turn.request);
                std::slice::from_ref(turn)
            }
            None => {
                changes.scope = "in this session".into();
                &turns
            }
        };
        let made =
            context.wait(turns::changes(&context.services.store, context.session.id, chosen, workspace))?;
        changes.doubt = sight.doubt(made.unattributed);
        let is_wanted = |path: &Path| is_asked_for(path) && sight.shows(path);
        context
            .services
            .checkpoints
            .versions(workspace, &made.spans, is_wanted)
            .context("cannot read the checkpoints")?
    };
    if let Some(path) = &query.path {
        let unknown = format!("`{}` is not among the changed files", text::preview(path, 400));
        ensure!(!files.is_empty(), NotFound.because(unknown));
    }
    sight.mask(&mut files);
    changes.total = files.len();
    changes.files = compare(&files, query.hunks || query.path.is_some());
    Ok(changes)
}

pub(super) fn numbered(number: usize, turns: &[PastTurn]) -> Result<&PastTurn> {
    let unknown = || NotFound.because(format!("there is no turn {number}; there are {}", turns.len()));
    Ok(number.checked_sub(1).and_then(|index| turns.get(index)).ok_or_else(unknown)?)
}

/// Compares as many of the files as fit in a reply, and as time allows.
fn compare(files: &[FileVersions], wants_hunks: bool) -> Vec<FileDiff> {
    let deadline = Instant::now() + PATIENCE;
    let mut compared = Vec::new();
    let mut list_bytes = 0;
    let mut hunks_bytes = 0;
    for versions in files {
        let mut file = if Instant::now() < deadline { versions.compare() } else { versions.named() };
        let texts = [Some(&file.path), file.from.as_ref(), file.remark.as_ref()];
        list_bytes += ENTRY_BYTES + texts.into_iter().flatten().map(String::len).sum::<usize>();
        if list_bytes > LIST_BYTES {
            break;
        }
        file.diff.take_if(|diff| !wants_hunks || hunks_bytes + diff.len() > LIST_BYTES);
        hunks_bytes += file.diff.as_ref().map_or(0, String::len);
        compared.push(file);
    }
    compared
}
