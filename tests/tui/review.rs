//! The review of the changes, and the places that a search finds.

use super::*;

const RIGHT: &str = "\x1b[C";

fn edit(path: &str, old: &str, new: &str) -> Reply {
    call("edit_file", json!({"path": path, "old": old, "new": new}))
}

/// A client at 80 by 24 that shows the changes to three files.
fn reviewing() -> (World, Pty) {
    let world = World::with_session(&[]);
    world.write(
        "a.py",
        format!("{}total = old_sum(1)\n{}tail = 1\n", lines("# head", 5), lines("# body", 20)),
    );
    let edits = [edit("a.py", "old_sum", "new_sum"), edit("a.py", "tail = 1", "tail = 2")];
    world.turn("first", edits.into_iter().chain([write("long.txt", &lines("line", 5000))]));
    world.turn("second", [write("z.txt", "the needle @a.py\n")]);
    let mut tui = Pty::spawn(&world.command(&["attach"]), 80, 24);
    tui.shows("idle");
    tui.enter("/diff");
    tui.shows("Changes in this session · 3 files +5003 -2");
    (world, tui)
}

#[test]
fn the_changes_are_a_view_to_move_and_search_in_which_leaves_nothing_behind() {
    let (world, mut tui) = reviewing();
    insta::assert_snapshot!("review", tui.shows("new_sum"));
    tui.until("the changed word", |screen| {
        let background =
            |text| Pty::find(screen, text).map(|(row, column)| screen.cell(row, column).unwrap().bgcolor());
        background("new_sum") != background("(1)") && background("new_sum") != background("total = new")
    });
    tui.press("]]");
    tui.shows("▶  27 - tail = 1");
    tui.press(RIGHT);
    tui.shows("▶A long.txt");
    tui.press("/LINE 4321\r");
    tui.shows("▶4322 + line 4321.");
    tui.press("/nowhere\r");
    tui.shows("No path and no line has “nowhere”");
    tui.press("G");
    tui.shows("▶   1 + the needle");

    tui.press("t");
    assert_lacks(tui.shows("in turn 2, “second” · 1 file +1"), "long.txt");
    tui.press("tt");
    tui.shows("in this session · 3 files");
    world.turn("third", [write("b.txt", "b\n")]);
    tui.shows("in this session · 4 files");
    for (columns, rows) in [(1, 1), (3, 30), (130, 2), (80, 24)] {
        let frames = tui.frames();
        tui.resize(columns, rows);
        tui.press("j");
        eventually("it is drawn", || tui.frames() > frames);
    }
    tui.press(ESC);
    assert_lacks(tui.shows("third"), "Changes");
}

#[test]
fn a_comment_goes_to_the_agent_with_its_place_and_one_that_is_held_is_not_lost() {
    let (world, mut tui) = reviewing();
    tui.press("]cWhy not the old one?\t");
    tui.shows("held ┃ Why not the old one?");
    tui.press("GcAnd this?\r");
    let exchange = world.model.next();
    let expected = "On `a.py:6`, the removed line `total = old_sum(1)`:\nWhy not the old one?\n\n\
                    On `z.txt:1`, the added line `the needle @a.py`:\nAnd this?";
    assert_eq!(exchange.request.said().last().unwrap(), &expected);
    tui.shows("sent ┃ And this?");

    exchange.reply(call("ask_user", json!({"question": "Which one?"})));
    tui.shows("? Esc goes back to answer: Which one?");
    tui.press("cNo answer\r");
    tui.shows("The comment is held");
    tui.press("q");
    tui.shows("› On `z.txt:1`");
    assert_eq!(world.info()["state"], "waiting");
}

#[test]
fn a_file_is_reverted_only_after_a_yes_and_comes_back_with_one_key() {
    let (world, mut tui) = reviewing();
    let changed = world.read("a.py");
    tui.press("R\r");
    tui.shows("a.py stays as it is.");
    tui.press("R");
    tui.shows("Revert a.py?");
    tui.press("y\r");
    assert_has(tui.shows("· 2 files"), "Restored `a.py`");
    assert_has(world.read("a.py"), "old_sum");
    world.wait().ok();
    tui.press("u");
    tui.shows("· 3 files");
    assert_eq!(world.read("a.py"), changed);
}

#[test]
fn find_opens_the_place_however_far_back_and_shows_code_as_it_is() {
    let world = World::with_session(&["context.auto=false"]);
    world.turn("early", [shell("printf 'if __na%s__ == 1\\n' me; seq 30")]);
    world.model.script((0..70).map(|turn| say(format!("answer {turn}."))));
    for turn in 0..70 {
        world.ask(&format!("question {turn}."));
    }
    assert_has(world.send("/find __name__"), "`if __name__ == 1 1 2");
    let mut tui = world.tui(&["attach"]);
    tui.enter("/find __name__");
    assert_has(tui.shows("└ if __name__ == 1"), "a result  if __name__ == 1 1 2");
    tui.press("\r");
    assert_has(tui.hides("Found:"), "└ if __name__ == 1");

    // Scrolling down meets every turn, up to the end.
    for turn in 0..70 {
        eventually("the next turn comes into sight", || {
            let is_shown = tui.shows("─").contains(&format!("answer {turn}."));
            if !is_shown {
                let frames = tui.frames();
                tui.press("\x1b[1;2B");
                eventually("it is drawn", || tui.frames() > frames);
            }
            is_shown
        });
    }
}

#[test]
fn history_opens_the_place_in_another_session() {
    let world = world_after(20);
    world.create("other", &[]);
    let mut tui = world.tui(&["attach", "-t", "other"]);
    tui.enter("/history question 3");
    tui.shows("s  question 3.");
    tui.press("\r");
    assert_has(tui.shows("answer 3."), "  s · idle");
    tui.press(END);
    tui.shows("answer 19.");

    let opened = world.tui(&["history", "--open", "answer", "2"]);
    assert_has(opened.shows("question 2."), "Found: answer 2");
}
