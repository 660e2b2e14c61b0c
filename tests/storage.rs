//! Disks that fill, databases that break, and copies.

use std::fs;
use std::os::unix::fs::FileExt;

use crate::support::*;

fn fill_disk(world: &World) {
    fs::write(world.home.join("ballast"), vec![0; 16 << 20]).unwrap_err();
}

fn free_disk(world: &World) {
    fs::remove_file(world.home.join("ballast")).unwrap();
}

#[test]
fn a_full_disk_pauses_the_session_and_it_goes_on_when_there_is_room() {
    let Some(world) = World::with_small_disk("home", "16m") else { return };
    world.create("s", &["permission=unrestricted"]);
    world.send("go");
    let exchange = world.model.next();
    fill_disk(&world);
    assert_has(world.run(&["send", "never stored"]).fails(1), "is full");
    exchange.reply(say("said on a full disk"));
    assert_has(world.wait().fails(3), "is full, or cannot be written; work goes on when there is room");

    free_disk(&world);
    let exchange = world.model.next();
    assert_eq!(exchange.request.messages()[2]["content"], "said on a full disk");
    exchange.reply(shell(&format!("echo started; {}; seq 3000; touch printed", world.gate())));
    world.follower().streamed("started");
    fill_disk(&world);
    world.open_gate();
    eventually("it has printed", || world.project.join("printed").exists());
    free_disk(&world);
    let request = world.model.next().request;
    assert_eq!(request.results()[0].lines().count(), 3002);
    assert_lacks(request.text(), "never stored");
    world.run(&["broker", "stop"]).ok();
}

#[test]
fn a_snapshot_that_does_not_fit_gives_its_room_back() {
    let Some(world) = World::with_small_disk("home", "16m") else { return };
    world.create("s", &[]);
    (0..6u8).for_each(|file| world.write(file.to_string(), vec![file; 4 << 20]));
    assert_eq!(world.output("echo ran"), "ran\n");
    let disk = rustix::fs::statvfs(&world.home).unwrap();
    assert!(disk.f_bfree > disk.f_blocks / 2, "{} of {} blocks are free", disk.f_bfree, disk.f_blocks);
}

#[test]
fn a_flood_of_output_waits_and_a_session_can_be_removed_from_a_full_disk() {
    let Some(world) = World::with_small_disk("home", "16m") else { return };
    world.create("s", &[]);
    world.model.script([shell("yes")]);
    world.send("go");
    assert_has(world.wait().fails(3), "the command goes on when there is room");
    world.create("other", &[]);

    fill_disk(&world);
    world.run(&["kill", "-t", "other"]).ok();
    world.run(&["rm", "-t", "s"]).ok();
    world.run(&["send", "-t", "other", "/pin there is room again"]).ok();
    world.run(&["broker", "stop"]).ok();
}

#[test]
fn a_database_that_is_damaged_newer_or_foreign_is_reported_and_left_as_it_is() {
    type Harm = fn(&World, &fs::File);
    let harms: [(Harm, &str); 4] = [
        (|_, file| file.write_all_at(b"this is no database", 0).unwrap(), "is damaged"),
        (
            |_, file| {
                file.write_all_at(&vec![0xa5; file.metadata().unwrap().len() as usize - 4096], 4096).unwrap()
            },
            "is damaged",
        ),
        (
            |world, _| world.database().pragma_update(None, "user_version", 999).unwrap(),
            "a newer snaga wrote it",
        ),
        (
            |world, _| world.database().pragma_update(None, "user_version", 0).unwrap(),
            "not a database of snaga's",
        ),
    ];
    for (harm, complaint) in harms {
        let world = World::with_session(&[]);
        world.run(&["broker", "stop"]).ok();
        world.database().execute_batch("PRAGMA wal_checkpoint(truncate)").unwrap();
        let path = world.home.join("data/snaga.db");
        harm(&world, &fs::File::options().write(true).open(&path).unwrap());
        let before = fs::read(&path).unwrap();
        assert_has(world.run(&["new", "-d"]).fails(1), complaint);
        world.run(&["broker", "stop"]).ok();
        assert!(fs::read(&path).unwrap() == before, "{complaint}");
    }
}

/// With a compaction, a body in the database and one beside it. Returns the id of the latter.
fn with_a_past() -> (World, String) {
    let world = World::unrestricted();
    world.model.play(ramble);
    world.ask("The password hint is kestrel");
    world.output("seq 50000");
    let clipped = world.output("seq 1000000");
    (0..4).for_each(|_| drop(world.ask("go on")));
    assert_has(world.send("/compact"), "Context compacted");
    let id = clipped.split('"').nth(1).unwrap().to_owned();
    (world, id)
}

#[track_caller]
fn assert_has_its_past(world: &World, large_result: &str) {
    world.model.play(ramble);
    assert_has(
        world.result(call("read_tool_result", json!({"id": large_result, "offset": 6_888_888}))),
        "1000000\n",
    );
    assert_has(world.result(call("search_history", json!({"query": "kestrel"}))), "The password hint");
    assert_has(world.model.last().said()[0], "Things happened.");
}

#[test]
fn a_backup_is_one_file_that_replaces_the_database() {
    let (world, large_result) = with_a_past();
    world.run(&["backup", "my backup.db"]).ok();
    assert_has(world.run(&["backup", "my backup.db"]).fails(1), "exists already");
    assert_eq!(fs::read_dir(&world.project).unwrap().count(), 2);

    let restored = World::new();
    Ran::of(restored.program("mkdir").args(["-p", "-m", "700"]).arg(restored.home.join("data"))).ok();
    fs::copy(world.project.join("my backup.db"), restored.home.join("data/snaga.db")).unwrap();
    assert_eq!(restored.events(), world.events());
    assert_has_its_past(&restored, &large_result);
}

#[test]
fn an_imported_session_has_its_history_and_none_of_its_authority() {
    let (world, large_result) = with_a_past();
    world.create("private", &[]);
    world.run(&["send", "-t", "private", "--wait", "not-for-export"]).ok();
    world.model.script([calls(
        ["echo started; sleep 300", "touch never"].map(|command| ("shell", json!({"command": command}))),
    )]);
    world.send("go");
    world.follower().streamed("started");
    let file = world.root.join("s.snaga");
    world.run(&["export", "-t", "s", file.to_str().unwrap()]).ok();
    assert_lacks(String::from_utf8_lossy(&fs::read(&file).unwrap()), "not-for-export");

    let other = World::new();
    other.create("already here", &[]);
    assert_eq!(other.run(&["import", "-s", "s", file.to_str().unwrap()]).ok(), "s\n");
    assert!(other.events().starts_with(&world.events()));
    assert_eq!((&other.info()["state"], &other.info()["workspace"]), (&json!("idle"), &json!(other.project)));
    assert_has(other.send("/permission"), "The permission is `auto`.");
    assert_has_its_past(&other, &large_result);
    assert!(!other.project.join("never").exists());

    other.write("junk", "no database at all, whatever its name says");
    assert_has(other.run(&["import", "junk"]).fails(1), "cannot import");
    assert_eq!(other.sessions().len(), 2);
    other.ask("the store still takes writes");
}
