use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

/// Few, so that actions collide. Only Linux allows a name that is not UTF-8.
const NAMES: &[&[u8]] =
    &[b"a", b"-b c", "файл\n\"*\\".as_bytes(), if cfg!(target_os = "linux") { b"\xff\xfe" } else { b"d" }];

#[derive(Clone, Debug)]
enum Action {
    Write(Vec<u8>),
    Link(&'static str),
    MakeFolder,
    SetMode(u32),
    Remove,
}

fn actions() -> impl Strategy<Value = Vec<(PathBuf, Action)>> {
    let path = vec(select(NAMES).prop_map(OsStr::from_bytes), 1..4).prop_map(PathBuf::from_iter);
    let action = prop_oneof![
        3 => vec(any::<u8>(), 0..4).prop_map(Action::Write),
        2 => select(&["a", "..", "../outside", "../../outside", "nowhere"][..]).prop_map(Action::Link),
        1 => Just(Action::MakeFolder),
        2 => (0..0o2000u32).prop_map(Action::SetMode),
        2 => Just(Action::Remove),
    ];
    vec((path, action), 1..10)
}

/// Clears away whatever is in the way, which is how files, folders and links come to be swapped.
fn perform(project: &Project, (path, action): &(PathBuf, Action)) {
    let kind = |path: &Path| project.root.join(path).symlink_metadata().map(|found| found.file_type());
    let make_folder = |path: &Path| {
        if !kind(path).is_ok_and(|kind| kind.is_dir()) {
            project.remove(path);
            fs::create_dir(project.root.join(path)).unwrap();
        }
    };
    Vec::from_iter(path.ancestors().skip(1)).into_iter().rev().for_each(make_folder);
    match action {
        Action::Write(bytes) => {
            if !kind(path).is_ok_and(|kind| kind.is_file()) {
                project.remove(path);
            }
            fs::write(project.root.join(path), bytes).unwrap();
        }
        Action::Link(target) => {
            project.remove(path);
            symlink(target, project.root.join(path)).unwrap();
        }
        Action::MakeFolder => make_folder(path),
        Action::SetMode(mode) => match kind(path) {
            Ok(kind) if kind.is_file() => project.set_mode(path, mode | 0o600),
            Ok(kind) if kind.is_dir() => project.set_mode(path, mode | 0o700),
            _ => {}
        },
        Action::Remove => project.remove(path),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn undo_and_redo_restore_bytes_modes_links_and_deletions(
        setup in actions(),
        turns in vec(actions(), 1..4),
    ) {
        let project = Project::new();
        let run = |actions: &[_]| actions.iter().for_each(|action| perform(&project, action));
        run(&setup);
        let mut states = Vec::new();
        let mut spans = Vec::new();
        for actions in &turns {
            states.push(project.state());
            spans.extend(project.turn(|| run(actions)));
        }
        let last = project.state();
        for (first_undone, state) in states.iter().enumerate() {
            let undone = project.undo(&spans[first_undone..]);
            prop_assert_eq!(&project.state(), state);
            project.undo(&undone);
            prop_assert_eq!(&project.state(), &last);
        }
    }

    #[test]
    fn undo_never_harms_a_later_edit_unasked(setup in actions(), turn in actions(), edits in actions()) {
        let project = Project::new();
        let run = |actions: &[_]| actions.iter().for_each(|action| perform(&project, action));
        run(&setup);
        let span = project.turn(|| run(&turn));
        let after_turn = project.state();
        run(&edits);
        let edited = project.state();
        if let Reverted::Conflicts(_) = project.revert(&span, false) {
            prop_assert_eq!(&project.state(), &edited);
            let undone = project.turn(|| {
project.revert(&span, true);
});
            project.undo(&undone);
            prop_assert_eq!(&project.state(), &edited);
        } else {
            let state = project.state();
            for (path, seen) in edited.iter().filter(|&(path, seen)| after_turn.get(path) != Some(seen)) {
                prop_assert_eq!(state.get(path), Some(seen));
            }
        }
    }
}
