//! A world for one test: a home, a project, a model server, and a broker once something needs it.

mod account;
mod browser;
mod disk;
mod exchange;
mod model;
mod peer;
mod pty;
mod request;
mod sdk;
pub mod session_files;
mod validity;
mod world;

use std::time::{Duration, Instant};

pub use account::as_an_ordinary_user;
pub use browser::{has_browser, run_page_script};
pub use exchange::Exchange;
pub use model::{Model, Reply, call, calls, say, shell, write};
pub use peer::Peer;
pub use pty::Pty;
pub use request::{Api, Request};
pub use sdk::sdk_program;
pub use serde_json::{Value, json};
pub use world::{ASKING, Ran, World, children_of, proc_text};

/// Only ever reached by a test that is about to fail. `SNAGA_TEST_IMPATIENT` has it fail sooner.
pub const PATIENCE: Duration =
    Duration::from_secs(if option_env!("SNAGA_TEST_IMPATIENT").is_some() { 10 } else { 60 });

pub const MCP_SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/mcp-server");

/// The program under test. `SNAGA_BIN` names another than the one that was built with the tests.
pub fn binary() -> String {
    std::env::var("SNAGA_BIN").unwrap_or(env!("CARGO_BIN_EXE_snaga").into())
}

/// Text of about this many tokens that differs with `seed`.
pub fn filler(seed: impl std::fmt::Display, tokens: usize) -> String {
    (0..tokens / 12).map(|line| format!("filler {seed} line {line} of no use at all\n")).collect()
}

pub fn png(width: u32, height: u32) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image::GrayImage::new(width, height).write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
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

/// The number of the job that a result tells of.
#[track_caller]
pub fn job_in(result: &str) -> u64 {
    let (_, rest) = result.split_once("job(id=").unwrap_or_else(|| panic!("no job in: {result}"));
    rest.split(')').next().unwrap().parse().unwrap()
}

/// For facts of the system that no event announces, such as a process being gone.
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "never came true: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A zombie counts as gone, since reaping it may be up to init. Its files stay open until its last thread is one.
pub fn is_alive(pid: u32) -> bool {
    let mut threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.any(|thread| {
        std::fs::read_to_string(thread.path().join("stat")).is_ok_and(|stat| !stat.contains(") Z "))
    })
}

pub fn signal(pid: u32, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

pub fn kill(pid: u32) {
    signal(pid, rustix::process::Signal::KILL);
    eventually("it is dead", || !is_alive(pid));
}

/// The first `usual` seeds, or the range in `SNAGA_SEEDS`, such as `0..1000`.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let chosen = std::env::var("SNAGA_SEEDS").unwrap_or(format!("0..{usual}"));
    let (first, end) = chosen.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

/// For a test that needs what not every machine has. Where `.ci/run` has provided it, lacking it is a failure.
pub fn can_run(is_possible: bool, need: &str) -> bool {
    if !is_possible {
        assert!(std::env::var_os("SNAGA_TEST_EVERYTHING").is_none(), "this test needs {need}");
        // Past the harness, which would hide it.
        let note =
            format!("skipped {}: it needs {need}\n", std::thread::current().name().unwrap_or_default());
        std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
    }
    is_possible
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
