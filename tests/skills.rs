//! Skills and workdocs.

use crate::support::*;

fn skill(world: &World, folder: &str, description: &str, body: &str) {
    let name = folder.rsplit('/').next().unwrap();
    world.write(
        format!("{folder}/SKILL.md"),
        format!("\u{feff}---\r\nname: {name}\r\ndescription: {description}\r\n---\r\n{body}\r\n"),
    );
}

#[test]
fn a_skill_is_named_up_front_and_loaded_on_demand() {
    let world = World::with_session(&["hints.skills=true"]);
    skill(&world, ".agents/skills/release", "Use when: publishing a version", "Tag it first.");
    skill(&world, "../.claude/skills/charts", ">\r\n  Draw plots\r\n  of data", "Label the axes.");
    world.write(".agents/skills/broken/SKILL.md", "no front matter");
    let first = world.turn("plot this data", []);
    assert_has(first.system(), "charts: Draw plots of data\nrelease: Use when: publishing a version\n");
    assert_has(first.said()[0], "may fit this task: charts<");
    assert_lacks(first.text(), "Tag it");
    assert_has(world.run(&["log"]).ok(), "broken is skipped: it does not begin with front matter");

    assert_has(world.result(call("skill", json!({"name": "charts"}))), "Label the axes.");
    assert_has(world.output("cat ~/.claude/skills/charts/SKILL.md"), "Label the axes.");
    assert_has(world.turn("//release 1.2", []).said().last().unwrap(), "Tag it first.\n</skill>\n\n1.2");
    assert_has(world.run(&["send", "//relase"]).fails(1), "did you mean `release`");
}

#[test]
fn a_projects_skill_takes_the_name_of_the_users_only_when_trusted() {
    let world = World::with_session(&[]);
    skill(&world, ".agents/skills/same", "the project's", "");
    skill(&world, "../home/skills/same", "the user's", "");
    assert_has(world.send("/skill"), "the user's");
    world.run(&["trust"]).ok();
    assert_has(world.send("/skill"), "the project's");
}

#[test]
fn a_workdoc_is_in_the_context_once_as_it_is_now() {
    let world = World::with_session(&["context.window=32000"]);
    world.send("/workdoc new the spec");
    world.send("/workdoc attach the spec");
    assert_eq!(world.send("/workdoc"), "- `workdocs/the spec.md`, attached\n");
    world.write("workdocs/the spec.md", "The port is 80.");
    assert_has(world.turn("go", []).system(), "The port is 80.");
    let edited = world.turn("change it", [shell("sed -i s/80/443/ workdocs/*")]).text();
    assert_eq!((edited.matches("The port is").count(), edited.contains("The port is 443.")), (1, true));

    world.model.play(ramble);
    (0..8).for_each(|turn| drop(world.ask(&format!("more {turn}"))));
    world.send("/compact");
    assert_has(world.turn("next", []).system(), "The port is 443.");
    world.send("/workdoc detach the spec");
    assert_lacks(world.turn("next", []).system(), "The port");
    world.send("/set workdocs=['../home/config.toml', 'gone.md']");
    world.configure("");
    world.turn("next", []);
    assert_has(world.run(&["log"]).ok(), "config.toml is skipped: it is outside the project");
}
