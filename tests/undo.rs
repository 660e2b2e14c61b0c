//! Checkpoints: /diff, /undo, /redo and /rewind.

use std::fs;

use crate::support::*;

#[test]
fn undo_takes_back_files_and_conversation_and_redo_reverses_it() {
    let world = World::with_session(&[]);
    world.write("kept", "original\n");
    world.write(".gitignore", ".env\n");
    world.write(".env", "secret\n");
    world.commit_all();
    world.turn("first request", [write("first", "1")]);
    world.turn(
        "second request",
        [
            shell("rm kept; echo made > made"),
            call("edit_file", json!({"path": ".env", "old": "secret\n", "new": "changed"})),
            call("todo", json!({"list": "- [x] later"})),
        ],
    );
    let diff = world.send("/diff");
    ["removed `kept`", "+made", "-secret"].iter().for_each(|part| assert_has(&diff, part));
    assert_lacks(diff, "first");
    assert_has(world.send("/diff all"), "added `first`");

    assert_has(world.send("/undo"), "Undid 1 turn, from “second request”");
    assert_eq!([world.read("kept"), world.read(".env")], ["original\n", "secret\n"]);
    assert_eq!((world.git("status --short"), &world.info()["todos"]), ("?? first\n".into(), &json!([])));

    world.crash_broker();
    world.send("/redo");
    assert_eq!([world.read("made"), world.read(".env")], ["made\n", "changed"]);
    assert_eq!(world.turn("third", []).said(), ["first request", "second request", "third"]);

    world.send("/rewind 2");
    assert_eq!(world.turn("fourth", []).said(), ["first request", "fourth"]);
    assert_has(world.run(&["send", "/redo"]).fails(1), "nothing to redo");
    assert_eq!(world.events_of("user").len(), 4);
}

#[test]
fn an_edit_made_since_is_overwritten_only_when_forced() {
    let world = World::with_session(&[]);
    world.turn("go", [write("file", "agent"), write("other", "agent")]);
    world.write("file", "mine");
    world.write("unrelated", "mine");
    assert_has(world.run(&["send", "/undo"]).fails(1), "edited since: `file`");
    assert_eq!([world.read("file"), world.read("other")], ["mine", "agent"]);
    world.send("/undo --force");
    assert!(!world.project.join("file").exists());
    world.send("/redo");
    assert_eq!([world.read("file"), world.read("unrelated")], ["mine", "mine"]);
}

#[test]
fn what_the_user_edits_while_the_agent_waits_is_not_the_agents() {
    let world = World::asking();
    world.model.script([write("one", "1"), write("two", "2"), say("done")]);
    world.send("go");
    for _ in 0..2 {
        world.wait().fails(3);
        world.write("mine", world.info()["seq"].to_string());
        world.run(&["approve"]).ok();
    }
    world.wait().ok();
    assert_has(world.send("/undo"), "Removed `one`, `two`.");
}

#[test]
fn undoing_a_turn_undoes_its_compaction() {
    let world = World::with_session(&["context.window=16000"]);
    world.model.play(ramble);
    let mut before = Vec::new();
    while world.model.summaries().is_empty() {
        before = world.model.requests();
        world.ask(&format!("request {}", before.len()));
    }
    world.send("/undo");
    world.send("/set context.auto=false");
    assert!(world.turn("instead", []).extends(before.last().unwrap()));
}

#[test]
fn without_checkpoints_no_snapshot_is_taken() {
    for setting in ["checkpoints=false", "fast=true"] {
        let world = World::with_session(&[setting]);
        world.turn("go", [write("file", "agent")]);
        assert_has(world.send("/undo"), "No checkpoint");
        assert_eq!(world.read("file"), "agent");
        assert!(!world.home.join("data/checkpoints").exists());
    }
}

#[test]
fn the_diff_of_an_open_turn_is_what_it_has_changed_so_far() {
    let world = World::with_session(&[]);
    world.model.script([write("file", "so far\n")]);
    world.send("go");
    let _thinking = world.model.next();
    assert_has(world.send("/diff"), "+so far");
}

#[test]
fn undo_says_what_it_restored_what_it_removed_and_that_a_commit_stays() {
    let world = World::unrestricted();
    world.write("old", "old\n");
    world.commit_all();
    let commit = "git add -A; git -c user.name=a -c user.email=a@example.com commit -qm work";
    let command = format!("echo new > old; echo new > new; {commit}");
    world.turn("go", [call("shell", json!({"command": command, "unconfined": true}))]);
    let said = world.send("/undo");
    assert_has(&said, "Restored `old`. Removed `new`. A commit cannot be taken back");
    assert_has(&said, &world.git("rev-parse HEAD")[..8]);
}

#[test]
fn only_the_sessions_own_lines_are_taken_back() {
    let world = World::with_session(&[]);
    let edit = |old, new| call("edit_file", json!({"path": "file", "old": old, "new": new}));
    world.write("file", "one\ntwo\nthree\n");
    world.model.script([edit("one", "ONE")]);
    world.send("go");
    let thinking = world.model.next();
    world.write("file", "ONE\nmine\nthree\n");
    world.model.script([say("done")]);
    thinking.reply(edit("three", "THREE"));
    world.wait().ok();
    world.write("file", "ONE\nmine\nTHREE\nmine too\n");

    assert_has(world.send("/undo"), "Kept what others have changed in `file`.");
    assert_eq!(world.read("file"), "one\nmine\nthree\nmine too\n");
    world.send("/redo");
    assert_eq!(world.read("file"), "ONE\nmine\nTHREE\nmine too\n");
}

#[test]
fn what_undo_removed_or_overwrote_can_be_had_back_after_a_message_and_a_compaction() {
    let world = World::with_session(&[]);
    world.write("both", "old\n");
    world.turn("go", [write("deep/new", "agent\n"), shell("echo agent > both")]);
    world.write("both", "mine\n");
    assert_has(world.send("/undo --force"), "`/undo --recover 1`");
    world.turn("something else", [write("other", "")]);
    world.model.play(|exchange| exchange.reply(say("Things happened.")));
    world.run(&["send", "/compact"]);
    world.crash_broker();

    let said = world.send("/undo --recover 1");
    assert_has(&said, "Put back `deep/new`.");
    let copies = said.split("Copied `both` to `").nth(1).unwrap().split('`').next().unwrap();
    let files = ["deep/new", "both", &format!("{copies}/both")].map(|path| world.read(path));
    assert_eq!(files, ["agent\n", "old\n", "mine\n"]);
    assert_has(world.run(&["send", "/undo --recover 2"]).fails(1), "no such undo");
    assert_has(world.send("/undo"), "Removed `other`.");
}

fn temporary_files(world: &World) -> usize {
    let names = fs::read_dir(&world.project).unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().starts_with(".snaga-")).count()
}

#[test]
fn a_crash_in_the_middle_of_an_undo_or_a_redo_costs_nothing() {
    const FILES: usize = 300;
    let world = World::with_session(&[]);
    (1..=FILES).for_each(|file| world.write(file.to_string(), "old\n"));
    world.turn("go", [shell("for file in *; do echo new > $file; done")]);
    for (command, text) in [("/undo", "old\n"), ("/redo", "new\n")] {
        let broker = world.broker_pid();
        let client = world.spawn(&["send", command]);
        eventually("the first file has changed", || world.read("1") == text);
        kill(broker);
        Ran::after(client);
        world.wait().ok();
        assert_eq!((1..=FILES).filter(|file| world.read(&file.to_string()) == text).count(), FILES);
        assert_eq!(temporary_files(&world), 0);
    }
}

#[test]
fn a_full_disk_stops_an_undo_before_its_first_change() {
    let Some(world) = World::with_small_disk("project", "1m") else { return };
    world.create("s", &[]);
    ["a", "b"].iter().for_each(|name| world.write(name, name.repeat(300_000)));
    world.turn("go", [shell("echo > a; echo > b")]);
    world.write("ballast", [0; 600_000]);

    assert_has(world.run(&["send", "/undo"]).fails(1), "No space left");
    assert_eq!([world.read("a"), world.read("b")], ["\n"; 2]);
    assert_eq!(temporary_files(&world), 0);
    fs::remove_file(world.project.join("ballast")).unwrap();
    assert_has(world.send("/undo"), "Restored `a`, `b`.");
}

/// A repository with one large file, of which the session has taken a snapshot.
fn with_a_large_commit() -> (World, String) {
    let world = World::unrestricted();
    let large = filler("large", 500_000);
    world.write("large", &large);
    world.write(".gitattributes", "*.bat text eol=crlf\n");
    world.write("run.bat", "echo\r\n");
    world.commit_all();
    world.turn("look", [shell("true")]);
    (world, large)
}

#[test]
fn what_git_holds_is_not_stored_until_a_call_changes_it() {
    let (world, large) = with_a_large_commit();
    let stores = fs::read_dir(world.home.join("data/checkpoints")).unwrap();
    let sizes = stores.filter_map(|store| store.unwrap().path().join("checkpoints.db").metadata().ok());
    assert!(sizes.map(|found| found.len() as usize).sum::<usize>() < large.len() / 4);

    world.turn("go", [shell("rm large run.bat")]);
    fs::remove_dir_all(world.project.join(".git")).unwrap();
    world.send("/undo");
    assert!(world.read("large") == large);
    assert_eq!(world.read("run.bat"), "echo\r\n");
}

#[test]
fn a_file_that_git_drops_is_stored_by_the_next_snapshot() {
    let (world, large) = with_a_large_commit();
    fs::remove_dir_all(world.project.join(".git")).unwrap();
    world.turn("go", [shell("rm large")]);
    world.send("/undo");
    assert!(world.read("large") == large);
}

#[test]
fn a_file_that_goes_together_with_its_repository_is_named() {
    let (world, _) = with_a_large_commit();
    world.turn("go", [call("shell", json!({"command": "rm -rf .git large", "unconfined": true}))]);
    assert_has(world.send("/undo"), "Left `large`: only git held its contents");
}
