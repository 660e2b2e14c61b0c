use std::thread;

use super::*;

const FILE_BYTES: u64 = 100_000;

fn size(project: &Project) -> u64 {
    connection::bytes_on_disk(&project.store())
}

#[test]
fn pruning_drops_the_oldest_snapshots_and_keeps_what_newer_ones_share() {
    let project = Project::new();
    project.write("folder/shared", "from the start");
    let rewrite = |byte| project.turn(|| project.write("big", [byte; FILE_BYTES as usize]));
    let spans: Vec<_> = (0..10).flat_map(rewrite).collect();
    let [last] = project.turn(|| project.remove("folder"));
    assert!(size(&project) > 10 * FILE_BYTES);

    project.checkpoints.prune(&project.root, 5 * FILE_BYTES).unwrap();
    assert!(size(&project) <= 5 * FILE_BYTES);
    assert!(message(project.checkpoints.plan_revert(&project.root, &spans, true)).contains("no longer kept"));
    project.undo(&[spans[9].clone(), last]);
    assert_eq!(project.read("folder/shared"), "from the start");
    assert_eq!(project.read("big").as_bytes(), [8; FILE_BYTES as usize]);
}

#[test]
fn the_stat_cache_does_not_vouch_for_what_was_pruned() {
    let mut project = Project::new();
    project.checkpoints.limits.tick = Duration::ZERO;
    project.write("folder/file", "old");
    project.take();
    project.checkpoints.prune(&project.root, 0).unwrap();
    project.undo(&project.turn(|| project.remove("folder")));
    assert_eq!(project.read("folder/file"), "old");
}

#[test]
fn a_damaged_file_is_named_before_anything_is_touched() {
    let project = Project::new();
    project.write("z", "precious");
    let span = project.turn(|| ["a", "z"].iter().for_each(|name| project.write(name, "agent")));
    project.database().execute("UPDATE objects SET bytes = x'00' WHERE bytes = ?", [b"precious"]).unwrap();
    let state = project.state();
    assert_eq!(
        message(project.checkpoints.plan_revert(&project.root, &span, true)),
        "cannot restore z: a file in this checkpoint is missing or damaged"
    );
    assert_eq!(project.state(), state);

    project.turn(|| project.write("copy", "precious"));
    assert_eq!(project.revert(&span, false), done(&["a", "z"], &[]));
}

#[test]
fn a_damaged_or_newer_store_says_what_to_do() {
    let project = Project::new();
    project.take();
    project.database().pragma_update(None, "user_version", 99).unwrap();
    assert!(message(project.try_take(&[])).contains("upgrade snaga"));
    fs::write(project.store().join(connection::DATABASE), [7; 8192]).unwrap();
    assert!(message(project.try_take(&[])).starts_with("the checkpoints are damaged; delete "));
    fs::remove_dir_all(&project.checkpoints.folder).unwrap();
    assert_eq!(project.changed(&project.turn(|| project.write("file", ""))), paths(&["file"]));
}

#[test]
fn sessions_share_a_store_from_its_first_moment() {
    let store = tempfile::tempdir().unwrap();
    let session = || {
        let project =
            Project { checkpoints: Checkpoints::new(store.path().into(), Vec::new()), ..Project::new() };
        for round in 0..5 {
            project.write("file", round.to_string());
            project.undo(&project.turn(|| project.write("file", "agent")));
            assert_eq!(project.read("file"), round.to_string());
        }
    };
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(session);
        }
    });
}
