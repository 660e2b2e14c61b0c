//! Permissions, and the people who answer.

use crate::support::*;

#[test]
fn each_mode_and_permission_allows_asks_or_refuses() {
    let world = World::with_session(&["context.auto=false"]);
    world.write("inside", "a");
    world.write("../outside", "a");
    world.write("../.ssh/key", "a");
    std::os::unix::fs::symlink(&world.root, world.project.join("link")).unwrap();
    let read = |path| call("read_file", json!({"path": path}));
    let write = |path| call("write_file", json!({"path": path, "content": "b"}));
    // In the order readonly, approval, auto, unrestricted, while the mode is execute.
    let table = [
        (read("inside"), "run run run run"),
        (read("~/outside"), "run run run run"),
        (read("~/.ssh/key"), "ask ask ask run"),
        (call("grep", json!({"pattern": "a", "path": "link/.ssh"})), "ask ask ask run"),
        (write("inside"), "refuse ask run run"),
        (write("new/../../outside"), "refuse ask ask run"),
        (write("new/../link/outside"), "refuse ask ask run"),
        (write(".git/hooks/pre-commit"), "refuse ask ask run"),
        (write(".snaga/notes"), "refuse ask ask run"),
        (shell("touch made"), "blocked ask run run"),
        (call("shell", json!({"command": "true", "unconfined": true})), "refuse ask ask run"),
    ];
    let permissions = ["readonly", "approval", "auto", "unrestricted"];
    for (mode, column) in
        ["execute", "plan", "ask"].into_iter().flat_map(|mode| (0..4).map(move |at| (mode, at)))
    {
        world.send(&format!("/mode {mode}"));
        world.send(&format!("/permission {}", permissions[column]));
        for (reply, row) in &table {
            let row: Vec<_> = row.split(' ').collect();
            // The other modes change nothing, whatever the permission, and read as it allows.
            let expected = if mode == "execute" || row[0] == "ask" { row[column] } else { row[0] };
            assert_eq!(
                outcome(&world, reply),
                expected,
                "{mode}, {}: {:?}",
                permissions[column],
                reply.calls
            );
        }
    }
}

fn outcome(world: &World, reply: &Reply) -> &'static str {
    world.model.script([reply.clone(), say("ok")]);
    if world.run(&["send", "--wait", "go"]).code == 3 {
        world.run(&["deny"]).ok();
        world.wait().ok();
        return "ask";
    }
    match *world.model.last().results().last().unwrap() {
        told if told.starts_with("Refused") => "refuse",
        told if told.contains("Read-only file system") => "blocked",
        _ => "run",
    }
}

#[test]
fn an_approval_that_came_up_unattended_is_there_for_the_next_client() {
    let world = World::asking();
    world.model.script([shell("echo approved > proof"), say("finished")]);
    world.run(&["send", "--wait", "go"]).fails(3);
    let mut driver = world.tui(&["attach"]);
    let watcher = world.tui(&["watch"]);
    watcher.shows("Allow shell: echo approved > proof");
    driver.shows("y Enter allows");
    assert!(!world.project.join("proof").exists());
    driver.press("y\r");
    let by = &watcher.shows("finished");
    assert_has(
        by,
        &format!("Approved by {}@pts/", world.events_of("user")[0]["author"]["user"].as_str().unwrap()),
    );
    assert_eq!(world.read("proof"), "approved\n");
}

#[test]
fn the_first_answer_wins_and_the_next_is_told_whose_it_was() {
    let world = World::asking();
    world.model.script([
        calls([("shell", json!({"command": "touch one"})), ("shell", json!({"command": "touch two"}))]),
        say("ok"),
    ]);
    world.run(&["send", "--wait", "go"]).fails(3);
    let id = world.info()["pending"]["id"].to_string();
    assert_eq!(world.run(&["deny", &id, "-m", "not that"]).ok(), "denied shell: touch one\n");
    world.wait().fails(3);
    assert_has(world.run(&["approve", &id]).fails(1), "has already denied that");
    assert_eq!(world.run(&["approve"]).ok(), "approved shell: touch two\n");
    world.wait().ok();
    assert_has(world.run(&["approve"]).fails(1), "no approval is pending");
    assert_has(world.model.last().results()[0], "denied this call, saying: not that");
    assert_eq!(["one", "two"].map(|name| world.project.join(name).exists()), [false, true]);
}

#[test]
fn an_edit_is_shown_as_a_diff_and_a_doomed_one_asks_nobody() {
    let world = World::asking();
    world.write("a.txt", "old\n");
    let edit = |old| call("edit_file", json!({"path": "a.txt", "old": old, "new": "new"}));
    world.model.script([edit("missing"), edit("old")]);
    world.run(&["send", "--wait", "go"]).fails(3);
    assert_eq!(world.info()["pending"]["diff"], "@@ -1 +1 @@\n-old\n+new\n");
    world.run(&["interrupt"]).ok();
    assert_eq!((world.read("a.txt").as_str(), &world.info()["pending"]), ("old\n", &Value::Null));
}

#[test]
fn an_answer_that_comes_too_late_does_not_approve_the_next_call() {
    let world = World::asking();
    world
        .model
        .script([calls(["true", "touch unseen"].map(|command| ("shell", json!({"command": command}))))]);
    world.run(&["send", "--wait", "go"]).fails(3);
    let mut slow = world.tui(&["attach"]);
    slow.press("y");
    slow.shows("› y");
    world.run(&["approve"]).ok();
    slow.shows("Allow shell: touch unseen");
    slow.press("\r");
    assert_has(slow.shows("has already approved that"), "Allow shell: touch unseen");
}

#[test]
fn an_answer_takes_only_a_choice_that_is_offered() {
    let world = World::asking();
    world.model.script([shell("touch one"), say("ok")]);
    assert_has(world.run(&["send", "--wait", "go"]).fails(3), "`snaga approve --always` allows ");
    assert_eq!(world.info()["pending"]["choices"][1]["scope"], "session");
    assert_has(world.run(&["approve", "--everywhere"]).fails(1), "no choice with the scope `everywhere`");
    let mut driver = world.tui(&["attach"]);
    assert_has(driver.shows("a Enter allows "), " in this session");
    driver.enter("a");
    driver.shows("for always");
    assert_eq!(world.events_of("approval_answered")[0]["scope"], "session");
}
