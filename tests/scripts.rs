//! What `snaga -p` offers to scripts beyond the plain reply.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use rustix::process::Signal;

use crate::support::*;

const SCHEMA: &str =
    r#"{"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}"#;

fn refused_command() -> Reply {
    call("shell", json!({"command": "touch ran", "unconfined": true}))
}

#[test]
fn stream_json_prints_each_message_as_it_comes_and_then_the_result() {
    let world = World::new();
    let mut client = world.spawn(&["-p", "--output-format", "stream-json", "--verbose", "-s", "s", "go"]);
    let mut lines = BufReader::new(client.stdout.take().unwrap()).lines();
    let mut next = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap();
    let init = next();
    let shown = ["type", "subtype", "session_id", "cwd", "model"].map(|field| init[field].clone());
    assert_eq!(json!(shown), json!(["system", "init", "s", world.project, "scripted"]));

    let exchange = world.model.next();
    let offered =
        exchange.request.body["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]["name"]);
    assert_eq!(init["tools"], json!(offered.collect::<Vec<_>>()));
    exchange.reply(Reply { text: "trying".into(), ..refused_command() });
    let [said, called, answered] = [next(), next(), next()];
    assert_eq!(said["message"]["content"], json!([{"type": "text", "text": "trying"}]));
    assert_eq!((&called["type"], &called["message"]["id"]), (&json!("assistant"), &said["message"]["id"]));
    let [call, result] = [&called, &answered].map(|line| line["message"]["content"][0].clone());
    assert_eq!((&call["name"], &call["input"]["command"]), (&json!("shell"), &json!("touch ran")));
    assert_eq!(
        (&answered["type"], &result["tool_use_id"], &result["is_error"]),
        (&json!("user"), &call["id"], &json!(true))
    );

    // No line is lost or repeated when another broker takes the turn up.
    let _unanswered = world.model.next();
    world.crash_broker();
    world.model.next().reply(say("gave up"));
    assert_eq!(next()["message"]["content"][0]["text"], "gave up");
    let end = next();
    let shown =
        ["type", "subtype", "is_error", "result", "num_turns", "status"].map(|field| end[field].clone());
    assert_eq!(json!(shown), json!(["result", "success", false, "gave up", 2, "refused"]));
    assert_eq!(end["permission_denials"][0]["tool_use_id"], call["id"]);
    let [uncached, cached] =
        ["input_tokens", "cache_read_input_tokens"].map(|it| end["usage"][it].as_u64().unwrap());
    assert_eq!(uncached + cached, world.info()["spent"]["input"]);
    Ran::after(client).fails(3);
}

#[test]
fn a_stream_that_nobody_reads_stops_its_turn() {
    let world = World::new();
    let mut client = world.spawn(&["-p", "--output-format", "stream-json", "-s", "s", "go"]);
    let exchange = world.model.next();
    drop(client.stdout.take());
    exchange.reply(shell("sleep 600"));
    Ran::after(client).ok();
    assert_eq!(world.events_of("turn_ended")[0]["outcome"], "interrupted");
}

#[test]
fn json_output_is_one_object_whatever_happens() {
    let world = World::new();
    let print = |rest: &[&str]| world.run(&[&["-p", "--output-format", "json"], rest].concat()).json();
    let failed = print(&["-c", "x=1", "hi"]);
    assert_eq!((&failed["subtype"], &failed["is_error"]), (&json!("error_during_execution"), &json!(true)));
    assert_has(failed["errors"][0].as_str().unwrap(), "unknown setting");
    assert_has(print(&["/help"])["result"].as_str().unwrap(), "/compact");

    world.model.script([refused_command(), say("no")]);
    let refused = world.run(&["-p", "--json", "go"]).json()["refused"].take();
    assert_eq!((&refused[0]["tool"], &refused[0]["subject"]), (&json!("shell"), &json!("touch ran")));
    assert_eq!(refused[0]["reason"], world.model.last().results()[0]);
}

#[test]
fn a_name_is_given_to_a_new_session_or_continues_one() {
    let world = World::new();
    world.model.play(|exchange| exchange.reply(say("ok")));
    world.run(&["-p", "--continue", "-s", "s", "one"]).ok();
    world.run(&["-p", "other"]).ok();
    assert_has(world.run(&["-p", "-s", "s", "again"]).fails(1), "already a session named `s`");
    world.run(&["-p", "--continue", "-s", "s", "two"]).ok();
    assert_eq!(world.model.last().said(), ["one", "two"]);
}

#[test]
fn an_answer_is_held_to_its_schema_and_asked_for_three_times_at_most() {
    let world = World::new();
    world.write("schema.json", format!("\u{feff}{SCHEMA}\r\n"));
    let print = |rest: &[&str]| world.run(&[&["-p", "--output-schema", "schema.json"], rest].concat());
    let exact = r#"{"count": 123456789012345678901234567890}"#;
    world.model.script([say("three"), say(r#"{"count": "3"}"#), say(format!("```json\n{exact}\n```"))]);
    assert_eq!(print(&["count"]).ok(), format!("{exact}\n"));
    let request = world.model.last();
    assert_has(request.said()[0], r#""required":["count"]"#);
    assert_has(request.said()[2], r#"at /count: "3" is not of type "integer""#);

    world.model.script([say(r#"{"count": 3}"#)]);
    assert_eq!(print(&["--json", "count"]).json()["structured_output"], json!({"count": 3}));

    world.model.play(|exchange| exchange.reply(say("{}")));
    let before = world.model.requests().len();
    let ran = print(&["count"]);
    assert_eq!((ran.out.as_str(), world.model.requests().len() - before), ("", 3));
    assert_has(ran.fails(1), r#""count" is a required property"#);
    let report = print(&["--output-format", "json", "count"]).json();
    assert_eq!(report["subtype"], "error_max_structured_output_retries");
    assert_eq!((&report["structured_output"], &report["num_turns"]), (&Value::Null, &json!(3)));
}

#[test]
fn a_schema_that_cannot_be_used_is_refused_before_anything_starts() {
    let world = World::new();
    world.write("other.json", "true");
    let of_a_file = json!({"$ref": format!("file://{}/other.json", world.project.display())}).to_string();
    for (schema, cause) in
        [("{", "it is not JSON"), (r#"{"type": "text"}"#, "\"text\""), (&of_a_file, "other.json")]
    {
        world.write("schema.json", schema);
        let error = world.run(&["-p", "--output-schema", "schema.json", "go"]).fails(2);
        assert_has(&error, "cannot use the schema schema.json");
        assert_has(&error, cause);
    }
    assert_has(world.run(&["-p", "--output-schema", "absent", "go"]).fails(2), "No such file");
    assert!(world.sessions().is_empty());

    // Whatever is made of a schema that leads in a circle, the broker lives on.
    let broker = world.broker_pid();
    let circle = r##"{"$ref": "#/$defs/a", "$defs": {"a": {"allOf": [{"$ref": "#"}]}}}"##;
    let _ = world.peer().try_call("validate", json!({"schema": circle, "instance": "[1]"}));
    assert_eq!(world.broker_pid(), broker);
}

#[test]
fn a_silent_pipe_is_named_and_what_it_says_late_is_not_lost() {
    let world = World::new();
    world.model.script([say("ok")]);
    let mut client = world.command(&["-p", "explain"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut warnings = BufReader::new(client.stderr.take().unwrap()).lines();
    assert_has(warnings.next().unwrap().unwrap(), "waiting for standard input to end");
    client.stdin.take().unwrap().write_all(b"a late error").unwrap();
    assert_eq!(Ran::after(client).ok(), "ok\n");
    assert_eq!(world.model.last().said(), ["explain\n\na late error"]);
}

#[test]
fn a_signal_stops_a_compaction() {
    let world = World::with_session(&[]);
    for turn in 0..6 {
        world.model.script([say(filler(turn, 3000))]);
        world.ask("go");
    }
    let client = world.spawn(&["-p", "--continue", "/compact"]);
    let exchange = world.model.next();
    assert!(exchange.request.is_summary());
    signal(client.id(), Signal::INT);
    Ran::after(client).fails(130);
    exchange.until_hung_up();
    assert_eq!((world.info()["state"].as_str(), world.events_of("compaction").len()), (Some("idle"), 0));
}

#[test]
fn the_worktree_of_a_killed_ephemeral_run_goes_unless_it_holds_work() {
    let world = World::new();
    world.commit_all();
    let kill_at_a_request = |name| {
        let mut client = world.spawn(&["-p", "--ephemeral", "--worktree", "-s", name, "go"]);
        let exchange = world.model.next();
        client.kill().and_then(|()| client.wait()).unwrap();
        exchange.until_hung_up();
    };
    world.model.script([write("work.txt", "kept")]);
    kill_at_a_request("busy");
    kill_at_a_request("idle");
    let log = || std::fs::read_to_string(world.home.join("data/broker_rCURRENT.log")).unwrap();
    eventually("both are dealt with", || log().matches("has lost its client").count() == 2);
    assert_eq!(world.git("branch --list 'snaga/*' --format='%(refname:short)'"), "snaga/busy\n");
    assert_eq!(world.read("../project.worktrees/busy/work.txt"), "kept");
    assert!(!world.root.join("project.worktrees/idle").exists());
}
