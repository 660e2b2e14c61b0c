//! Whoever needs a person is seen: the feed of sessions, `attention`, and the commands that go by them.

use std::io::{BufRead, BufReader};
use std::sync::mpsc;

use crate::support::*;

fn row(world: &World, name: &str) -> Value {
    world.sessions().into_iter().find(|session| session["name"] == name).unwrap()
}

fn column(world: &World, field: &str) -> Value {
    world.sessions().iter().map(|session| session[field].clone()).collect()
}

/// Sends a message, and returns the request that it leads to.
fn send_to(world: &World, session: &str) -> Exchange {
    world.run(&["send", "-t", session, "go"]).ok();
    world.model.next()
}

fn repository() -> World {
    let world = World::new();
    world.write("file", "one\n");
    world.commit_all();
    world
}

#[test]
fn ls_follows_sessions_as_they_appear_change_and_go_also_through_a_crash() {
    let world = repository();
    world.create("s", &[]);
    let mut follower = world.spawn(&["ls", "-f", "--json"]);
    let output = BufReader::new(follower.stdout.take().unwrap());
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    let next = |fields: &[&str]| {
        let line: Value = serde_json::from_str(&lines.recv_timeout(PATIENCE).unwrap()).unwrap();
        fields.iter().map(|field| line.pointer(field).cloned().unwrap_or_default()).collect::<Value>()
    };
    let state = || next(&["/name", "/state", "/attention"]);
    assert_eq!(state(), json!(["s", "idle", null]));

    world.run(&["new", "-d", "-s", "api", "--worktree", "-c", ASKING]).ok();
    assert_eq!(next(&["/name", "/number", "/branch"]), json!(["api", 1, "snaga/api"]));
    let exchange = send_to(&world, "api");
    assert_eq!(state(), json!(["api", "working", null]));
    exchange.reply(write("added", "a\nb\n"));
    assert_eq!(state(), json!(["api", "waiting", "approval"]));
    world.run(&["approve", "-t", "api"]).ok();
    assert_eq!(state(), json!(["api", "working", null]));
    world.model.next().reply(say("done"));
    assert_eq!(next(&["/state", "/unlanded/added", "/unread"]), json!(["idle", 2, 2]));

    // What is listed again after the crash is no news.
    world.crash_broker();
    world.run(&["rm", "s"]).ok();
    assert_eq!(next(&["/name", "/gone"]), json!(["s", true]));
    world.run(&["broker", "stop"]).ok();
    assert_has(Ran::after(follower).err, "broker stopped");
    assert_eq!(lines.iter().count(), 0);
}

#[test]
fn a_watcher_that_does_not_read_holds_no_session_and_then_catches_up() {
    let world = World::with_session(&[]);
    world.configure(format!("model = 'scripted'\nprovider.url = '{}'", world.model.url));
    let mut watcher = world.peer();
    watcher.call("watch", json!({"latest": 1}));
    assert_eq!(watcher.update()["listed"], json!([1]));

    let mut script = world.peer();
    let last = 600;
    for _ in 2..=last {
        script.call("create", json!({"workspace": world.project, "kind": "oneshot"}));
    }
    script.call("remove", json!({"session": 1}));
    script.call("rename", json!({"session": last, "name": "the last"}));
    eventually("no session is in memory", || world.broker()["loaded"] == 0);

    let mut is_gone = false;
    let mut is_renamed = false;
    while !(is_gone && is_renamed) {
        let news = watcher.update();
        is_gone |= news["gone"] == json!([1]);
        is_renamed |= news["sessions"].as_array().unwrap().iter().any(|it| it["name"] == "the last");
    }
}

#[test]
fn a_watcher_sees_the_lines_that_a_long_turn_has_changed_so_far() {
    let world = repository();
    world.run(&["new", "-d", "-s", "s", "--worktree"]).ok();
    let mut watcher = world.peer();
    watcher.call("watch", json!({}));
    send_to(&world, "s").reply(write("added", "a\nb\n"));
    let unanswered = world.model.next();
    while watcher.update()["sessions"][0]["unlanded"]["added"] != 2 {}
    world.model.script([say("done")]);
    unanswered.reply(write("added", "a\n"));
    let mut rows = std::iter::repeat_with(|| watcher.update()["sessions"][0].take());
    assert_eq!(rows.find(|row| row["state"] == "idle").unwrap()["unlanded"]["added"], 1);
}

#[test]
fn numbers_stay_and_a_freed_one_is_given_again() {
    let world = World::new();
    ["a", "b", "c", "d"].iter().for_each(|name| world.create(name, &[]));
    world.model.play(|exchange| exchange.reply(say("done")));
    world.run(&["-p", "go"]).ok();
    world.run(&["rm", "a"]).ok();
    world.run(&["kill", "-t", "c"]).ok();
    world.crash_broker();
    assert_eq!(column(&world, "number"), json!([1, null, 3, null]));
    world.create("e", &[]);
    world.run(&["send", "-t", "c", "--wait", "go on"]).ok();
    assert_eq!(column(&world, "number"), json!([1, 2, 3, null, 0]));
}

#[test]
fn attention_says_why_and_status_names_who() {
    let world = World::new();
    for (name, setting) in [("asks", ASKING), ("plans", "mode=plan"), ("spent", "limits.tokens=1")] {
        world.create(name, &[setting]);
    }
    ["wonders", "broken", "busy"].iter().for_each(|name| world.create(name, &[]));
    send_to(&world, "asks").reply(shell("true"));
    send_to(&world, "plans").reply(say("1. Think."));
    send_to(&world, "spent").reply(shell("true"));
    send_to(&world, "wonders").reply(call("ask_user", json!({"question": "Which?"})));
    send_to(&world, "broken").refuse(400, "", "{}");
    let told = world.run(&["wait", "-t", "asks", "-t", "plans", "-t", "spent", "wonders", "broken"]).fails(1);
    assert_eq!(told.matches(" is waiting: ").count(), 3, "{told}");
    world.run(&["wait", "-t", "plans", "-t", "asks"]).fails(3);
    world.run(&["wait", "-t", "plans"]).ok();

    let _unanswered = send_to(&world, "busy");
    assert_eq!(column(&world, "attention"), json!(["approval", "plan", "limit", "question", "failed", null]));
    assert_eq!(
        world.run(&["status"]).ok(),
        "4 waiting (asks, plans, spent, …) · 1 failed (broken) · 1 working\n"
    );
    world.run(&["wait", "-t", "plans", "-t", "busy", "--timeout", "0.05"]).fails(124);

    assert_has(world.run(&["kill", "-t", "asks", "-t", "nobody"]).fails(1), "no session named `nobody`");
    assert_has(world.run(&["rm", "-t", "asks", "-t", "nobody"]).fails(1), "no session named `nobody`");
    assert_eq!(row(&world, "asks")["state"], "waiting");
    world.run(&["kill", "-t", "asks", "-t", "plans", "-t", "busy"]).ok();
    world.run(&["rm", "-t", "spent", "-t", "wonders", "broken"]).ok();
    assert_eq!(column(&world, "state"), json!(["stopped", "stopped", "stopped"]));
    assert_eq!(column(&world, "attention"), json!([null, null, null]));
}

#[test]
fn a_plan_waits_until_it_is_answered_and_again_once_that_is_undone() {
    let world = World::with_session(&["mode=plan"]);
    world.turn("Plan the move", []);
    world.crash_broker();
    assert_eq!(world.info()["attention"], "plan");
    assert_has(world.run(&["ls"]).ok(), "a plan waits");
    world.turn("/proceed", []);
    assert_eq!(world.info()["attention"], Value::Null);
    world.send("/undo");
    assert_eq!(world.info()["attention"], "plan");
    world.send("/mode execute");
    assert_eq!(world.info()["attention"], Value::Null);
}

#[test]
fn bare_commands_find_the_session_of_a_worktree() {
    let world = repository();
    world.create("s", &[]);
    let elsewhere = world.root.join("elsewhere");
    std::fs::create_dir(&elsewhere).unwrap();
    world.run(&["new", "-d", "-s", "far", "-c", ASKING, "-C", elsewhere.to_str().unwrap()]).ok();
    send_to(&world, "far").reply(shell("true"));
    world.run(&["new", "-d", "-s", "api", "--worktree", "-c", ASKING, "go"]).ok();
    world.model.next().reply(shell("touch unseen"));

    assert_has(world.run(&["wait"]).fails(3), "api is waiting");
    let advice = world.run(&["approve"]).fails(1);
    assert_has(&advice, "api waits to approve shell: touch unseen\n  snaga approve -t api");
    assert_lacks(advice, "far");
    assert_eq!(row(&world, "api")["attention"], "approval");
    world.tui(&["attach"]).shows(" api · waiting");
    world.tui(&["attach", "s"]).shows(" s · idle");

    // Whoever has just written to the folder's own session means that one, however busy the other is.
    world.turn("go", []);
    world.run(&["deny", "-t", "api"]).ok();
    let _unanswered = world.model.next();
    world.run(&["wait", "--timeout", "30"]).ok();
}

#[test]
fn a_prompt_can_stand_for_a_subcommand_and_a_typo_cannot() {
    let world = World::new();
    assert_has(world.run(&["atach"]).fails(2), "attach");
    assert_has(world.run(&["rewrite", "the", "parser"]).fails(2), "a prompt goes in quotes");
    world.run(&["memory", "no such"]).fails(2);
    assert_has(world.run(&["fix the test"]).fails(1), "needs a terminal");
    assert!(!world.home.exists());

    world.model.play(|exchange| {
        let reply = say(format!("heard {}", exchange.request.said().last().unwrap()));
        exchange.reply(reply);
    });
    world.tui(&["fix the test", "-c", ASKING]).shows("heard fix the test");
    world.tui(&["--continue", "--", "status"]).shows("heard status");
    assert_eq!(world.sessions().len(), 1);
}

#[test]
fn the_title_follows_the_work_at_no_request() {
    let world = World::with_session(&[]);
    for (message, title) in [
        ("hello", "hello"),
        ("Fix the login form", "Fix the login form"),
        ("yes, go on", "Fix the login form"),
        ("Thanks. Now document the parser", "document the parser"),
    ] {
        world.turn(message, []);
        assert_eq!(world.info()["title"], title);
    }
    assert_eq!(world.model.requests().len(), 4);
}

#[test]
fn ls_and_history_fit_a_terminal() {
    let world = World::asking();
    world.model.script([shell(&format!("echo {}", "long ".repeat(40)))]);
    world.send(&format!("Find the needle {}", "in the hay ".repeat(40)));
    world.wait().fails(3);
    for (arguments, rows, part) in [
        (&["ls"][..], 2, "approve shell: echo long"),
        (&["history"], 1, "Find the needle"),
        (&["history", "needle"], 1, "Find the needle"),
    ] {
        let screen = Pty::spawn(&world.command(arguments), 60, 20).shows(part);
        assert_eq!(screen.trim_end().lines().count(), rows, "{screen}");
    }
}

#[test]
fn terminals_count_from_one_and_their_ids_still_work() {
    let world = World::with_session(&[]);
    world.turn("go", []);
    let ids = ["cat", "cat -u"].map(|command| world.send(&format!("/terminal new {command}")));
    assert_has(world.send("/terminal"), "`/terminal 1`: cat\n- `/terminal 2`: cat -u");
    assert_eq!(world.send("/terminal 1"), ids[0]);
    world.send(&format!("/terminal close {}", ids[0].trim()));
    world.send("/terminal close 2");
    eventually("both have ended", || world.info()["terminals"] == json!([]));
    let log = world.run(&["log"]).ok();
    ["Terminal 1 runs cat", "Terminal 1 ended", "Terminal 2 ended"]
        .iter()
        .for_each(|it| assert_has(&log, it));
    assert_has(world.send("/tokens"), "| In all |");
}
