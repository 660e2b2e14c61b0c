//! Many sessions, and many clients.

use std::thread::{self, JoinHandle, sleep};
use std::time::{Duration, Instant};

use super::*;

const DELTA_EVERY: Duration = Duration::from_millis(20);
const DELTAS: usize = 1000;

/// Each has had a turn. They are numbered from 1.
fn with_sessions(world: &World, numbers: std::ops::RangeInclusive<u64>) -> Peer {
    world.model.play(|exchange| exchange.reply(say(filler(0, 200))));
    let mut peer = driver(world);
    for session in numbers {
        peer.call("create", json!({"workspace": world.project, "name": format!("s{session}")}));
        converse(&mut peer, session, "hello");
    }
    peer
}

fn wake_ups(pid: u32) -> u64 {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let status = threads.map(|thread| format!("task/{}/status", thread.file_name().display()));
    status.map(|file| proc_figure(pid, &file, "voluntary_ctxt_switches")).sum()
}

pub fn idle() {
    // The runtime's spare threads end after ten seconds.
    let settle = || sleep(Duration::from_secs(12));
    let world = World::new();
    with_sessions(&world, 1..=1);
    let first = world.tui(&["attach", "-t", "s1"]);
    let broker = world.broker_pid();
    settle();
    let alone = pss_mib(broker);
    let client = pss_mib(first.pid());
    let before = wake_ups(broker) + wake_ups(first.pid());
    sleep(Duration::from_secs(10));
    let woken = wake_ups(broker) + wake_ups(first.pid()) - before;
    println!("  broker {alone:.1} MiB, client {client:.1} MiB; {woken} wake-ups in 10 s");

    let more: Vec<_> = (0..20).map(|_| world.tui(&["attach", "-t", "s1"])).collect();
    let all: f64 = more.iter().chain([&first]).map(|tui| pss_mib(tui.pid())).sum();
    println!("  each further client: {:.2} MiB", (all + pss_mib(broker) - alone - client) / 20.0);
    drop(more);
    with_sessions(&world, 2..=1000);
    settle();
    println!("  each further idle session: {:.4} MiB", (pss_mib(broker) - alone) / 999.0);
}

/// Each delta is its number and the time at which it was written.
fn stream_from(world: &World, epoch: Instant, padding: usize) {
    world.model.play(move |mut exchange| {
        let began = Instant::now();
        let padding = "x".repeat(padding);
        for number in 0..DELTAS {
            sleep((DELTA_EVERY * number as u32).saturating_sub(began.elapsed()));
            exchange.text(&format!("{number}:{}:{padding} ", epoch.elapsed().as_micros()));
        }
        exchange.reply(say(""));
    });
}

fn subscriber(world: &World, session: u64) -> Peer {
    let mut peer = world.peer();
    peer.call("subscribe", json!({"session": session, "from": {"tail": 0}, "attach": true, "deltas": true}));
    peer
}

/// Returns each delta's latency. It fails if one is lost or out of order.
fn follow(mut peer: Peer, epoch: Instant) -> JoinHandle<Vec<f64>> {
    thread::spawn(move || {
        let mut latencies = Vec::new();
        while latencies.len() < DELTAS {
            let update = peer.update();
            // The event that completes a reply stands for its last deltas.
            let reply =
                update["events"].as_array().into_iter().flatten().find(|event| event["type"] == "assistant");
            let (text, seen) = reply.map_or((&update["text"], 0), |reply| (&reply["text"], latencies.len()));
            for delta in text.as_str().unwrap_or_default().split_whitespace().skip(seen) {
                let mut numbers = delta.split(':').map(|number| number.parse::<u64>().unwrap());
                assert_eq!(numbers.next(), Some(latencies.len() as u64));
                latencies
                    .push(milliseconds(epoch.elapsed() - Duration::from_micros(numbers.next().unwrap())));
            }
        }
        latencies
    })
}

fn report(world: &World, followers: Vec<JoinHandle<Vec<f64>>>) {
    let latencies: Vec<_> = followers.into_iter().flat_map(|follower| follower.join().unwrap()).collect();
    let [median, tail, worst] = [0.5, 0.99, 1.0].map(|share| quantile(latencies.clone(), share));
    let peak = proc_figure(world.broker_pid(), "status", "VmHWM") >> 10;
    println!(
        "  {} deltas in order: median {median:.2} ms, 99th percentile {tail:.2} ms, worst {worst:.1} ms",
        latencies.len()
    );
    println!("  broker at most {peak} MiB");
}

fn time_a_watch(world: &World, driver: &mut Peer) {
    let mut watcher = world.peer();
    let listing = timed(|| {
        watcher.call("watch", json!({}));
        while watcher.update()["listed"].is_null() {}
    });
    let change = timed(|| {
        driver.call("rename", json!({"session": 1000, "name": "renamed"}));
        while watcher.update()["sessions"][0]["name"] != "renamed" {}
    });
    println!("  a watch lists them in {listing:.0} ms, and sees a rename after {change:.0} ms");
}

pub fn streams() {
    let world = World::new();
    let epoch = Instant::now();
    let mut peer = with_sessions(&world, 1..=1000);
    println!("  ls of 1,000 sessions: {:.0} ms", timed(|| drop(world.run(&["ls"]).ok())));
    time_a_watch(&world, &mut peer);
    stream_from(&world, epoch, 0);
    let followers =
        (1..=100).chain(1..=100).map(|session| follow(subscriber(&world, session), epoch)).collect();
    (1..=100).for_each(|session| drop(peer.call("send", json!({"session": session, "text": "go"}))));
    report(&world, followers);
}

pub fn watchers() {
    let world = World::new();
    let epoch = Instant::now();
    let mut peer = with_sessions(&world, 1..=1);
    // Enough to fill the stalled one's socket early on.
    stream_from(&world, epoch, 1000);
    let stalled = subscriber(&world, 1);
    let followers = (1..100).map(|_| follow(subscriber(&world, 1), epoch)).collect();
    peer.call("send", json!({"session": 1, "text": "go"}));
    report(&world, followers);
    println!("  the stalled one then caught up with {} deltas", follow(stalled, epoch).join().unwrap().len());
}

/// Turns with one command each, in three projects of 750 MB outside git and in an empty one beside them.
pub fn projects() {
    const HEAVY: [&str; 3] = ["x", "y", "z"];
    let world = World::new();
    let noise = Vec::from_iter(std::iter::repeat_with(|| fastrand::u8(..)).take(10_000_000));
    for name in HEAVY {
        for file in 0..75 {
            world.write(format!("{name}/{file}"), [format!("{name}{file}").as_bytes(), &noise].concat());
        }
    }
    world.write("empty/probe", "");
    world.model.play(|exchange| {
        let has_run = exchange.request.messages().last().unwrap()["role"] == "tool";
        exchange.reply(if has_run { say("done") } else { shell("echo more >> probe") });
    });
    let turn = |name: &str| timed(|| drop(world.run(&["send", "-t", name, "--wait", "go"]).ok()));
    for name in HEAVY.into_iter().chain(["empty"]) {
        world.run(&["new", "-d", "-s", name, "-C", name]).ok();
    }
    for name in HEAVY {
        std::thread::scope(|scope| {
            let first = scope.spawn(|| turn(name));
            let mut slowest = turn("empty");
            while !first.is_finished() {
                slowest = slowest.max(turn("empty"));
            }
            println!(
                "  the first in {name}: {:.0} ms; beside it at most {slowest:.0} ms",
                first.join().unwrap()
            );
        });
    }
    let later = HEAVY.repeat(5).into_iter().map(turn).fold(0.0, f64::max);
    println!("  a later one: at most {later:.0} ms");
}
