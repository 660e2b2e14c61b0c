//! A world for one test: a home, a project, a model server, and a broker once something needs it.

mod model;
mod peer;
mod pty;
mod validity;
mod world;

use std::time::{Duration, Instant};

pub use model::{Exchange, Model, Reply, Request, call, calls, say, shell};
pub use peer::Peer;
pub use pty::Pty;
pub use serde_json::{Value, json};
pub use world::{Ran, World};

/// Only ever reached by a test that is about to fail.
pub const PATIENCE: Duration = Duration::from_secs(15);

/// Text of about this many tokens that differs with `seed`.
pub fn filler(seed: impl std::fmt::Display, tokens: usize) -> String {
    (0..tokens / 12).map(|line| format!("filler {seed} line {line} of no use at all\n")).collect()
}

/// Gives every summary request a useless answer, and every other a long one.
pub fn ramble(exchange: Exchange) {
    let reply = if exchange.request.is_summary() {
        "Things happened.".to_owned()
    } else {
        filler(exchange.request.bytes, 600)
    };
    exchange.reply(say(reply));
}

/// For facts of the system that no event announces, such as a process being gone.
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "never came true: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A zombie counts as gone, since reaping it may be up to init.
pub fn is_alive(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub fn signal(pid: u32, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// A number from `/proc/PID/FILE`, such as `RssAnon` in `status`.
pub fn proc_figure(pid: u32, file: &str, name: &str) -> u64 {
    let text = std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
    let line = text.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{:.3000}", text.as_ref());
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "{part:?} is in:\n{:.3000}", text.as_ref());
}
