//! Hooks at the start and the end of a session, of a turn and of a compaction.

use super::*;

#[test]
fn each_event_of_a_session_comes_once_and_in_order() {
    let events =
        ["SessionStart", "SessionEnd", "UserPromptSubmit", "PreCompact", "PostCompact", "Stop", "Interrupt"];
    let world = hooked_with(&["context.keep_turns=0"], events.map(|event| (event, "", keep())));
    world.model.script([say(filler("a", 9000)), say(filler("b", 9000))]);
    world.ask("one");
    world.ask("two");
    world.model.play(|exchange| exchange.reply(say("Things happened.")));
    for command in ["/compact", "/clear"] {
        world.send(command);
        world.wait().ok();
    }
    world.model.script([shell(world.gate())]);
    world.send("three");
    eventually("the command runs", || !world.events_of("tool_started").is_empty());
    world.send("/interrupt");
    world.wait();
    world.run(&["kill", "-t", "s"]).ok();
    world.run(&["kill", "-t", "s"]);
    world.ask("four");
    let expected = "SessionStart startup, UserPromptSubmit, Stop, UserPromptSubmit, Stop, PreCompact manual, \
                    PostCompact manual, SessionStart compact, SessionEnd clear, SessionStart clear, UserPromptSubmit, \
                    Interrupt, SessionEnd other, SessionStart resume, UserPromptSubmit, Stop";
    assert_eq!(events_seen(&world).join(", "), expected);
    assert_eq!(inputs(&world)[1]["prompt"], "one");
    assert_has(inputs(&world)[6]["compact_summary"].as_str().unwrap(), "Things happened.");
}

#[test]
fn a_script_has_a_start_and_an_end() {
    let world = hooked(["SessionStart", "Stop", "SessionEnd"].map(|event| (event, "", keep())));
    world.model.script([say("the answer")]);
    assert_eq!(world.run(&["-p", "go"]).ok(), "the answer\n");
    assert_eq!(events_seen(&world), ["SessionStart startup", "Stop", "SessionEnd other"]);
    assert_eq!(inputs(&world)[1]["last_assistant_message"], "the answer");
}

#[test]
fn context_keeps_the_prefix_and_that_of_the_start_outlasts_a_compaction() {
    let hooks = [
        ("SessionStart", "startup", json!("echo the sprint ends today")),
        ("UserPromptSubmit", "", json!("date +at-%N")),
    ];
    let world = hooked_with(&["context.keep_turns=0"], hooks);
    world.model.script([say(filler("a", 9000)), say(filler("b", 9000))]);
    world.ask("one");
    let first = world.model.last();
    world.ask("two");
    assert_has(first.system(), "the sprint ends today");
    assert!(world.model.last().extends(&first));
    assert_eq!(world.model.last().text().matches("hooks:\nat-").count(), 2);

    world.model.play(|exchange| exchange.reply(say("Things happened.")));
    world.send("/compact");
    world.wait().ok();
    assert_eq!(world.events_of("compaction").len(), 1);
    assert_eq!(world.turn("three", []).text().matches("the sprint ends today").count(), 1);
}

#[test]
fn a_hook_can_keep_the_context_from_being_compacted() {
    let world =
        hooked_with(&["context.keep_turns=0"], [("PreCompact", "manual", json!("echo not now >&2; exit 2"))]);
    world.model.script([say(filler("a", 9000)), say(filler("b", 9000))]);
    world.ask("one");
    world.ask("two");
    world.send("/compact");
    world.wait();
    assert_has(log(&world), "A hook keeps the context as it is: not now");
    assert!(world.model.summaries().is_empty());
}

#[test]
fn a_blocked_message_never_reaches_the_model() {
    let guard =
        "if grep -q customer; then test -e wait && touch begun && cat gate; echo no names >&2; exit 2; fi";
    let world = hooked([("UserPromptSubmit", "", json!(guard))]);
    let refusal = world.run(&["send", "--wait", "customer one"]).fails(1);
    assert_has(refusal, "a hook kept the message from the agent: no names");
    assert!(world.model.requests().is_empty());

    // One that steers a turn does not end it.
    world.model.script([shell(world.gate()), say("done")]);
    world.send("work");
    eventually("the command runs", || !world.events_of("tool_started").is_empty());
    world.send("customer two");
    world.open_gate();
    world.wait().ok();

    // Neither an interrupt nor a crash gets one past its hook.
    world.write("wait", "");
    world.send("customer three");
    eventually("the hook runs", || exists(&world, "begun"));
    world.send("/interrupt");
    world.wait();
    assert_has(world.run(&["send", "/btw who?"]).fails(1), "the hooks have yet to pass a message");
    world.crash_broker();
    std::fs::remove_file(world.project.join("wait")).unwrap();
    assert_has(world.turn("more", []).text(), "work");
    world.model.requests().iter().for_each(|request| assert_lacks(request.text(), "customer"));
}

#[test]
fn a_blocked_message_reaches_no_other_sessions_model() {
    let guard = "if grep -q customer; then test -e wait && touch begun && cat gate; exit 2; fi";
    let world = hooked([("UserPromptSubmit", "", json!(guard))]);
    world.run(&["send", "--wait", "customer one"]).fails(1);
    world.turn("mend the gate", []);
    assert_eq!(world.info()["title"], "mend the gate");

    // The hook is interrupted before it has judged this one.
    world.gate();
    world.write("wait", "");
    world.send("customer two");
    eventually("the hook runs", || exists(&world, "begun"));
    world.send("/interrupt");
    world.wait();
    world.run(&["rename", "earlier"]).ok();

    world.create("s", &["hints.recent=true"]);
    world.send("/review from earlier");
    let told = world.turn("go on", []).text();
    assert_has(&told, "Asked: mend the gate");
    assert_has(&told, "- mend the gate");
    assert_lacks(&told, "customer");
    assert_has(world.run(&["history"]).ok(), "customer one");
}

#[test]
fn a_stop_hook_sends_the_agent_back_and_is_overruled_after_eight_times() {
    let world = hooked([
        ("Stop", "", keep()),
        ("Stop", "", json!("test -e fixed || { echo the tests fail >&2; exit 2; }")),
    ]);
    world.model.script([say("done"), shell("touch fixed"), say("now done")]);
    assert_has(world.ask("go"), "now done");
    assert_has(world.model.last().text(), "does not let you stop yet: the tests fail");
    assert_eq!(
        inputs(&world).iter().map(|input| input["stop_hook_active"] == true).collect::<Vec<_>>(),
        [false, true]
    );

    std::fs::remove_file(world.project.join("fixed")).unwrap();
    world.model.play(|exchange| exchange.reply(say("done")));
    world.ask("again");
    assert_eq!(world.model.requests().len(), 3 + 9);
    assert_has(log(&world), "from stopping 8 times, and are overruled");
}

#[test]
fn a_hook_can_end_the_turn() {
    let world = hooked([(
        "PostToolUse",
        "Write",
        answering(json!({"continue": false, "stopReason": "the build is broken"})),
    )]);
    world.model.script([calls([
        ("write_file", json!({"path": "a", "content": ""})),
        ("shell", json!({"command": "touch b"})),
    ])]);
    assert_has(world.run(&["send", "--wait", "go"]).fails(1), "has ended it: the build is broken");
    assert!(exists(&world, "a") && !exists(&world, "b"));
    assert_eq!(world.output("echo on"), "on\n");
}

#[test]
fn a_sub_agent_in_a_worktree_has_the_hooks_and_rules_that_are_not_committed() {
    let world = World::new();
    world.write("kept", "kept-7741");
    world.commit_all();
    let events = ["SessionStart", "SubagentStart", "SubagentStop", "UserPromptSubmit"];
    world.write(".snaga/hooks.json", declared(events.map(|event| (event, "", keep()))));
    world.write(".claude/guard.sh", "echo not from here >&2; exit 2");
    world.write(
        ".claude/settings.local.json",
        declared([("PreToolUse", "Bash", json!("sh $CLAUDE_PROJECT_DIR/.claude/guard.sh"))]),
    );
    world.write(PROJECT_FILE, json!({"permissions": {"deny": ["Read(./kept)"]}}).to_string());
    world.run(&["trust"]).ok();
    world.create("s", &[]);
    world.send("/type multi-agent");
    world.model.play(|exchange| {
        let request = exchange.request.clone();
        exchange.reply(match (request.system().contains("with the role"), request.results().is_empty()) {
            (false, true) => {
                call("start_agent", json!({"role": "helper", "brief": "help", "worktree": true}))
            }
            (true, true) => {
                calls([("shell", json!({"command": "true"})), ("read_file", json!({"path": "kept"}))])
            }
            (_, false) => say(request.results().join("\n")),
        });
    });
    world.ask("go");
    assert_has(world.model.last().text(), "a hook blocks it: not from here");
    assert_has(world.model.last().text(), "the rule `read(./kept)` denies it");
    assert_eq!(
        events_seen(&world),
        ["SessionStart startup", "UserPromptSubmit", "SubagentStart", "SubagentStop"]
    );
    let inputs = inputs(&world);
    assert_eq!(
        json!([inputs[3]["agent_type"], inputs[3]["session_id"]]),
        json!(["helper", inputs[0]["session_id"]])
    );
    assert_has(inputs[3]["cwd"].as_str().unwrap(), "project.worktrees");
}
