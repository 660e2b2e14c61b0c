//! The bill against what the server has counted.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::*;

/// A reply with 1,000 tokens of each kind of input costs this on the model of `with_claude`.
const ONE_REPLY: f64 = (1000.0 * (2.0 + 0.1 + 2.5) + 100.0 * 10.0) / 1e6;

fn reply(exchange: Exchange, reply: Reply) {
    reply_counted(exchange, reply, [1000; 3]);
}

/// Answers every request by `choose`, and returns how many it has answered.
fn play(world: &World, choose: fn(&Request) -> Reply) -> Arc<AtomicU64> {
    let answered = Arc::new(AtomicU64::new(0));
    let count = answered.clone();
    world.model.play(move |exchange| {
        count.fetch_add(1, Ordering::SeqCst);
        let chosen = choose(&exchange.request);
        reply(exchange, chosen);
    });
    answered
}

#[test]
fn undoing_forking_importing_and_removing_change_nothing_of_what_was_spent() {
    let world = with_claude(&[]);
    let answered = play(&world, |request| {
        say(if request.is_summary() { "Things happened.".into() } else { filler(1, 600) })
    });
    (0..5).for_each(|_| drop(world.ask("go")));
    world.send("/undo");
    world.send("/compact");
    world.send("/review");
    let own = answered.load(Ordering::SeqCst);
    assert!(own >= 7);
    world.run(&["fork", "-t", "s", "-s", "fork"]).ok();
    world.run(&["send", "-t", "fork", "--wait", "go"]).ok();
    world.run(&["export", "-t", "s", "s.db"]).ok();
    world.run(&["import", "-s", "copy", "s.db"]).ok();
    world.crash_broker();

    let costs: Vec<_> = world.sessions().into_iter().map(|mut session| session["cost"].take()).collect();
    assert_dollars(&costs[0], own as f64 * ONE_REPLY);
    assert_dollars(&costs[1], ONE_REPLY);
    assert_eq!(costs[2], Value::Null);
    world.run(&["rm", "-t", "s"]).ok();
    let report = usage(&world, "session");
    assert_eq!(column(&report, "requests"), [("(removed)".into(), json!(own)), ("fork".into(), json!(1))]);
    let all = own + 1;
    for by in ["day", "session", "model", "project", "purpose"] {
        let total = usage(&world, by)["total"].take();
        let counts = json!([
            total["input"],
            total["cached"],
            total["cache_written"],
            total["output"],
            total["partial"]
        ]);
        assert_eq!(counts, json!([3000 * all, 1000 * all, 1000 * all, 100 * all, false]), "{by}");
        assert_dollars(&total["cost"], all as f64 * ONE_REPLY);
    }
    let chart = world.run(&["usage", "--since", "7d", "--by", "project"]).ok();
    [world.project.to_str().unwrap(), "████████████████████", "33%"]
        .iter()
        .for_each(|part| assert_has(&chart, part));
    let narrow = Pty::spawn(&world.command(&["usage", "--by", "project"]), 66, 20).shows("total");
    let lines: Vec<_> = narrow.lines().collect();
    assert!(lines[1].contains("████████") && lines[2].starts_with("total"), "{narrow}");
    assert_has(lines[1], world.project.file_name().unwrap().to_str().unwrap());
    assert_eq!(world.run(&["usage", "--json", "--since", "2999-01-01"]).json()["total"]["cost"], Value::Null);
    assert_has(world.run(&["usage", "--since", "lately"]).fails(2), "such as 7d");
}

#[test]
fn a_reply_that_breaks_off_is_billed_as_far_as_it_was_counted_and_marks_the_sum() {
    let world = with_claude(&[]);
    world.send("go");
    world.model.next().refuse(529, "retry-after-ms: 1\r\n", "{}");
    reply(world.model.next(), say("whole"));
    world.wait().ok();
    assert_eq!(world.info()["spent"]["partial"], false, "a refusal costs nothing");

    let mut follower = world.follower();
    world.send("again");
    begin_counted(&mut world.model.next(), 10_000, 0, 0);
    let mut interrupted = world.model.next();
    begin_counted(&mut interrupted, 20_000, 0, 0);
    interrupted.text("half a reply");
    follower.streamed("half a reply");
    world.run(&["interrupt"]).ok();
    assert_dollars(&usage(&world, "day")["total"]["cost"], ONE_REPLY + 0.06);

    world.send("once more");
    let _lost_in_the_crash = world.model.next();
    world.crash_broker();
    world.sessions();
    reply(world.model.next(), say("whole"));
    world.wait().ok();
    let total = usage(&world, "day")["total"].take();
    assert_eq!(json!([total["requests"], total["uncounted"], total["input"]]), json!([5, 3, 36_000]));
    assert_eq!(world.info()["spent"]["uncounted"], 3);
    for shown in [world.send("/tokens"), world.send("/cost"), world.run(&["usage"]).ok()] {
        assert_has(&shown, "$0.0712+");
        assert_has(&shown, "3 requests ended without the server's count");
    }
}

#[test]
fn a_request_is_on_the_bill_before_the_server_has_it() {
    let world = with_claude(&[]);
    let slow_disk =
        "CREATE TRIGGER slow BEFORE INSERT ON requests BEGIN SELECT length(randomblob(30000000)); END";
    world.database().execute_batch(slow_disk).unwrap();
    world.send("go");
    let _lost_in_the_crash = world.model.next();
    world.crash_broker();
    world.sessions();
    reply(world.model.next(), say("whole"));
    world.wait().ok();
    let total = usage(&world, "day")["total"].take();
    assert_eq!(json!([total["requests"], total["uncounted"]]), json!([2, 1]));
}

#[test]
fn a_model_without_a_price_makes_the_sum_partial_and_the_users_prices_win() {
    let world = with_claude(&[]);
    world.configure("[models.own]\nmodel = 'claude-sonnet-5-5'\nprice = { input = 100, output = 0 }");
    play(&world, |_| say("ok"));
    for model in ["claude-sonnet-5-5", "unlisted", "own"] {
        world.run(&["send", "--wait", "--model", model, "go"]).ok();
    }
    let report = usage(&world, "model");
    let costs = column(&report, "cost");
    assert_dollars(&costs[0].1, ONE_REPLY + 0.3);
    assert_eq!(costs[1], ("unlisted".into(), Value::Null));
    assert_has(world.run(&["ls"]).ok(), "$0.31+");
    assert_has(world.send("/cost"), "1 request had no known price");
}

#[test]
fn a_request_is_booked_under_the_model_that_served_it_even_if_its_reply_is_asked_for_again() {
    let world = with_claude(&["fallback_model=claude-opus-5-5", "provider.retries=0"]);
    world.send("go");
    reply(world.model.next(), say(""));
    world.model.next().refuse(529, "", "{}");
    reply(world.model.next(), say("done"));
    world.wait().ok();
    let costs = column(&usage(&world, "model"), "cost");
    assert_eq!([&costs[0].0, &costs[1].0], ["claude-opus-5-5", "claude-sonnet-5-5"]);
    assert_dollars(&costs[0].1, 2.0 * ONE_REPLY);
    assert_dollars(&costs[1].1, ONE_REPLY);
}

#[test]
fn a_lead_and_a_script_pay_for_their_sub_agents() {
    let world = World::new();
    let answered = play(&world, |request| match request.text() {
        text if text.contains("with the role: helper") => say("helped"),
        text if text.contains("is at work") => say("heard"),
        _ => call("start_agent", json!({"role": "helper", "brief": "help"})),
    });
    let script = ["-p", "--json", "-c", "provider.api=anthropic", "--model", "claude-sonnet-5-5"];
    let report = world.run(&[&script[..], &["--multi", "go"]].concat()).json();
    let all = answered.load(Ordering::SeqCst);
    assert_dollars(&report["usage"]["cost"], all as f64 * ONE_REPLY);
    assert_eq!(column(&usage(&world, "session"), "requests")[1], ("project.helper".into(), json!(1)));
    let tokens = world.run(&["send", "-t", "project", "/tokens"]).ok();
    assert_has(&tokens, &format!("| The lead's {} requests |", all - 1));
    assert_has(&tokens, "| The sub-agents' 1 request |");
    assert_has(&tokens, &format!("| All {all} requests |"));
    assert_has(world.run(&["send", "-t", "project", "/cost"]).ok(), "| project.helper | 1 |");

    let report = world.run(&[&script[..], &["--continue", "more"]].concat()).json();
    assert_dollars(&report["usage"]["cost"], ONE_REPLY);
}

#[test]
fn the_cost_stands_in_the_status_line_the_overview_and_the_greeting() {
    let world = with_claude(&[]);
    play(&world, |_| say("ok"));
    world.ask("seen");
    eventually("it is read", || world.info()["unread"] == 0);
    world.send("unseen");
    eventually("it is answered", || world.info()["unread"] == 1);
    let mut tui = world.tui(&["attach"]);
    tui.shows("cost $0.0056");
    tui.shows("claude-sonnet-5-5 · $0.0112");
    tui.press("\x18s");
    tui.until("the overview has the cost", |screen| {
        screen.contents().lines().any(|line| line.contains("$0.0112  seen"))
    });
}

#[test]
fn a_cost_limit_holds_for_a_listed_model_and_is_refused_where_it_cannot() {
    let world = with_claude(&["limits.cost=0.01"]);
    let answered = play(&world, |request| call("find_files", json!({"pattern": request.bytes.to_string()})));
    assert_has(world.run(&["send", "--wait", "go"]).fails(3), "limits.cost is reached, at $0.0112");
    assert_eq!(answered.load(Ordering::SeqCst), 2);

    let refused: [&[&str]; 4] = [
        &["new", "-d", "-c", "limits.cost=1"],
        &["-p", "-c", "limits.cost=1", "--model", "claude-sonnet-5-5", "-c", "side_model=unlisted", "go"],
        &["send", "/model unlisted"],
        &["send", "/set fallback_model=unlisted"],
    ];
    for arguments in refused {
        assert_has(world.run(arguments).fails(1), "has no known price");
    }
    assert_eq!((world.sessions().len(), answered.load(Ordering::SeqCst)), (1, 2));

    world.create("later", &["provider.api=anthropic"]);
    world.configure("limits.cost = 1");
    assert_has(world.run(&["send", "-t", "later", "--wait", "go"]).fails(3), "scripted has no known price");
    world.run(&["resume", "-t", "later", "-c", "price.reported=true"]).ok();
    assert_has(world.run(&["wait", "-t", "later"]).fails(3), "did not say what its last reply used");
    assert_eq!(answered.load(Ordering::SeqCst), 3);
}

#[test]
fn each_cache_miss_is_given_its_cause() {
    let world = with_claude(&["provider.cache_lifetime=1h"]);
    let turn = |counts| {
        world.send("go");
        reply_counted(world.model.next(), say(filler(1, 300)), counts);
        world.wait().ok();
    };
    let missed = [0, 0, 10_000];
    turn(missed);
    turn([0, 10_000, 500]);
    assert_eq!(usage(&world, "day")["cache_misses"], json!([]));
    turn(missed);
    world.send("/undo");
    turn(missed);
    world.send("/clear");
    turn(missed);
    world.send("/set provider.cache_lifetime=0.001");
    turn(missed);
    world.send("/model claude-opus-5-5");
    turn(missed);

    let misses = usage(&world, "day")["cache_misses"].take();
    let mut causes: Vec<_> =
        misses.as_array().unwrap().iter().map(|miss| miss["cause"].as_str().unwrap()).collect();
    causes.sort();
    assert_eq!(causes, ["compaction", "idle", "model_switch", "provider", "undo"]);
    assert_has(
        world.run(&["usage"]).ok(),
        "the cache expired between turns: 1 request, 10.0k tokens, $0.0240",
    );
}
