//! The keys and menus that people bring from other agents.

use std::os::unix::fs::PermissionsExt;

use base64::prelude::*;

use super::*;

#[test]
fn shift_tab_cycles_the_mode_however_fast_it_is_pressed() {
    let world = World::with_session(&[]);
    let mut tui = world.tui(&["attach"]);
    tui.press("\x1b[Z");
    tui.shows("plan mode");
    tui.press(&"\x1b[Z".repeat(4));
    eventually("all are carried out", || world.events_of("configured").len() == 5);
    tui.shows("ask mode");
}

#[test]
fn esc_takes_the_plus_away_with_its_menu_and_interrupts_nothing() {
    let world = World::with_session(&[]);
    let mut tui = world.tui(&["attach"]);
    tui.enter("go");
    let exchange = world.model.next();
    tui.press("+mod");
    tui.shows("─ Menu");
    tui.press(ESC);
    assert_lacks(tui.hides("─ Menu"), "› +");
    tui.press(&format!("+{ESC}{LEFT}next"));
    tui.shows("› next");
    exchange.reply(say("undisturbed"));
    tui.shows("undisturbed");
}

#[test]
fn the_plus_menu_starts_a_goal() {
    let world = World::with_session(&[]);
    let mut tui = world.tui(&["attach"]);
    tui.press("+goal");
    tui.until("one entry", |screen| {
        screen.contents().contains("  Goal ") && !screen.contents().contains("  Mode")
    });
    tui.press("\r");
    assert_lacks(tui.shows("Type the goal"), "pause");
    tui.enter("make it green");
    assert_has(world.model.next().request.text(), "make it green");
    assert_has(world.send("/goal"), "Goal: make it green");
}

#[test]
fn the_commands_stand_in_groups_and_the_keys_fit_one_screen() {
    let world = World::with_session(&[]);
    world.create("other", &[]);
    assert_has(world.send("/help"), "**Changes**\n- `/code-review ");
    let mut tui = Pty::spawn(&world.command(&["attach", "-t", "s"]), 80, 24);
    tui.shows("1 other");
    tui.press("/");
    assert_has(tui.shows(" Everyday\n  /model "), "Have the agent do the work, plan it, or only answer");
    tui.press("\x15\x18?");
    assert_lacks(tui.shows("undo, redo"), "for more");
}

#[test]
fn a_file_is_picked_from_the_clients_folders() {
    let world = World::with_session(&["provider.images=true"]);
    world.write("../my shots/it's.png", png(3, 3));
    world.write("../my shots/notes.txt", "text");
    let mut tui = world.tui(&["attach"]);
    tui.press("/image ~/my");
    tui.shows("  my shots/");
    tui.press("\r");
    assert_lacks(tui.shows("  it's.png"), "notes.txt");
    tui.press("\r");
    tui.shows(r"› /image ~/my\ shots/it\'s.png");
    tui.press("\r");
    tui.shows("image it's.png, 3×3");

    tui.press(r"/upload ../my\ shots/");
    tui.click("notes.txt");
    tui.shows("shots/notes.txt\n");
    tui.press("\r");
    tui.shows("uploaded notes.txt");
    assert_eq!(world.read("notes.txt"), "text");
}

#[test]
fn ctrl_v_pastes_an_image_or_says_why_not() {
    let world = World::with_session(&["provider.images=true"]);
    let mut tui = world.tui(&["attach"]);
    tui.press("\x16");
    tui.shows("no display is set");

    let programs = world.root.join("bin");
    let mut tui =
        Pty::spawn(world.command(&["attach"]).env("DISPLAY", ":99").env("PATH", &programs), 100, 30);
    tui.shows("›");
    tui.press("\x16");
    tui.shows("install xclip");

    world.write(programs.join("xclip"), "#!/bin/sh\nexec /bin/cat ~/clipboard");
    std::fs::set_permissions(programs.join("xclip"), PermissionsExt::from_mode(0o755)).unwrap();
    world.write("../clipboard", "only text");
    tui.press("\x16");
    tui.shows("holds no image");

    world.write("../clipboard", png(5, 4));
    tui.press("\x16what is this?\r");
    let request = world.model.next().request;
    assert_has(request.text(), &BASE64_STANDARD.encode(png(5, 4)));
    assert_has(request.text(), "what is this?");
}

#[test]
fn vim_keys_are_an_option() {
    let world = World::with_session(&["vim=true"]);
    let mut tui = world.tui(&["attach"]);
    tui.press(&format!("one two three{ESC}"));
    tui.shows("▪ one two three");
    tui.press("bbdw");
    tui.shows("▪ one three");
    tui.press("u");
    tui.shows("▪ one two three");
    tui.press("\x12");
    tui.shows("▪ one three");
    tui.press(&format!("A four{ESC}0x"));
    tui.shows("▪ ne three four");
    tui.press("\r");
    let exchange = world.model.next();
    assert_eq!(exchange.request.said(), ["ne three four"]);
    tui.shows("interrupts");
    tui.press(ESC);
    exchange.until_hung_up();
}
