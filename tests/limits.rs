//! What happens at the limits on clients, sessions and memory.

use crate::support::*;

#[test]
fn a_client_too_many_is_told_so_while_sessions_work_and_the_broker_can_be_stopped() {
    let world = World::limited("-n 100");
    // A client that has left may hold its seat for a moment longer.
    let fill = |crowd: &mut Vec<Peer>| {
        eventually("every seat is taken", || {
            let mut peer = Peer::connect(&world.socket());
            peer.write(&json!({"protocol": 1, "version": "test"}));
            crowd.extend(peer.read().unwrap()["refusal"].is_null().then_some(peer));
            crowd.len() == 50
        })
    };
    let mut crowd = Vec::new();
    fill(&mut crowd);
    assert_has(world.run(&["ls"]).fails(1), "the broker has as many clients as it takes");
    crowd.truncate(45);
    eventually("their seats are free", || world.run(&["ls"]).code == 0);
    world.create("s", &[]);
    assert_eq!(world.output("echo room"), "room\n");
    fill(&mut crowd);
    world.run(&["broker", "stop"]).ok();
}

#[test]
fn the_broker_raises_its_own_limit_on_open_files_and_not_that_of_commands() {
    let world = World::limited("-Sn 100");
    let _crowd: Vec<_> = (0..120).map(|_| world.peer()).collect();
    Ran::of(&mut world.limited_command("-Sn 100", &["new", "-d", "-s", "s"])).ok();
    assert_eq!(world.output("ulimit -Sn"), "100\n");
}

#[test]
fn sessions_that_do_not_fit_in_one_frame_are_all_listed() {
    let world = World::new();
    world.model.play(|exchange| exchange.reply(write("file", &"a long line\n".repeat(30_000))));
    for number in 0..66 {
        let name = format!("s{number}");
        world.create(&name, &[ASKING]);
        world.run(&["send", "-t", &name, "--wait", "go"]).fails(3);
    }
    let listed = world.run(&["ls", "--json"]);
    assert!(listed.out.len() > 16 << 20);
    let ids =
        listed.json().as_array().unwrap().iter().map(|it| it["id"].as_u64().unwrap()).collect::<Vec<_>>();
    assert_eq!(ids, Vec::from_iter(1..=66));
}

#[test]
fn the_latest_sessions_are_those_at_work_and_then_the_ones_that_people_use() {
    let world = World::with_session(&[ASKING]);
    world.model.script([write("file", "text"), say("a one-shot")]);
    world.run(&["send", "--wait", "go"]).fails(3);
    ["older", "newer"].iter().for_each(|name| world.create(name, &[]));
    world.run(&["-p", "go"]).ok();
    let listed = world.peer().call("list", json!({"latest": 1}));
    let names: Vec<_> = listed["sessions"].as_array().unwrap().iter().map(|it| &it["name"]).collect();
    assert_eq!(names, ["s", "newer"]);
}

#[test]
fn output_and_a_file_larger_than_the_memory_allowed_pass_through() {
    let world = World::limited(&format!("-d {}", 128 << 10));
    world.create("s", &["checkpoints=false"]);
    let printed =
        world.result(shell("ulimit -d; yes 'a line of a large file' | head -n 7000000 | tee large"));
    assert!(printed.starts_with("131072\n") && printed.ends_with("[exit 0]"), "{printed:.200}");
    let read = world.result(call("read_file", json!({"path": "large", "offset": 6_999_999})));
    assert_has(read, "[lines 6999999 to 7000000, the end of the file]");
}

#[test]
fn a_turn_can_be_undone_under_a_cap_on_address_space() {
    let world = World::limited(&format!("-v {}", 512 << 10));
    world.create("s", &[]);
    (0..3).for_each(|turn| drop(world.output(&format!("echo {turn} > file"))));
    assert_eq!(world.events_of("notice"), [] as [Value; 0]);
    world.send("/undo");
    assert_eq!(world.read("file"), "1\n");
}
