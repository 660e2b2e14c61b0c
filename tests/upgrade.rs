//! Moving to a new binary while sessions work, and versions that differ.

use std::io::{Read, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::os::unix::net::UnixListener;

use crate::support::*;

/// With a command running, a client attached, and a variable that only the session knows.
fn at_work() -> (World, Pty) {
    let world = World::new();
    Ran::of(world.command(&["new", "-d", "-s", "s", "-c", "permission=unrestricted"]).env("MINE", "kept"))
        .ok();
    let long = shell(&format!("echo run >> runs; echo started; {}; echo ended", world.gate()));
    world.model.script([long, shell("echo $MINE"), say("finished")]);
    let mut tui = world.tui(&["attach"]);
    tui.enter("go");
    tui.shows("└ started");
    (world, tui)
}

#[track_caller]
fn assert_undisturbed(world: &World, tui: &Pty) {
    world.open_gate();
    tui.shows("finished");
    assert_eq!(world.model.last().results(), ["started\nended\n[exit 0]", "kept\n[exit 0]"]);
    assert_eq!(world.read("runs"), "run\n");
}

#[test]
fn an_upgrade_disturbs_no_command_and_no_client() {
    let (world, tui) = at_work();
    let old = world.broker_pid();
    let new_binary = world.root.join("new snaga");
    Ran::of(world.program("cp").arg(env!("CARGO_BIN_EXE_snaga")).arg(&new_binary)).ok();
    let waiting = world.spawn(&["wait"]);
    assert_has(
        Ran::of(world.program(&new_binary).args(["broker", "upgrade"])).ok(),
        "the broker is now snaga",
    );
    assert_eq!(std::fs::read_link(format!("/proc/{}/exe", world.broker_pid())).unwrap(), new_binary);
    eventually("the old broker is gone", || !is_alive(old));
    assert_undisturbed(&world, &tui);
    Ran::after(waiting).ok();
    world.run(&["broker", "upgrade"]).ok();
}

#[test]
fn if_the_new_binary_cannot_take_over_the_old_broker_goes_on() {
    let (world, tui) = at_work();
    let old = world.broker_pid();
    let broken = world.root.join("broken");
    std::fs::write(&broken, "#!/bin/sh\necho cannot migrate; exit 1").unwrap();
    std::fs::set_permissions(&broken, std::fs::Permissions::from_mode(0o755)).unwrap();
    for (executable, cause) in [(broken, "cannot migrate"), (world.root.join("missing"), "No such file")] {
        let upgrade = json!({"executable": executable, "key": cause});
        let mut peer = world.peer();
        peer.call("upgrade", upgrade.clone());
        assert_eq!(peer.read(), None, "a goodbye would send clients away");
        assert_eq!(world.broker_pid(), old);
        assert_has(
            world.peer().try_call("upgrade", upgrade).unwrap_err()["message"].as_str().unwrap(),
            cause,
        );
    }
    assert_undisturbed(&world, &tui);
}

#[test]
fn a_newer_client_passes_on_why_an_older_broker_refuses() {
    let welcome = json!({"protocol": 1, "version": "0.0.1", "pid": 1});
    let failure = json!({"code": "unsupported", "message": "unknown variant `list`"});
    let brokers = [
        (
            vec![json!({"protocol": 0, "version": "0.0.1", "pid": 1, "refusal": "speaks protocol 0"})],
            "speaks protocol 0",
        ),
        (
            vec![welcome, json!({"type": "novel"}), json!({"type": "failure", "id": 1, "failure": failure})],
            "unknown variant `list`",
        ),
    ];
    for (frames, complaint) in brokers {
        let world = World::new();
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(world.socket().parent().unwrap())
            .unwrap();
        let listener = UnixListener::bind(world.socket()).unwrap();
        let client = world.spawn(&["ls"]);
        let (mut stream, _) = listener.accept().unwrap();
        stream.read_exact(&mut [0; 4]).unwrap();
        for body in frames.iter().map(|frame| rmp_serde::to_vec_named(frame).unwrap()) {
            stream.write_all(&[&(body.len() as u32).to_be_bytes(), &body[..]].concat()).unwrap();
        }
        assert_has(Ran::after(client).fails(1), complaint);
    }
}
