//! The terminal UI, on a real pty.

mod habits;
mod hardship;
mod input;
mod late;
mod looks;
mod menus;
pub mod relay;
mod review;
mod sessions;
mod signals;
mod steps;
mod transcript;
mod unasked;

use rustix::process::Signal;

use crate::support::*;

const ESC: &str = "\x1b";
const PREFIX: &str = "\x18";
const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
const LEFT: &str = "\x1b[D";
const HOME: &str = "\x1b[H";
const END: &str = "\x1b[F";
const PAGE_UP: &str = "\x1b[5~";
const PAGE_DOWN: &str = "\x1b[6~";

/// A session in which `question N.` has had `answer N.`
fn world_after(turns: usize) -> World {
    let world = World::with_session(&["context.auto=false"]);
    world.model.script((0..turns).map(|turn| say(format!("answer {turn}."))));
    for turn in 0..turns {
        world.ask(&format!("question {turn}."));
    }
    world
}

fn lines(label: &str, count: usize) -> String {
    (0..count).map(|number| format!("{label} {number}.\n")).collect()
}

#[test]
fn the_agent_works_on_without_its_terminal_and_others_join_in_mid_reply() {
    let world = World::new();
    let mut first = world.tui(&[]);
    first.enter("write the file");
    let mut exchange = world.model.next();
    exchange.text("The reply so far");
    first.shows("The reply so far");
    signal(first.pid(), Signal::HUP);
    first.ends("detached");

    exchange.text(", and more");
    let second = world.tui(&["attach"]);
    let watcher = Pty::spawn(&world.command(&["watch"]), 40, 12);
    assert_has(second.shows("The reply so far, and more"), "write the file");
    watcher.shows("The reply so far, and more");
    let screen = second.shows("(watching)");
    // On a slow machine the turn's age, such as `4s`, stands in between.
    let status = screen.rsplit_once(" working ").unwrap().1;
    let aged = status.split_once("s ").filter(|(seconds, _)| seconds.parse::<u8>().is_ok());
    assert!(aged.map_or(status, |(_, rest)| rest).starts_with("· scripted · with "), "{screen}");
    assert_eq!(world.sessions()[0]["clients"], 2);

    exchange.reply(call("write_file", json!({"path": "a.txt", "content": "hello\n"})));
    world.model.next().reply(say("All **done**."));
    for screen in [second.shows("idle"), watcher.shows("idle")] {
        assert_has(screen, "● Edit a.txt +1\n     1 + hello\n\n  All done.");
    }
    assert_eq!(second.shows("idle").matches("The reply so far").count(), 1);
}

#[test]
fn a_client_says_why_it_ended_and_restores_the_terminal() {
    let world = World::with_session(&[]);
    for keys in ["\x04", "\x18d", "/detach\r", "/exit\r", "\x03\x03"] {
        let mut tui = world.tui(&["a"]);
        tui.press(keys);
        assert_eq!(tui.ends("snaga: detached (s)"), 0);
    }
    let mut first = world.tui(&["--continue"]);
    first.press("my draft");
    first.shows("› my draft");
    let mut second = world.tui(&["attach", "-d"]);
    first.ends("detached by another client (s)\nsnaga: this was not sent to s:\nmy draft");
    world.run(&["kill"]).ok();
    second.ends("session killed");

    let mut tui = world.tui(&["attach"]);
    assert_eq!(world.info()["state"], "idle");
    world.run(&["broker", "stop"]).ok();
    tui.ends("broker stopped");
    let mut tui = world.tui(&["attach"]);
    world.run(&["rm", "-t", "s"]).ok();
    tui.ends("session removed");

    let mut tui = world.tui(&[]);
    world.database().pragma_update(None, "user_version", 999).unwrap();
    world.crash_broker();
    assert_eq!(tui.ends("broker lost"), 1);
}
