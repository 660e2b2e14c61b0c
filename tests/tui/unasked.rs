//! The client never does what was not asked.

use super::*;

fn waiting_on(commands: &[&str]) -> World {
    let world = World::asking();
    world.model.script([calls(commands.iter().map(|it| ("shell", json!({"command": it})))), say("finished")]);
    world.run(&["send", "--wait", "go"]).fails(3);
    world
}

#[test]
fn enter_completes_only_the_start_of_a_name_and_nothing_destructive() {
    let world = world_after(1);
    let mut tui = world.tui(&["attach"]);
    for (typed, offered) in [
        ("/background", "/kill"),
        ("/back", "/undo"),
        ("/ill", "/kill"),
        ("/ki", "/kill"),
        ("/cle", "/clear"),
    ] {
        tui.press(typed);
        tui.shows(&format!("  {offered} "));
        tui.press("\r");
        assert_has(tui.shows(&format!("there is no command {typed}")), &format!("› {typed}\n"));
        tui.press("\x15");
        tui.hides(typed);
    }
    tui.press("/ki");
    tui.shows("  /kill ");
    tui.press(&format!("{DOWN}\r"));
    tui.shows("› /kill");
    assert_eq!((world.events_of("killed").len(), world.events_of("chore_asked").len()), (0, 0));
    tui.press("\r");
    tui.ends("session killed");
}

#[test]
fn a_paste_without_brackets_waits_in_the_input() {
    let world = World::unrestricted();
    let mut tui = world.tui(&["attach"]);
    tui.press("why does this fail?\r!touch ran\r/kill\r\nimport thing\r");
    tui.shows("› why does this fail?\n  !touch ran\n  /kill\n  import thing\n");
    tui.press("\r");
    assert_eq!(world.model.next().request.said(), ["why does this fail?\n!touch ran\n/kill\nimport thing\n"]);
}

#[test]
fn words_deny_and_the_keys_on_screen_follow_the_draft() {
    let world = waiting_on(&["touch proof"]);
    let mut tui = world.tui(&["attach"]);
    tui.shows("y Enter allows · n Enter denies · or say why not");
    tui.press("y");
    tui.shows("Enter allows it");
    tui.press("es, but with pytest");
    tui.shows("Enter denies it, and tells the agent this");
    tui.press("\r");
    tui.shows("finished");
    assert_has(world.model.last().results()[0], "denied this call, saying: yes, but with pytest");
    assert!(!world.project.join("proof").exists());
}

#[test]
fn a_script_denies_only_by_saying_no_even_after_a_crash() {
    let world = waiting_on(&["touch proof"]);
    world.send("No new files, by the way");
    assert_eq!(world.info()["pending"]["subject"], "touch proof");
    world.crash_broker();
    assert_eq!(world.ask("no, use pytest instead"), "finished\n");
    let request = world.model.last();
    assert_has(request.results()[0], "saying: no, use pytest instead");
    assert_has(request.text(), "No new files, by the way");
}

#[test]
fn typing_ahead_never_approves() {
    for ahead in ["y", "/approve"] {
        let world = World::asking();
        let mut tui = world.tui(&["attach"]);
        world.send("go");
        let exchange = world.model.next();
        tui.press(ahead);
        tui.shows(&format!("› {ahead}\n"));
        exchange.reply(shell("touch unseen"));
        tui.shows("Ctrl-c clears the draft, and then you can answer");
        tui.press("\r");
        assert_has(tui.shows("so it answered nothing"), "Allow shell: touch unseen");
        assert!(world.events_of("approval_answered").is_empty());
    }
}

#[test]
fn an_option_of_a_question_is_chosen_by_key_number_or_click_and_is_never_a_command() {
    let world = World::unrestricted();
    let mut tui = world.tui(&["attach"]);
    let ask = |round: u8, arguments: Value| {
        world.model.script([call("ask_user", arguments), say(format!("noted {round}"))]);
        world.send("go");
    };
    let answer = |tui: &Pty, round: u8| {
        tui.shows(&format!("noted {round}"));
        world.wait().ok();
        world.model.last().results().last().unwrap().replace("The user answered: ", "")
    };
    let offer = json!({"question": "Which?", "options": ["red", "!touch ran", "blue"]});

    ask(1, offer.clone());
    tui.shows("Up Down choose");
    tui.press(&format!("\r{DOWN}{DOWN}"));
    tui.shows("› 2. !touch ran");
    tui.press("\r");
    assert_eq!(answer(&tui, 1), "!touch ran");
    assert!(!world.project.join("ran").exists());

    ask(2, json!({"question": "Which?\n1. red\n2. blue"}));
    tui.shows("Up Down choose");
    tui.press("2");
    tui.shows("› 2. blue");
    tui.press("\r");
    assert_eq!(answer(&tui, 2), "blue");

    ask(3, offer);
    tui.shows("Up Down choose");
    tui.click("3. blue");
    assert_eq!(answer(&tui, 3), "blue");
}

#[test]
fn set_refuses_every_wrong_key() {
    let world = World::with_session(&[]);
    for (setting, complaint) in [
        ("keys.edtor=f5", "did you mean `editor`"),
        ("keys.undo=hyper-u", "there is no key `hyper-u`"),
        ("keys.=f5", "keys."),
        ("provider.urll=x", "unknown setting"),
        ("models.a.b=1", "unknown setting"),
        ("mcp.a.b=1", "unknown setting"),
        ("price.b=1", "unknown setting"),
        ("rules.b=[]", "unknown setting"),
        ("hosts.b=[]", "unknown setting"),
    ] {
        for command in ["/set", "/settings"] {
            assert_has(world.run(&["send", &format!("{command} {setting}")]).fails(1), complaint);
        }
    }
    assert!(world.events_of("configured").is_empty());
    world.send("/set keys.editor=f5, prefix e");
}

#[test]
fn a_draft_that_is_older_than_a_question_does_not_answer_it() {
    let world = World::with_session(&[]);
    let mut tui = world.tui(&["attach"]);
    tui.enter("go");
    let exchange = world.model.next();
    tui.press("also the README");
    tui.shows("also the README");
    exchange.reply(call("ask_user", json!({"question": "Which one?", "options": ["Postgres", "SQLite"]})));
    tui.shows("older than the question");
    tui.press("\r");
    tui.shows("queued: also the README");
    assert_has(world.run(&["approve", "-t", "s"]).fails(1), "this question has choices");
    tui.enter("2");
    assert_has(world.model.next().request.results()[0], "SQLite");
}
