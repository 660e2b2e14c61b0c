//! `/upload`

use std::fs;

use crate::support::*;

#[test]
fn a_file_arrives_whole_and_replaces_nothing_unasked() {
    let world = World::with_session(&[]);
    let bytes: Vec<_> = (0..1_300_000u32).map(|at| (at % 251) as u8).collect();
    world.write(world.root.join("my 데이터.bin"), &bytes);
    world.write(world.root.join("empty"), "");
    let upload = |argument: &str| world.run(&["send", &format!("/upload {argument}")]);
    upload(r"~/my\ 데이터.bin").ok();
    upload("'../my 데이터.bin' data/").ok();
    assert_has(upload("~/empty 'my 데이터.bin'").fails(1), "my 데이터.bin exists already");
    for copy in ["my 데이터.bin", "data/my 데이터.bin"] {
        assert!(fs::read(world.project.join(copy)).unwrap() == bytes);
    }
    upload("~/empty 'my 데이터.bin' --force").ok();
    assert_eq!(world.read("my 데이터.bin"), "");
    upload("/bin/true").ok();
    assert!(
        world.program("./true").status().unwrap().success()
            && world.program("./my 데이터.bin").status().is_err()
    );
    assert_has(upload("~/empty ../escaped").fails(1), "is outside the workspace");
    assert_has(upload("~/ folder").fails(1), "it is not a file");
    assert_eq!(fs::read_dir(world.home.join("data/uploads")).unwrap().count(), 0);

    world.model.script([say("ok")]);
    world.ask("use it");
    assert_has(world.model.last().text(), "The user has uploaded data/my 데이터.bin");
}

#[test]
fn an_upload_goes_on_after_a_crash() {
    let world = World::with_session(&[]);
    let mut peer = world.peer();
    let mut send = json!({"session": 1, "text": "/upload notes", "key": "k"});
    assert_eq!(peer.call("send", send.clone())["path"], "notes");
    peer.call("upload", json!({"key": "k", "offset": 0, "bytes": "one "}));
    world.crash_broker();
    let mut peer = world.owner();
    assert_has(
        peer.try_call("upload", json!({"key": "k", "offset": 9, "bytes": "x"})).unwrap_err().to_string(),
        "a piece is missing",
    );
    peer.call("upload", json!({"key": "k", "offset": 4, "bytes": "two"}));
    send["uploaded"] = true.into();
    peer.call("send", send);
    assert_eq!(world.read("notes"), "one two");
}
