//! `snaga import` of other agents' session files.

use std::process::Child;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustix::process::Signal;

use crate::support::session_files::*;
use crate::support::*;

/// Imports `file` as the session `s`, and returns the warnings.
#[track_caller]
fn import(world: &World, file: impl AsRef<[u8]>) -> String {
    world.write("../old.jsonl", file);
    let ran = world.run(&["import", "-s", "s", "../old.jsonl"]);
    assert_eq!((ran.code, ran.out.as_str()), (0, "s\n"), "{}", ran.err);
    ran.err
}

/// A line for each event of the conversation in `s`.
fn outline(world: &World) -> Vec<String> {
    let line = |event: Value| {
        let field = |name: &str| event[name].as_str().unwrap();
        Some(match field("type") {
            "user" if event["automatic"] == true => "news".to_owned(),
            "user" => format!("user: {}", field("text")),
            "assistant" => format!("reply: {}", field("text")),
            "tool_call" => format!("{} {}", field("name"), field("subject")),
            "tool_result" if field("status") == "ok" => format!("ok: {}", field("text")),
            "tool_result" => field("status").to_owned(),
            "turn_ended" => format!("end: {}", field("outcome")),
            _ => return None,
        })
    };
    world.events().into_iter().filter_map(line).map(|line| line.trim().to_owned()).collect()
}

/// Goes on in each API, whose requests the model server checks. Nothing marked as noise may be sent.
fn go_on(world: &World) {
    for api in ["anthropic", "responses", "chat"] {
        world.send(&format!("/set provider.api={api}"));
        let sent = world.turn("go on", []).text();
        assert_has(&sent, "fix the parser");
        assert_lacks(&sent, "NOISE");
    }
}

fn rows(world: &World, table: &str) -> u64 {
    world.database().query_one(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
}

fn long_conversation(turns: usize) -> String {
    (0..turns).map(|number| claude_turn(number, 3000)).collect()
}

#[test]
fn a_session_of_claude_code_goes_on_from_its_last_branch_and_nothing_runs_or_is_billed() {
    let world = World::new();
    world.configure("permission = 'unrestricted'");
    assert_has(import(&world, jsonl(&claude_sample())), "Left out 1 message that you took back");
    let expected = [
        "user: fix the parser",
        "reply:",
        "read_file src/parse.c",
        "shell touch ran",
        "TodoWrite",
        "ok: first result",
        "ok: second result",
        "ok: third result",
        "user: use tabs",
        "reply: it is fixed",
        "end: done",
        "shell date",
        "ok: Friday",
        "end: done",
        "user: /review all",
        "reply:",
        "shell touch ran",
        "interrupted",
        "end: interrupted",
    ];
    assert_eq!(outline(&world), expected);
    world.crash_broker();
    let info = world.info();
    let shown = ["state", "title", "unread", "cost"].map(|field| info[field].clone());
    assert_eq!(json!(shown), json!(["idle", "fix the parser", 0, null]));
    assert_eq!(info["todos"], json!([{"text": "ship it", "done": false}]));
    assert_eq!(world.run(&["usage", "--json"]).json()["total"]["input"], 0);
    assert!(world.model.requests().is_empty());
    go_on(&world);
    assert!(!world.project.join("ran").exists());
}

#[test]
fn a_session_of_codex_goes_on_without_what_was_rolled_back() {
    let world = World::new();
    import(&world, jsonl(&codex_sample()));
    let expected = [
        "user: fix the parser",
        "reply:",
        "shell make",
        "apply_patch notes.md",
        "error",
        "ok: patched",
        "reply: it is fixed",
        "end: done",
        "user: now the tests",
        "end: interrupted",
    ];
    assert_eq!(outline(&world), expected);
    assert_eq!(world.events_of("tool_result")[1]["changes"]["files"][0]["path"], "notes.md");
    go_on(&world);
}

#[test]
fn a_session_of_pi_goes_on_from_its_last_entry() {
    let world = World::new();
    import(&world, jsonl(&pi_sample()));
    let expected = [
        "user: fix the parser",
        "reply:",
        "edit_file a.c",
        "interrupted",
        "reply:",
        "edit_file a.c",
        "ok: edited",
        "reply: it is fixed",
        "end: done",
        "news",
        "shell date",
        "ok: Friday",
        "end: interrupted",
    ];
    assert_eq!(outline(&world), expected);
    go_on(&world);
}

#[test]
fn a_thread_of_codex_is_put_together_from_its_files_and_listed_once() {
    let world = World::new();
    let numbered = |first: u64, lines: Vec<Value>| {
        jsonl(&Vec::from_iter(
            (first..).zip(lines).map(|(ordinal, line)| with(line, json!({"ordinal": ordinal}))),
        ))
    };
    let header =
        |base: Value| codex("session_meta", json!({"id": "aaa", "cwd": world.project, "history_base": base}));
    let [asked, answered] = ["user", "assistant"].map(|role| move |text| codex_message(role, text));
    let earlier = "../.codex/sessions/2026/01/02/rollout-1-aaa.jsonl";
    world.write(
        earlier,
        numbered(0, vec![header(Value::Null), asked("one"), answered("1"), asked("reverted")]),
    );
    let base = json!({"thread_id": "aaa", "end_ordinal_exclusive": 3});
    let later = numbered(3, vec![header(base), asked("two"), answered("2")]);
    world.write("../.codex/sessions/2026/01/03/rollout-2-aaa_bbb.jsonl", &later);
    world.write("../.codex/sessions/2026/01/03/rollout-3-ccc.jsonl", jsonl(&codex_sample()));

    let listed = world.run(&["import", "--from", "codex"]).ok();
    assert_eq!(listed.lines().count(), 1, "{listed}");
    assert_has(listed, "rollout-2-aaa_bbb.jsonl  one");
    world.run(&["import", "--from", "codex", "-s", "s", "aaa"]).ok();
    assert_eq!(outline(&world), ["user: one", "reply: 1", "end: done", "user: two", "reply: 2", "end: done"]);

    world.run(&["rm", "s"]).ok();
    assert_has(
        import(&world, later),
        "The start of the conversation is missing: no file's name ends in aaa.jsonl",
    );
}

#[test]
fn the_sessions_that_claude_code_and_pi_have_had_in_this_folder_are_listed() {
    let world = World::new();
    assert_has(world.run(&["import", "--from", "claude"]).err, "holds no session of this folder");
    let folder = world.project.to_str().unwrap();
    let of_claude =
        format!("../.claude/projects/{}", folder.replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
    world.write(format!("{of_claude}/one.jsonl"), jsonl(&claude_sample()));
    world.write(
        format!("{of_claude}/agent-1.jsonl"),
        jsonl(&[with(claude_user("u", "", "hi"), json!({"isSidechain": true}))]),
    );
    world.write("../.claude/projects/-other/two.jsonl", jsonl(&claude_sample()));
    world.write(
        format!("../.pi/agent/sessions/--{}--/one.jsonl", folder[1..].replace('/', "-")),
        jsonl(&pi_sample()),
    );
    for agent in ["claude", "pi"] {
        let listed = world.run(&["import", "--from", agent, "--json"]).json();
        assert_eq!((listed.as_array().unwrap().len(), &listed[0]["title"]), (1, &json!("fix the parser")));
        world.run(&["import", listed[0]["path"].as_str().unwrap()]).ok();
    }
    assert_has(world.run(&["import", "--from", "pi", "two"]).fails(1), "names 0 sessions");
    world.run(&["import"]).fails(2);
}

#[test]
fn a_bad_line_loses_only_itself_and_is_named() {
    let world = World::new();
    let lost_call = claude_call("c", "u1", "m", "Bash", json!({"command": "ls"})).to_string();
    let lines = [
        claude_user("u1", "", "fix the parser").to_string(),
        lost_call[..60].to_owned(),
        claude_result("r", "c", "kept HALF").to_string().replace("HALF", "\\ud83d"),
        String::new(),
        format!("{}{}", &lost_call[..30], claude_answer("a", "r", "glued on")),
        claude_user("u2", "a", 7).to_string(),
        claude_user("u3", "u2", "and more").to_string(),
        claude_answer("last", "u3", "torn").to_string()[..99].to_owned(),
    ];
    let warnings = import(&world, format!("\u{feff}{}", lines.join("\r\n")));
    let named: Vec<_> = warnings.lines().map(|line| line.split(' ').nth(2).unwrap()).collect();
    assert_eq!(named, ["2", "5", "6", "8"], "{warnings}");
    assert_has(&warnings, "old.jsonl is cut off");
    let expected = [
        "user: fix the parser",
        "reply:",
        "unknown",
        "ok: kept \u{fffd}",
        "reply: glued on",
        "end: done",
        "user: and more",
        "end: interrupted",
    ];
    assert_eq!(outline(&world), expected);
    assert_eq!(world.events_of("notice").len(), 4);
    go_on(&world);
}

#[test]
fn a_file_that_gives_no_session_says_why_and_leaves_nothing() {
    let world = World::with_session(&[]);
    let header = jsonl(&pi_sample()[..1]);
    let files: [(&[u8], _); 6] = [
        (b"", "it is empty"),
        (b"[{}]", "it is a JSON array"),
        (b"{}\r{}\r", "line 1 holds entries with only a carriage return"),
        (b"{\"type\":\"other\"}\n", "holds no session of Claude Code, Codex or pi"),
        (b"\x28\xb5\x2f\xfd....", "it is compressed"),
        (header.as_bytes(), "it holds no conversation"),
    ];
    for (bytes, cause) in files {
        world.write("old", bytes);
        assert_has(world.run(&["import", "old"]).fails(1), cause);
    }
    world.write("old", jsonl(&pi_sample()));
    assert_has(world.run(&["import", "-s", "s", "old"]).fails(1), "already a session named `s`");
    assert_eq!(rows(&world, "sessions"), 1);
}

#[test]
fn secrets_of_the_project_and_those_that_the_conversation_showed_are_masked() {
    const SECRETS: [&str; 4] =
        ["present-Zq81xKw02mB", "rotated-Hy73pLd95vC", "printed-Ga64nRt18sD", "written-Uf52jXe47qE"];
    let [present, rotated, printed, written] = SECRETS;
    let hash = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b";
    let world = World::new();
    world.write(".env", format!("API_TOKEN={present}\n"));
    let file = format!("{FOLDER}/.env");
    import(
        &world,
        jsonl(&[
            claude_user("u", "", format!("fix the parser with {present} or {rotated}")),
            claude_call("c1", "u", "m", "Read", json!({"file_path": file})),
            claude_call("c2", "c1", "m", "Bash", json!({"command": "git rev-parse HEAD; cat deploy/.env"})),
            claude_call(
                "c3",
                "c2",
                "m",
                "Write",
                json!({"file_path": file, "content": format!("NEW_TOKEN={written}")}),
            ),
            claude_result("r1", "c1", format!("     1→OLD_TOKEN={rotated}")),
            claude_result("r2", "c2", format!("{hash}\nDB_PASSWORD={printed}")),
            claude_result("r3", "c3", format!("{} {present} {0}", "long ".repeat(120_000))),
            claude_answer("a", "r3", &format!("I used {printed}.")),
        ]),
    );
    let log = world.run(&["log", "--json"]).ok();
    assert_has(&log, "with [secret:API_TOKEN] or [secret:OLD_TOKEN]");
    assert_has(&log, hash);
    world.run(&["export", "../copy.db"]).ok();
    let stored = String::from_utf8_lossy(&std::fs::read(world.root.join("copy.db")).unwrap()).into_owned();
    assert_has(&stored, "long  [secret:API_TOKEN] long");
    SECRETS.iter().for_each(|secret| assert!(!stored.contains(secret), "{secret}"));
}

#[test]
fn images_come_along_and_a_file_must_be_read_anew_before_it_is_overwritten() {
    let world = World::new();
    world.configure("provider.images = true");
    world.write("a.c", "changed since\n");
    let image = |bytes: &[u8]| json!({"type": "image", "source": {"type": "base64", "data": BASE64_STANDARD.encode(bytes)}});
    let lines = [
        claude_user("u", "", json!([image(&png(40, 30)), image(b"junk")])),
        claude_call(
            "c",
            "u",
            "m",
            "Write",
            json!({"file_path": format!("{FOLDER}/a.c"), "content": "old\n"}),
        ),
        claude_result("r", "c", "written"),
    ];
    assert_has(import(&world, jsonl(&lines)), "Left out 1 image");
    world.result(write("a.c", "new\n"));
    assert_eq!(world.read("a.c"), "changed since\n");
    assert_has(world.model.last().text(), "data:image/png;base64,");
}

#[test]
fn a_conversation_far_over_the_window_goes_on_with_its_rules_and_all_of_it_can_be_searched() {
    let world = World::new();
    world.configure("context.window = 32000\nlimits.time = '1m'");
    let earlier = jsonl(&[with(
        claude_user("u0", "", "Never touch vendor/."),
        json!({"timestamp": "2026-01-01T00:00:00Z"}),
    )]);
    import(&world, earlier + &long_conversation(480));
    assert!(world.run(&["context", "--json"]).json()["will_compact"] == true);
    assert_has(world.send("/find marker7"), "marker7");

    world.model.play(ramble);
    let search = || call("search_history", json!({"query": "marker3"}));
    assert_has(world.result(search()), "filler 3 line");
    let sent = world.model.last().text();
    ["Never touch vendor/.", "Things happened.", "Step 479 is done."]
        .iter()
        .for_each(|it| assert_has(&sent, it));
    // The undone turn takes the only epochs with it.
    world.send("/undo");
    assert_has(world.turn("again", []).text(), "Never touch vendor/.");
    assert!(world.model.requests().iter().all(|request| request.tokens() < 32_000));
}

/// Returns the client once a part of its file is in the store.
fn begin_long_import(world: &World) -> Child {
    let before = rows(world, "records");
    let client = world.spawn(&["import", "-s", "long", "../long.jsonl"]);
    eventually("a batch is stored", || rows(world, "records") > before);
    client
}

#[test]
fn an_import_holds_no_session_up_and_is_whole_or_absent_after_an_interrupt_or_a_crash() {
    const TURNS: usize = 1200;
    let world = World::with_session(&["memory.passive=false"]);
    world.write("../long.jsonl", long_conversation(TURNS));

    let client = begin_long_import(&world);
    world.send("/pin meanwhile");
    assert_eq!(world.sessions().len(), 1);
    assert_lacks(world.run(&["history", "step"]).ok(), "Now do step");
    signal(client.id(), Signal::INT);
    Ran::after(client).fails(130);
    eventually("nothing of it is left", || rows(&world, "sessions") == 1);
    assert_eq!(rows(&world, "said"), 0);

    let client = begin_long_import(&world);
    world.crash_broker();
    assert_eq!(Ran::after(client).ok(), "long\n");
    eventually("the first try is gone", || rows(&world, "sessions") == 2);
    assert_eq!(rows(&world, "records WHERE type = 'user'"), TURNS as u64);
}

#[test]
fn a_terminal_is_shown_a_progress_bar() {
    let world = World::new();
    world.write("old.jsonl", long_conversation(100));
    let pty = Pty::spawn(&world.command(&["import", "-s", "arrived", "old.jsonl"]), 100, 30);
    assert_lacks(pty.shows("arrived"), "importing");
    assert_has(pty.raw(), "importing [");
}
