//! Sizes, floods and text that a terminal program must withstand.

use super::*;

#[test]
fn escape_sequences_never_reach_the_terminal() {
    let world = World::with_session(&[ASKING, "notify.bell=false"]);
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
    // The window's title is snaga's own sequence, and shows the message's controls as symbols.
    let raw = tui.raw().replace("\x1b]2;", "");
    ["\x1b]", "\x07", "\x1b[?1049l", "\u{9b}"].iter().for_each(|sequence| assert_lacks(&raw, sequence));
}

#[test]
fn any_size_of_terminal_works() {
    let world = World::asking();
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

#[test]
fn every_overlay_outlasts_a_storm_of_resizes_and_the_draft_with_it() {
    let world = World::asking();
    world.create("other", &[]);
    world
        .model
        .script([Reply { text: "| 한 | b |\n|-|-|\n| c | d |\n\n```\n한\n```".into(), ..shell("true") }]);
    world.run(&["send", "-t", "s", "--wait", "go"]).fails(3);
    let mut tui = world.tui(&["attach", "-t", "s"]);
    tui.press("/perm");
    let mut random = fastrand::Rng::with_seed(1);
    for (keys, title) in
        [("i", "Commands"), ("\x18?", "Keys"), ("\x18g", "Usage"), ("\x18b", "Copy a"), ("\x18s", "Sessions")]
    {
        tui.press(keys);
        tui.shows(title);
        let storm = (0..30).map(|_| (random.u16(1..14), random.u16(1..11)));
        for (columns, rows) in storm.chain([(1, 1)]).collect::<Vec<_>>() {
            let before = tui.frames();
            tui.resize(columns, rows);
            tui.press(DOWN);
            eventually("it is drawn anew", || tui.frames() > before);
        }
        (0..500).for_each(|_| tui.resize(random.u16(1..100), random.u16(1..30)));
        tui.resize(100, 30);
        tui.shows(title);
        tui.press(ESC);
        assert_has(tui.hides(title), "› /permi\n");
    }
}

#[test]
fn a_paste_of_five_megabytes_is_one_chip_and_one_past_the_limit_is_kept() {
    let world = World::with_session(&["context.window=10000000", "context.auto=false"]);
    let mut tui = world.tui(&["attach"]);
    let big = "한 line\n".repeat(555_556);
    tui.paste(&big);
    tui.paste(&big);
    tui.press("\r");
    assert_has(tui.shows("past the limit of 8 MiB"), "› [paste 1: 10001 KB]");
    tui.press("\x03");
    tui.paste(&big);
    tui.press("!\r");
    tui.shows("555557 lines, 5001 KB in all");
    assert!(world.events_of("user")[0]["text"] == big + "!");
}

#[test]
fn a_line_of_a_megabyte_streams_wraps_and_scrolls() {
    let world = World::with_session(&["context.window=10000000"]);
    let mut tui = world.tui(&["attach"]);
    tui.enter("go");
    let mut exchange = world.model.next();
    (0..100).for_each(|_| exchange.text(&"0123456789".repeat(1000)));
    tui.press("draft");
    exchange.reply(say(" finis"));
    assert_has(tui.shows("idle"), "finis");
    tui.press(&format!("{PAGE_UP}!"));
    assert_lacks(tui.shows("› draft!"), "finis");
}

#[test]
fn wide_combining_and_right_to_left_text_keeps_its_bytes_and_the_cursor_its_place() {
    let world = World::with_session(&[]);
    let mut tui = world.tui(&["attach"]);
    for (keys, column) in
        [("e\u{301}", 3), ("שלום", 7), ("لا", 9), ("日本", 13), (&LEFT.repeat(8), 3), ("\x7f", 2)]
    {
        tui.press(keys);
        tui.until(&format!("the cursor in column {column}"), |screen| {
            screen.cursor_position() == (27, column)
        });
    }
    tui.press("o\u{308}\u{304}👩‍👧\r");
    assert_eq!(world.model.next().request.said(), ["o\u{308}\u{304}👩‍👧שלוםلا日本"]);
}
