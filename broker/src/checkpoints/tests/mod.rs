mod property;
mod reverting;
mod showing;
mod storing;
mod taking;
#[cfg(target_os = "linux")]
mod watching;

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::Duration;

use futures_util::FutureExt;
use tempfile::TempDir;

use super::*;

/// A workspace, with its store and a folder `outside` next to it.
struct Project {
    home: TempDir,
    root: PathBuf,
    checkpoints: Checkpoints,
}

/// An entry as `std::fs` sees it, so that no test takes a snapshot's word for it.
#[derive(Debug, PartialEq)]
enum Seen {
    File(u32, Vec<u8>),
    Link(PathBuf),
    Folder(u32),
}

/// How an undo ended.
#[derive(Debug, PartialEq)]
enum Reverted {
    Done { restored: Vec<PathBuf>, skipped: Vec<PathBuf> },
    Conflicts(Vec<PathBuf>),
}

const ACTOR: Actor = Actor { session: SessionId(1), team: SessionId(1) };

impl Project {
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().join("my project");
        fs::create_dir(&root).unwrap();
        fs::create_dir(home.path().join("outside")).unwrap();
        Self { checkpoints: Checkpoints::new(home.path().join("store"), Vec::new()), home, root }
    }

    /// Forgets all that is only in memory, so that the next snapshot lists the workspace.
    fn restart(&mut self) {
        self.checkpoints.stores = Stores::default();
    }

    fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    fn link(&self, path: &str, target: &str) {
        symlink(target, self.root.join(path)).unwrap();
    }

    fn remove(&self, path: impl AsRef<Path>) {
        let path = self.root.join(path);
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => fs::remove_dir_all(path).unwrap(),
            Ok(_) => fs::remove_file(path).unwrap(),
            Err(_) => {}
        }
    }

    fn set_mode(&self, path: impl AsRef<Path>, mode: u32) {
        fs::set_permissions(self.root.join(path), Permissions::from_mode(mode)).unwrap();
    }

    fn try_take(&self, also: &[PathBuf]) -> Result<Digest> {
        self.checkpoints.take(&self.root, also, &CancellationToken::new())
    }

    fn take(&self) -> Digest {
        self.try_take(&[]).unwrap()
    }

    fn turn(&self, work: impl FnOnce()) -> [Span; 1] {
        self.turn_with(&[], work)
    }

    fn turn_with(&self, also: &[PathBuf], work: impl FnOnce()) -> [Span; 1] {
        let before = self.try_take(also).unwrap();
        work();
        [(before, self.try_take(also).unwrap())]
    }

    fn changed(&self, spans: &[Span]) -> Vec<PathBuf> {
        self.checkpoints.changes(&self.root, spans).unwrap().into_iter().map(|change| change.path).collect()
    }

    fn revert(&self, spans: &[Span], overwrite: bool) -> Reverted {
        let plan = self.checkpoints.plan_revert(&self.root, spans, overwrite).unwrap();
        if !overwrite && !plan.conflicts.is_empty() {
            return Reverted::Conflicts(plan.conflicts);
        }
        plan.span.iter().for_each(|span| self.apply(span));
        Reverted::Done {
            restored: self.changed(plan.span.as_slice()),
            skipped: plan.left.into_keys().collect(),
        }
    }

    fn apply(&self, span: &Span) {
        let claim = self.checkpoints.claim_files(Vec::new(), ACTOR).now_or_never().unwrap();
        assert_eq!(self.checkpoints.apply(&self.root, span, &claim).unwrap(), BTreeMap::new());
    }

    /// Returns the span whose undoing is the redo.
    fn undo(&self, spans: &[Span]) -> [Span; 1] {
        let plan = self.checkpoints.plan_revert(&self.root, spans, false).unwrap();
        assert!(plan.conflicts.is_empty() && plan.left.is_empty(), "{plan:?}");
        let span = plan.span.unwrap_or_else(|| (self.take(), self.take()));
        self.apply(&span);
        [span]
    }

    /// Returns all that is in the workspace and in `outside`.
    fn state(&self) -> BTreeMap<PathBuf, Seen> {
        let mut state = BTreeMap::new();
        let mut pending = vec![self.root.clone(), self.home.path().join("outside")];
        while let Some(path) = pending.pop() {
            let found = path.symlink_metadata().unwrap();
            let seen = if found.is_symlink() {
                Seen::Link(path.read_link().unwrap())
            } else if found.is_dir() {
                pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
                Seen::Folder(found.permissions().mode())
            } else {
                Seen::File(found.permissions().mode(), fs::read(&path).unwrap())
            };
            state.insert(path, seen);
        }
        state
    }

    fn store(&self) -> PathBuf {
        self.checkpoints.store_of(&real(&self.root).unwrap())
    }

    fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.store().join(connection::DATABASE)).unwrap()
    }
}

fn paths(paths: &[&str]) -> Vec<PathBuf> {
    paths.iter().map(PathBuf::from).collect()
}

fn done(restored: &[&str], skipped: &[&str]) -> Reverted {
    Reverted::Done { restored: paths(restored), skipped: paths(skipped) }
}

fn message<T: std::fmt::Debug>(result: Result<T>) -> String {
    format!("{:#}", result.unwrap_err())
}
