//! What survives the broker.

use crate::support::*;

#[test]
fn the_state_is_the_fold_of_the_log() {
    let world = World::with_session(&[]);
    world.model.script([shell("true")]);
    world.run(&["send", "--wait", "go"]).fails(3);
    world.send("queued");
    let state =
        |mut info: Value| ["state", "title", "pending", "queued", "model"].map(|field| info[field].take());
    let live = state(world.info());
    world.crash_broker();
    world.database().execute("DELETE FROM snapshots", []).unwrap();
    assert_eq!(state(world.info()), live);
}

#[test]
fn a_command_outlives_the_broker_and_runs_once() {
    let world = World::unrestricted();
    world.model.script([
        shell(&format!("echo run >> runs; echo before; {}; echo after; exit 4", world.gate())),
        say("ok"),
    ]);
    world.send("go");
    world.follower().streamed("before");
    world.crash_broker();
    world.open_gate();
    world.wait().ok();
    assert_eq!(world.model.last().results(), ["before\nafter\n[exit 4]"]);
    assert_eq!(world.read("runs"), "run\n");
}
