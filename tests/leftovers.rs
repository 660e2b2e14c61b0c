//! Processes and files that a crash, a kill or a deletion would leave behind.

use std::fs::File;
use std::time::SystemTime;

use crate::support::*;

/// Has the agent leave a daemon running outside the sandbox, and returns its pid.
#[cfg(target_os = "linux")]
fn start_daemon(world: &World) -> u32 {
    world.output("setsid sleep 600 >/dev/null 2>&1 & echo $!").trim().parse().unwrap()
}

#[cfg(target_os = "linux")]
fn unconfined() -> World {
    World::with_session(&["execution=direct", "permission=unrestricted"])
}

#[cfg(target_os = "linux")]
#[test]
fn an_unconfined_command_ends_with_its_killed_holder_whenever_that_is_found_out() {
    let world = unconfined();
    let neighbour = unconfined();
    let spared = start_daemon(&neighbour);
    let noticed_at_once = || kill(world.holder_pid());
    let noticed_at_the_start = || {
        world.crash_broker();
        kill(world.holder_pid());
        world.run(&["broker", "start"]).ok();
    };
    let noticed_at_a_kill = || {
        world.run(&["broker", "upgrade"]).ok();
        kill(world.holder_pid());
        world.run(&["kill", "-t", "s"]).ok();
    };
    for harm in [&noticed_at_once as &dyn Fn(), &noticed_at_the_start, &noticed_at_a_kill] {
        let daemon = start_daemon(&world);
        harm();
        eventually("the daemon is gone", || !is_alive(daemon));
    }
    assert!(is_alive(spared));
}

#[cfg(target_os = "linux")]
#[test]
fn a_broker_whose_database_is_gone_stops_with_its_commands() {
    for gone in ["data", "data/snaga.db", "data/snaga.db-wal"] {
        let world = unconfined();
        let daemon = start_daemon(&world);
        let broker = world.broker_pid();
        std::fs::rename(world.home.join(gone), world.root.join("moved")).unwrap();
        eventually("both have ended", || !is_alive(broker) && !is_alive(daemon));
        world.create("afresh", &[]);
    }
}

#[test]
fn files_that_nobody_will_come_back_for_are_swept() {
    let world = World::with_session(&[]);
    world.create("old", &[]);
    world.run(&["broker", "stop"]).ok();
    let data = world.home.join("data");
    let rows = [
        ("uploads/fresh", false, true),
        ("uploads/abandoned", true, false),
        ("scratch/1/in-use", false, true),
        ("scratch/2/unused", true, false),
        ("spool/7/of-a-removed-session", false, false),
    ];
    for (name, is_old, _) in rows {
        let file = data.join(name);
        world.write(&file, "x");
        for path in file.ancestors().take(2).filter(|_| is_old) {
            File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
    }
    world.run(&["broker", "start"]).ok();
    eventually("only what is wanted is left", || {
        rows.iter().all(|(name, _, stays)| data.join(name).exists() == *stays)
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_data_folder_whose_path_is_not_utf8_works() {
    use std::os::unix::ffi::OsStrExt;

    let mut world = World::new();
    world.home = world.root.join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    world.create("s", &[]);
    assert_eq!(world.output("echo confined > /tmp/note; cat /tmp/note"), "confined\n");
}
