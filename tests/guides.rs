//! SNAGA.md and AGENTS.md.

use crate::support::*;

#[test]
fn guides_load_from_the_user_then_the_root_down_to_the_working_folder() {
    let world = World::new();
    world.write(world.home.join("SNAGA.md"), "rule-user");
    world.write("../AGENTS.md", "rule-above-the-project");
    world.write("AGENTS.md", "\u{feff}rule-root\r\n두 번째\r\n");
    world.write("SNAGA.md", "rule-own");
    world.write("app/AGENTS.md", "rule-app");
    world.write("app/deep/AGENTS.md", "rule-deep");
    world.model.play(|exchange| exchange.reply(say("ok")));
    let rules = |flags: &[&str]| {
        Ran::of(world.command(&["-p", "-C", "app", "hi"]).args(flags)).ok();
        world
            .model
            .last()
            .system()
            .lines()
            .filter(|line| line.contains("rule-"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(rules(&[]), "rule-user rule-root rule-own rule-app");
    assert_has(world.model.last().system(), "\">\nrule-root\n두 번째\n</guide>");
    assert_eq!(rules(&["-c", "guides.agents_md=false"]), "rule-user rule-own");
}

#[test]
fn a_deeper_guide_arrives_once_when_its_folder_is_first_touched() {
    let world = World::unrestricted();
    world.write("app/AGENTS.md", "rule-app");
    world.write("lib/SNAGA.md", "rule-lib");
    world.write("app/a.txt", "a");
    let count = |rule| world.model.last().text().matches(rule).count();
    world.output("true");
    assert_eq!(count("rule-"), 0);
    world.result(call("read_file", json!({"path": "app/a.txt"})));
    world.result(call("read_file", json!({"path": "app/a.txt"})));
    assert_eq!((count("rule-app"), count("rule-lib")), (1, 0));
    world.output("cd lib && true");
    assert_eq!(count("rule-lib"), 1);
    assert_has(world.send("/guides"), "lib/SNAGA.md`: about ");
}

#[test]
fn an_edit_or_a_removal_takes_effect_at_the_next_turn() {
    let world = World::with_session(&[]);
    world.model.play(|exchange| exchange.reply(say("ok")));
    world.write("SNAGA.md", "rule-old");
    world.ask("one");
    world.write("SNAGA.md", "rule-new");
    world.ask("two");
    std::fs::remove_file(world.project.join("SNAGA.md")).unwrap();
    world.ask("three");
    let request = world.model.last();
    let said = request.said();
    assert_has(said[1], "rule-new");
    assert_has(said[3], "SNAGA.md no longer applies");
    assert_eq!([said[0], said[2], said[4]], ["one", "two", "three"]);
}

#[test]
fn a_guide_that_cannot_be_loaded_is_named_once_and_the_others_load() {
    let world = World::with_session(&[]);
    world.model.play(|exchange| exchange.reply(say("ok")));
    world.write(world.home.join("SNAGA.md"), "rule-user");
    world.write("SNAGA.md", "x".repeat(300_000));
    world.write("../private", "private-text");
    std::os::unix::fs::symlink(world.root.join("private"), world.project.join("AGENTS.md")).unwrap();
    world.ask("one");
    world.ask("two");
    assert_has(world.model.last().system(), "rule-user");
    assert_lacks(world.model.last().text(), "private-text");
    assert_eq!(world.events_of("notice").len(), 2);
    assert_has(world.send("/guides"), "it has 300,000 bytes, and the limit is 262,144");
}
