//! What the broker serves as data: menus, the git bar, questions and live terminals.

use super::*;

#[test]
fn the_plus_menu_filters_shows_values_and_dims_what_does_not_apply() {
    let world = World::with_session(&[]);
    let mut tui = world.tui(&["attach"]);
    tui.click("+ menu");
    assert_has(tui.shows("New session"), "there are no skills");
    tui.press("skill");
    tui.hides("New session");
    tui.press("\r\x15+mode");
    tui.until("the entries are filtered", |screen| {
        screen.contents().contains("  Mode ") && !screen.contents().contains("Theme")
    });
    tui.click("  Mode ");
    tui.shows("current");
    tui.press(&format!("{DOWN}{DOWN}\r"));
    tui.shows("plan mode");
    assert!(world.events_of("user").is_empty());
}

#[test]
fn an_answer_stands_under_its_command_and_a_long_one_is_read_from_its_start() {
    let world = World::with_session(&[]);
    let mut tui = world.tui(&["attach"]);
    tui.enter("/guides");
    assert_lacks(tui.shows("┆ /guides\n┆ No guide is loaded"), "more below");
    tui.enter("/help");
    assert!(tui.shows("more below").starts_with("┆ /help\n┆ Everyday"));
    tui.press(&format!("{PAGE_DOWN}{END}"));
    tui.shows("/env");
}

#[test]
fn a_reference_is_completed_and_shows_its_cost() {
    let world = World::with_session(&[]);
    world.write("src/journal.rs", "fn commit() {}");
    world.model.script([say("seen")]);
    let mut tui = world.tui(&["attach"]);
    tui.press("read @jrn");
    tui.shows("› read @jrn");
    tui.shows("about 4 tokens");
    tui.press("\t");
    tui.shows("› read @src/journal.rs");
    tui.enter("now");
    assert_has(tui.shows("seen"), "+ src/journal.rs (");
}

#[test]
fn the_git_bar_and_the_to_do_list_follow_the_work() {
    let world = World::with_session(&[]);
    world.write("file", "one\n");
    world.commit_all();
    let mut tui = world.tui(&["attach"]);
    tui.shows("on main");
    let question = call("ask_user", json!({"question": "Which port?"}));
    world.model.script([
        call("edit_file", json!({"path": "file", "old": "one", "new": "two\nthree"})),
        call("todo", json!({"list": "- [x] edit\n- [ ] ask"})),
        question,
        call("todo", json!({"list": "- [x] edit\n- [x] ask"})),
        say("Noted."),
    ]);
    tui.enter("go");
    tui.shows("on main +2 −1");
    assert_has(tui.shows("? Which port?"), "✓ edit\n○ 2/2 ask");
    assert_eq!(world.run(&["status"]).ok(), "1 waiting (s)\n");
    tui.enter("a");
    assert_has(tui.shows("Noted."), "answered: a");
    tui.enter("/gitbar off");
    tui.hides("on main");
}

#[test]
fn a_queued_message_comes_back_into_the_input() {
    let world = World::with_session(&[]);
    let mut tui = world.tui(&["attach"]);
    tui.enter("go");
    let _busy = world.model.next();
    tui.enter("never mind");
    tui.shows("↳ queued");
    tui.press("\x1b[1;3A");
    tui.shows("› never mind");
}

#[test]
fn a_driver_types_into_a_terminal_and_a_watcher_sees_it() {
    let world = World::with_session(&[]);
    let mut driver = world.tui(&["attach"]);
    let mut watcher = world.tui(&["watch"]);
    driver.enter("/terminal new sh");
    driver.shows("leaves; it keeps running");
    driver.press("stty size; printf '\\033]0;title\\007%s\\n' $((6 * 7))\r");
    assert_has(driver.shows("42"), "29 100");
    assert_lacks(driver.raw(), "\x1b]0;title");
    watcher.shows("1 terminal");
    watcher.press(&format!("{PREFIX}t"));
    assert_has(watcher.shows("42"), "read-only");
    driver.press(&format!("{PREFIX}t"));
    driver.shows("›");
    driver.press(&format!("{PREFIX}t"));
    driver.shows("42");
    driver.press("exit 3\r");
    watcher.shows("ended: exit 3");
}

#[test]
fn each_entry_of_the_plus_menu_is_a_command_that_works() {
    let world = World::with_session(&["provider.images=true"]);
    world.write(".agents/skills/a/SKILL.md", "---\ndescription: b\n---");
    world.model.play(ramble);
    let items = world.peer().call("complete", json!({"session": 1, "text": "+"}))["items"].take();
    assert_eq!(items.as_array().unwrap().len(), 25);
    for item in items.as_array().unwrap() {
        assert_eq!(item["unavailable"], Value::Null, "{item}");
        let ran = world.run(&["send", "-t", "s", item["text"].as_str().unwrap()]);
        let wants_more = ["/upload ", "/image ", "/goal "].contains(&item["text"].as_str().unwrap());
        assert_eq!(ran.code, i32::from(wants_more), "{item}: {}", ran.err);
        world.wait().ok();
    }
}
