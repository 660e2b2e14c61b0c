//! How much room the agent's work takes, and what the screen says around it.

use super::*;

fn small(world: &World) -> Pty {
    let tui = Pty::spawn(&world.command(&["attach", "-t", "s"]), 80, 24);
    tui.shows("idle");
    tui
}

#[test]
fn the_first_screen_names_the_model_the_permission_and_the_sandbox() {
    let world = World::with_session(&["execution=direct"]);
    let tui = small(&world);
    let screen = tui.shows("sandbox     off: commands run without a sandbox");
    assert_has(&screen, "model       scripted\n  permission  auto\n");
    assert_has(&screen, "try         Explain");
    world.turn("go", []);
    assert_lacks(tui.shows("Worked for"), "permission");
}

#[test]
fn each_look_takes_one_row_and_the_turn_ends_with_its_time_and_cost() {
    let world = World::with_session(&["price.input=1", "price.output=1"]);
    world.write("src/a b.rs", "");
    world.write("src/한글.rs", lines("fn", 40));
    let looks = calls([
        ("read_file", json!({"path": "src/한글.rs"})),
        ("grep", json!({"pattern": "fn 1"})),
        ("find_files", json!({"pattern": "*.rs"})),
        ("shell", json!({"command": "head -9 src/한글.rs"})),
    ]);
    world.turn("Look around", [looks]);
    let mut tui = small(&world);
    let rows = "▌ Look around\n\n● Read src/한글.rs · 40 lines\n● Search fn 1 · 11 lines\n● Search *.rs · 2 lines\n\
                ● Read head -9 src/한글.rs · 9 lines\n\n  done\n\n  Worked for ";
    let screen = tui.shows(rows);
    assert_lacks(&screen, &format!("▌ {}", world.events_of("user")[0]["author"]["user"].as_str().unwrap()));
    let cost = world.events_of("turn_ended")[0]["tally"]["cost"].as_f64().unwrap();
    assert_eq!(world.info()["cost"], cost);
    assert_has(screen, &format!(" tokens · ${cost:.4}"));
    let link =
        format!("{}/src/%ED%95%9C%EA%B8%80.rs\x1b\\src/한글.rs\x1b]8;;\x1b\\", world.project.display());
    assert_has(tui.raw(), &link);
    tui.click("Read head");
    tui.shows("fn 8.");

    let _second = small(&world);
    tui.press(HOME);
    tui.shows(&format!("▌ {}", world.events_of("user")[0]["author"]["user"].as_str().unwrap()));
}

#[test]
fn a_small_screen_keeps_all_but_five_rows_and_shows_no_list_or_question_twice() {
    let world = World::with_session(&[]);
    world.commit_all();
    world.create("other", &[]);
    let mut tui = small(&world);
    let list = "- [x] Find it\n- [ ] Mend it\n- [ ] Test it\n- [ ] Tell of it";
    world.model.script([call("todo", json!({"list": list}))]);
    tui.enter("go");
    let mut exchange = world.model.next();
    exchange.text(&lines("row", 40));
    tui.enter("and more");
    tui.shows("row 39.");
    let screen = tui.shows("↳ queued: and more  ○ 2/4 Mend it");
    assert_eq!(screen.lines().position(|row| row.contains("queued")), Some(24 - 5), "{screen}");

    tui.press(PAGE_UP);
    tui.shows("↓ more below · End follows ─ on main ");
    tui.press(END);
    exchange.reply(call("ask_user", json!({"question": "Which port?"})));
    assert_eq!(tui.shows("waiting").matches("Which port?").count(), 1);
    world.model.script([say("Stopped."), say("It stays open.")]);
    tui.enter("8080");
    let screen = tui.shows("idle");
    assert_eq!(
        ["Which port?", "8080", "Mend it"].map(|part| screen.matches(part).count()),
        [1, 1, 0],
        "{screen}"
    );
    tui.enter("something else");
    let _unanswered = world.model.next();
    assert_lacks(tui.shows("working"), "Mend it");
}
