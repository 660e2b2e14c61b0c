//! Commands, their output and their exit statuses.

use std::io::{BufRead, BufReader};

use rustix::process::Signal;

use crate::support::*;

#[test]
fn print_answers_on_stdout_and_takes_piped_input() {
    let world = World::new();
    world.model.script([say("two"), say("three")]);
    let ran = world.pipe(&["-p", "ls"], "\u{feff}a\r\nb\r\n");
    assert_eq!((ran.code, ran.out.as_str(), ran.err.as_str()), (0, "two\n", ""));
    world.run(&["--continue", "-p", "more"]).ok();
    assert_eq!(world.model.last().said(), ["ls\n\na\nb\n", "more"]);
    assert_has(world.run(&["send", "hi"]).fails(1), "there is no session in");
}

#[test]
fn print_reports_json_and_refuses_what_would_need_approval() {
    let world = World::new();
    let write = ("write_file", json!({"path": "a.txt", "content": "a"}));
    world.model.script([
        calls([write, ("shell", json!({"command": "touch ran", "unconfined": true}))]),
        say("partly"),
    ]);
    let ran = world.run(&["-p", "--json", "go"]);
    let report = ran.json();
    assert_eq!((ran.code, &report["status"], &report["text"]), (3, &json!("refused"), &json!("partly")));
    assert_eq!((&report["session"], &report["files_changed"]), (&json!("project"), &json!(["a.txt"])));
    assert_eq!(
        report["usage"]["input"],
        world.model.requests().iter().map(|request| request.bytes / 3).sum::<usize>()
    );
    assert!(!world.project.join("ran").exists());
}

#[test]
fn print_stops_its_turn_at_a_timeout_or_a_signal() {
    // The session is there beforehand, as the time may run out before `-p` could make one.
    let world = World::with_session(&[]);
    let ran = world.run(&["-p", "--continue", "--json", "--timeout", "0.3", "go"]);
    assert_eq!((ran.code, &ran.json()["status"]), (124, &json!("timeout")));
    assert_eq!(world.sessions()[0]["state"], "idle");

    let world = World::new();
    let client = world.spawn(&["-p", "go"]);
    let exchange = world.model.next();
    signal(client.id(), Signal::INT);
    Ran::after(client).fails(130);
    exchange.until_hung_up();
}

#[test]
fn an_ephemeral_session_is_gone_even_if_its_client_is_killed() {
    let world = World::new();
    world.model.script([say("ok")]);
    world.run(&["-p", "--ephemeral", "--fast", "go"]).ok();
    assert!(world.sessions().is_empty());
    let mut client = world.spawn(&["-p", "--ephemeral", "go"]);
    let exchange = world.model.next();
    assert!(world.model.requests()[0].system().len() < exchange.request.system().len() / 2);
    client.kill().and_then(|()| client.wait()).unwrap();
    exchange.until_hung_up();
    eventually("it is removed", || world.sessions().is_empty());
}

#[test]
fn wait_tells_each_state_by_its_exit_status() {
    let world = World::asking();
    world.wait().ok();
    world.send("go");
    let exchange = world.model.next();
    world.run(&["wait", "--timeout", "0.05"]).fails(124);
    exchange.reply(shell("true"));
    assert_has(world.wait().fails(3), "approve shell: true");
    world.run(&["deny"]).ok();
    world.model.next().refuse(402, "", "out of credit");
    assert_has(world.wait().fails(1), "out of credit");
    world.run(&["kill"]).ok();
    assert_has(world.wait().fails(1), "stopped");
}

#[test]
fn sessions_are_found_by_prefix_or_folder_and_removed_only_by_name() {
    let world = World::new();
    ["alpha", "alpine", "al'; DROP %_ 한"].iter().for_each(|name| world.create(name, &[]));
    assert_has(world.run(&["new", "-d", "-s", "alpha"]).fails(1), "already a session named `alpha`");
    assert_has(world.run(&["new", "-d", "-s", "a\x1b[2J"]).fails(1), "control character");
    assert_has(world.run(&["log", "-t", "alp"]).fails(1), "could mean alpha, alpine");
    assert_has(world.run(&["log", "-t", "%"]).fails(1), "no session named");
    assert_has(world.run(&["log"]).ok(), "DROP");
    assert_has(world.run(&["rename", "-t", "alph", "alpine"]).fails(1), "already a session");
    world.run(&["rename", "-t", "alph", "beta"]).ok();
    assert_has(world.run(&["rm", "-t", "bet"]).fails(1), "give the whole name: beta");
    world.run(&["rm", "-t", "beta"]).ok();
    assert_eq!(world.sessions().len(), 2);

    world.write("my docs/file", "");
    assert_eq!(world.run(&["-C", "my docs", "new", "-d"]).ok(), "my-docs\n");
    assert_eq!(world.run(&["new", "-d", "-C", "my docs"]).ok(), "my-docs-2\n");
    assert_has(world.run(&["new", "-d", "-C", "nowhere"]).fails(1), "No such file");
}

#[test]
fn removing_a_session_deletes_all_that_only_it_used() {
    let world = World::unrestricted();
    world.output("seq 100000");
    world.model.script([say("a"), say("b")]);
    world.create("other", &["permission=unrestricted"]);
    world.run(&["send", "-t", "other", "--wait", "hi"]).ok();
    world.run(&["rm", "-t", "s"]).ok();
    world.run(&["send", "-t", "other", "--wait", "the shared prompt is still there"]).ok();
    world.run(&["rm", "other"]).ok();
    let rows = "SELECT (SELECT count(*) FROM records) + (SELECT count(*) FROM chunks) + (SELECT count(*) FROM snapshots)";
    assert_eq!(world.database().query_one(rows, [], |row| row.get::<_, u64>(0)).unwrap(), 0);
}

#[test]
fn ls_shows_what_a_session_is_about() {
    let world = World::asking();
    world.write(".git/HEAD", "ref: refs/heads/fix/parser\n");
    world.model.script([shell("make")]);
    world.send("Fix the\nparser");
    world.wait().fails(3);
    let info = world.info();
    let shown = ["state", "clients", "title", "branch", "unread"].map(|field| info[field].clone());
    assert_eq!(json!(shown), json!(["waiting", 0, "Fix the parser", "fix/parser", 1]));
    assert_eq!((&info["workspace"], &info["pending"]["subject"]), (&json!(world.project), &json!("make")));
    assert_has(world.run(&["ls"]).ok(), "fix/parser  Fix the parser  approve shell: make");
    world.run(&["log"]).ok();
    eventually("the reply counts as read", || world.info()["unread"] == 0);
}

#[test]
fn the_log_is_markdown_or_events_and_can_be_followed() {
    let world = World::unrestricted();
    let mut follower = world.spawn(&["log", "--json", "-f"]);
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_has(lines.next().unwrap(), "created");
    world.output("printf '```\\n\\033]0;title\\007\\302\\233'");
    assert_has(world.run(&["log"]).ok(), "````text\n```\n");
    for printed in [world.run(&["log"]).ok(), world.run(&["log", "--json"]).ok()] {
        assert!(!printed.contains(['\x1b', '\x07', '\u{9b}']), "{printed:?}");
    }
    world.run(&["kill"]).ok();
    let kinds: Vec<_> =
        lines.map(|line| serde_json::from_str::<Value>(&line).unwrap()["type"].take()).collect();
    let expected = [
        "user",
        "epoch",
        "assistant",
        "tool_call",
        "remark",
        "tool_started",
        "remark",
        "tool_result",
        "assistant",
        "turn_ended",
        "killed",
    ];
    assert_eq!(kinds, expected);
    assert_has(Ran::after(follower).err, "session killed");
}

#[test]
fn usage_errors_exit_2_and_start_nothing() {
    let world = World::new();
    let wrong: [&[&str]; 6] =
        [&["frobnicate"], &["rm"], &["-p"], &["send"], &["-c", "a=b", "ls"], &["wait", "--timeout", "soon"]];
    wrong.iter().for_each(|arguments| assert!(!world.run(arguments).fails(2).is_empty()));
    assert_has(world.run(&[]).fails(1), "needs a terminal");
    assert!(!world.home.exists());
}

#[test]
fn a_message_that_cannot_be_taken_is_refused_with_the_cause() {
    let world = World::with_session(&[]);
    assert_has(world.pipe(&["send", "-"], vec![b'x'; 9 << 20]).fails(1), "limit of 8 MiB");
    assert_has(world.run(&["send", " "]).fails(1), "empty");
    assert_has(world.run(&["send", "/gides"]).fails(1), "did you mean `guides`?");
    assert_has(world.run(&["send", "/rename"]).fails(1), "usage: /rename NAME");
    world.model.script([say("a path")]);
    assert_eq!(world.ask("/etc/hosts is broken"), "a path\n");
}

#[test]
fn with_no_model_it_says_how_to_get_one() {
    let world = World::new();
    let advice =
        Ran::of(world.command(&["-p", "hi"]).env_remove("SNAGA_BASE_URL").env_remove("SNAGA_MODEL")).fails(1);
    ["export ANTHROPIC_API_KEY", "SNAGA_BASE_URL=", "scripts/quickstart"]
        .iter()
        .for_each(|way| assert_has(&advice, way));
}

#[test]
fn print_says_what_went_wrong_before_or_beside_the_reply() {
    let world = World::new();
    let report = world.run(&["-p", "--json", "-c", "x=1", "hi"]).json();
    assert_eq!((&report["status"], &report["session"]), (&json!("failed"), &Value::Null));
    let mut open_pipe =
        world.command(&["-p", "--timeout", "0.1", "hi"]).stdin(std::process::Stdio::piped()).spawn().unwrap();
    let _held = open_pipe.stdin.take();
    assert_has(Ran::after(open_pipe).fails(124), "standard input never ended");
    let client = world.spawn(&["-p", "- a list"]);
    world.model.next().reply_ending(say("half"), "content_filter");
    assert_has(Ran::after(client).fails(1), "would not answer");
    let client = world.spawn(&["-p", "hi"]);
    world.model.next().refuse(200, "content-type: text/html\r\n", "<html><title>Sign in</title><body>…");
    assert_has(Ran::after(client).fails(1), "200 OK: Sign in (a stream of events was expected");
}
