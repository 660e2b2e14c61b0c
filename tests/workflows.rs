//! Workflows.

use crate::support::*;

const SHIP: &str = r#"description = "Ship it"
[[stage]]
name = "plan"
instructions = "Think first."
mode = "plan"
gate = true

[[stage]]
name = "build"
instructions = "Make the file."

[[stage]]
name = "test"
instructions = "Look it over."
check = "grep good file"
on_failure = "build"
"#;

fn world(settings: &[&str]) -> World {
    let world = World::with_session(settings);
    world.write(".snaga/workflows/ship it.toml", format!("\u{feff}{}", SHIP.replace('\n', "\r\n")));
    world
}

fn stages(world: &World) -> Vec<String> {
    let remarks = world.events_of("remark").into_iter().filter(|remark| remark["about"] == "workflow");
    remarks
        .skip(1)
        .map(|remark| remark["text"].as_str().unwrap().rsplit(' ').next().unwrap().to_owned())
        .collect()
}

#[test]
fn stages_follow_their_modes_gates_and_checks_through_a_crash() {
    let world = world(&["permission=unrestricted"]);
    world.model.script([write("file", "early"), say("a plan"), say("a better plan")]);
    assert_has(
        world.run(&["send", "--wait", "/workflow ship-it the thing"]).fails(3),
        "leave the stage plan",
    );
    assert_has(world.model.last().results()[0], "the mode is plan");
    assert_eq!(world.info()["progress"][0], "Workflow ship-it, stage 1 of 3: plan");
    world.run(&["deny", "-m", "think harder"]).ok();
    world.wait().fails(3);
    assert_has(world.model.last().text(), "think harder");

    world.crash_broker();
    world.model.script([
        write("file", "bad"),
        say("built"),
        say("fine"),
        write("file", "good"),
        say("built"),
        say("fine"),
    ]);
    world.run(&["approve"]).ok();
    world.wait().ok();
    assert_eq!(stages(&world), ["plan", "plan", "build", "test", "build", "test", "complete"]);
}

#[test]
fn the_stage_stays_in_the_context_through_compaction_and_a_loop_ends() {
    let world = world(&["context.window=10000"]);
    world.model.play(ramble);
    world.run(&["send", "--wait", "/workflow ship-it the thing"]).fails(3);
    world.run(&["approve"]).ok();
    assert_has(world.wait().fails(1), "is failed: The workflow ship-it has failed");
    assert!(!world.events_of("compaction").is_empty());
    assert_has(world.model.last().text(), "The stage is now test. Do only this, then stop:\nLook it over.");
    assert_has(world.run(&["log"]).ok(), "has failed: build began 5 times");
}

#[test]
fn a_broken_file_is_reported_with_its_line_before_anything_starts() {
    let world = world(&[]);
    for (old, new, fault) in [
        ("= \"build\"\n\n", "= \"nowhere\"\n\n", "broken.toml:16: there is no stage named `nowhere`"),
        ("gate =", "gait =", "broken.toml:6: unknown field `gait`"),
        ("name = \"test\"", "name = \"plan\"", "broken.toml:13: an earlier stage has this name"),
    ] {
        world.write("../home/workflows/broken.toml", format!("{SHIP}\n").replace(old, new));
        assert_has(world.run(&["send", "/workflow broken"]).fails(1), fault);
    }
    assert_has(world.send("/workflow"), "`bugfix`: Fix a bug, test first");
    assert!(world.events_of("user").is_empty());
}
