//! What the sandbox adds to a command.
//!
//!     cargo bench --bench sandbox
//!
//! This program plays the model. It times a call of `true`, from its reply to the next request, in a
//! confined and a direct session by turns. The project is a git repository, and the home has the
//! caches of cargo, npm and pip and some credentials.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a benchmark fails by panicking")]

#[allow(dead_code, unused_imports, reason = "it is shared with the tests")]
#[path = "../tests/support/mod.rs"]
mod support;
mod timing;

use std::time::Instant;

use support::*;
use timing::{milliseconds, quantile};

const ROUNDS: usize = 200;
const GOAL_MS: f64 = 5.0;

fn time_call(world: &World, session: &str, command: &str) -> f64 {
    world.run(&["send", "-t", session, "go"]).ok();
    let exchange = world.model.next();
    let began = Instant::now();
    exchange.reply(shell(command));
    let exchange = world.model.next();
    let took = began.elapsed();
    assert_eq!(exchange.request.results().last(), Some(&"[exit 0]"));
    exchange.reply(say("done"));
    world.run(&["wait", "-t", session]).ok();
    milliseconds(took)
}

fn main() {
    let world = World::new();
    Ran::of(world.program("git").args(["init", "-q"])).ok();
    for file in [".cargo/credentials.toml", ".npm/a", ".cache/pip/a", ".ssh/a", ".aws/a", ".netrc"] {
        world.write(world.root.join(file), "");
    }
    for (case, first) in [("alone", "true"), ("beside-a-server", "sleep 600 &")] {
        let sessions = ["direct", "sandbox"].map(|execution| {
            let name = format!("{case}-{execution}");
            let execution = format!("execution={execution}");
            world.create(
                &name,
                &["permission=unrestricted", "context.auto=false", "checkpoints=false", &execution],
            );
            time_call(&world, &name, first);
            name
        });
        let round = |_| sessions.each_ref().map(|session| time_call(&world, session, "true")).into();
        let (direct, confined): (Vec<_>, Vec<_>) = (0..ROUNDS).map(round).unzip();
        let direct = quantile(direct, 0.5);
        let confined = quantile(confined, 0.5);
        println!(
            "{case}: direct {direct:.2} ms, confined {confined:.2} ms, added {:.2} ms (goal {GOAL_MS}); medians of {ROUNDS}",
            confined - direct
        );
    }
}
