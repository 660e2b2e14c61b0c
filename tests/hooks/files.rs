//! Where hooks are read from, their trust, and what is said of mistakes.

use super::*;

#[test]
fn every_file_counts_and_a_projects_only_with_trust() {
    let world = World::new();
    let own = [
        "../home/hooks.json",
        "../.claude/settings.json",
        "../.claude/settings.local.json",
        "../.codex/hooks.json",
    ];
    let of_project = [".snaga/hooks.json", PROJECT_FILE, ".claude/settings.local.json", ".codex/hooks.json"];
    for file in own.iter().chain(&of_project) {
        let hooks =
            declared([("UserPromptSubmit", "", json!(format!("echo from {file}"))), ("Stop", "", keep())]);
        world.write(file, format!("\u{feff}{hooks}\r\n"));
    }
    world.create("s", &[]);
    let said = || world.turn("go", []).said().last().unwrap().matches("from .").count();
    assert_eq!(said(), 4);
    assert_has(log(&world), "settings.json: snaga ignores 1 hook until you run `snaga trust`");
    assert_has(world.send("/hooks"), "Ignored in .codex/hooks.json: the UserPromptSubmit hook");
    assert_has(world.run(&["trust"]).ok(), ".claude/settings.local.json");
    assert_eq!(said(), 8);
    assert_eq!(inputs(&world).len(), 2, "a hook that several files have runs once in each turn");
}

#[test]
fn a_hook_whose_entry_or_script_has_changed_needs_trust_again_and_no_other_does() {
    let world = World::new();
    let write_hooks = |second: &str| {
        let hooks =
            ["sh first.sh", second, "echo third"].map(|command| ("UserPromptSubmit", "", json!(command)));
        world.write(PROJECT_FILE, declared(hooks));
    };
    let said = || world.turn("go", []).said().last().unwrap().lines().skip(2).collect::<Vec<_>>().join(" ");
    write_hooks("echo second");
    world.write("first.sh", "echo first");
    world.run(&["trust"]).ok();
    world.create("s", &[]);
    assert_eq!(said(), "first second third </snaga>");
    write_hooks("echo pulled");
    world.write("first.sh", "echo rewritten");
    assert_eq!(said(), "third </snaga>");
    world.run(&["trust"]).ok();
    assert_eq!(said(), "rewritten pulled third </snaga>");
}

#[test]
fn an_untrusted_project_cannot_turn_the_users_hooks_off() {
    let world = World::new();
    world.write("../.claude/settings.json", declared([("Stop", "", keep())]));
    world.write(PROJECT_FILE, r#"{"disableAllHooks": true}"#);
    world.create("s", &[]);
    world.turn("go", []);
    world.run(&["trust"]).ok();
    world.turn("go", []);
    assert_eq!(inputs(&world).len(), 1);
    assert_has(world.send("/hooks"), "`disableAllHooks` is set");
}

#[test]
fn doctor_names_all_that_is_ignored_and_one_mistake_costs_nothing_else() {
    let world = World::new();
    let hooks = declared([
        ("PreToolUse", "(", json!("exit 2")),
        ("PreTooluse", "", json!("exit 2")),
        ("Notification", "", json!("true")),
        ("Stop", "", json!({"type": "prompt", "prompt": "Is it done?"})),
        ("Stop", "", json!({"type": "command"})),
        (
            "SessionStart",
            "",
            json!({"command": "echo", "args": ["it's", "${CLAUDE_PROJECT_DIR}/a b"], "statusMessage": "hi"}),
        ),
    ]);
    let mut settings: Value = serde_json::from_str(&hooks).unwrap();
    settings["model"] = "opus".into();
    settings["Permissions"] = json!({});
    settings["permissions"] =
        json!({"defaultMode": "plan", "deny": ["WebSearch", "Bash(curl * | sh)", "Bash(rm *)"]});
    settings["sandbox"] = json!({"network": {"allowLocalBinding": true}});
    world.write(PROJECT_FILE, settings.to_string());
    world.write(".codex/hooks.json", "{\n\"hooks\": {,}}");
    world.run(&["trust"]).ok();
    world.create("s", &[]);
    assert_has(world.turn("go", []).system(), &format!("it's {}/a b", world.project.display()));

    let report = doctor(&world);
    let expected = [
        "taken over: .claude/settings.json: 1 deny rule",
        "taken over: .claude/settings.json: the SessionStart hook",
        "its matcher is not a regular expression",
        "did you mean `PreToolUse`?",
        "`Notification`, because snaga's setting `notify.command`",
        "a \"prompt\" hook of Stop",
        "`Permissions`, because it must be written `permissions`",
        "a hook of Stop, because it has no command",
        "`hooks.SessionStart[0].hooks[0].statusMessage`",
        "the field `model`",
        "the field `permissions.defaultMode`",
        "the field `sandbox.network.allowLocalBinding`",
        "\"WebSearch\" in `permissions.deny`, because snaga has no such tool",
        "joins several commands",
        "hooks.json is ignored: it is not a JSON object: key must be a string at line 2",
    ];
    expected.iter().for_each(|part| assert_has(&report, part));
}

#[test]
fn doctor_names_hooks_in_toml_those_of_plugins_and_the_env_file() {
    let world = World::new();
    let hooks = declared([
        ("SessionStart", "", json!("echo A=1 >> $CLAUDE_ENV_FILE")),
        ("SessionStart", "", json!("sh ~/setup.sh")),
        ("Stop", "", json!("true")),
    ]);
    world.write("../.claude/settings.json", &hooks);
    world.write("../setup.sh", "echo B=2 >> \"$CLAUDE_ENV_FILE\"");
    world.write(PROJECT_FILE, json!({"enabledPlugins": {"guard@market": true}}).to_string());
    world.write("../.claude/plugins/cache/market/guard/1.0/hooks/hooks.json", &hooks);
    world.write("../.codex/plugins/cache/market/lint/local/hooks/hooks.json", &hooks);
    world.write(".codex/config.toml", "[hooks.state]\n[[hooks.PreToolUse]]\nmatcher = 'Bash'");

    let report = doctor(&world);
    let expected = [
        "config.toml: each hook under `hooks.PreToolUse`, because snaga reads Codex's hooks only from",
        "guard/1.0/hooks/hooks.json: each hook of this plugin, because snaga loads no plugins",
        "lint/local/hooks/hooks.json: each hook of this plugin",
        "`enabledPlugins`, because snaga loads no plugins, and runs none of their hooks",
        "`CLAUDE_ENV_FILE` in the SessionStart hook `echo A=1",
        "`CLAUDE_ENV_FILE` in the SessionStart hook `sh ~/setup.sh`, because a hook cannot set variables",
    ];
    expected.iter().for_each(|part| assert_has(&report, part));
    assert_lacks(&report, "hooks.state");
    assert_lacks(&report, "in the Stop hook");
}

#[test]
fn a_session_without_hooks_logs_and_keeps_nothing_for_them() {
    let world = World::with_session(&[]);
    world.turn("go", [write("a", "text"), shell("true")]);
    world.run(&["kill", "-t", "s"]).ok();
    assert!(world.events_of("remark").iter().all(|event| event["about"] != "hook"));
    assert!(!world.home.join("data/transcripts").exists());
}
