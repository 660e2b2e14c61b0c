//! Several sessions in one client.

use super::*;

fn send_to(world: &World, session: &str) -> Exchange {
    world.run(&["send", "-t", session, "go"]).ok();
    world.model.next()
}

#[test]
fn sessions_switch_and_keep_their_drafts() {
    let world = World::with_session(&[]);
    let mut picker = world.tui(&["attach", "-C", world.root.to_str().unwrap()]);
    picker.shows("0 s    idle");
    picker.press("\r");
    let mut tui = picker;
    tui.shows(" s · idle");
    tui.press("first draft\x18c");
    assert_lacks(tui.shows(" project · idle"), "first draft");
    tui.press("second draft\x18n");
    assert_has(tui.shows(" s · idle"), "› first draft");
    tui.press("\x18l");
    tui.shows("› second draft");
    tui.press("\x18d");
    tui.ends("this was not sent to s:\nfirst draft");
}

#[test]
fn a_session_keeps_its_scroll_position_and_misses_nothing_while_another_is_shown() {
    let world = world_after(12);
    world.create("other", &[]);
    let mut tui = world.tui(&["attach", "-t", "s"]);
    tui.shows("0 s  1 other");
    tui.press(PAGE_UP);
    let top = |screen: String| screen.lines().take(20).collect::<Vec<_>>().join("\n");
    let held = top(tui.shows("more below"));
    tui.press("\x181");
    tui.shows(" other · idle");
    send_to(&world, "s").reply(say("said meanwhile"));
    tui.click("0 s ●");
    assert_eq!(top(tui.shows(" s · idle")), held);
    tui.press(END);
    assert_eq!(tui.shows("said meanwhile").matches("answer 11.").count(), 1);
}

#[test]
fn the_bar_follows_the_other_sessions_without_a_key_and_leaves_their_replies_unread() {
    let world = World::with_session(&[]);
    ["api", "web", "old"].iter().for_each(|name| world.create(name, &[ASKING]));
    let mut tui = world.tui(&["attach", "-t", "s"]);
    tui.shows("0 s  1 api  2 web  3 old\n");
    let exchange = send_to(&world, "api");
    tui.shows("1 api ◐");
    exchange.reply(say("done"));
    tui.shows("1 api ●");
    assert_has(tui.raw(), "\x07");
    world.run(&["rm", "-t", "old"]).ok();
    tui.hides("3 old");
    send_to(&world, "web").refuse(400, "", "{}");
    tui.shows("2 web ✗");

    world.crash_broker();
    eventually("the client is back", || world.info()["clients"] == 1);
    send_to(&world, "web").reply(shell("true"));
    tui.shows("0 s  1 api ●  2 web ?");
    tui.press("\x04");
    tui.ends("detached");
    assert_eq!(world.sessions()[1]["unread"], 1);
}

#[test]
fn the_overview_puts_who_waits_first_takes_the_answer_and_previews_live() {
    let world = World::with_session(&[]);
    world.create("api", &[ASKING]);
    let mut tui = world.tui(&["attach", "-t", "s"]);
    send_to(&world, "api").reply(shell("touch proof"));
    tui.shows("1 api ?");
    tui.press("draft\x18s");
    let screen = tui.shows("● shell touch proof");
    assert!(screen.find("1 api  ? needs you").unwrap() < screen.find("0 s ").unwrap(), "{screen}");
    tui.press("y");
    tui.shows("Enter allows it");
    assert!(!world.project.join("proof").exists());
    tui.press("\r");
    let mut exchange = world.model.next();
    assert!(world.project.join("proof").exists());
    exchange.text("streaming now");
    tui.shows("streaming now");
    exchange.reply(say(", and done"));
    tui.shows("● unread");
    tui.shows("streaming now, and done");
    tui.press(ESC);
    tui.shows("› draft");
}

#[test]
fn the_preview_goes_on_after_a_lost_connection_and_leaves_its_replies_unread() {
    let world = World::with_session(&[]);
    world.create("api", &[]);
    send_to(&world, "api").reply(say("said before"));
    let mut tui = world.tui(&["attach", "-t", "s"]);
    tui.shows("1 api ●");
    tui.press("\x18s");
    tui.shows("Sessions");
    tui.press(UP);
    tui.shows("said before");

    world.crash_broker();
    eventually("the client is back", || world.info()["clients"] == 1);
    send_to(&world, "api").reply(say("said after"));
    assert_eq!(tui.shows("said after").matches("said before").count(), 1);
    tui.press("\x18d");
    tui.ends("detached");
    assert_eq!(world.sessions()[1]["unread"], 2);
}

#[test]
fn an_answer_in_the_overview_never_reaches_a_later_call() {
    let world = World::asking();
    send_to(&world, "s").reply(calls(["true", "touch unseen"].map(|it| ("shell", json!({"command": it})))));
    let mut tui = world.tui(&["attach"]);
    tui.press("\x18s");
    tui.until("the question", |screen| ["Sessions", "Allow"].iter().all(|it| screen.contents().contains(it)));
    tui.press("y");
    tui.shows("Enter allows it");
    world.run(&["approve"]).ok();
    tui.shows("Allow shell: touch unseen");
    tui.press("\r");
    assert_has(tui.shows("has already approved that"), "Allow shell: touch unseen");
}

#[test]
fn a_full_bar_keeps_the_session_on_screen_and_the_one_that_waits() {
    let world = World::new();
    (0..9).for_each(|number| world.create(&format!("session-{number}"), &[ASKING]));
    send_to(&world, "session-8").reply(shell("true"));
    let tui = Pty::spawn(&world.command(&["attach", "-t", "session-5"]), 50, 12);
    tui.shows("0 session-0  5 session-5  8 session-8 ?  +6");
}

#[test]
fn a_new_session_joins_the_bar_when_the_terminal_gains_focus_and_a_stopped_one_leaves_it() {
    let world = world_after(1);
    let mut tui = world.tui(&["attach"]);
    world.create("late", &[ASKING]);
    eventually("it is listed", || {
        tui.press("\x1b[I");
        tui.shows("›").contains("1 late")
    });
    // What it has shown is not unread once it is left.
    tui.press("\x18n");
    assert_has(tui.shows(" late · idle"), "0 s  1 late\n");
    world.run(&["kill", "-t", "s"]).ok();
    tui.hides("0 s");
}
