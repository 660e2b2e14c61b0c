//! Claude Code's permission rules.

use super::*;

fn permitting(file: &str, permissions: Value) -> World {
    let world = World::new();
    world.write(file, json!({"permissions": permissions}).to_string());
    world
}

#[test]
fn denials_and_questions_hold_without_trust_from_every_file() {
    let deny = [
        "Bash(git push:*)",
        "Read(./private/**)",
        "Edit(/etc/**)",
        "WebFetch",
        "Skill(deploy)",
        "Read(node_modules/**)",
    ];
    let world = permitting(PROJECT_FILE, json!({"deny": deny}));
    world
        .write(".claude/settings.local.json", json!({"permissions": {"ask": ["Bash(touch *)"]}}).to_string());
    world.write("../.claude/settings.json", json!({"permissions": {"deny": ["Read(*.key)"]}}).to_string());
    for file in ["private/notes", "deep/my.key", "node_modules/library.js"] {
        world.write(file, "text-7743");
    }
    world.create("s", &[]);
    let results = world.results(calls([
        ("shell", json!({"command": "true && git push origin"})),
        ("read_file", json!({"path": "private/notes"})),
        ("read_file", json!({"path": "deep/my.key"})),
        ("read_file", json!({"path": "node_modules/library.js"})),
        ("write_file", json!({"path": "etc/new", "content": ""})),
        ("web_fetch", json!({"url": "https://packages.example/"})),
        ("skill", json!({"name": "deploy"})),
    ]));
    results.iter().for_each(|result| assert_has(result, "denies it"));
    assert_lacks(world.output("cat private/notes deep/my.key"), "text-7743");
    assert_has(world.output("cat node_modules/library.js"), "text-7743");
    assert_has(world.send("/rules"), "`` read(*.key) ``: your settings of Claude Code");
    assert_has(world.run(&["send", "/rules remove read(*.key)"]).fails(1), "remove it there");

    world.model.script([shell("touch file")]);
    world.send("go");
    assert_has(world.wait().fails(3), "approve shell: touch file");
}

#[test]
fn what_a_project_allows_needs_trust_and_never_leaves_the_sandbox() {
    let world = World::new();
    let settings = |allowed: &str| {
        let permissions = json!({"allow": [allowed, "WebFetch(domain:docs.example)"]});
        json!({"permissions": permissions, "sandbox": {"network": {"allowedDomains": ["*.packages.example"]}}})
    };
    world.write(PROJECT_FILE, settings("Bash(touch:*)").to_string());
    let attempt = |reply: Reply| {
        world.model.script([reply, say("done")]);
        world.run(&["-p", "-c", ASKING, "go"]);
        world.model.last().results()[0].to_owned()
    };
    world.create("s", &[]);
    assert_has(attempt(shell("touch made")), "this needs approval");
    assert_has(world.send("/hosts"), "No host is listed");

    world.run(&["trust"]).ok();
    let mut with_more = settings("Bash(touch:*)");
    with_more["model"] = "opus".into();
    world.write(PROJECT_FILE, with_more.to_string());
    assert_eq!(attempt(shell("touch made")), "[exit 0]");
    assert_has(attempt(unconfined("touch ../made")), "this needs approval");
    assert_has(world.send("/hosts"), "allow `docs.example`: the project's .claude/settings.json");
    assert_has(world.send("/hosts"), "allow `*.packages.example`");

    world.write(PROJECT_FILE, settings("Bash").to_string());
    assert_has(attempt(shell("touch made")), "this needs approval");
    assert_has(doctor(&world), "snaga ignores what it allows until you run `snaga trust`");
}

#[test]
fn the_users_own_allowances_need_no_trust() {
    let world = permitting("../.claude/settings.json", json!({"allow": ["Edit(/src/**)"]}));
    world.create("s", &[ASKING]);
    assert_eq!(world.result(write("src/new", "text")), "Created src/new.");
}
