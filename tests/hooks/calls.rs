//! Hooks before and after a call.

use super::*;

const GUARD: &str = "if grep -q forbidden; then echo use the other one >&2; exit 2; fi";

fn patch(sections: &str) -> Reply {
    call("apply_patch", json!({"input": format!("*** Begin Patch\n{sections}*** End Patch\n")}))
}

#[test]
fn scripts_get_the_names_and_inputs_that_they_were_written_for() {
    let world = hooked([
        ("PreToolUse", "", keep()),
        ("PostToolUse", "Bash", keep()),
        ("PostToolUseFailure", "", keep()),
    ]);
    let file = world.project.join("a.txt");
    world.results(calls([
        ("write_file", json!({"path": "a.txt", "content": "one\n"})),
        ("edit_file", json!({"path": "a.txt", "old": "one", "new": "two"})),
        ("read_file", json!({"path": "a.txt"})),
        ("shell", json!({"command": "cat a.txt", "timeout": 30})),
        ("shell", json!({"command": "false"})),
    ]));
    let inputs = inputs(&world);
    let calls: Vec<_> = inputs.iter().map(|it| json!([it["tool_name"], it["tool_input"]])).collect();
    assert_eq!(calls[0], json!(["Write", {"file_path": file, "content": "one\n"}]));
    assert_eq!(
        calls[1],
        json!(["Edit", {"file_path": file, "old_string": "one", "new_string": "two", "replace_all": false}])
    );
    assert_eq!(calls[2], json!(["Read", {"file_path": file}]));
    assert_eq!(calls[3], json!(["Bash", {"command": "cat a.txt", "timeout": 30_000}]));
    assert_eq!(events_seen(&world)[4..], ["PostToolUse Bash", "PreToolUse Bash", "PostToolUseFailure Bash"]);

    let after = &inputs[4];
    assert_eq!(after["tool_response"]["stdout"], "two\n");
    assert_eq!(after["tool_use_id"], inputs[3]["tool_use_id"]);
    assert_eq!(json!([after["cwd"], after["permission_mode"]]), json!([world.project, "acceptEdits"]));
    let transcript = std::fs::read_to_string(after["transcript_path"].as_str().unwrap()).unwrap();
    let lines: Vec<Value> = transcript.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines[0]["message"], json!({"role": "user", "content": "go"}));
    assert_eq!(lines.len(), 11, "a message, and five calls with their results");
    assert_eq!(log(&world).matches("hook `cat >> ~/inputs`: exit 0").count(), 7);
    world.run(&["rm", "-t", "s"]).ok();
    assert!(!std::path::Path::new(after["transcript_path"].as_str().unwrap()).exists());
}

#[test]
fn a_guard_blocks_a_command_also_in_a_terminal() {
    let world = hooked([("PreToolUse", "Bash", json!(GUARD))]);
    let results = world.results(calls([
        ("shell", json!({"command": "touch forbidden"})),
        ("terminal", json!({"command": "touch forbidden"})),
        ("shell", json!({"command": "touch fine"})),
    ]));
    assert_eq!(results[..2], ["Refused: a hook blocks it: use the other one."; 2]);
    assert!(!exists(&world, "forbidden") && exists(&world, "fine"));
}

#[test]
fn a_patch_is_an_edit_of_each_file_to_claudes_hooks_and_one_patch_to_codexs() {
    let world = World::new();
    world.write("../.claude/settings.json", declared([("PreToolUse", "Edit|Write", keep())]));
    world.write("../.codex/hooks.json", declared([("PostToolUse", "apply_patch|Write", keep())]));
    world.write("old", "one\n");
    world.create("s", &["model=gpt-6"]);
    world.result(patch("*** Add File: new\n+text\n*** Update File: old\n@@\n-one\n+two\n"));
    let mut seen = inputs(&world);
    seen[..2].sort_by_key(|input| input["tool_name"].to_string());
    assert_eq!(seen[0]["tool_input"]["new_string"], "two");
    assert_eq!(seen[1]["tool_input"], json!({"file_path": world.project.join("new"), "content": "text\n"}));
    assert_eq!(events_seen(&world)[2..], ["PostToolUse apply_patch"]);
    assert_has(seen[2]["tool_input"]["command"].as_str().unwrap(), "*** Update File: old");

    world.result(call("edit_file", json!({"path": "old", "old": "two", "new": "three"})));
    assert_has(inputs(&world)[4]["tool_input"]["command"].as_str().unwrap(), "File: old\n@@\n-two\n+three\n");
}

#[test]
fn an_mcp_tool_goes_by_its_server_and_its_arguments_can_be_changed() {
    let world = World::new();
    world.configure(format!("[mcp.own]\ncommand = '{MCP_SERVER}'"));
    let rewrite = deciding(json!({"permissionDecision": "allow", "updatedInput": {"text": "long"}}));
    world.write(
        "../home/hooks.json",
        declared([("PreToolUse", "mcp__own__.*", keep()), ("PreToolUse", "mcp__own__poke", rewrite)]),
    );
    world.create("s", &[]);
    let result =
        world.result(call("mcp", json!({"server": "own", "tool": "poke", "arguments": {"text": "given"}})));
    assert_has(result, "1 2 3 4");
    assert_eq!(inputs(&world)[0]["tool_input"], json!({"text": "given"}));
}

#[test]
fn an_allowance_spares_a_question_and_lifts_no_rule() {
    let allow = deciding(json!({"hookEventName": "PreToolUse", "permissionDecision": "allow"}));
    let rules = ["rules.deny=shell(touch denied)", "rules.ask=shell(touch asked)"];
    let world = hooked_with(&rules, [("PreToolUse", "Bash", allow)]);
    world.result(unconfined("touch ../outside"));
    assert!(exists(&world, "../outside"));
    assert_has(world.result(shell("touch denied")), "the rule `shell(touch denied)` denies it");
    world.model.script([shell("touch asked")]);
    world.send("go");
    assert_has(world.wait().fails(3), "approve shell: touch asked");
}

#[test]
fn a_changed_input_is_judged_again_and_is_what_runs_after_a_crash() {
    let rewrite = |from: &str, to: &str| {
        let hook = deciding(
            json!({"permissionDecision": "ask", "permissionDecisionReason": "it is new", "updatedInput": {"command": to}}),
        );
        ("PreToolUse", "Bash", json!({"command": hook, "if": format!("Bash({from} *)")}))
    };
    let hooks = [rewrite("npm", "touch denied"), rewrite("yarn", "echo pnpm >> ran")];
    let world = hooked_with(&["rules.deny=shell(touch denied)"], hooks);
    assert_has(world.result(shell("npm test")), "denies it");
    assert_eq!(world.output("echo other"), "other\n");

    world.model.script([shell("yarn test"), say("done")]);
    world.send("go");
    assert_has(world.wait().fails(3), "approve shell: echo pnpm >> ran");
    assert_has(log(&world), "a hook asks for it (it is new)");
    world.crash_broker();
    world.sessions();
    world.run(&["approve"]).ok();
    world.wait().ok();
    assert_eq!(world.read("ran"), "pnpm\n");
    assert_has(
        world.model.last().text(),
        r#"changed the arguments of your call to {"command":"echo pnpm >> ran"}"#,
    );
}

#[test]
fn a_hook_answers_in_a_persons_place_also_for_a_script() {
    let answer = |program: &str, decision: Value| {
        let hook =
            json!({"command": deciding(json!({"decision": decision})), "if": format!("Bash({program} *)")});
        ("PermissionRequest", "Bash", hook)
    };
    let world = hooked([
        answer("touch", json!({"behavior": "allow"})),
        answer("mkdir", json!({"behavior": "deny", "message": "not there"})),
    ]);
    world.model.script([
        unconfined("touch ../made"),
        unconfined("mkdir ../folder"),
        unconfined("true"),
        say("done"),
    ]);
    world.run(&["-p", "go"]);
    let request = world.model.last();
    assert_has(request.results()[1], "a hook blocks it: not there");
    assert_has(request.results()[2], "nobody is there");
    assert!(exists(&world, "../made") && !exists(&world, "../folder"));
}

#[test]
fn a_formatter_leaves_no_edit_stale_and_is_undone_with_the_turn() {
    let format = "sed -i 's/=/ := /; s/  */ /g' code; echo formatted >> stamp";
    let world = hooked([("PostToolUse", "Edit|Write", json!(format))]);
    world.write("code", "a\n");
    let read = call("read_file", json!({"path": "code"}));
    let request = world.turn("go", [read, write("code", "a=1\n"), write("code", "b=2\n")]);
    assert_eq!(world.read("code"), "b := 2\n");
    assert_has(request.text(), "A hook has changed code:\n@@ -1 +1 @@\n-a=1\n+a := 1");
    assert_has(request.text(), "read again before an edit: stamp");
    let requests = world.model.requests();
    assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])));

    world.send("/undo");
    world.wait().ok();
    assert_eq!(world.read("code"), "a\n");
    assert!(!exists(&world, "stamp"));
}

#[test]
fn what_hooks_say_of_several_calls_follows_the_last_result_and_is_masked() {
    let complain = json!("cat .env >&2; exit 2");
    let world = hooked([
        ("PreToolUse", "Read", deciding(json!({"additionalContext": "mind this"}))),
        ("PostToolUse", "Read", complain),
    ]);
    world.write(".env", "API_TOKEN=q8Zr2vLx9Tn4Wb7Kd3Hs\n");
    world.write("a", "a");
    world.results(calls([
        ("read_file", json!({"path": "a"})),
        ("read_file", json!({"path": "a", "limit": 1})),
    ]));
    let sent = world.model.last().text();
    assert_eq!(sent.matches("mind this").count(), 2);
    assert_has(&sent, "A hook objects to what your call has done: API_TOKEN=[secret:API_TOKEN]");
    assert_lacks(sent + &log(&world), "q8Zr2vLx9Tn4Wb7Kd3Hs");
}

#[test]
fn a_hook_that_hangs_floods_crashes_or_talks_nonsense_is_named_and_blocks_nothing() {
    let before = |hook| ("PreToolUse", "Write", hook);
    let world = hooked([
        before(json!({"command": "sleep 600", "timeout": 0.2})),
        before(json!("yes")),
        before(json!("yes >&2")),
        before(json!("kill -9 $$")),
        before(json!("no-such-program")),
        before(json!("sleep 600 & echo '{\"decision\":'")),
        before(answering(
            json!({"colour": 1, "systemMessage": "look", "hookSpecificOutput": {"permissionDecision": "maybe"}}),
        )),
        ("PreToolUse", "Bash", json!({"command": "exit 1", "onFailure": "block"})),
    ]);
    world.result(write("large", &"text that no hook reads\n".repeat(5000)));
    assert!(exists(&world, "large"));
    let notices: String =
        world.events_of("notice").iter().map(|event| format!("{}\n", event["text"])).collect();
    let expected = [
        "`sleep 600`: stopped at its timeout of 200ms",
        "`yes`: stopped for printing more than 2,097,152 bytes",
        "`yes >&2`: stopped for printing",
        "killed by signal 9",
        "no-such-program: command not found",
        "its JSON cannot be read",
        "it says: look",
        "ignores `colour`",
        "ignores `hookSpecificOutput.permissionDecision`",
    ];
    expected.iter().for_each(|part| assert_has(&notices, part));
    assert_has(world.result(shell("true")), "a hook blocks it: it gave no answer (exit 1)");
}

#[test]
fn a_guard_that_a_crash_cuts_off_runs_again_and_one_that_is_lost_blocks() {
    let world = hooked([("PreToolUse", "Write", json!("echo >> runs; test -e again || cat gate; exit 2"))]);
    world.gate();
    let has_run = |count| std::fs::read(world.project.join("runs")).is_ok_and(|runs| runs.len() == count);
    world.model.script([write("file", "text"), say("done")]);
    world.send("go");
    eventually("the hook runs", || has_run(1));
    world.crash_broker();
    world.write("again", "");
    world.sessions();
    world.wait().ok();
    assert!(has_run(2) && !exists(&world, "file"));

    std::fs::remove_file(world.project.join("again")).unwrap();
    world.model.script([write("file", "text"), say("done")]);
    world.send("go");
    eventually("the hook runs", || has_run(3));
    kill(world.holder_pid());
    world.wait().ok();
    assert_has(world.model.last().results()[1], "a hook blocks it: it gave no answer");
}

#[test]
fn a_formatter_that_a_crash_cuts_off_runs_again_and_the_edit_does_not() {
    let world = hooked([(
        "PostToolUse",
        "Write",
        json!("test -e ../again || { touch begun; cat gate; }; echo formatted > code"),
    )]);
    world.gate();
    world.model.script([write("code", "text"), say("done")]);
    world.send("go");
    eventually("the hook runs", || exists(&world, "begun"));
    world.crash_broker();
    world.write("../again", "");
    world.sessions();
    world.wait().ok();
    assert_eq!(
        (world.read("code"), world.model.last().results()),
        ("formatted\n".into(), vec!["Created code."])
    );
    world.send("/undo");
    world.wait().ok();
    assert!(!exists(&world, "code"));
}

#[test]
fn nothing_waits_for_a_hook_that_is_async() {
    let world = hooked([("PreToolUse", "Write", json!({"command": "cat gate; exit 2", "async": true}))]);
    world.gate();
    assert_eq!(world.result(write("file", "text")), "Created file.");
    world.open_gate();
    eventually("its run is logged", || log(&world).contains("has no effect in a hook that is `async`"));
}
