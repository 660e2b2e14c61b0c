//! Replies that come late, or in another order than their requests.

use super::relay::Relay;
use super::*;

/// Shows `s` through a relay, with `other` next to it in the bar.
fn attach(world: &World) -> (Relay, Pty) {
    world.create("other", &[]);
    let relay = Relay::start(world);
    let tui = world.tui(&["--socket", &relay.socket, "attach", "-t", "s"]);
    tui.shows("0 s  1 other");
    (relay, tui)
}

/// Presses `keys` in `s`, and lets the reply to the request with `pattern` arrive while `other` is shown.
/// Returns the screen once the client has read that reply.
fn reply_after_a_switch(world: &World, relay: &Relay, tui: &mut Pty, keys: &str, pattern: &str) -> String {
    relay.hold(pattern);
    tui.press(keys);
    relay.until_holding(1);
    tui.press("\x181");
    tui.shows(" other · idle");
    relay.release();
    world.run(&["send", "-t", "other", "/pin all is read"]).ok();
    tui.shows("all is read")
}

#[test]
fn a_commands_answer_waits_in_the_session_that_it_was_typed_in() {
    let world = World::with_session(&[]);
    let (relay, mut tui) = attach(&world);
    assert_lacks(reply_after_a_switch(&world, &relay, &mut tui, "/guides\r", "\"key\""), "No guide");
    tui.press("\x180");
    assert_has(tui.shows("┆ /guides\n┆ No guide is loaded"), " s · idle");
}

#[test]
fn a_message_that_is_taken_back_returns_to_its_own_sessions_input() {
    let world = World::with_session(&[]);
    let (relay, mut tui) = attach(&world);
    tui.enter("go");
    let _busy = world.model.next();
    tui.enter("never mind");
    tui.shows("↳ queued");
    assert_lacks(reply_after_a_switch(&world, &relay, &mut tui, "\x1b[1;3A", "/unqueue"), "never mind");
    tui.press("\x180");
    tui.shows("› never mind");
}

#[test]
fn a_late_reply_opens_no_terminal_and_no_session_over_the_one_on_screen() {
    for (keys, notice) in [("/terminal new sh\r", "s: terminal "), ("\x18c", "s: the session project")] {
        let world = World::with_session(&[]);
        // A client on `--socket` sends no environment for a new session to find its model in.
        world.configure(format!("model = 'scripted'\nprovider.url = '{}'", world.model.url));
        let (relay, mut tui) = attach(&world);
        let screen = reply_after_a_switch(&world, &relay, &mut tui, keys, "\"key\"");
        assert_has(&screen, " other · idle");
        assert_has(&screen, notice);
    }
}

#[test]
fn a_late_menu_neither_opens_in_another_session_nor_holds_up_its_menu() {
    let world = World::with_session(&[]);
    let (relay, mut tui) = attach(&world);
    relay.hold(r#""text":"/","session":1"#);
    tui.press("/");
    relay.until_holding(1);
    tui.press("\x181/gu");
    tui.shows("List the guides");
    relay.release();
    world.run(&["send", "-t", "other", "/pin all is read"]).ok();
    assert_lacks(tui.shows("all is read"), "/model");
}

#[test]
fn the_usage_panel_keeps_its_order_when_its_answers_do_not() {
    let world = world_after(1);
    let (relay, mut tui) = attach(&world);
    relay.hold("\"key\"");
    tui.press("\x18g");
    relay.until_holding(2);
    relay.release();
    let parts = ["reserved for the reply", "Last request"];
    let screen = tui.until("both parts", |screen| parts.iter().all(|part| screen.contents().contains(part)));
    assert!(screen.find(parts[0]) < screen.find(parts[1]), "{screen}");
}

#[test]
fn an_interrupt_does_not_wait_for_an_earlier_reply() {
    let world = World::with_session(&[]);
    let (relay, mut tui) = attach(&world);
    tui.enter("go");
    let exchange = world.model.next();
    relay.hold("\"complete\"");
    tui.press("/model ");
    relay.until_holding(1);
    tui.press(ESC);
    exchange.until_hung_up();
    tui.shows("Interrupted by");
}

#[test]
fn one_connection_follows_the_session_on_screen_and_the_others() {
    let world = World::with_session(&[]);
    world.create("other", &[]);
    let tui = world.tui(&["attach", "-t", "s"]);
    world.run(&["send", "-t", "other", "go"]).ok();
    tui.shows("1 other ◐");
    let _busy = world.model.next();
    // The broker's end of each connection is listed under the path of its socket.
    let socket = world.socket();
    eventually("only the listener and one connection are left", || {
        std::fs::read_to_string("/proc/net/unix").unwrap().matches(socket.to_str().unwrap()).count() == 2
    });
}
