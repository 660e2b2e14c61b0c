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

#[test]
fn a_file_that_cannot_be_read_stops_the_agent_rather_than_lose_its_denials() {
    let whole = r#"{"permissions": {"deny": ["Bash(touch *)"]}}"#;
    let world = World::with_session(&[]);
    let cases: [(&str, &[u8], &str); 3] = [
        (PROJECT_FILE, b"{\"permissions\":\n{},}", "it is not a JSON object: trailing comma at line 2"),
        (".claude/settings.local.json", b"[]", "it is not a JSON object"),
        ("../.claude/settings.json", b"{\"\xff\": 1}", "line 1 is not UTF-8"),
    ];
    for (file, broken, cause) in cases {
        world.write(file, broken);
        let complaint = format!("{}, which may hold deny rules: {cause}", file.trim_start_matches("../"));
        assert_has(world.run(&["new", "-d"]).fails(1), &complaint);
        assert_has(world.run(&["send", "-t", "s", "--wait", "go"]).fails(1), &complaint);
        assert_has(world.run(&["doctor"]).out, &complaint);
        world.write(file, whole);
    }
    assert!(world.model.requests().is_empty());
    assert_has(world.result(shell("touch made")), "Refused");
}
