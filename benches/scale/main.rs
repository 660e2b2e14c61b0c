//! The real binary at scale, against a scripted model. `docs/performance.md` holds the figures.
//!
//!     cargo bench --bench scale [-- CASE…]

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a benchmark fails by panicking")]

#[allow(dead_code, unused_imports, reason = "it is shared with the tests")]
#[path = "../../tests/support/mod.rs"]
mod support;

mod crowd;
mod defaults;
mod import;
mod single;
#[path = "../timing.rs"]
mod timing;

use support::*;
use timing::{milliseconds, quantile, timed};

const CASES: [(&str, fn()); 12] = [
    ("attach", single::attach),
    ("idle", crowd::idle),
    ("streams", crowd::streams),
    ("watchers", crowd::watchers),
    ("soak", single::soak),
    ("huge", single::huge),
    ("commands", defaults::commands),
    ("agents", defaults::agents),
    ("one-shot", defaults::one_shot),
    ("projects", crowd::projects),
    ("web", || run_page_script("bench")),
    ("import", import::import),
];

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    assert!(
        wanted.iter().all(|name| CASES.iter().any(|case| case.0 == name)),
        "the cases: {:?}",
        CASES.map(|case| case.0)
    );
    for (name, run) in
        CASES.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name))
    {
        println!("\n{name}");
        run();
    }
}

fn pss_mib(pid: u32) -> f64 {
    proc_figure(pid, "smaps_rollup", "Pss") as f64 / 1024.0
}

/// A connection that can create sessions, without a process for each request.
fn driver(world: &World) -> Peer {
    let mut peer = world.owner();
    let command = world.command(&[]);
    let variables = command.get_envs().map(|(name, value)| json!([name.to_str(), value.unwrap().to_str()]));
    peer.call("identify", json!({"environment": variables.collect::<Vec<_>>()}));
    peer
}

/// Sends a message, and waits for the end of its turn.
fn converse(peer: &mut Peer, session: u64, text: &str) {
    let from = peer.call("send", json!({"session": session, "text": text}))["seq"].take();
    peer.call("subscribe", json!({"session": session, "from": {"after": from}}));
    let subscription = peer.last_id;
    let ended =
        peer.events_until(|event| event["type"] == "turn_ended" && event["seq"].as_u64() > from.as_u64());
    assert_eq!(ended.last().unwrap()["outcome"], "done");
    peer.call("unsubscribe", json!({"subscription": subscription}));
}
