//! Whether a work tree has anything that is changed and not committed, or new and not ignored.
//!
//! In a large one git takes long to say, so one such file is remembered as a witness.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::run::Git;
use super::{checked_out_commit, layout};
use crate::panics::lock;
use crate::settings::Environment;

/// With more work trees than this, all witnesses are forgotten.
const MOST_REMEMBERED: usize = 256;

pub async fn is_dirty(workspace: &Path, environment: &Environment) -> Result<bool> {
    Ok(!list_changes(workspace, environment).await?.is_empty())
}

/// Each entry is two letters, a space, and a path from the root, before a NUL.
async fn list_changes(workspace: &Path, environment: &Environment) -> Result<Vec<u8>> {
    let status = [
        "status",
        "--porcelain",
        "-z",
        "--untracked-files=normal",
        "--no-renames",
        "--ignore-submodules=all",
    ];
    Git::at(workspace, environment).await?.bytes(&status).await
}

#[derive(Default)]
pub struct DirtChecks(Mutex<HashMap<PathBuf, DirtCheck>>);

/// The questions about one work tree, of which git gets one at a time.
#[derive(Clone)]
pub struct DirtCheck {
    root: PathBuf,
    witness: Arc<tokio::sync::Mutex<Option<Witness>>>,
}

/// The work tree is dirty for as long as all of this holds.
#[derive(Clone)]
struct Witness {
    baseline: Baseline,
    file: PathBuf,
    /// This is `None` for a file that git does not track, which only has to exist.
    changed: Option<ChangeTime>,
}

/// What git compares the files with.
#[derive(Clone, PartialEq)]
struct Baseline {
    commit: Option<String>,
    index: Option<ChangeTime>,
    /// An edit to a `.gitignore` is itself a change, but one to `info/exclude` is not.
    excluded: Option<ChangeTime>,
}

type ChangeTime = (i64, i64);

impl DirtChecks {
    pub fn of(&self, root: &Path) -> DirtCheck {
        let mut checks = lock(&self.0);
        if checks.len() > MOST_REMEMBERED {
            checks.clear();
        }
        let new = || DirtCheck { root: root.to_owned(), witness: Arc::default() };
        checks.entry(root.to_owned()).or_insert_with(new).clone()
    }
}

impl DirtCheck {
    /// Says whether git is still at an earlier question.
    pub fn is_busy(&self) -> bool {
        self.witness.try_lock().is_err()
    }

    pub async fn is_dirty(&self, environment: &Environment) -> Result<bool> {
        let mut witness = self.witness.lock().await;
        let root = self.root.clone();
        let earlier = witness.clone();
        let look = move || {
            let baseline = Baseline::of(&root);
            (earlier.is_some_and(|witness| witness.holds(&baseline)), baseline)
        };
        let (still_holds, baseline) = spawn_blocking(look).await?;
        if still_holds {
            return Ok(true);
        }
        let changes = list_changes(&self.root, environment).await?;
        let is_dirty = !changes.is_empty();
        let root = self.root.clone();
        *witness = spawn_blocking(move || Witness::among(&changes, &root, baseline)).await?;
        Ok(is_dirty)
    }
}

impl Witness {
    /// Git lists untracked files last, and those stay witnesses through any edit.
    fn among(changes: &[u8], root: &Path, baseline: Baseline) -> Option<Self> {
        let (file, changed) = changes.rsplit(|byte| *byte == 0).find_map(|entry| {
            let (letters, name) = entry.split_at_checked(3)?;
            let file = root.join(OsStr::from_bytes(name));
            let changed = change_time(&file)?;
            Some((file, (letters != b"?? ").then_some(changed)))
        })?;
        Some(Self { baseline, file, changed })
    }

    fn holds(&self, baseline: &Baseline) -> bool {
        let is_as_it_was = |now| self.changed.is_none_or(|then| then == now);
        self.baseline == *baseline && change_time(&self.file).is_some_and(is_as_it_was)
    }
}

impl Baseline {
    fn of(root: &Path) -> Self {
        let own_folder = layout::own_folder(root);
        Self {
            commit: checked_out_commit(root),
            index: change_time(&own_folder.join("index")),
            excluded: change_time(&layout::common_folder(&own_folder).join("info/exclude")),
        }
    }
}

/// Returns `None` for anything but a file.
fn change_time(path: &Path) -> Option<ChangeTime> {
    let found = path.symlink_metadata().ok().filter(|found| found.is_file())?;
    Some((found.ctime(), found.ctime_nsec()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_witness_holds_until_it_or_what_it_is_compared_with_changes() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        let write = |name| fs::write(root.join(name), "").unwrap();
        let witness = |changes: &[u8]| Witness::among(changes, root, Baseline::of(root));
        let holds = |witness: &Option<Witness>| witness.as_ref().unwrap().holds(&Baseline::of(root));
        fs::create_dir_all(root.join(".git/info")).unwrap();
        write("old");
        write("new");
        assert!(witness(b" D gone\0?? .git/\0").is_none());

        let untracked = witness(b" M old\0?? new\0");
        let edited = witness(b" M old\0");
        assert!(holds(&untracked) && holds(&edited));
        let before = change_time(&root.join("old"));
        while change_time(&root.join("old")) == before {
            write("new");
            write("old");
        }
        assert!(holds(&untracked) && !holds(&edited));
        for compared_with in [".git/index", ".git/info/exclude"] {
            let untracked = witness(b"?? new\0");
            write(compared_with);
            assert!(!holds(&untracked), "{compared_with}");
        }
    }
}
