//! Rules by pattern, and the answers that add to them.

use std::os::unix::fs::symlink;

use crate::support::*;

const SECRET: &str = "the-hidden-words";

fn with_rules(toml: &str, settings: &[&str]) -> World {
    let world = World::new();
    world.configure(toml);
    world.create("s", settings);
    world
}

fn unconfined(command: &str) -> Reply {
    call("shell", json!({"command": command, "unconfined": true}))
}

fn read(path: &str) -> Reply {
    call("read_file", json!({"path": path}))
}

/// Says what becomes of a call in `s`. One that asks is denied.
fn outcome(world: &World, reply: Reply) -> &'static str {
    world.model.script([reply, say("ok")]);
    if world.run(&["send", "-t", "s", "--wait", "go"]).code == 3 {
        world.run(&["deny", "-t", "s"]).ok();
        world.wait().ok();
        return "asks";
    }
    if world.model.last().results().last().unwrap().starts_with("Refused") { "refused" } else { "runs" }
}

#[track_caller]
fn check(world: &World, rows: impl IntoIterator<Item = (Reply, &'static str)>) {
    for (reply, expected) in rows {
        let calls = format!("{:?}", reply.calls);
        assert_eq!(outcome(world, reply), expected, "{calls}");
    }
}

/// Has the model make one call in a session, and returns the approval that it waits for.
fn pending(world: &World, session: &str, reply: Reply) -> Value {
    world.model.script([reply]);
    world.run(&["send", "-t", session, "--wait", "go"]).fails(3);
    world.sessions().into_iter().find(|it| it["name"] == session).unwrap()["pending"].take()
}

#[test]
fn an_allow_rule_spares_the_question_and_nothing_rides_on_it() {
    let world = with_rules("rules.allow = ['shell(echo *)', 'edit(src/**)', 'unconfined(pwd)']", &[ASKING]);
    world.write("sub/file", "");
    symlink(&world.root, world.project.join("out")).unwrap();
    check(
        &world,
        [
            (shell("echo a | echo b && echo $(echo c)"), "runs"),
            (shell("cd sub && echo a"), "runs"),
            (shell("echo a && touch b"), "asks"),
            (shell("echo a > b"), "asks"),
            (shell("echo a > src/b"), "runs"),
            (shell("cd out && echo a"), "asks"),
            (call("shell", json!({"command": "echo a", "cwd": "out"})), "asks"),
            (unconfined("echo a"), "asks"),
            (unconfined("pwd"), "runs"),
            (unconfined("cd sub; pwd"), "asks"),
            (write("src/deep/a", ""), "runs"),
            (write("src/../a", ""), "asks"),
            (write("src/.git/hooks/a", ""), "asks"),
        ],
    );
    world.send("/mode plan");
    check(&world, [(write("src/c", ""), "refused"), (unconfined("pwd"), "refused")]);
}

#[test]
fn no_wildcard_and_no_link_opens_what_is_guarded() {
    let world = with_rules("rules.allow = ['edit', 'edit(~/**)', 'read(~/**)', 'read(~/.aws/config)']", &[]);
    world.write("../.ssh/key", SECRET);
    world.write("../.aws/config", "");
    check(
        &world,
        [
            (write("~/notes", ""), "runs"),
            (write("~/.bashrc", ""), "asks"),
            (write(".git/hooks/pre-commit", ""), "asks"),
            (read("~/.ssh/key"), "asks"),
            (read("~/.aws/config"), "runs"),
        ],
    );
    world.configure("rules.allow = ['edit(src/**)']");
    symlink(&world.root, world.project.join("src")).unwrap();
    check(&world, [(write("src/other", ""), "asks")]);
}

#[test]
fn deny_and_ask_outweigh_allow_and_every_permission() {
    let rules =
        "[rules]\nallow = ['shell']\nask = ['shell(date *)']\ndeny = ['shell(touch *)', 'unconfined(id)']";
    let world = with_rules(rules, &["permission=unrestricted"]);
    assert_has(world.result(shell("true; env sh -c 'touch a'")), "the rule `shell(touch *)` denies it");
    assert_has(world.result(shell("x=touch; $x a")), "write it out in plain words");
    check(&world, [(shell("echo touch; id"), "runs"), (unconfined("id"), "refused")]);
    assert!(!world.project.join("a").exists());

    let asked = pending(&world, "s", shell("echo $(date)"));
    assert_eq!(asked["why"], "the rule `shell(date *)` asks for it");
    assert_has(world.run(&["approve", "--project"]).fails(1), "offers no choice");
    world.model.script([say("ok")]);
    world.run(&["approve", "--always"]).ok();
    world.wait().ok();
    assert_eq!(world.events_of("tool_result").last().unwrap()["status"], "ok");
    check(&world, [(shell("echo $(date)"), "asks")]);

    // The user's own commands are theirs to judge, and a goal's check is not.
    world.ask("!touch own");
    world.model.script([say("done")]);
    world.send("/goal anything --check 'touch checked'");
    assert_has(world.model.next().request.text(), "the rule `shell(touch *)` denies it");
    assert_eq!(["own", "checked"].map(|name| world.project.join(name).exists()), [true, false]);
}

#[test]
fn a_terminal_is_judged_by_the_lines_that_its_shell_gets() {
    let world = with_rules("rules.deny = ['shell(touch *)']", &[]);
    let open = |command| call("terminal", json!({"command": command, "wait": 0}));
    check(&world, [(open("touch a"), "refused"), (open("sh"), "runs")]);
    let id = world.info()["terminals"][0]["id"].clone();
    let typed = |text| call("terminal", json!({"id": id, "input": text, "wait": 0}));
    check(
        &world,
        [
            (typed("touch a\n"), "refused"),
            (typed("toux\u{7f}ch a\n"), "refused"),
            (typed("tou"), "runs"),
            (typed("ch a\n"), "refused"),
            (typed("ch b\r"), "refused"),
            (typed("x; echo > typed\n"), "runs"),
        ],
    );
    eventually("the last line has run", || world.project.join("typed").exists());
    assert!(!world.project.join("a").exists());
}

#[test]
fn a_denied_read_is_hidden_from_every_tool_and_command() {
    let world = World::new();
    world.write("open.txt", "the open words");
    world.commit_all();
    world.configure("rules.deny = ['read(*.private)', 'read(vault/**)', 'read(~/diary)']");
    for path in ["a.private", "deep/er/b.private", "vault/notes.md", "../diary", "behind-a-link"] {
        world.write(path, SECRET);
    }
    symlink("behind-a-link", world.project.join("c.private")).unwrap();
    symlink("a.private", world.project.join("AGENTS.md")).unwrap();
    world.write("vault/shot.png", png(4, 4));
    world.create("s", &["provider.images=true"]);

    let told = world.results(calls([
        ("read_file", json!({"path": "a.private"})),
        ("read_file", json!({"path": "behind-a-link"})),
        ("edit_file", json!({"path": "vault/notes.md", "old": "the", "new": "a"})),
        ("shell", json!({"command": "cat deep/er/b.private", "unconfined": true})),
        ("grep", json!({"pattern": "words"})),
        ("find_files", json!({"pattern": "*.md"})),
        ("search_code", json!({"query": "hidden words"})),
        ("shell", json!({"command": "grep -r words . ~/diary; ln a.private x; mv deep y; rm c.private; cat x y/*/*"})),
        ("shell", json!({"command": "cat behind-a-link *.private"})),
    ]));
    told[..4].iter().for_each(|result| assert_has(result, "denies it"));
    assert_has(&told[4], "the open words");
    assert_lacks(&told[5], "notes.md");
    assert_has(&told[7], "the open words");
    for reference in ["@a.private", "@vault/shot.png"] {
        assert_has(world.run(&["send", reference]).fails(1), "one of the user's rules");
    }
    assert_lacks(world.model.last().text(), SECRET);

    // A worktree's commands can name the main checkout, and a file may appear at any time.
    world.write("deep/er/later.private", SECRET);
    world.run(&["new", "-d", "-s", "beside", "--worktree"]).ok();
    world.model.script([shell("grep -r words ../../project"), say("ok")]);
    world.run(&["send", "-t", "beside", "--wait", "go"]).ok();
    assert_has(world.model.last().text(), "the open words");
    assert_lacks(world.model.last().text(), SECRET);
}

#[test]
fn git_takes_no_denied_file_for_emptied_or_removed() {
    let world = World::new();
    for path in ["a.private", "vault/b", "open"] {
        world.write(path, SECRET);
    }
    world.commit_all();
    world.configure("rules.deny = ['read(*.private)', 'read(vault)']");
    world.create("s", &[]);
    let commit = "git -c user.name=t -c user.email=t@example.com commit -qm more";
    world.output(&format!(
        "echo more > open; git add -A; git add vault; git add a.private; git add open; {commit}"
    ));
    assert_eq!(world.git("show --format= --name-only"), "open\n");
    assert_has(
        world.result(shell("cat a.private")),
        "because one of the user's rules keeps the agent from reading it",
    );
}

#[test]
fn git_commits_all_but_a_denied_folder_and_its_complaints_are_explained() {
    const HINT: &str = "because one of the user's rules keeps the agent from reading it";
    let world = World::new();
    for path in ["a.private", "vault/b", "vault/deep/c", "open"] {
        world.write(path, SECRET);
    }
    world.commit_all();
    world.configure("rules.deny = ['read(vault/**)']");
    world.create("s", &[]);
    let commit = "git -c user.name=t -c user.email=t@example.com commit -qam more";
    assert_has(world.result(shell(&format!("echo more > open; {commit}"))), HINT);
    assert_eq!(world.git("show --format= --name-only"), "open\n");

    world.configure("rules.deny = ['read(*.private)']");
    assert_has(world.result(shell(commit)), HINT);
}

#[test]
fn a_goals_reviewer_gets_no_diff_of_a_denied_file() {
    let world = with_rules("rules.deny = ['read(*.private)']", &[]);
    world.model.script([shell("echo the-hidden''-words | tee a.private | rev > open"), say("done")]);
    world.send("/goal anything");
    let review = world.model.next().request.text();
    assert_has(&review, "+sdrow-neddih-eht");
    assert_lacks(review, SECRET);
}

#[test]
fn a_denied_edit_holds_for_commands_too() {
    let world =
        with_rules("rules.deny = ['edit(*.lock)', 'edit(frozen/**)']\nrules.ask = ['edit(./asked)']", &[]);
    for path in ["sub/a.lock", "frozen/old", "asked"] {
        world.write(path, "kept");
    }
    let attempts =
        "for f in sub/a.lock frozen/old frozen/new asked; do echo x | tee $f; rm $f; done; mv sub moved";
    assert_has(world.result(shell(&format!("{attempts}; cat sub/a.lock"))), "kept");
    assert_eq!(["sub/a.lock", "frozen/old", "asked"].map(|path| world.read(path)), ["kept"; 3]);
    assert!(!world.project.join("frozen/new").exists());
    check(
        &world,
        [
            (read("asked"), "runs"),
            (write("asked", "x"), "asks"),
            (write("new.lock", ""), "refused"),
            (shell("cd frozen && echo > new"), "refused"),
            (shell("echo > new.lock"), "refused"),
        ],
    );
}

#[test]
fn commands_do_not_run_if_not_every_match_can_be_hidden() {
    let world = with_rules("rules.deny = ['read(*.key)']", &["checkpoints=false"]);
    (0..400).for_each(|number| world.write(format!("keys/{number}.key"), SECRET));
    assert_eq!(world.output("cat keys/* 2>/dev/null | wc -c").lines().next(), Some("0"));
    world.write("keys/one-more.key", "");
    assert_has(world.result(shell("true")), "match more than 400 files");
    world.configure("rules.deny = ['read(keys/**)']");
    assert_has(world.output("echo it runs"), "it runs");
}

#[test]
fn lists_add_up_and_an_untrusted_project_can_only_restrict() {
    let world = World::new();
    world.configure("rules.deny = ['shell(date)']");
    world.write(".snaga/config.toml", "[rules]\nallow = ['shell(pwd)']\ndeny = ['shell(id)']");
    world.create("s", &[ASKING, "rules.deny=shell(uname)"]);
    check(&world, ["date", "id", "uname"].map(|command| (shell(command), "refused")));
    check(&world, [(shell("pwd"), "asks")]);
    world.run(&["trust"]).ok();
    check(&world, [(shell("pwd"), "runs")]);
    assert_eq!(
        world.send("/rules").trim(),
        "- deny `` shell(date) ``: your config.toml\n\
         - deny `` shell(id) ``: the project's .snaga/config.toml\n\
         - deny `` shell(uname) ``: set for this session\n\
         - allow `` shell(pwd) ``: the project's .snaga/config.toml"
    );
    // To edit a trusted file takes its allow rules away, and none that restrict.
    world.write(".snaga/config.toml", "rules.allow = ['shell(pwd)']");
    check(&world, [(shell("pwd"), "asks"), (shell("id"), "refused")]);
    world.configure("\nrules.deny = ['shel(date)']");
    assert_has(
        world.run(&["send", "/rules"]).fails(1),
        "config.toml:2: wrong value for `rules.deny`: the rule",
    );
}

#[test]
fn the_command_adds_and_removes_rules_and_a_waiting_call_feels_it() {
    let world = World::asking();
    pending(&world, "s", shell("pwd"));
    world.model.script([say("ok")]);
    world.send("/rules deny --everywhere shell(pwd)");
    eventually("the call is refused", || world.info()["state"] == "idle");
    assert_has(world.model.last().results()[0], "the rule `shell(pwd)` denies it");

    world.send("/rules allow shell(pwd)");
    world.send("/rules allow --project \"shell(id)\"");
    world.crash_broker();
    assert_has(world.send("/rules"), "allow `` shell(id) ``: saved for this project");
    check(&world, [(shell("pwd"), "refused"), (shell("id"), "runs")]);
    world.send("/rules remove shell(pwd)");
    world.send("/rules remove shell(id)");
    assert_has(world.send("/rules"), "There is no rule");

    world.configure("rules.ask = ['mcp(tracker.*)']");
    assert_has(world.run(&["send", "/rules remove mcp(tracker.*)"]).fails(1), "comes from your config.toml");
    assert_has(world.run(&["send", "/rules allow ls"]).fails(1), "KIND(PATTERN)");
}

#[test]
fn always_offers_a_pattern_and_never_a_dangerous_one() {
    let world = World::asking();
    let rows = [
        (shell("cargo test -q 2>&1 | tail -3"), json!(["shell(cargo test *)", "shell(tail *)"])),
        (shell("rm -rf build"), json!(["shell(rm -rf build)"])),
        (shell("rm * > log"), json!(["shell(=rm * > log)"])),
        (shell("true\nrm *"), Value::Null),
        (unconfined("cargo test -q"), json!(["unconfined(cargo test -q)"])),
        (write("src/a/b.rs", ""), json!(["edit(src/a/**)"])),
        (write(".github/x*.yml", ""), json!(["edit(./.github/x[*].yml)"])),
        (write(".git/config", ""), Value::Null),
    ];
    for (reply, expected) in rows {
        let asked = pending(&world, "s", reply);
        assert_eq!(asked["rules"], expected);
        assert_eq!(asked["choices"].as_array().unwrap().len(), if expected.is_null() { 2 } else { 3 });
        world.run(&["interrupt"]).ok();
    }

    pending(&world, "s", shell("echo a"));
    let mut tui = world.tui(&["attach"]);
    assert_has(
        tui.shows("p Enter allows shell(echo *) in this project"),
        "a Enter allows shell(echo *) in this session",
    );
    world.model.script([say("the end")]);
    tui.enter("a");
    tui.shows("the end");
    check(&world, [(shell("echo b"), "runs")]);
    world.send("/rules remove shell(echo *)");
    check(&world, [(shell("echo b"), "asks")]);
}

#[test]
fn five_agents_in_five_worktrees_ask_once() {
    let world = World::new();
    world.commit_all();
    let names = ["a", "b", "c", "d", "e"];
    for name in names {
        world.run(&["new", "-d", "-s", name, "--worktree"]).ok();
        pending(&world, name, unconfined("touch ran"));
    }
    world.write("../other/.git/HEAD", "");
    world.run(&["new", "-d", "-s", "stranger", "-C", "../other"]).ok();
    pending(&world, "stranger", unconfined("touch ran"));

    world.model.play(|exchange| exchange.reply(say("ok")));
    assert_has(world.run(&["approve", "-t", "c", "--project"]).err, "unconfined(touch ran) in this project");
    let has_run = |name| world.root.join(format!("project.worktrees/{name}/ran")).exists();
    eventually("all five go on", || names.into_iter().all(has_run));
    assert_has(world.run(&["log", "-t", "a"]).ok(), "Approved by rules.allow");
    world.run(&["wait", "-t", "stranger"]).fails(3);
    assert_eq!(world.git("status --porcelain --ignored"), "");
}

#[test]
fn a_sub_agent_is_bound_by_the_present_rules_of_its_lead() {
    let world = World::with_session(&[ASKING, "rules.allow=shell(pwd)"]);
    world.send("/type multi-agent");
    world.model.play(|exchange| exchange.reply(say("ok")));
    world.model.script([call("start_agent", json!({"role": "aide", "brief": "wait"}))]);
    world.ask("go");
    world.send("/rules remove shell(pwd)");
    world.send("/rules deny shell(id)");
    assert_has(
        world.run(&["send", "-t", "s.aide", "/rules allow shell(pwd)"]).fails(1),
        "no more than its lead",
    );

    world.model.script([calls(["id", "pwd"].map(|command| ("shell", json!({"command": command}))))]);
    assert_has(world.run(&["send", "-t", "s.aide", "--wait", "go"]).fails(3), "approve shell: pwd");
    assert_has(world.run(&["log", "-t", "s.aide", "--json"]).ok(), "the rule `shell(id)` denies it");
}

#[test]
fn mcp_rules_hold_for_tools_that_only_read_too() {
    let rules = "rules.allow = ['mcp(own.po*)']\nrules.deny = ['mcp(own.peek)']";
    let world = with_rules(&format!("{rules}\nmcp.own.command = '{MCP_SERVER}'"), &[]);
    let mcp = |tool| call("mcp", json!({"server": "own", "tool": tool, "arguments": {"text": ""}}));
    check(&world, [(mcp("poke"), "runs"), (mcp("peek"), "refused"), (mcp("die"), "asks")]);
    assert_eq!(pending(&world, "s", mcp("*"))["rules"], Value::Null);
}
