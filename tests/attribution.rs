//! Undo takes back this session's changes, and only those.

use std::fs;

use crate::support::*;

/// The sessions `s` and `b`, in one folder and with the default settings.
fn neighbours() -> World {
    let world = World::with_session(&[]);
    world.create("b", &[]);
    world
}

fn tell(world: &World, session: &str, text: &str) -> String {
    world.run(&["send", "-t", session, "--wait", text]).ok()
}

fn work(world: &World, session: &str, replies: impl IntoIterator<Item = Reply>) {
    world.model.script(replies.into_iter().chain([say("done")]));
    tell(world, session, "work");
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    call("edit_file", json!({"path": path, "old": old, "new": new}))
}

fn has(world: &World, path: &str) -> bool {
    world.project.join(path).exists()
}

/// Starts a command in `s` that writes `early`, waits at the gate, and writes `late`.
fn hold_a_command(world: &World) {
    world.model.script([shell(&format!("echo s > early; {}; echo s > late", world.gate()))]);
    tell_without_waiting(world, "s");
    eventually("the command runs", || fs::read(world.project.join("early")).is_ok_and(|text| text == b"s\n"));
}

fn tell_without_waiting(world: &World, session: &str) {
    world.run(&["send", "-t", session, session]).ok();
}

fn finish_the_command(world: &World) {
    world.model.script([say("done")]);
    world.open_gate();
    world.run(&["wait", "-t", "s"]).ok();
}

#[test]
fn what_others_save_while_the_model_thinks_stays() {
    let world = neighbours();
    world.model.script([write("mine", "s"), shell("echo s > made")]);
    tell_without_waiting(&world, "s");
    let thinking = world.model.next();
    world.write("saved", "user");
    work(&world, "b", [write("written", "b"), shell("echo b > ran")]);
    world.model.script([say("done")]);
    thinking.reply(shell("echo s > last"));
    world.run(&["wait", "-t", "s"]).ok();

    assert_has(tell(&world, "s", "/diff"), "**3 files**");
    tell(&world, "s", "/undo");
    let left = ["mine", "made", "last", "saved", "written", "ran"].map(|path| has(&world, path));
    assert_eq!(left, [false, false, false, true, true, true]);
}

#[test]
fn two_sessions_that_edit_one_file_lose_no_edit() {
    const EDITS: usize = 25;
    for settings in [&[][..], &["checkpoints=false"], &["fast=true"]] {
        let world = World::with_session(settings);
        world.create("b", settings);
        world.write("f", String::from_iter((0..EDITS).map(|line| format!("s-{line}=old\nb-{line}=old\n"))));
        world.model.play(|exchange| {
            let done = exchange.request.results().len();
            let key = format!("{}-{done}=", exchange.request.said()[0]);
            let next = edit("f", &format!("{key}old"), &format!("{key}new"));
            exchange.reply(if done == EDITS { say("done") } else { next });
        });
        ["s", "b"].iter().for_each(|session| tell_without_waiting(&world, session));
        ["s", "b"].iter().for_each(|session| drop(world.run(&["wait", "-t", session]).ok()));
        assert_eq!(world.read("f").matches("new").count(), 2 * EDITS, "{settings:?}");
    }
}

#[test]
fn a_write_beside_a_command_is_not_the_commands() {
    let world = neighbours();
    hold_a_command(&world);
    work(&world, "b", [write("new/theirs", "b")]);
    finish_the_command(&world);

    assert_lacks(tell(&world, "s", "/undo"), "theirs");
    assert_eq!(["early", "late", "new/theirs"].map(|path| has(&world, path)), [false, false, true]);
    tell(&world, "b", "/undo");
    assert!(!has(&world, "new"));
}

#[test]
fn what_changed_while_two_commands_ran_is_left_and_named() {
    let world = neighbours();
    hold_a_command(&world);
    work(&world, "b", [shell("echo b > during")]);
    finish_the_command(&world);

    for session in ["s", "b"] {
        assert_has(tell(&world, session, "/undo"), "Left `during`");
    }
    assert_eq!(["early", "late", "during"].map(|path| has(&world, path)), [false, false, true]);
}

#[test]
fn a_command_in_a_nested_folder_casts_doubt_only_there() {
    let world = World::with_session(&[]);
    world.write("inner/file", "");
    world.run(&["new", "-d", "-s", "b", "-C", "inner"]).ok();
    hold_a_command(&world);
    work(&world, "b", [shell("echo b > during")]);
    finish_the_command(&world);

    assert_has(tell(&world, "s", "/undo"), "Left `inner/during`");
    assert_eq!(["early", "late", "inner/during"].map(|path| has(&world, path)), [false, false, true]);
}

#[test]
fn a_persons_command_is_not_the_agents() {
    let world = neighbours();
    hold_a_command(&world);
    tell(&world, "b", "!echo person > typed");
    finish_the_command(&world);
    tell(&world, "s", "!echo person > later");

    assert_has(tell(&world, "s", "/undo"), "`typed`");
    assert!(has(&world, "typed") && has(&world, "later"));
}

#[test]
fn a_command_that_outlives_the_broker_keeps_only_its_own_changes() {
    let world = neighbours();
    hold_a_command(&world);
    work(&world, "b", [write("before_crash", "b")]);
    world.crash_broker();
    work(&world, "b", [write("after_crash", "b")]);
    finish_the_command(&world);

    tell(&world, "s", "/undo");
    let left = ["early", "late", "before_crash", "after_crash"].map(|path| has(&world, path));
    assert_eq!(left, [false, false, true, true]);
}

#[test]
fn what_is_saved_after_a_command_and_before_the_next_broker_stays() {
    let world = World::with_session(&[]);
    hold_a_command(&world);
    world.crash_broker();
    world.open_gate();
    let spool = world.home.join("data/spool/1");
    let mut ended = None;
    eventually("the command has ended", || {
        let mut files = fs::read_dir(&spool).unwrap().map(|entry| entry.unwrap().path());
        let exit = files.find(|path| path.extension().is_some_and(|kind| kind == "exit"));
        ended = exit
            .and_then(|path| path.metadata().ok())
            .filter(|it| it.len() > 0)
            .map(|it| it.modified().unwrap());
        ended.is_some()
    });
    eventually("the file is newer than that", || {
        world.write("saved", "user");
        world.project.join("saved").metadata().unwrap().modified().ok() > ended
    });
    world.model.script([say("done")]);
    world.wait().ok();

    assert_has(world.send("/undo"), "Left `saved`");
    assert_eq!(["early", "late", "saved"].map(|path| has(&world, path)), [false, false, true]);
}

#[test]
fn the_leads_undo_takes_back_what_its_sub_agents_did_side_by_side() {
    let world = World::with_session(&[]);
    world.send("/type multi-agent");
    world.model.play(|exchange| {
        let request = exchange.request.clone();
        let role =
            ["one", "two"].into_iter().find(|role| request.system().contains(&format!("role: {role}")));
        let start = |role| ("start_agent", json!({"role": role, "brief": "work"}));
        exchange.reply(match (role, request.results().len()) {
            (None, 0) => calls(["one", "two"].map(start)),
            (Some(role), 0) => write(&format!("{role}.txt"), role),
            (Some(role), 1) => {
                shell(&format!("touch {role}; until [ -e one -a -e two ]; do sleep 0.01; done"))
            }
            _ => say("done"),
        });
    });
    world.ask("go");
    assert_has(world.send("/diff"), "**4 files**");
    world.send("/undo");
    assert_eq!(["one", "two", "one.txt", "two.txt"].map(|path| has(&world, path)), [false; 4]);
}

#[test]
fn a_one_shot_run_beside_a_command_keeps_its_work() {
    let world = World::with_session(&[]);
    hold_a_command(&world);
    world.model.script([write("theirs", "p"), say("done")]);
    world.run(&["-p", "work"]).ok();
    finish_the_command(&world);
    tell(&world, "s", "/undo");
    assert_eq!(["late", "theirs"].map(|path| has(&world, path)), [false, true]);
}

#[test]
fn a_commands_result_lists_what_it_changed() {
    let world = World::with_session(&[]);
    ["changed", "removed"].iter().for_each(|path| world.write(path, "old"));
    world.turn("go", [shell("echo new > added; echo new > changed; rm removed")]);
    let sql = "SELECT data ->> 'changes' FROM records WHERE type = 'tool_result'";
    let stored: String = world.database().query_row(sql, [], |row| row.get(0)).unwrap();
    let expected = json!([
        {"path": "added", "how": "added"},
        {"path": "changed", "how": "modified"},
        {"path": "removed", "how": "removed"},
    ]);
    assert_eq!(serde_json::from_str::<Value>(&stored).unwrap(), expected);
}
