//! A snapshot that builds on the last must equal one that lists the whole workspace.

use std::ffi::OsStr;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

/// These are more than get watches of their own, and each makes several events.
const MANY_FILES: usize = 9000;

impl Project {
    /// An ignore file that has only just been written would have every snapshot list the workspace.
    fn without_a_tick() -> Self {
        let mut project = Self::new();
        project.checkpoints.limits.tick = Duration::ZERO;
        project
    }

    fn take_from_scratch(&self) -> Digest {
        let store = tempfile::tempdir().unwrap();
        Checkpoints::new(store.path().into(), Vec::new())
            .take(&self.root, &[], &CancellationToken::new())
            .unwrap()
    }

    #[track_caller]
    fn assert_seen(&self, what: &str, change: impl FnOnce()) {
        let before = self.take();
        change();
        let after = self.take();
        assert_ne!(after, before, "{what}");
        assert_eq!(after, self.take_from_scratch(), "{what}");
    }

    fn write_many(&self, folder: &str) {
        (0..MANY_FILES).for_each(|number| self.write(&format!("{folder}/{}/{number}", number % 30), ""));
    }
}

#[test]
fn a_later_snapshot_lists_nothing() {
    let project = Project::without_a_tick();
    project.write(".git/info/exclude", "*.log");
    project.write("src/.gitignore", "out");
    project.write("src/deep/file", "old");
    project.take();
    project.database().execute("DELETE FROM stamps", []).unwrap();
    project.assert_seen("an edit", || {
        for file in ["src/deep/file", "src/deep/out", "src/new.log", "new"] {
            project.write(file, "new");
        }
    });
    let listed: u32 =
        project.database().query_row("SELECT count(*) FROM stamps", [], |row| row.get(0)).unwrap();
    assert_eq!(listed, 0);
}

#[test]
fn what_no_folder_of_the_workspace_hears_of_is_seen() {
    let project = Project::without_a_tick();
    let outside = project.home.path().join("outside/name");
    for file in [".git/info/exclude", "a", "b", "c"] {
        project.write(file, "");
    }
    project.assert_seen("a write through a name outside", || {
        fs::hard_link(project.root.join("a"), &outside).unwrap();
        fs::write(&outside, "new").unwrap();
    });
    project.assert_seen("a rule in .git", || project.write(".git/info/exclude", "b"));
    project.assert_seen("a rule above", || project.write("../.ignore", "c"));
    project.assert_seen("another folder at the path", || {
        let moved = project.home.path().with_extension("moved");
        fs::rename(project.home.path(), &moved).unwrap();
        project.write("other", "");
        fs::rename(moved.join("store"), project.home.path().join("store")).unwrap();
        fs::remove_dir_all(moved).unwrap();
    });
}

#[test]
fn an_overflow_and_links_among_many_files_are_seen() {
    let project = Project::without_a_tick();
    let outside = project.home.path().join("outside/name");
    project.assert_seen("more events than the queue holds", || project.write_many("many"));
    project.assert_seen("as many in folders that are watched", || {
        project.write_many("many");
        project.write("many/0/0", "last");
    });

    // These come when no watch of their own is left for them.
    project.assert_seen("new files", || ["a", "b", "c"].iter().for_each(|name| project.write(name, "")));
    project.assert_seen("a write through a name that is gone", || {
        fs::hard_link(project.root.join("a"), project.root.join("brief")).unwrap();
        project.write("brief", "new");
        project.remove("brief");
    });
    project.assert_seen("a write through a name that is replaced", || {
        fs::hard_link(project.root.join("b"), project.root.join("brief")).unwrap();
        project.write("brief", "new");
        project.write("other", "");
        fs::rename(project.root.join("other"), project.root.join("brief")).unwrap();
    });
    project.assert_seen("a write in a folder that is gone", || {
        fs::create_dir(project.root.join("copy")).unwrap();
        fs::hard_link(project.root.join("c"), project.root.join("copy/c")).unwrap();
        project.write("copy/c", "new");
        project.remove("copy");
    });
    project.assert_seen("a write through a new name", || {
        fs::hard_link(project.root.join("many/29/8999"), project.root.join("twin")).unwrap();
        project.write("twin", "new");
    });
    project.assert_seen("a file that comes with a name outside", || {
        fs::write(&outside, "").unwrap();
        fs::hard_link(&outside, project.root.join("shared")).unwrap();
    });
    project.assert_seen("a write through that name", || fs::write(&outside, "new").unwrap());
}

#[test]
fn a_workspace_that_grows_past_a_limit_is_refused_and_one_that_only_churns_is_not() {
    let mut project = Project::without_a_tick();
    project.checkpoints.limits.entries = 3;
    for round in 0..5 {
        project.assert_seen("a rewrite", || project.write("file", round.to_string()));
    }
    ["a", "b", "c"].iter().for_each(|name| project.write(name, ""));
    assert!(message(project.try_take(&[])).contains("over 3 files and folders"));
}

#[derive(Clone, Debug)]
enum Action {
    Write(&'static str),
    MakeFolder,
    Move(PathBuf),
    HardLink(PathBuf),
    SetMode(u32),
    Remove,
    Snapshot,
}

/// Some lead out of the workspace, so that things leave it, are changed there and come back.
fn path() -> impl Strategy<Value = PathBuf> {
    let top = prop_oneof![5 => Just(""), 1 => Just("../outside")];
    let name = prop_oneof![8 => select(&["a", "b"][..]), 1 => select(&[".gitignore", ".ignore", ".git"][..])];
    (top, vec(name.prop_map(OsStr::new), 1..4))
        .prop_map(|(top, names)| Path::new(top).join(PathBuf::from_iter(names)))
}

fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        5 => select(&["", "a", "b/", "!a", "/a/b"][..]).prop_map(Action::Write),
        1 => Just(Action::MakeFolder),
        4 => path().prop_map(Action::Move),
        2 => path().prop_map(Action::HardLink),
        1 => (0..0o100u32).prop_map(Action::SetMode),
        2 => Just(Action::Remove),
        5 => Just(Action::Snapshot),
    ]
}

/// Many an action cannot be done, such as a move of what is not there.
fn try_to_perform(root: &Path, path: &Path, action: &Action) -> std::io::Result<()> {
    let path = root.join(path);
    let with_folder = |path: PathBuf| fs::create_dir_all(path.parent().unwrap()).map(|()| path);
    match action {
        Action::Write(text) => fs::write(with_folder(path)?, text),
        Action::MakeFolder => fs::create_dir_all(path),
        Action::Move(to) => fs::rename(path, with_folder(root.join(to))?),
        Action::HardLink(to) => fs::hard_link(path, with_folder(root.join(to))?),
        Action::SetMode(mode) => fs::set_permissions(path, Permissions::from_mode(0o700 | mode)),
        Action::Remove => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)),
        Action::Snapshot => Ok(()),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::with_cases(32)
    })]

    #[test]
    fn a_watch_finds_what_a_listing_does(actions in vec((path(), action()), 10..50)) {
        let project = Project::without_a_tick();
        for (path, action) in &actions {
            let _ = try_to_perform(&project.root, path, action);
            if matches!(action, Action::Snapshot) {
                prop_assert_eq!(project.take(), project.take_from_scratch());
            }
        }
    }
}
