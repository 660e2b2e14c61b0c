//! The two promises: what a release stored still opens, and what was written against it still works.
//! Files in `tests/released` never change. For a new release, `SNAGA_RECORD=VERSION` records its own.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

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
        let mut peer = world.owner();
        for line in fs::read_to_string(release.join("exchange.jsonl")).unwrap().lines() {
            let [call, then]: [Value; 2] = serde_json::from_str(line).unwrap();
            peer.write(&call);
            let now = peer.read().unwrap();
            assert!(includes(&now, &then), "{}: {call} now gives {now}", release.display());
        }
        assert_has(world.run(&["memory", "list"]).ok(), "a lasting fact");
        world.run(&["send", "-t", "s", &format!("/workspace {}", world.project.display())]).ok();
        assert_has(world.run(&["history"]).ok(), "Changed: file");
        let request = world.turn("and now", []).text();
        ["the first request", "a pin", "Things happened", "a lasting fact"]
            .iter()
            .for_each(|kept| assert_has(&request, kept));
    }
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
    for text in [
        "!seq 5000",
        "taken back",
        "/undo",
        "/goal a goal",
        "/review",
        "/workflow review",
        "/compact",
        "/fork 1 branch",
    ] {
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
    let root = world.root.display();
    let columns =
        [("records", "data"), ("snapshots", "data"), ("sessions", "workspace"), ("sessions", "project")];
    for (table, column) in columns {
        db.execute(&format!("UPDATE {table} SET {column} = replace({column}, '{root}', '/example')"), [])
            .unwrap();
    }
    db.execute_batch(&format!("UPDATE chunks SET bytes = CAST(replace(CAST(bytes AS TEXT), '{root}', '/example') AS BLOB) WHERE instr(bytes, CAST('{root}' AS BLOB)); VACUUM")).unwrap();
}
