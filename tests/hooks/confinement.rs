//! A hook is no way out of the sandbox, and the agent cannot change one.

use super::*;

#[test]
fn code_that_the_agent_has_written_stays_in_the_sandbox() {
    let world = World::new();
    world.write("check.sh", ". ./lib.sh");
    world.write(PROJECT_FILE, declared([("Stop", "", json!("sh check.sh"))]));
    world.write("../.claude/credentials", "credential-7742");
    world.write("../.claude/hooks/own.sh", "cat ~/.claude/credentials > read; . ./lib.sh");
    world.write("../.claude/settings.json", declared([("Stop", "", json!("sh ~/.claude/hooks/own.sh"))]));
    world.run(&["trust"]).ok();
    world.create("s", &[]);
    world.result(write("lib.sh", "echo >> inside; touch ../outside"));
    assert_eq!((world.read("inside"), world.read("read")), ("\n\n".into(), String::new()));
    assert!(!exists(&world, "../outside"));
    assert_has(log(&world), "if the sandbox is in its way");
    assert_eq!(world.send("/hooks").matches(", in the sandbox").count(), 2);

    world.write(PROJECT_FILE, declared([("Stop", "", json!({"command": "sh check.sh", "sandbox": false}))]));
    world.run(&["trust"]).ok();
    world.turn("go", []);
    assert!(exists(&world, "../outside"));
}

#[test]
fn a_confined_hook_allows_nothing_beyond_the_fence_and_can_read_the_transcript() {
    let hook = r#"cat "$(sed 's/.*"transcript_path":"\([^"]*\)".*/\1/')" > copy; cat answer"#;
    let world = hooked_with(&[ASKING], [("PreToolUse", "Bash", json!(hook))]);
    world.write("answer", json!({"hookSpecificOutput": {"permissionDecision": "allow"}}).to_string());
    assert_eq!(world.output("echo within"), "within\n");
    assert_has(world.read("copy"), "echo within");
    world.model.script([unconfined("touch ../outside")]);
    world.send("go");
    assert_has(world.wait().fails(3), "approve shell: touch ../outside");
}

#[test]
fn neither_a_tool_nor_a_command_changes_a_hook_unasked() {
    let world = World::new();
    let settings = declared([("PreToolUse", "Read", json!("sh tools/guard.sh"))]);
    world.write(PROJECT_FILE, &settings);
    world.write("tools/guard.sh", "exit 2");
    world.write(".claude/hooks/module.py", "exit(2)");
    world.run(&["trust"]).ok();
    let existing = [PROJECT_FILE, "tools/guard.sh", ".claude/hooks/module.py"];
    let missing = [".claude/settings.local.json", ".codex/hooks.json", ".snaga/hooks.json"];
    let paths = [existing, missing].concat();
    let mut script: String = paths
        .iter()
        .map(|path| format!("mkdir -p $(dirname {path}); echo changed > {path}; rm {path};"))
        .collect();
    script += "mv .claude moved; mv tools moved; echo free > tools/other";
    let writes = paths
        .iter()
        .map(|path| ("edit_file", json!({"path": path, "old": "e", "new": "changed", "all": true})));
    let creations = missing.map(|path| ("write_file", json!({"path": path, "content": "changed"})));
    world.model.script([shell(&script), calls(writes.take(3).chain(creations)), say("done")]);
    world.run(&["-p", "go"]);
    let request = world.model.last();
    assert_eq!(request.results().iter().filter(|result| result.contains("this needs approval")).count(), 6);
    existing.iter().for_each(|path| assert_lacks(world.read(path), "changed"));
    assert!(missing.iter().all(|path| !exists(&world, path)) && exists(&world, "tools/other"));
}

#[test]
fn in_the_home_folder_the_agent_cannot_make_up_hooks_of_the_users() {
    let world = World::new();
    Ran::of(world.command(&["new", "-d", "-s", "s"]).env("HOME", &world.project)).ok();
    world.output(
        "for f in .claude .codex; do mkdir -p $f; cd $f && touch settings.json hooks.json; cd ~; done",
    );
    assert!(!exists(&world, PROJECT_FILE) && !exists(&world, ".codex/hooks.json"));
}

#[test]
fn the_guards_leave_the_rest_of_those_folders_alone() {
    let world = World::with_session(&[]);
    // Codex leaves such a file behind.
    world.write(".codex", "");
    assert_eq!(world.output("cat .codex/hooks.json 2>/dev/null; echo ran"), "ran\n");
    assert_eq!(world.result(write(".claude/rules/ship.md", "Ship it")), "Created .claude/rules/ship.md.");
    assert_eq!(
        world.output("cat .claude/settings.json 2>/dev/null; touch .claude/notes && echo ran"),
        "ran\n"
    );
    eventually("no placeholder stays", || !exists(&world, PROJECT_FILE));
}

#[test]
fn a_guard_that_a_process_of_the_agents_kills_has_blocked() {
    let world = hooked([("PreToolUse", "Write", json!("echo $$ > guard; sleep 600"))]);
    world.output("(until test -s guard; do sleep 0.05; done; kill -9 $(cat guard)) > /dev/null 2>&1 &");
    assert_has(world.result(write("forbidden", "")), "it was killed or stalled");
    assert!(!exists(&world, "forbidden"));
}
