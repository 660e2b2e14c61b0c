use std::os::unix::net::UnixListener;
use std::time::SystemTime;

use super::stamp::Stamp;
use super::tree::FileName;
use super::*;
use crate::checkpoints::limits::TooLarge;
use crate::checkpoints::tree::Skip;

#[test]
fn ignore_files_are_respected_and_git_is_left_out() {
    let project = Project::new();
    project.write("../.gitignore", "*.outer\n");
    project.write(".gitignore", "\u{feff}*.log\r\n/target\r\n");
    project.write("sub/.gitignore", "!kept.log\n");
    project.write("sub/.ignore", "private\n");
    project.write("repo/.git/info/exclude", "local\n");
    let hidden = ["a.log", "a.outer", "repo/.git/index", "repo/local", "sub/private", "target/debug/app"];
    let kept = [".hidden", "repo/a.log", "sub/kept.log", "sub/target"];
    let span = project.turn(|| hidden.iter().chain(&kept).for_each(|name| project.write(name, "")));
    assert_eq!(project.changed(&span), paths(&kept));
}

#[test]
fn rules_that_hide_the_whole_workspace_do_not_count() {
    let project = Project::new();
    project.write("../.gitignore", "*\n");
    assert_eq!(project.changed(&project.turn(|| project.write("file", ""))), paths(&["file"]));
}

#[test]
fn snagas_own_folders_are_left_out() {
    let mut project = Project::new();
    project.checkpoints = Checkpoints::new(project.root.join("store"), vec![project.root.join("data")]);
    let [(before, after)] = project.turn(|| project.write("data/log", ""));
    assert_eq!(before, after);
}

#[test]
fn a_rewrite_that_keeps_size_and_mtime_is_seen() {
    let mut project = Project::new();
    project.checkpoints.limits.tick = Duration::from_millis(20);
    let rewrite = |project: &Project, text: &str| {
        project.write("file", text);
        fs::File::open(project.root.join("file")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    };
    rewrite(&project, "one");
    assert_eq!(project.changed(&project.turn(|| rewrite(&project, "two"))), paths(&["file"]));

    let is_cached = "SELECT stamps != zeroblob(8) FROM stamps";
    while !project.database().query_row(is_cached, [], |row| row.get::<_, bool>(0)).unwrap() {
        project.restart();
        project.take();
    }
    let before = project.take();
    rewrite(&project, "six");
    project.restart();
    assert_eq!(project.changed(&[(before, project.take())]), paths(&["file"]));
}

#[test]
fn a_file_is_not_vouched_for_within_a_tick_of_its_last_change() {
    let project = Project::new();
    project.write("file", "");
    let found = project.root.join("file").metadata().unwrap();
    let tick = SnapshotLimits::default().tick;
    let stamp =
        |later| Stamp::of_file(&FileName(b"file".into()), &found, found.modified().unwrap() + later, tick);
    assert_eq!(stamp(tick / 2), Stamp::NONE);
    assert_ne!(stamp(Duration::from_secs(5)), Stamp::NONE);
}

#[test]
fn what_cannot_be_kept_is_reported_and_left_alone() {
    let mut project = Project::new();
    project.checkpoints.limits.file_bytes = 4;
    project.write("fits", "1234");
    project.write("grows", "1234");
    let span = project.turn(|| {
        project.write("fits", "4321");
        project.write("grows", "12345");
        UnixListener::bind(project.root.join("socket")).unwrap();
    });
    let skips =
        project.checkpoints.changes(&project.root, &span).unwrap().into_iter().map(|change| change.skipped);
    assert_eq!(Vec::from_iter(skips), [None, Some(Skip::Large), Some(Skip::Special)]);
    assert!(
        project
            .checkpoints
            .diff(&project.root, &span, 999)
            .unwrap()
            .contains("[grows: changed, but not kept: it is too large]")
    );
    assert_eq!(project.revert(&span, true), done(&["fits"], &["grows", "socket"]));
    assert_eq!(project.read("grows"), "12345");
}

#[test]
fn folders_past_the_greatest_depth_are_skipped() {
    let project = Project::new();
    let span = project.turn(|| project.write(&format!("{}file", "d/".repeat(300)), ""));
    let path = "d/".repeat(101).into();
    let skipped = Some(Skip::Unreadable);
    assert_eq!(
        project.checkpoints.changes(&project.root, &span).unwrap(),
        [Change { path, kind: ChangeKind::Added, skipped }]
    );
}

#[test]
fn a_workspace_past_a_limit_is_refused_until_its_ignore_files_change() {
    let limits = SnapshotLimits::default();
    for (limits, cause) in [
        (SnapshotLimits { entries: 4, ..limits }, "over 4 files and folders"),
        (SnapshotLimits { total_bytes: 3000, ..limits }, "over 3,000 bytes"),
    ] {
        let mut project = Project::new();
        project.checkpoints.limits = limits;
        ["data/1", "data/2", "data/3"].iter().for_each(|name| project.write(name, [0; 1000]));
        project.take();
        project.write("data/4", "!");
        let refusal = project.try_take(&[]).unwrap_err();
        assert!(refusal.is::<TooLarge>() && refusal.to_string().contains(cause), "{refusal}");

        project.remove("data/4");
        assert!(message(project.try_take(&[])).contains(cause), "it is not measured again");
        project.write(".ignore", "data");
        project.take();
    }
}

#[test]
fn a_stopped_snapshot_fails_and_the_next_one_works() {
    let project = Project::new();
    let stop = CancellationToken::new();
    stop.cancel();
    assert_eq!(message(project.checkpoints.take(&project.root, &[], &stop)), "the checkpoint was stopped");
    project.take();
}
