//! Goal mode.

use crate::support::*;

fn verdict(verdict: &str, reason: &str) -> Reply {
    say(json!({"verdict": verdict, "progress": true, "reason": reason}).to_string())
}

fn next(world: &World, purpose: &str) -> Exchange {
    let exchange = world.model.next();
    assert_eq!(exchange.request.purpose(), purpose);
    exchange
}

#[test]
fn the_agent_is_sent_on_until_check_and_review_agree_through_a_crash() {
    let world = World::with_session(&[]);
    world.model.script([write("draft", ""), say("All done!")]);
    world.send("/goal make the file --check 'echo ran >> checks; cat made'");
    let unanswered = next(&world, "review");
    assert_has(unanswered.request.text(), "cat: made: No such file");
    world.crash_broker();
    world.sessions();
    // A review cannot overrule the check.
    next(&world, "review").reply(verdict("met", "it says so"));

    let second = next(&world, "turn");
    assert_has(second.request.system(), "Your goal, until a review finds it met: make the file");
    assert_has(second.request.said().last().unwrap(), "What is missing: the check does not pass");
    assert_eq!(world.info()["progress"][0], "Goal, round 2: make the file · the check does not pass");
    world.model.script([say("Now it is.")]);
    second.reply(write("made", "here"));
    next(&world, "review").reply(verdict("met", "cat shows it"));
    world.wait().ok();
    assert_has(world.run(&["log"]).ok(), "The goal is met, in round 2: cat shows it");
    assert_has(
        world.send("/goal"),
        "The last was: make the file\n- The goal is met, in round 2: cat shows it",
    );
    assert_eq!(world.read("checks"), "ran\nran\n");
    assert_lacks(world.turn("thanks", []).system(), "Your goal");
}

#[test]
fn a_goal_outlasts_compactions_and_stops_at_its_limit() {
    let world = World::with_session(&["context.window=12000", "limits.rounds=12"]);
    world.model.play(|exchange| {
        match (exchange.request.purpose(), exchange.request.messages().last().unwrap()["role"] == "tool") {
            ("review", _) => exchange.reply(verdict("continue", "more")),
            ("turn", false) => exchange.reply(shell("true")),
            _ => ramble(exchange),
        }
    });
    assert_has(world.run(&["send", "--wait", "/goal climb the hill"]).fails(3), "limits.rounds is reached");
    assert!(!world.events_of("compaction").is_empty());
    let turns = world.model.requests().into_iter().filter(|request| request.purpose() == "turn");
    assert_eq!(turns.inspect(|request| assert_has(request.system(), "climb the hill")).count(), 24);
    assert_has(world.run(&["log"]).ok(), "paused, because limits.rounds is reached");
}

#[test]
fn a_goal_pauses_without_progress_or_for_a_person_and_can_be_resumed_and_turned_off() {
    let world = World::with_session(&[]);
    world.model.play(|exchange| exchange.reply(say("no idea")));
    world.run(&["send", "--wait", "/goal the impossible"]).fails(3);
    assert_eq!(world.model.requests().len(), 6);
    assert_has(world.run(&["log"]).ok(), "3 rounds brought no progress: the review could not be understood");

    world.model.play(|exchange| exchange.reply(verdict("needs_person", "a password")));
    world.send("/goal resume");
    assert_has(world.wait().fails(3), "is waiting: The goal is paused, because it needs you: a password");
    world.crash_broker();
    assert_eq!(world.info()["state"], "waiting");
    assert_eq!(world.info()["progress"][0], "Goal, paused: the impossible · a password");
    world.send("/goal off");
    world.wait().ok();
    assert_has(world.send("/goal"), "Last verdict: a password");
    assert_has(world.run(&["send", "/goal pause"]).fails(1), "there is no goal");
}

#[test]
fn the_reviewer_sees_what_the_work_on_the_goal_has_changed() {
    let world = World::with_session(&[]);
    world.turn("earlier", [shell("echo unrelated > earlier")]);
    world.model.script([shell("echo $((6 * 7)) > answer"), say("done")]);
    world.send("/goal find the answer");
    let first = next(&world, "review");
    world.model.script([shell("seq 100000 > long"), say("done")]);
    first.reply(verdict("continue", "more"));

    let second = next(&world, "review");
    assert_has(second.request.text(), "+++ b/answer\n@@ -0,0 +1 @@\n+42\n");
    assert_has(second.request.text(), "+++ b/long");
    assert_lacks(second.request.text(), "+unrelated");
    assert!(second.request.text().len() < 32_000);
    second.reply(verdict("met", "it is there"));
    world.wait().ok();
}
