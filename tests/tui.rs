//! The terminal UI, on a real pty.

use rustix::process::Signal;

use crate::support::*;

const PAGE_UP: &str = "\x1b[5~";
const LEFT: &str = "\x1b[D";
const HOME: &str = "\x1b[H";
const END: &str = "\x1b[F";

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
    assert_has(second.shows("(watching)"), "working · scripted · 0% · with ");
    assert_eq!(world.sessions()[0]["clients"], 2);

    exchange.reply(call("write_file", json!({"path": "a.txt", "content": "hello\n"})));
    world.model.next().reply(say("All **done**."));
    for screen in [second.shows("idle"), watcher.shows("idle")] {
        assert_has(screen, "● write_file a.txt\n     1 +hello\n\n  All done.");
    }
    assert_eq!(second.shows("idle").matches("The reply so far").count(), 1);
}

#[test]
fn a_client_says_why_it_ended_and_restores_the_terminal() {
    let world = World::with_session(&[]);
    for keys in ["\x04", "\x18d", "/detach\r"] {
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

#[test]
fn the_input_sends_exactly_what_was_typed_and_pasted() {
    let world = World::with_session(&["context.window=1000000", "context.auto=false"]);
    let mut tui = world.tui(&["attach"]);
    tui.press(&format!("한국어{LEFT}，"));
    tui.until("the cursor after the comma", |screen| {
        screen.contents().contains("› 한국，어") && screen.cursor_position() == (28, 8)
    });
    tui.press(&format!("{END}\x1b\rsecond\n"));
    tui.paste("a\r\n\tb\rc");
    let big = "line\n".repeat(100_000);
    tui.paste(&big);
    tui.press("\x7f");
    tui.paste(&big);
    assert_has(tui.shows("c[paste 2: 500 KB]"), "› 한국，어\n  second\n  a\n");
    tui.press("\r");
    let sent = world.model.next().request.said()[0].replace(&big, "<big>");
    assert_eq!(sent, "한국，어\nsecond\na\n\tb\nc<big>");
}

#[test]
fn ctrl_c_clears_the_draft_and_then_interrupts() {
    let world = World::with_session(&[]);
    let mut tui = world.tui(&["attach"]);
    tui.enter("go");
    let exchange = world.model.next();
    tui.enter("steer");
    tui.press("draft");
    tui.shows("› draft");
    tui.shows("queued by");
    tui.press("\x03");
    assert_lacks(tui.hides("draft"), "Interrupted");
    tui.press("\x03");
    exchange.until_hung_up();
    assert_lacks(tui.shows("Interrupted by"), "queued by");
}

#[test]
fn slash_commands_complete_and_a_refused_one_stays_in_the_input() {
    let world = World::with_session(&[]);
    let mut tui = world.tui(&["attach"]);
    tui.press("/gu");
    tui.shows("List the SNAGA.md");
    tui.press("\r");
    tui.shows("No guide is loaded");
    tui.enter("/permission root");
    assert_has(tui.shows("unknown variant `root`"), "› /permission root");
}

#[test]
fn escape_sequences_never_reach_the_terminal() {
    let world = World::with_session(&["notify.bell=false"]);
    let evil = "\x1b]52;c;ZXZpbA==\x07\x1b[?1049l\u{9b}31m";
    let tui = world.tui(&["attach"]);
    world.write("evil", evil);
    world.model.script([
        Reply { text: format!("a{evil}"), ..shell(&format!("cat evil # {evil}")) },
        say("finished"),
    ]);
    world.send(&format!("b{evil}"));
    tui.shows("Allow shell: cat evil # ␛]52;c;");
    world.run(&["approve"]).ok();
    tui.shows("finished");
    ["\x1b]", "\x07", "\x1b[?1049l", "\u{9b}"].iter().for_each(|sequence| assert_lacks(tui.raw(), sequence));
}

#[test]
fn a_watcher_scrolls_through_all_history_and_cannot_write() {
    let world = World::with_session(&[]);
    world.model.script((0..40).map(|turn| say(format!("answer {turn}."))));
    (0..40).for_each(|turn| drop(world.ask(&format!("question {turn}."))));
    let mut watcher = world.tui(&["attach", "-r"]);
    assert_lacks(watcher.shows("answer 39."), "›");
    watcher.press("hello\r");
    watcher.shows("only watches");

    watcher.press(PAGE_UP);
    let held = watcher.shows("more below");
    world.send("question 40.");
    world.model.next().reply(say("answer 40."));
    world.wait().ok();
    assert_eq!(
        watcher.shows("idle").lines().take(20).collect::<Vec<_>>(),
        held.lines().take(20).collect::<Vec<_>>()
    );
    eventually("the first turn is paged in", || {
        watcher.press(HOME);
        watcher.shows("question").contains("question 0.")
    });
    watcher.press(END);
    watcher.shows("answer 40.");
    assert_eq!(world.events_of("user").len(), 41);
}

#[test]
fn a_commands_output_streams_to_the_screen() {
    let world = World::unrestricted();
    let tui = world.tui(&["attach"]);
    world.model.script([shell(&format!("printf '\\033[1mstep %d\\n' 1; {}", world.gate())), say("finished")]);
    world.send("go");
    assert_has(tui.shows("└ step 1"), "working");
    world.open_gate();
    assert_eq!(tui.shows("finished").matches("step 1").count(), 1);
}

#[test]
fn sessions_switch_and_keep_their_drafts() {
    let world = World::with_session(&[]);
    let mut picker = world.tui(&["attach", "-C", world.root.to_str().unwrap()]);
    picker.shows("0 s  idle");
    picker.press("\r");
    let mut tui = picker;
    tui.shows(" s · idle");
    tui.press("first draft\x18c");
    assert_lacks(tui.shows(" project · idle"), "first draft");
    tui.press("second draft\x18n");
    assert_has(tui.shows(" s · idle"), "› first draft");
    tui.press("\x18l");
    tui.shows("› second draft");
}

#[test]
fn any_size_of_terminal_works() {
    let world = World::with_session(&[]);
    world
        .model
        .script([Reply { text: "| 한 | b |\n|-|-|\n| c | d |\n\n- > 1. deep".into(), ..shell("true") }]);
    world.run(&["send", "--wait", "go"]).fails(3);
    let mut tui = world.tui(&["attach"]);
    for (columns, rows) in [(1, 1), (2, 2), (3, 30), (4, 3), (100, 1), (5, 4), (7, 7)] {
        let frames = || tui.raw().matches("\x1b[2J").count();
        let before = frames();
        tui.resize(columns, rows);
        eventually("it is drawn anew", || frames() > before);
        tui.press("한");
    }
    tui.resize(100, 30);
    assert_has(tui.shows("› 한한한한한한한"), "Allow shell: true");
}
