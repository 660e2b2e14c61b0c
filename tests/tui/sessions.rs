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
    let screen = tui.shows("● Run touch proof");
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
fn a_new_session_joins_the_bar_by_itself_and_keeps_its_number() {
    let world = world_after(1);
    let mut tui = world.tui(&["attach"]);
    ["late", "later"].iter().for_each(|name| world.create(name, &[]));
    tui.shows("0 s  1 late  2 later");
    // What it has shown is not unread once it is left.
    tui.press("\x18n");
    assert_has(tui.shows(" late · idle"), "0 s  1 late  2 later\n");
    world.run(&["kill", "-t", "s"]).ok();
    tui.shows("\n  1 late  2 later\n");
    tui.press("\x182");
    tui.shows(" later · idle");
}

#[test]
fn the_overview_filters_creates_renames_lands_and_kills() {
    let world = World::new();
    world.commit_all();
    ["s", "docs"].iter().for_each(|name| world.create(name, &[]));
    let mut tui = world.tui(&["attach", "s"]);
    tui.press("\x18s");
    tui.shows("1 docs");
    tui.press("wapi\r");
    tui.shows(" api · idle");
    world.write("../project.worktrees/api/added", "text\n");

    tui.press("\x18s/DO");
    assert_lacks(tui.shows("1 of 3 match DO"), "2 api");
    tui.press("\trmanual\r");
    tui.shows("0 of 3 match");
    tui.press(ESC);
    tui.shows("1 manual");

    tui.press("l");
    tui.shows("Land api on main?");
    tui.press("y");
    eventually("it has landed", || world.project.join("added").exists());
    world.run(&["wait", "api"]).ok();

    // Only a yes kills, and this client outlives the session that it came from.
    tui.press("x");
    tui.shows("Kill api?");
    tui.press("\r");
    assert_lacks(tui.hides("Kill api?"), "stopped");
    tui.press("xy");
    tui.shows("stopped");
    tui.press("0");
    tui.shows(" s · idle");
}

#[test]
fn one_key_goes_to_a_waiting_plan_and_one_accepts_it() {
    let world = World::with_session(&[]);
    ["idle", "here", "there"].iter().for_each(|name| world.create(name, &["mode=plan"]));
    let mut tui = world.tui(&["attach", "s"]);
    send_to(&world, "here").reply(say("1. Think."));
    tui.shows("2 here ?");
    tui.press("\x18a");
    tui.shows("A plan waits · Ctrl-s accepts it");
    tui.press("\x13\x13");
    let carried_out = world.model.next();
    assert_has(carried_out.request.text(), "Carry out the plan.");
    carried_out.reply(say("done"));
    world.run(&["wait", "here"]).ok();

    send_to(&world, "there").reply(say("1. Act."));
    tui.shows("3 there ?");
    tui.press("\x18s");
    tui.shows("A plan waits");
    tui.press("\x13");
    assert_has(world.model.next().request.text(), "1. Act.");
    assert_eq!(world.model.requests().len(), 4);
}

#[test]
fn notices_and_the_command_tell_of_all_but_the_session_on_a_focused_screen() {
    let world = World::new();
    world.configure("notify.command = 'cat >> told'");
    ["s", "api"].iter().for_each(|name| world.create(name, &[ASKING]));
    let told = || std::fs::read_to_string(world.project.join("told")).unwrap_or_default();
    let mut tui = world.tui(&["attach", "s"]);
    tui.shows("1 api");
    send_to(&world, "s").reply(say("seen"));
    tui.shows("seen");
    world.wait().ok();

    send_to(&world, "api").reply(shell("echo \x1b]0;x"));
    tui.shows("1 api ?");
    assert_has(tui.raw(), "\x1b]9;snaga: api needs you: approve shell: echo ␛]0;x\x1b\\");
    assert_has(tui.raw(), "\x1b]2;? api needs you · s: go · snaga\x1b\\");
    eventually("the command has run", || told().contains(r#""attention":"approval""#));
    assert_eq!(told().lines().count(), 1);
    assert_lacks(tui.raw(), "s is done");

    // A new broker is told again that nobody looks.
    tui.press("\x1b[O");
    eventually("it is out of view", || world.info()["in_view"] == false);
    world.run(&["kill", "api"]).ok();
    world.crash_broker();
    eventually("the client is back", || world.info()["clients"] == 1 && world.info()["in_view"] == false);
    let exchange = send_to(&world, "s");
    tui.shows("working");
    exchange.refuse(400, "", "{}");
    eventually("the desktop is told", || tui.raw().contains("\x1b]9;snaga: s has failed"));
    eventually("the command has run", || told().lines().count() == 2);
    tui.press("\x04");
    tui.ends("detached");
    assert_has(tui.raw(), "\x1b[23;2t");
}

#[test]
fn a_watcher_takes_over_with_one_key() {
    let world = World::asking();
    send_to(&world, "s").reply(shell("touch proof"));
    let mut tui = world.tui(&["watch", "s"]);
    tui.shows("t takes over");
    tui.press("t");
    tui.hides("read-only");
    tui.enter("/approve");
    world.model.next().reply(say("all done"));
    assert_eq!(tui.shows("all done").matches("touch proof").count(), 1);
    assert!(world.project.join("proof").exists());
}

#[test]
fn only_an_unnamed_session_that_nothing_came_of_goes_with_its_client() {
    let world = World::new();
    let names = || world.sessions().iter().map(|session| session["name"].clone()).collect::<Value>();
    let leave = |mut tui: Pty, keys: &str| {
        tui.press(&format!("{keys}\x18d"));
        tui.ends("detached");
    };
    let mut tui = world.tui(&[]);
    tui.press("\x18c");
    tui.shows(" project-2 · idle");
    leave(tui, "");
    assert_eq!(names(), json!([]));

    world.run(&["new", "-d"]).ok();
    leave(world.tui(&["attach"]), "");
    leave(world.tui(&["new", "-s", "named"]), "");
    leave(world.tui(&[]), "a draft");
    leave(world.tui(&[]), "/pin keep this\r");
    let first = world.tui(&[]);
    let _second = world.tui(&["attach"]);
    leave(first, "");
    assert_eq!(names(), json!(["project", "named", "project-2", "project-3", "project-4"]));
}
