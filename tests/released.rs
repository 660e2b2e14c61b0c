//! The two promises: what a release stored still opens, and what was written against it still works.
//! Files in `tests/released` never change. For a new release, `SNAGA_RECORD=VERSION` records its own.
//!
//! Each folder there has a backup (`snaga.db`) and what its release answered after restoring it
//! (`exchange.jsonl`). All their paths lie under `/example`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::support::*;

/// Its sessions hold every kind of record in schema 2. It also has an export of the session `s`,
/// and a checkpoint store with the workspace that it belongs to.
const FULL_RELEASE: &str = "a0622b7";

/// The folder that stands in a release's files for the one that they were written in.
const EXAMPLE: &str = "/example";

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released")
}

fn releases() -> Vec<PathBuf> {
    let found: Vec<_> = fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!found.is_empty());
    found
}

fn restored(release: &Path) -> World {
    let world = World::new();
    Ran::of(world.program("mkdir").args(["-m", "700", "-p"]).arg(world.home.join("data"))).ok();
    fs::copy(release.join("snaga.db"), world.home.join("data/snaga.db")).unwrap();
    world
}

/// Like [`restored`], but with the sessions' workspace in place, as it is for a user who upgrades.
fn upgraded(release: &Path) -> World {
    let world = restored(release);
    replace_folder(&world.database(), EXAMPLE, world.root.to_str().unwrap());
    if release.ends_with(FULL_RELEASE) {
        copy_folder(&release.join("workspace"), &world.project);
        let checkpoints = world.home.join("data/checkpoints/checkpoints.db");
        world.write(checkpoints, fs::read(release.join("checkpoints.db")).unwrap());
    }
    world
}

/// A checkpoint holds each file's mode, so the copies get the one that they had, whatever the umask.
fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap() {
        let source = entry.unwrap().path();
        let target = to.join(source.file_name().unwrap());
        if source.is_dir() {
            copy_folder(&source, &target);
        } else {
            fs::copy(&source, &target).unwrap();
            fs::set_permissions(&target, Permissions::from_mode(0o644)).unwrap();
        }
    }
}

/// Each request of a released client, with the answer that it got.
fn exchange(release: &Path) -> Vec<[Value; 2]> {
    let text = fs::read_to_string(release.join("exchange.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Later releases may add fields, and nothing else.
fn includes(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| includes(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| includes(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn a_released_database_opens_whole_and_answers_a_released_client_as_it_did() {
    if let Ok(version) = std::env::var("SNAGA_RECORD") {
        record(&folder().join(version));
    }
    for release in releases() {
        let world = restored(&release);
        // A client without a model takes up no open turn, so the logs stay as they were stored.
        let mut start = world.command(&["broker", "start"]);
        Ran::of(start.env_remove("SNAGA_MODEL").env_remove("SNAGA_BASE_URL").env_remove("SNAGA_API_KEY"))
            .ok();
        let mut peer = world.peer();
        for [call, then] in exchange(&release) {
            peer.write(&call);
            let now = peer.read().unwrap();
            assert!(includes(&now, &then), "{}: {call} now gives {now}", release.display());
        }
    }
}

#[test]
fn a_released_session_keeps_its_context_and_memory_in_another_folder() {
    for release in releases() {
        let world = restored(&release);
        world.model.play(|exchange| exchange.reply(say("done")));
        assert_has(world.run(&["memory", "list"]).ok(), "a lasting fact");
        world.send(&format!("/workspace {}", world.project.display()));
        assert_has(world.run(&["history"]).ok(), "Changed: file");
        world.ask("and now");
        let request = request_with(&world, "and now").text();
        for kept in ["the first request", "a pin", "Things happened", "a lasting fact"] {
            assert_has(&request, kept);
        }
    }
}

/// A turn that was stored open also asks the model, so the last request may be another session's.
#[track_caller]
fn request_with(world: &World, message: &str) -> Request {
    let has_message = |request: &Request| request.said().iter().any(|said| said.contains(message));
    let found = world.model.requests().into_iter().find(has_message);
    found.unwrap_or_else(|| panic!("no request has {message:?}"))
}

#[test]
fn what_released_sessions_have_spent_is_on_the_bill() {
    for release in releases() {
        let world = restored(&release);
        let sql = "SELECT sum(coalesce(data ->> '$.usage.input', data ->> '$.compaction.usage.input')) FROM records
                   WHERE type != 'reported' AND seq > (
                       SELECT coalesce(max(seq), 0) FROM records it WHERE it.session = records.session AND it.type = 'imported'
                   )";
        let logged: u64 = world.database().query_one(sql, [], |row| row.get(0)).unwrap();
        let report =
            Ran::of(world.command(&["usage", "--json", "--by", "model"]).env_remove("SNAGA_BASE_URL")).json();
        assert!(logged > 0 && report["total"]["input"] == logged, "{logged}: {report}");
        assert_eq!(report["rows"][0]["name"], "scripted");
    }
}

#[test]
fn every_released_session_takes_a_new_turn() {
    for release in releases() {
        let world = upgraded(&release);
        world.model.play(|exchange| exchange.reply(say("a new answer")));
        let sessions = world.sessions();
        assert!(sessions.len() >= 2, "{}", release.display());
        for session in sessions {
            let name = session["name"].as_str().unwrap();
            if !session["pending"].is_null() {
                world.run(&["deny", "-t", name]).ok();
            }
            // One of them was stored at its limit.
            world.run(&["send", "-t", name, "/set limits.tokens=1000000"]).ok();
            let message = format!("a new message for {name}.");
            assert_has(world.run(&["send", "-t", name, "--wait", &message]).ok(), "a new answer");
            let first_words = session["title"].as_str().unwrap();
            let request = request_with(&world, &message).text();
            // `/clear` and `/undo` took the first message out of the context of these two.
            let was_dropped = matches!(name, "context" | "undone");
            assert_eq!(request.contains(first_words), !was_dropped, "{name}: {request}");
        }
    }
}

#[test]
fn a_released_approval_can_still_be_given_and_its_queued_message_follows() {
    let world = upgraded(&folder().join(FULL_RELEASE));
    world.model.play(|exchange| exchange.reply(say("done")));
    assert_has(world.run(&["wait", "-t", "waiting"]).fails(3), "approved.txt");
    world.run(&["approve", "-t", "waiting"]).ok();
    world.run(&["wait", "-t", "waiting"]).ok();
    assert_eq!(world.read("approved.txt"), "approved later\n");
    assert_has(request_with(&world, "still queued").text(), "wait for me");
}

#[test]
fn a_released_project_stays_trusted_and_keeps_its_facts() {
    let world = upgraded(&folder().join(FULL_RELEASE));
    assert_has(world.run(&["send", "-t", "edits", "/permission"]).ok(), "`unrestricted`");
    assert_has(world.run(&["memory", "list", "tabs"]).ok(), "Tabs are used in this project");
}

#[test]
fn a_released_project_is_trusted_only_for_the_files_that_it_had_at_the_upgrade() {
    let world = upgraded(&folder().join(FULL_RELEASE));
    // No session has read its settings when the files change, and the broker starts once more.
    let mut start = world.command(&["broker", "start"]);
    Ran::of(start.env_remove("SNAGA_MODEL").env_remove("SNAGA_BASE_URL").env_remove("SNAGA_API_KEY")).ok();
    let released = world.read(".snaga/config.toml");
    world.write(".snaga/config.toml", format!("{released}\nexecution = 'direct'"));
    world.crash_broker();
    assert_has(world.run(&["send", "-t", "edits", "/permission"]).ok(), "`auto`");
    world.write(".snaga/config.toml", released);
    assert_has(world.run(&["send", "-t", "edits", "/permission"]).ok(), "`unrestricted`");
}

#[test]
fn released_checkpoints_undo_and_redo_their_turns() {
    let world = upgraded(&folder().join(FULL_RELEASE));
    assert_eq!(world.read("changed.txt"), "after\n");
    world.run(&["send", "-t", "edits", "--wait", "/undo"]).ok();
    assert_eq!(world.read("changed.txt"), "before\n");
    assert_eq!(world.read("deleted.txt"), "deleted by the agent\n");
    assert!(!world.project.join("added.txt").exists());

    assert!(!world.project.join("redone.txt").exists());
    world.run(&["send", "-t", "undone", "--wait", "/redo"]).ok();
    assert_eq!(world.read("redone.txt"), "back again\n");
}

#[test]
fn what_a_released_session_wrote_counts_as_seen() {
    let world = upgraded(&folder().join(FULL_RELEASE));
    world.model.play(|exchange| exchange.reply(say("done")));
    world.model.script([write("added.txt", "again"), write("sub/notes.txt", "blind")]);
    world.run(&["send", "-t", "edits", "--wait", "go on"]).ok();
    assert_eq!(world.read("added.txt"), "again");
    assert_ne!(world.read("sub/notes.txt"), "blind");
}

#[test]
fn a_released_export_imports_whole() {
    let release = folder().join(FULL_RELEASE);
    let world = World::new();
    world.run(&["import", "-s", "s", release.join("export.db").to_str().unwrap()]).ok();

    let is_its_history = |[call, _]: &[Value; 2]| call["request"]["history"]["session"] == 1;
    let [_, answer] = exchange(&release).into_iter().find(is_its_history).unwrap();
    let stored = answer["reply"]["events"].as_array().unwrap();
    let imported = world.events();
    assert_eq!(imported[stored.len()]["type"], "imported");
    for (now, then) in imported.iter().zip(stored) {
        assert!(includes(now, then), "{then} is now {now}");
    }

    // The middle of this output is only in its body, and not in the record.
    let clipped = stored.iter().find(|event| event["clipped"] == true).unwrap();
    let middle = "\n1800\n1801\n";
    assert_lacks(clipped["text"].as_str().unwrap(), middle);
    let fetched = world.result(call("read_tool_result", json!({"id": clipped["call"].to_string()})));
    assert_has(fetched, middle);
    let request = world.model.last().text();
    assert_has(&request, "the first request");
    assert_has(&request, "Things happened");
}

fn record(release: &Path) {
    let world = World::with_session(&["context.window=32000", ASKING, "provider.images=true"]);
    world.model.play(ramble);
    world.write("shot.png", png(4, 4));
    world.send("/pin a pin");
    let todo = call("todo", json!({"list": "- [ ] a step"}));
    world.model.script([
        call("remember", json!({"text": "a lasting fact", "scope": "user"})),
        todo,
        write("file", "text"),
    ]);
    world.run(&["send", "--wait", "the first request @shot.png"]).fails(3);
    world.run(&["approve", "--always"]).ok();
    world.wait().ok();
    for text in ["!seq 5000", "taken back", "/undo", "the first request, once more"] {
        world.ask(text);
    }
    // The model's reviews make no sense, so the goal pauses.
    world.run(&["send", "--wait", "/goal a goal"]).fails(3);
    for text in ["/goal off", "/review", "/workflow review", "/compact", "/fork 2 branch"] {
        world.ask(text);
    }
    fs::create_dir_all(release).unwrap();
    world.run(&["backup", release.join("snaga.db").to_str().unwrap()]).ok();
    anonymise(&release.join("snaga.db"), &world);

    let requests = json!([
        {"identify": {"role": "drive", "terminal": "pts/1"}},
        {"list": {}},
        {"list": {"latest": 1, "after": 1}},
        {"find": {"prefix": "br"}},
        {"history": {"session": 1, "before": 1000, "limit": 1000}},
        {"history": {"session": 2, "before": 1000, "limit": 2}},
        {"send": {"session": 1, "text": "/detach", "key": "k"}},
        {"subscribe": {"session": 1, "from": {"tail": 0}, "deltas": true}},
    ]);
    let reopened = restored(release);
    let mut peer = reopened.owner();
    let exchange = (1..).zip(requests.as_array().unwrap()).map(|(id, request)| {
        let call = json!({"id": id, "request": request});
        peer.write(&call);
        format!("{}\n", json!([call, peer.read()]))
    });
    fs::write(release.join("exchange.jsonl"), exchange.collect::<String>()).unwrap();
}

/// Takes out the folder of the test that wrote it.
fn anonymise(database: &Path, world: &World) {
    let db = rusqlite::Connection::open(database).unwrap();
    replace_folder(&db, world.root.to_str().unwrap(), EXAMPLE);
    let bodies = "UPDATE chunks SET bytes = CAST(replace(CAST(bytes AS TEXT), ?1, ?2) AS BLOB)
                  WHERE instr(bytes, CAST(?1 AS BLOB))";
    db.execute(bodies, [world.root.to_str().unwrap(), EXAMPLE]).unwrap();
    for (table, column) in [("file_uses", "real"), ("requests", "project")] {
        let update = format!("UPDATE {table} SET {column} = replace({column}, ?, ?)");
        db.execute(&update, [world.root.to_str().unwrap(), EXAMPLE]).unwrap();
    }
    db.execute_batch("VACUUM").unwrap();
}

/// Changes every path under `from` that a session works with. Bodies are only text, and stay as they are.
fn replace_folder(db: &rusqlite::Connection, from: &str, to: &str) {
    let columns = [
        ("records", "data"),
        ("snapshots", "data"),
        ("sessions", "workspace"),
        ("sessions", "project"),
        ("facts", "scope"),
        ("trusted_projects", "root"),
    ];
    for (table, column) in columns {
        db.execute(&format!("UPDATE {table} SET {column} = replace({column}, ?, ?)"), [from, to]).unwrap();
    }
}
