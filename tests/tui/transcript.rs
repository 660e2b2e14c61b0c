//! Reading what has been said.

use base64::prelude::*;

use super::*;

#[test]
fn a_watcher_scrolls_through_all_history_and_cannot_write() {
    let world = World::with_session(&[]);
    world.model.script((0..40).map(|turn| say(format!("answer {turn}."))));
    for turn in 0..40 {
        world.ask(&format!("question {turn}."));
    }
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
fn a_long_call_shows_while_it_is_written_and_the_status_says_how_long_the_turn_has_lasted() {
    let lines: String = (1..=99).map(|line| format!("let \"line {line}\";\n")).collect();
    let arguments = json!({"path": "long.txt", "content": lines}).to_string();
    for api in ["chat", "responses", "anthropic"] {
        let world = World::with_session(&[&format!("provider.api={api}")]);
        let mut tui = world.tui(&["attach"]);
        assert_lacks(tui.shows("0% ─"), " of ");
        tui.enter("go");
        let mut exchange = world.model.next();
        exchange.call(0, "write_file", &arguments);
        assert_has(tui.shows("    let \"line 99\";"), "● writing a call, 1.8kB");
        if api == "chat" {
            let has_lasted =
                |screen: &str| screen.split(" working ").any(|rest| rest.starts_with(char::is_numeric));
            tui.until("the turn's age", |screen| has_lasted(&screen.contents()));
        }
        exchange.reply(say(""));
        tui.shows("… 60 more lines");
        tui.hides("writing a call");
        let _unanswered = world.model.next();
        tui.press("\x04");
        tui.ends("the agent keeps working; `snaga attach -t s` returns to it");
    }
}

#[test]
fn a_reader_keeps_their_place_while_the_reply_streams_and_when_it_ends() {
    let world = World::with_session(&[]);
    let mut tui = world.tui(&["attach"]);
    tui.enter("go");
    let mut exchange = world.model.next();
    exchange.event(json!({"choices": [{"delta": {"reasoning_content": lines("thought", 9)}}]}));
    exchange.text(&lines("early", 100));
    tui.shows("early 99.");
    tui.press(PAGE_UP);
    let top = |screen: String| screen.lines().take(25).collect::<Vec<_>>().join("\n");
    let held = top(tui.shows("more below"));
    exchange.reply(say(lines("late", 3000)));
    assert_eq!(top(tui.shows("idle")), held);
    tui.press(END);
    tui.shows("late 2999.");
}

#[test]
fn output_and_thinking_fold_by_a_key_and_one_by_one_by_a_click() {
    let world = World::unrestricted();
    let mut tui = world.tui(&["attach"]);
    world.model.script([shell("seq 101 112")]);
    tui.enter("go");
    let mut exchange = world.model.next();
    exchange.event(json!({"choices": [{"delta": {"reasoning_content": "a private thought"}}]}));
    tui.shows("a private thought");
    exchange.reply(say("finished"));
    assert_has(tui.hides("private"), "└ … 6 more lines · Ctrl-o unfolds\n    107");

    tui.press("\x0f");
    assert_has(tui.shows("a private thought"), "└ 101\n    102");
    tui.click("a private thought");
    assert_has(tui.shows("… thinking, 3 words"), "└ 101\n    102");
}

#[test]
fn a_reply_or_one_of_its_code_blocks_is_copied_as_it_was_written() {
    let world = World::with_session(&[]);
    let reply = "Run **this**:\n\n```sh\nmake 한\n\tall\n```\n\n```py\nprint(1)\n```";
    world.model.script([say(reply)]);
    world.ask("go");
    let mut tui = world.tui(&["attach"]);
    let sequence = |text: &str| format!("\x1b]52;c;{}\x1b\\", BASE64_STANDARD.encode(text));
    tui.press("\x18y");
    tui.shows("Copied 10 lines");
    assert_has(tui.raw(), &sequence(reply));
    tui.press("\x18bmake\r");
    tui.shows("Copied 2 lines");
    assert_has(tui.raw(), &sequence("make 한\n\tall"));
}

#[test]
fn the_wheel_scrolls_and_the_mouse_can_be_left_to_the_terminal() {
    let world = world_after(10);
    let mut tui = world.tui(&["attach"]);
    tui.press("\x1b[<64;5;5M");
    tui.click("more below");
    tui.hides("more below");
    tui.press("\x1b[<0;5;5M\x1b[<32;9;5M\x1b[<0;9;5m");
    tui.shows("To select text, hold Shift, or press Ctrl-x m first.");
    tui.press("\x18m");
    tui.until("no mouse", |screen| screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None);
}

#[test]
fn the_gauge_opens_the_usage_by_a_key_a_click_or_hovering() {
    let world = world_after(1);
    let mut tui = world.tui(&["attach"]);
    tui.press("\x18g");
    assert_has(tui.shows("Last request"), "reserved for the reply");
    tui.press(ESC);
    tui.hides("Usage");
    tui.hover(" of 128k");
    tui.shows("Last request");
    tui.hover("›");
    tui.hides("Usage");
    tui.click(" of 128k");
    tui.hover("›");
    tui.shows("Last request");
}

#[test]
fn the_files_that_a_command_changed_are_shown_below_it_and_in_the_greeting() {
    let world = World::with_session(&[]);
    world.model.script([shell("touch $(seq 10 29)"), say("finished")]);
    world.send("go");
    world.wait().ok();
    let tui = world.tui(&["attach"]);
    tui.shows("changed 10, 11, 12, 13, 14, 15 and 14 others");
    assert_has(tui.shows("± Changed 10 (new), 11 (new)"), "17 (new), and 12");
}
