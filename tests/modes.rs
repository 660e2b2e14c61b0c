//! Plans, questions, the to-do list, saved rules and granted paths.

use crate::support::*;

#[test]
fn a_plan_waits_to_be_accepted() {
    let world = World::with_session(&["mode=plan"]);
    let planning = world.turn("add a file", [write("file", "x")]);
    assert_has(planning.system(), "Mode: plan");
    assert_has(planning.results()[0], "Refused: the mode is plan");
    assert_has(world.run(&["log"]).ok(), "/proceed accepts");
    let working = world.turn("/proceed but briefly", [write("file", "x")]);
    assert!(working.extends(&planning));
    assert_has(working.text(), "Mode: execute\n</snaga>");
    assert!(working.said().last().unwrap().ends_with("Carry out the plan. but briefly"));
    assert_eq!(world.read("file"), "x");
}

#[test]
fn to_undo_the_acceptance_of_a_plan_is_to_plan_again() {
    let world = World::with_session(&["mode=plan"]);
    let mode_after = |command| {
        world.send(command);
        world.wait().ok();
        world.send("/mode").split('`').nth(1).unwrap().to_owned()
    };
    world.turn("add a file", []);
    world.turn("/proceed", [write("file", "x")]);
    world.turn("more", []);
    let modes = ["/undo", "/undo", "/redo", "/rewind 2"].map(mode_after);
    assert_eq!(modes, ["execute", "plan", "execute", "plan"]);
    assert_has(world.turn("think again", [write("file", "x")]).results().last().unwrap(), "the mode is plan");

    world.turn("/proceed", []);
    world.send("/mode ask");
    assert_eq!(mode_after("/undo"), "ask");
}

#[test]
fn a_question_outlives_the_broker_and_a_message_answers_it() {
    let world = World::unrestricted();
    let question = || call("ask_user", json!({"question": "Tabs or spaces?"}));
    world.model.script([question(), say("Tabs, then."), question(), say("I assumed.")]);
    assert_has(world.run(&["send", "--wait", "go"]).fails(3), "answer: Tabs or spaces?");
    world.crash_broker();
    assert_eq!(world.ask("tabs"), "Tabs, then.\n");
    assert_eq!(world.model.last().results(), ["The user answered: tabs"]);
    assert_eq!(world.run(&["-p", "go"]).ok(), "I assumed.\n");
}

#[test]
fn the_to_do_list_is_shown_and_survives_compaction() {
    let world = World::with_session(&["context.window=32000"]);
    world.turn("go", [call("todo", json!({"list": "- [x] read it\n- [ ] mend the gate"})), say("not yet")]);
    assert_eq!(world.info()["todos"][1], json!({"text": "mend the gate", "done": false}));
    world.model.play(ramble);
    for turn in 0..8 {
        world.ask(&format!("more {turn}"));
    }
    world.send("/compact");
    assert_has(world.turn("next", []).said()[0], "Your to-do list:\n- [x] read it\n- [ ] mend the gate");
}

#[test]
fn nothing_can_be_chained_to_what_is_always_allowed() {
    let world = World::asking();
    let asks = |reply| {
        world.model.script([reply, say("ok")]);
        world.run(&["send", "--wait", "go"]).code == 3
    };
    assert!(asks(shell("echo a")));
    world.run(&["approve", "--always"]).ok();
    world.wait().ok();
    world.crash_broker();
    assert!(!asks(shell("echo a")));
    let unconfined = call("shell", json!({"command": "echo a", "unconfined": true}));
    for stretched in
        [shell("echo a; touch b"), shell("echo a\ntouch b"), shell("echo a $(touch b)"), unconfined]
    {
        assert!(asks(stretched));
        world.run(&["deny", "-m", "too much"]).ok();
        world.wait().ok();
    }
    let listed = world.send("/approvals");
    assert_has(&listed, "always allows shell: `` echo a ``");
    assert_has(listed, "denied shell: `` echo a; touch b `` (too much)");
    world.send("/approvals forget");
    assert!(asks(shell("echo a")));
}

#[test]
fn a_path_is_granted_and_revoked() {
    let world = World::with_session(&[]);
    world.write("../my notes/file", "old");
    let overwrite = |text: &str| world.output(&format!("echo {text} > '../my notes/file'"));
    world.send("/paths write ../my notes");
    assert_has(world.send("/paths"), "my notes, a private /tmp");
    overwrite("granted");
    world.send("/paths revoke ~/my notes");
    assert_has(overwrite("revoked"), "Read-only file system");
    assert_eq!(world.read("../my notes/file"), "granted\n");
    assert_has(world.run(&["send", "/paths revoke /usr"]).fails(1), "/usr is not granted");
}

#[test]
fn a_queued_message_can_be_taken_back() {
    let world = World::with_session(&[]);
    world.send("go");
    let exchange = world.model.next();
    world.send("on second thoughts");
    assert_eq!(world.send("/unqueue"), "on second thoughts\n");
    exchange.reply(say("done"));
    world.wait().ok();
    assert_eq!(world.turn("next", []).said(), ["go", "next"]);
}

#[test]
fn a_read_only_agent_changes_no_memory_and_closes_no_terminal() {
    let world = World::with_session(&[]);
    world.result(call("terminal", json!({"command": "cat", "wait": 0})));
    let terminal = world.info()["terminals"][0]["id"].clone();
    world.run(&["memory", "add", "Staging listens on 6113."]).ok();
    let changes = || {
        calls([
            ("remember", json!({"text": "Tabs are preferred."})),
            ("forget", json!({"id": 1})),
            ("terminal", json!({"id": terminal, "close": true})),
        ])
    };
    for limit in ["/mode plan", "/mode ask", "/permission readonly"] {
        world.send(limit);
        for result in world.results(changes()) {
            assert_has(result, "Refused: the");
        }
        world.send("/mode execute");
    }
    assert_has(world.run(&["memory", "list"]).ok(), "6113");

    world.send("/permission approval");
    let started = world.events_of("tool_started").len();
    let results = world.results(changes());
    assert_eq!(results[..2], ["Done.", "Done."]);
    assert_has(&results[2], "closed");
    assert_eq!(world.events_of("tool_started").len(), started + 3);
    assert_lacks(world.run(&["memory", "list"]).ok(), "6113");
}
