//! How soon the terminal UI echoes a key while a reply floods in, and what it costs to start and to idle.
//!
//!     cargo bench --bench echo
//!
//! The real binary runs on a pty of 200 × 50. A key counts as echoed once a terminal emulator has read a
//! whole frame that shows it. It exits with 1 if a goal is missed.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a benchmark fails by panicking")]

#[allow(dead_code, unused_imports, reason = "it is shared with the tests")]
#[path = "../tests/support/mod.rs"]
mod support;

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use support::*;

const GOAL: Duration = Duration::from_millis(16);
const KEYS: usize = 500;
const STARTS: usize = 21;
const IDLE: Duration = Duration::from_secs(3);

/// A flood is a piece of about 100 bytes this often: some hundred times what a model writes.
const PIECE_EVERY: Duration = Duration::from_millis(1);

/// A reply may not be larger than 4 MiB.
const MOST_PIECES: usize = 30_000;

const PROSE: &str = "The **broker** owns every session, and a `client` only draws what it is sent, 한 줄씩. ";
const CODE: &str = "    let total: usize = rows.iter().map(|row| row.width() + 1).sum(); // \"columns\" 42\n";

fn mixed(piece: usize) -> &'static str {
    match piece % 24 {
        5 => "\n\n| Name | Size |\n|-|-:|\n",
        6..10 => "| a row of the table, with `code` in it and some more words to wrap around | 1,024 |\n",
        10 => "\n```rust\n",
        11..23 => CODE,
        23 => "```\n\n",
        _ => PROSE,
    }
}

fn attach(world: &World) -> Pty {
    let tui = Pty::spawn(&world.command(&["attach", "-t", "s"]), 200, 50);
    tui.shows("›");
    tui
}

fn world() -> World {
    let world = World::with_session(&["context.window=100000000", "context.auto=false"]);
    world.create("other", &[]);
    world
}

/// Sorted. Each key must move the cursor, one column ahead and then back.
fn echoes(tui: &mut Pty) -> Vec<Duration> {
    let mut random = fastrand::Rng::with_seed(1);
    let echo = |(key, column): (&str, u16)| {
        // Out of step with the frames.
        sleep(Duration::from_micros(random.u64(2000..12_000)));
        let pressed = Instant::now();
        tui.press(key);
        tui.until("the key", |screen| screen.cursor_position().1 == column);
        pressed.elapsed()
    };
    let mut times: Vec<_> = [("x", 3), ("\x7f", 2)].into_iter().cycle().take(KEYS).map(echo).collect();
    times.sort();
    times
}

/// Returns whether the goal is met.
fn flood(name: &str, piece: fn(usize) -> &'static str) -> bool {
    let world = world();
    let is_over = AtomicBool::new(false);
    let mut tui = attach(&world);
    world.send("go");
    let mut exchange = world.model.next();
    let began = Instant::now();
    let (times, bytes) = thread::scope(|scope| {
        let model = scope.spawn(|| {
            let pieces = (0..MOST_PIECES).take_while(|_| !is_over.load(Ordering::Relaxed)).map(piece);
            let sent = pieces.inspect(|text| {
                exchange.text(text);
                sleep(PIECE_EVERY);
            });
            sent.map(str::len).sum::<usize>()
        });
        let times = echoes(&mut tui);
        assert!(!model.is_finished(), "the flood ended before the keys did");
        is_over.store(true, Ordering::Relaxed);
        (times, model.join().unwrap())
    });
    let rate = bytes as f64 / 1000.0 / began.elapsed().as_secs_f64();
    let p99 = times[KEYS * 99 / 100];
    println!(
        "echo under {name} at {rate:.0} KB/s: median {:.1?}, p99 {p99:.1?}, worst {:.1?} (goal: p99 within {GOAL:?})",
        times[KEYS / 2],
        times[KEYS - 1]
    );
    p99 <= GOAL
}

/// Nanoseconds on a processor, of all the threads of a process.
fn processor_time(pid: u32) -> u64 {
    let of_thread = |thread: std::fs::DirEntry| {
        std::fs::read_to_string(thread.path().join("schedstat")).ok()?.split(' ').next()?.parse::<u64>().ok()
    };
    std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten().filter_map(of_thread).sum()
}

/// Returns whether it used no processor time.
fn idle(name: &str, tui: &Pty) -> bool {
    sleep(IDLE);
    let before = processor_time(tui.pid());
    assert!(before > 0, "this kernel does not count processor time in schedstat");
    sleep(IDLE);
    let used = Duration::from_nanos(processor_time(tui.pid()).saturating_sub(before));
    let [all, own] = ["VmRSS", "RssAnon"].map(|name| proc_figure(tui.pid(), "status", name) as f64 / 1024.0);
    println!(
        "idle {name}: {used:?} of CPU in {IDLE:?} (goal: none), {all:.1} MiB resident, {own:.1} MiB its own"
    );
    used.is_zero()
}

fn start_and_idle() -> bool {
    let world = world();
    let start = |_| {
        let began = Instant::now();
        let _tui = attach(&world);
        began.elapsed()
    };
    let mut starts: Vec<_> = (0..STARTS).map(start).collect();
    starts.sort();
    println!("first frame: median {:.1?} of {STARTS} starts", starts[STARTS / 2]);

    let tui = attach(&world);
    let is_still = idle("without code", &tui);
    world.model.script([say((0..24).map(mixed).collect::<String>())]);
    world.ask("go");
    is_still & idle("with highlighted code", &tui)
}

fn main() -> ExitCode {
    let goals = [
        start_and_idle(),
        flood("prose, tables and code", mixed),
        flood("one endless line", |_| PROSE),
        flood("one endless code block", |piece| if piece == 0 { "```rust\n" } else { CODE }),
    ];
    if goals.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
