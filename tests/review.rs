//! The changes of a session as data, reverting one file, and `/code-review`.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::*;

const LINES: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\nten\n";

fn edit(path: &str, old: &str, new: &str) -> Reply {
    call("edit_file", json!({"path": path, "old": old, "new": new}))
}

/// Each changed file as `path +added -removed`.
fn listed(peer: &mut Peer, fields: Value) -> Vec<String> {
    let line =
        |file: &Value| format!("{} +{} -{}", file["path"].as_str().unwrap(), file["added"], file["removed"]);
    peer.call("changes", fields)["changes"]["files"].as_array().unwrap().iter().map(line).collect()
}

fn changes(world: &World) -> Vec<String> {
    listed(&mut world.peer(), json!({"session": 1}))
}

fn command(world: &World, text: &str) -> Ran {
    world.run(&["send", "-t", "s", "--wait", text])
}

fn worked() -> World {
    let world = World::with_session(&[]);
    world.write("a.txt", LINES);
    world.turn("first", [edit("a.txt", "two", "2"), write("new/deep/b.txt", "b\n")]);
    world.turn("second", [edit("a.txt", "nine", "9")]);
    world
}

#[test]
fn changes_are_listed_for_the_session_or_a_turn_and_a_path_brings_its_hunks() {
    let world = worked();
    let mut peer = world.peer();
    assert_eq!(changes(&world), ["a.txt +2 -2", "new/deep/b.txt +1 -0"]);
    assert_eq!(listed(&mut peer, json!({"session": 1, "turn": 2})), ["a.txt +1 -1"]);
    let file =
        peer.call("changes", json!({"session": 1, "path": "new/deep/b.txt"}))["changes"]["files"][0].take();
    assert_eq!([&file["how"], &file["diff"]], ["added", "@@ -0,0 +1 @@\n+b\n"]);
    for fields in [json!({"session": 1, "path": "other"}), json!({"session": 1, "turn": 3})] {
        assert_eq!(peer.try_call("changes", fields).unwrap_err()["code"], "not_found");
    }
    assert_has(world.send("/diff"), "-nine\n+9\n");
    let kinds: Vec<_> = world.events_of("tool_call").iter().map(|call| call["kind"].clone()).collect();
    assert_eq!(kinds, ["edit"; 3]);
}

#[test]
fn a_revert_keeps_what_others_changed_tells_the_agent_and_can_be_undone() {
    let world = worked();
    world.write("a.txt", world.read("a.txt").replace("five", "mine"));
    let both = world.read("a.txt");
    assert_has(command(&world, "/revert ./a.txt").ok(), "Kept what others have changed");
    assert_eq!(world.read("a.txt"), LINES.replace("five", "mine"));
    assert_eq!(changes(&world), ["new/deep/b.txt +1 -0"]);

    world.crash_broker();
    command(&world, "/undo").ok();
    assert_eq!(world.read("a.txt"), both);
    assert_eq!(changes(&world), ["a.txt +2 -2", "new/deep/b.txt +1 -0"]);
    assert_has(command(&world, "/revert --undo").fails(1), "the last turn was no revert");
    assert_lacks(world.turn("third", []).text(), "reverted");

    command(&world, "/revert new/deep/b.txt").ok();
    assert!(!world.project.join("new").exists());
    assert_has(world.turn("fourth", []).text(), "The user has reverted your changes to `new/deep/b.txt`");
    command(&world, "/rewind 1").ok();
    assert_eq!(world.read("a.txt"), LINES.replace("five", "mine"));
    assert!(!world.project.join("new").exists());
}

#[test]
fn a_revert_that_would_lose_work_does_nothing_and_is_no_turn() {
    let world = worked();
    world.write("a.txt", world.read("a.txt").replace("9", "mine"));
    let both = world.read("a.txt");
    let ran = command(&world, "/revert a.txt");
    assert_has(ran.out + &ran.err, "their work would be lost");
    assert_eq!(world.read("a.txt"), both);
    assert_lacks(world.send("/rewind"), "/revert");

    // The first turn's lines are still the session's alone. A resend does nothing more.
    let mut peer = world.peer();
    let revert = json!({"session": 1, "path": "a.txt", "turn": 1, "key": "k"});
    let begun = peer.call("revert_file", revert.clone());
    world.wait().ok();
    assert_eq!(peer.call("revert_file", revert), begun);
    assert_eq!(world.read("a.txt"), LINES.replace("nine", "mine"));

    world.send("third");
    let _unanswered = world.model.next();
    assert_has(command(&world, "/revert new/deep/b.txt").fails(1), "the agent is working");
}

#[test]
fn a_worktree_is_compared_with_its_base_and_what_has_landed_is_not_reverted() {
    let world = World::new();
    world.write("a.txt", LINES);
    world.write("old.txt", LINES.repeat(2));
    world.commit_all();
    world.run(&["new", "-d", "-s", "s", "--worktree"]).ok();
    let worktree = world.root.join("project.worktrees/s");
    world.turn("first", [edit("a.txt", "two", "2")]);
    world.run(&["land", "-t", "s", "--keep"]).ok();
    world.turn("second", [edit("a.txt", "nine", "9"), shell("mv old.txt new.txt")]);
    world.write(worktree.join("mine.txt"), "mine\n");
    assert_eq!(changes(&world), ["a.txt +1 -1", "mine.txt +1 -0", "new.txt +0 -0"]);

    let ran = command(&world, "/revert mine.txt");
    assert_has(ran.out + &ran.err, "no checkpoint holds a change");
    command(&world, "/revert a.txt").ok();
    command(&world, "/revert new.txt").ok();
    assert_eq!(changes(&world), ["mine.txt +1 -0"]);
    assert_eq!(std::fs::read_to_string(worktree.join("a.txt")).unwrap(), LINES.replace("two", "2"));
}

#[test]
fn a_guest_who_drives_sees_no_secret_and_no_file_that_the_agent_may_not_read() {
    const GUEST: u32 = 65534;
    const KEY: &str = "Zq81mKd0Vb7xTn4Lw92sRf5HyUc3Pe6J";
    if !can_run(rustix::process::geteuid().is_root(), "acting as another account") {
        return;
    }
    let world = World::with_session(&[]);
    world.write(".env", format!("API_KEY={KEY}\nPORT=1\n"));
    world.turn("go", [edit(".env", "PORT=1", "PORT=2"), write("private/plan.txt", "the plan\n")]);
    // A new broker has never seen the value, which is now only in a checkpoint.
    world.write(".env", "PORT=2\n");
    world.crash_broker();
    world.send("/set rules.deny=['read(private/**)']");
    std::fs::set_permissions(&world.root, std::fs::Permissions::from_mode(0o755)).unwrap();
    let shared = world.run(&["share", "-t", "s", "--user", &GUEST.to_string(), "--role", "drive"]).ok();
    let mut guest = Peer::connect_as(GUEST, &PathBuf::from(shared.split(' ').nth(2).unwrap())).greet();

    for (request, fields) in
        [("send", json!({"session": 1, "text": "/diff"})), ("changes", json!({"session": 1, "hunks": true}))]
    {
        let shown = guest.call(request, fields.clone()).to_string();
        assert_has(&shown, "API_KEY=[secret:API_KEY]");
        assert_lacks(&shown, "plan");
        let whole = world.peer().call(request, fields).to_string();
        assert!(whole.contains(KEY) && whole.contains("the plan"), "{whole}");
    }
    let hidden = guest.try_call("changes", json!({"session": 1, "path": "private/plan.txt"}));
    assert_eq!(hidden.unwrap_err()["code"], "not_found");
}

#[test]
fn a_code_review_gets_the_changes_and_can_change_nothing_in_its_turn_alone() {
    let world = worked();
    world.model.script([write("c.txt", "c\n"), say("[P1] a.txt:9 is a digit")]);
    assert_has(command(&world, "/code-review the digits").ok(), "[P1] a.txt:9");
    let request = world.model.last();
    for part in ["Review the changes in this session (2 files). the digits", "-nine", "the mode is ask"] {
        assert_has(request.text(), part);
    }
    assert!(!world.project.join("c.txt").exists());
    eventually("the mode is shown as it is", || world.info()["mode"] == "execute");
    world.turn("mend it", [write("c.txt", "c\n")]);
    assert_eq!(world.read("c.txt"), "c\n");
}

#[test]
fn a_script_has_a_branch_or_what_is_uncommitted_reviewed() {
    let world = World::new();
    world.write("a.txt", LINES);
    world.commit_all();
    assert_has(world.run(&["-p", "/code-review"]).fails(1), "there are no changes to review");
    assert_has(world.run(&["-p", "/code-review --base --output=x"]).fails(1), "no branch or commit named");
    world.write("a.txt", "changed\n");
    world.model.script([say("No finding."), say("None either.")]);
    assert_eq!(world.run(&["-p", "/code-review"]).ok(), "No finding.\n");
    assert_has(world.model.last().text(), "git diff HEAD");
    world.run(&["-p", "/code-review --base main"]).ok();
    assert_has(world.model.last().text(), &format!("--merge-base {}", world.git("rev-parse main").trim()));
}
