//! Writing a message.

use super::*;

#[test]
fn the_input_sends_exactly_what_was_typed_and_pasted() {
    let world = World::with_session(&["context.window=1000000", "context.auto=false"]);
    let mut tui = world.tui(&["attach"]);
    tui.press(&format!("한국어{LEFT}，"));
    tui.until("the cursor after the comma", |screen| {
        screen.contents().contains("› 한국，어") && screen.cursor_position() == (27, 8)
    });
    tui.press(&format!("{END}\x1b\rsecond\n"));
    tui.paste("a\r\n\tb\rc");
    let big = "line\n".repeat(100_000);
    tui.paste(&big);
    tui.press("\x7f");
    tui.paste(&big);
    assert_has(tui.shows("c[paste 1: 500 KB]"), "› 한국，어\n  second\n  a\n");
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
    tui.shows("queued");
    tui.press("\x03");
    assert_lacks(tui.hides("draft"), "Interrupted");
    tui.press("\x03");
    exchange.until_hung_up();
    assert_lacks(tui.shows("Interrupted by"), "queued");
}

#[test]
fn slash_commands_complete_and_a_refused_one_stays_in_the_input() {
    let world = World::with_session(&[]);
    let mut tui = world.tui(&["attach"]);
    tui.press("/gu");
    tui.shows("List the guides");
    tui.press("\r");
    tui.shows("No guide is loaded");
    tui.enter("/permission root");
    assert_has(tui.shows("unknown variant `root`"), "› /permission root");
}

#[test]
fn readline_keys_edit_and_undo_takes_each_edit_back() {
    let world = World::with_session(&[]);
    let mut tui = world.tui(&["attach"]);
    for (keys, draft) in [
        ("one two three", "one two three"),
        ("\x17", "one two"),
        ("\x01\x19 ", "three one two"),
        ("\x1bf\x0b", "three one"),
        ("\x14", "three oen"),
        ("\x1bb\x15", "oen"),
        ("\x1f\x1f\x1f", "three one two"),
        ("\x18r", "three one"),
        ("\x03fresh", "fresh"),
        ("\x1f\x1f", "three one"),
    ] {
        tui.press(keys);
        tui.shows(&format!("› {draft}\n"));
    }
}

#[test]
fn earlier_messages_are_recalled_and_searched_from_the_log_and_the_draft_survives() {
    let world = world_after(40);
    let mut tui = world.tui(&["attach"]);
    tui.press(&format!("draft{}", UP.repeat(38)));
    tui.shows("› question 2.");
    tui.press(&DOWN.repeat(38));
    tui.shows("› draft\n");

    let mut other = world.tui(&["attach"]);
    other.press("\x12N 0. quest");
    other.shows("  question 0.\n─");
    other.press(&format!("{UP}\r"));
    other.shows("› question 0.");
}

#[test]
fn the_draft_goes_through_the_editor_and_survives_one_that_fails() {
    let world = World::with_session(&[]);
    world.write("my editor", "read word; test $word != fail && echo \"$(cat \"$1\") $word\" > \"$1\"");
    let mut tui = Pty::spawn(world.command(&["attach"]).env("EDITOR", "sh 'my editor'"), 100, 30);
    tui.shows("›");
    tui.press("draft");
    for (word, outcome) in [("edited", "› draft edited\n"), ("fail", "so the draft is as it was")] {
        tui.press("\x07");
        tui.until_lent();
        tui.press(&format!("{word}\n"));
        assert_has(tui.shows(outcome), "› draft edited\n");
    }
}

#[test]
fn ctrl_z_gives_the_shell_its_terminal_and_fg_brings_the_draft_back() {
    let world = World::with_session(&[]);
    let mut shell = Pty::spawn(world.program("/bin/sh").arg("-i"), 100, 30);
    shell.press(&format!("'{}' attach\n", env!("CARGO_BIN_EXE_snaga")));
    shell.shows("›");
    shell.press("draft\x1a");
    shell.until_lent();
    eventually("the job is stopped", || shell.raw().contains("Stopped"));
    shell.press("fg\n");
    shell.shows("› draft");
    shell.press(" goes on");
    shell.shows("› draft goes on");
}

#[test]
fn keys_are_rebound_and_a_bad_binding_is_named() {
    let world = World::new();
    world.configure("[keys]\nprefix = 'ctrl-a'\ndetach = 'prefix x'\nundo = 'hyper-u'\nfly = 'f5'");
    let mut tui = world.tui(&[]);
    let screen = tui.shows("keys.fly: there is no such action; keys.undo: there is no key `hyper-u`");
    assert_has(screen, "Ctrl-a x detaches");
    tui.press("\x01?");
    tui.shows("Ctrl-a x  ");
    tui.press("\x01x");
    tui.ends("detached");
}
