//! Checkpoints: /diff, /undo, /redo and /rewind.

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
            write(".env", "changed"),
            call("todo", json!({"list": "- [ ] later"})),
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
    assert_has(world.send("/undo"), "Restored `one`, `two`.");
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
