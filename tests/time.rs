//! Timers, the agent's sleep, and questions on the side.

use crate::support::*;

fn is_in_call(world: &World) -> bool {
    world.events().last().is_some_and(|event| event["type"] == "tool_call")
}

#[test]
fn a_timer_survives_a_crash_and_fires_once() {
    let world = World::with_session(&[]);
    world.send("/at 2s water the plants");
    world.send("/at tomorrow 9am not yet");
    assert_has(world.send("/timers"), "Timer 2, at ");
    world.crash_broker();
    world.run(&["broker", "start"]).ok();
    let fired = world.model.next();
    assert_has(fired.request.said().last().unwrap(), "says: water the plants");
    fired.reply(say("done"));
    world.wait().ok();

    world.crash_broker();
    assert_eq!(world.info()["timers"].as_array().unwrap().len(), 1);
    assert_eq!(world.events_of("user").len(), 1);
    world.run(&["fork", "-t", "s", "-s", "copy"]).ok();
    assert_has(world.run(&["send", "-t", "copy", "/timers"]).ok(), "No timer is set");
    world.run(&["kill", "-t", "s"]).ok();
    assert_eq!(world.info()["timers"], json!([]));
    eventually("both sessions leave memory", || world.broker()["loaded"] == 0);
}

#[test]
fn a_repeating_timer_does_not_pile_up_and_waits_at_a_limit() {
    let world = World::with_session(&[]);
    world.send("/loop 1s check the build");
    let first = world.model.next();
    // This one is the clock: it comes three rounds later, and steers the open turn.
    world.send("/at 3s the bell");
    eventually("the bell is queued", || !world.events_of("queued").is_empty());
    assert_eq!((world.events_of("user").len(), world.events_of("queued").len()), (1, 1));
    first.reply(say("green"));
    let steered = world.model.next();
    world.send("/set limits.tokens=1");
    steered.reply(say("heard"));

    eventually("the next round stops at the limit", || world.info()["state"] == "waiting");
    assert_eq!(world.model.requests().len(), 2);
    world.send("/timers cancel 1");
    assert_has(world.run(&["send", "-t", "s", "/timers cancel all"]).fails(1), "no such timer");
}

#[test]
fn a_timer_that_cannot_be_kept_is_refused() {
    let world = World::with_session(&[]);
    let rows = [
        ("/every 10 check", "begin with a duration"),
        ("/every 1ms check", "from a second to a year"),
        ("/every 10m", "say what is to be sent"),
        ("/every 10m /compact", "not a command"),
        ("/at noonish check", "begin with a time"),
        ("/at 2001-01-01 09:00 check", "in the past"),
        ("/at 3y check", "more than a year"),
    ];
    for (command, fault) in rows {
        assert_has(world.run(&["send", "-t", "s", command]).fails(1), fault);
    }
    Ran::of(world.command(&["send", "-t", "s", "/at 9am go"]).env("TZ", "JST-9")).ok();
    assert_eq!(world.info()["timers"][0]["due"].as_u64().unwrap() % 86_400_000, 0);
}

#[test]
fn a_sleep_goes_on_after_a_crash_and_holds_up_the_next_call() {
    let world = World::with_session(&[]);
    world.write("note", "early");
    world.model.script([calls([("sleep", json!({"until": "3s"})), ("read_file", json!({"path": "note"}))])]);
    world.send("go");
    eventually("the agent sleeps", || is_in_call(&world));
    world.crash_broker();
    world.write("note", "late");
    world.run(&["broker", "start"]).ok();

    let woken = world.model.next();
    assert_has(woken.request.results()[0], "the time has come");
    assert_has(woken.request.results()[1], "late");
    let at = |kind| world.events_of(kind)[0]["at"].as_u64().unwrap();
    assert!(at("tool_result") >= at("tool_call") + 3000);
}

#[test]
fn a_message_an_interrupt_and_the_time_limit_each_end_a_sleep() {
    let world = World::with_session(&[]);
    let sleep = || call("sleep", json!({"until": "8h"}));
    world.model.script([sleep()]);
    world.send("go");
    eventually("the agent sleeps", || is_in_call(&world));
    world.send("wake up");
    let woken = world.model.next();
    assert_has(woken.request.results()[0], "woken early");
    assert_eq!(*woken.request.said().last().unwrap(), "wake up");
    woken.reply(sleep());
    eventually("the agent sleeps again", || is_in_call(&world));
    world.run(&["interrupt", "-t", "s"]).ok();
    world.wait().ok();

    let world = World::with_session(&["limits.time=3s"]);
    world.model.script([sleep()]);
    assert_has(world.run(&["send", "-t", "s", "--wait", "go"]).fails(3), "limits.time is reached");
}

#[test]
fn a_line_that_scrolls_by_while_no_broker_runs_ends_a_sleep() {
    let world = World::with_session(&[]);
    let server =
        format!("{}; printf 'port \\033[1m80\\033[0m\\n'; seq 30000; touch printed; cat", world.gate());
    world.result(call("terminal", json!({"command": server, "wait": 0})));
    let id = world.info()["terminals"][0]["id"].clone();
    let sleep = |pattern, until| call("sleep", json!({"terminal": id, "pattern": pattern, "until": until}));
    assert_has(world.result(sleep("(", "1h")), "The pattern is not valid");
    assert_has(world.result(sleep(r"port \d+", "1s")), "no line has matched");

    world.model.script([sleep(r"port \d+", "1h")]);
    world.send("wait for it");
    eventually("the agent sleeps", || is_in_call(&world));
    world.crash_broker();
    world.open_gate();
    eventually("all is printed", || world.project.join("printed").exists());
    world.run(&["broker", "start"]).ok();
    assert_has(world.model.next().request.results().last().unwrap(), r#"has printed "port 80""#);
}

#[test]
fn a_question_on_the_side_holds_nothing_up_and_leaves_no_trace() {
    let world = World::unrestricted();
    world.model.script([shell(world.gate())]);
    world.send("build it");
    eventually("the command runs", || !world.events_of("tool_started").is_empty());
    let events = world.events().len();
    let turn = world.model.last();

    let mut peer = world.peer();
    peer.ask("send", json!({"session": 1, "text": "/btw which compiler?"}));
    let aside = world.model.next();
    assert!(aside.request.purpose() == "btw" && aside.request.extends(&turn));
    assert_eq!(peer.call("find", json!({"name": "s"}))["type"], "session");
    aside.reply(say("the usual one"));
    assert_eq!(peer.answer().unwrap()["text"], "the usual one");
    assert_eq!(world.events().len(), events);
    assert_has(world.send("/cost"), "btw");

    world.open_gate();
    let next = world.model.next().request.text();
    assert_lacks(&next, "which compiler");
    assert_lacks(&next, "the usual one");
    world.send("/set limits.tokens=1");
    assert_has(world.run(&["send", "-t", "s", "/btw more?"]).fails(1), "limits.tokens is reached");
}
